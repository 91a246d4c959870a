"""The whole operator against a mock of an API server, and its calls against the chart's roles."""

import asyncio
import logging
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial

import pytest
from lightkube.config.kubeconfig import KubeConfig

from runrig.kube import api
from runrig.kube.objects import GATE
from runrig.operator.daemon import Operator
from tests.agent.bench import until
from tests.kube.mock import Living
from tests.operator.desk import SETTINGS, merged
from tests.operator.yard import FLAVOR, Yard, is_open
from tests.rig import certificate
from tests.test_chart import objects


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"))


@asynccontextmanager
async def operating(mock, tls):
    async with mock.serving(*tls) as config, api.Api(KubeConfig.from_dict(config)) as client:
        operator = asyncio.create_task(Operator(SETTINGS, client).run())
        try:
            yield
        finally:
            operator.cancel()
            with suppress(asyncio.CancelledError):
                await operator


def found(mock, kind, prefix=""):
    return {
        path: each
        for path, each in mock.documents.items()
        if each["kind"] == kind.name and each["metadata"]["name"].startswith(prefix)
    }


def submit(mock, name, project, **spec):
    metadata = {"namespace": f"runrig-{project}", "name": name, "uid": name}
    metadata["creationTimestamp"] = datetime.now(UTC).isoformat()
    spec = {"command": ["train"], "type": "l40s", "gpus": 2} | spec
    mock.write(api.WORKLOAD.path(metadata["namespace"], name), api.WORKLOAD.new(metadata, spec=spec))


def test_a_gang_is_started_and_preempted_with_no_call_that_the_chart_forbids(helm, tls):
    yard = Yard(clique="7b968a6d.1", queue={"quotas": {"owner": {FLAVOR: {"guarantee": 2}}}})
    yard.put(api.PROJECT.new({"name": "team"}, spec={}), api.PROJECT)
    mock, running = Living(yard.by_path()), {"running": {"startedAt": yard.now}}
    pods = partial(found, mock, api.POD, "gang")

    async def play_kubelets(ready, **status):
        await until(lambda: len(pods()) == 2 and all(map(ready, pods().values())))
        for node, (path, pod) in zip("ab", sorted(pods().items()), strict=True):
            mock.write(path, merged(pod, {"spec": {"nodeName": node}, "status": status}))

    def halted(pod):
        return pod["spec"].get("activeDeadlineSeconds") == 1

    async def test():
        async with operating(mock, tls):
            submit(mock, "gang", "team", nodes=2)
            await play_kubelets(bool, initContainerStatuses=[{"name": GATE, "state": running}])
            assert found(mock, api.COMPUTE_DOMAIN)
            await play_kubelets(is_open, phase="Running", containerStatuses=[{"state": running}])
            submit(mock, "owns", "owner")
            ended = [{"state": {"terminated": running["running"] | {"exitCode": 143}}}]
            await play_kubelets(halted, phase="Failed", reason="DeadlineExceeded", containerStatuses=ended)
            await until(lambda: found(mock, api.POD, "owns"))
            await until(lambda: not (found(mock, api.SERVICE) or found(mock, api.COMPUTE_DOMAIN)))
            await until(
                lambda: any(each["reason"] == "Preempted" for each in found(mock, api.EVENT).values())
            )

    asyncio.run(test())
    rules = [
        rule
        for each in objects(helm, {"image.repository": "runrig", "metrics.dashboards.enabled": "false"})
        if each["metadata"]["name"] == "gpu-operator"
        for rule in each.get("rules", ())
    ]
    allowed = {
        (g, r, v)
        for rule in rules
        for g in rule["apiGroups"]
        for r in rule["resources"]
        for v in rule["verbs"]
    }
    assert mock.calls.keys() <= allowed
    assert {("runrig.dev", "policies/status", "update"), ("", "services", "delete")} <= mock.calls.keys()


def test_an_operator_whose_crds_are_older_names_the_field_and_the_cure(tls, caplog):
    mock = Living(Yard().by_path())
    mock.unknown = {"ticks"}

    async def test():
        async with operating(mock, tls):
            submit(mock, "run", "team")
            await until(lambda: found(mock, api.POD, "run"))

    with caplog.at_level(logging.WARNING):
        asyncio.run(test())
    assert "drops status.ticks: apply the chart's CRDs" in caplog.text
