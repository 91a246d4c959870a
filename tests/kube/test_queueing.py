"""A server's side of the queue, against a mock of an API server that shows what the operator's desk wrote."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
from lightkube.config.kubeconfig import KubeConfig

from runrig.clusters.kubernetes import chronicle
from runrig.clusters.kubernetes import cluster as kubernetes
from runrig.clusters.logs import archived_log
from runrig.kube import api, informer
from runrig.kube.objects import parse_workload, workload_of
from runrig.model.clusters import Policy
from runrig.model.errors import Invalid
from runrig.model.queueing import QueuePolicy, Quota, Sweep
from runrig.model.workloads import Ask, Mode, Workload, WorkloadSpec
from tests.kube.mock import Living
from tests.operator.yard import FLAVOR, Yard
from tests.rig import certificate


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"))


class Scene:
    """The desk works on a thread of its own, since each of its passes has an event loop."""

    def __init__(self, tls, home):
        self.yard, self.home, self._tls = Yard(), home, tls
        self._shown, self._said = {}, 0

    def play(self, test):
        async def main():
            self.mock = Living({})
            await self.act(lambda: None)
            async with asyncio.timeout(60), self.mock.serving(*self._tls) as self.config:
                await test()

        asyncio.run(main())

    async def act(self, work, *arguments, **options):
        outcome = await asyncio.to_thread(work, *arguments, **options)
        for (kind, _), each in self.yard.documents.items():
            if self._shown.get(path := kind.path(*api.key_of(each))) != repr(each):
                self._shown[path] = repr(each)
                ours = {"metadata": each["metadata"] | {"labels": {"runrig.dev/server": "server"}}}
                self.mock.write(path, each | ours)
        return outcome

    def say(self, pod, *texts):
        for text in texts:
            self._said += 1
            line = f"2026-01-01T00:00:{self._said:02}.000000000Z {text}"
            self.mock.logs.setdefault(pod["metadata"]["name"], []).append(line)

    @asynccontextmanager
    async def server(self):
        self.cluster = kubernetes.KubernetesCluster("mock", self.config, "server", self.home, archives=True)
        async with self.cluster.running():
            await until(lambda: self.cluster._mirror.revision)
            yield self.cluster

    def get(self, name, kind=Workload):
        return self.cluster._mirror.get(kind, name)

    async def logged(self, name, text):
        path = archived_log(self.home, name)
        await until(lambda: path.exists() and text in path.read_text())

    async def log(self, name):
        await until(lambda: self.get(name).state.phase.ended)
        return b"".join([each async for each in self.cluster.logs(self.get(name), 0, follow=True)]).decode()


async def until(holds):
    while not holds():
        await asyncio.sleep(0.01)


@pytest.fixture
def scene(tls, tmp_path, monkeypatch):
    monkeypatch.setattr(kubernetes, "_ANSWER_SECONDS", 0.01)
    return Scene(tls, tmp_path)


def new_run(name="run", **spec):
    spec = WorkloadSpec(user="ann", command=("train",), ask=Ask(mode=Mode.EXCLUSIVE, amount=2), **spec)
    return Workload(name=name, uid="", created_at=datetime.now(UTC), spec=spec)


def test_a_workload_carries_the_queues_options_and_its_priority_changes(scene):
    wanted = {"nodes": 2, "priority": -3, "retries": 4, "sweep": Sweep(name="s", index=0, count=9, most=2)}

    async def test():
        async with scene.server() as cluster:
            made = await cluster.apply(new_run(**wanted))
            stored = parse_workload(scene.mock.documents[api.WORKLOAD.path("runrig-default", "run")])
            assert wanted.items() <= dict(workload_of(stored, made.state.demand).spec).items()
            assert (await cluster.apply(made.but(spec=made.spec.but(priority=0)))).spec.priority == 0

    scene.play(test)


def test_a_cluster_whose_crds_would_drop_an_option_is_refused(scene):
    async def test():
        scene.mock.unknown = {"nodes", "queue"}
        async with scene.server() as cluster:
            for wanted in new_run(nodes=2), scene.get("mock", Policy).but(queue=QueuePolicy(grace="5s")):
                with pytest.raises(Invalid, match="apply the chart's CRDs"):
                    await cluster.apply(wanted)
            assert api.WORKLOAD.path("runrig-default", "run") not in scene.mock.documents
            assert (await cluster.apply(new_run())).spec.nodes == 1

    scene.play(test)


def test_a_quota_that_is_removed_goes_and_one_beyond_the_hardware_is_refused(scene):
    async def test():
        async with scene.server() as cluster:

            async def quotas(**projects):
                queue = QueuePolicy(quotas={name: {FLAVOR: each} for name, each in projects.items()})
                assert (await cluster.apply(scene.get("mock", Policy).but(queue=queue))).queue == queue

            await quotas(default=Quota(guarantee=1, limit=1), other=Quota(guarantee=2))
            with pytest.raises(Invalid, match="limit"):
                await cluster.dry_run(new_run())
            await quotas(default=Quota(guarantee=1))
            assert (await cluster.dry_run(new_run())).attempt
            with pytest.raises(Invalid, match="the cluster has 4"):
                await quotas(default=Quota(guarantee=5))

    scene.play(test)


def test_forecasts_and_dry_runs_go_by_the_operators_memory(scene):
    yard = scene.yard
    yard.submit("past", "heavy")
    [pod] = yard.run("past")
    yard.wait(7200)
    yard.end(pod)
    yard.wait(11)
    yard.later *= 0
    for name, project in (("one", "team"), ("two", "team"), ("older", "heavy"), ("newer", "light")):
        yard.submit(name, project, time="1h", nodes=1 if project == "team" else 2)

    async def test():
        async with scene.server() as cluster:
            forecast = await cluster.forecast()
            hours = {
                name: (each.position, round((each.estimated_start - forecast.at).total_seconds() / 3600))
                for name, each in forecast.outlooks.items()
            }
            assert hours == {"newer": (1, 1), "older": (2, 2)}
            assert (await cluster.dry_run(new_run(time="2h"))).state.outlook.position == 2

    scene.play(test)


def test_one_log_has_every_attempt_once_through_restarts_and_outlives_its_pods(scene):
    yard, act = scene.yard, scene.act

    async def test():
        await act(yard.submit, "run", retries=2)
        [first] = await act(yard.run, "run")
        scene.say(first, "one\n")
        async with scene.server():
            await scene.logged("run", "one\n")
        scene.say(first, "unfinished")
        await act(yard.end, first, 1)
        [second] = await act(yard.run, "run")
        scene.say(second, "two\n")
        async with scene.server():
            await scene.logged("run", "two\n")
        del scene.mock.logs[first["metadata"]["name"]]
        scene.say(second, "more\n")
        async with scene.server():
            await act(yard.end, second, 2)
            [third] = await act(yard.run, "run")
            scene.say(third, "three\n")
            await act(yard.end, third)
            assert (await scene.log("run")).splitlines() == [
                "one",
                "unfinished",
                "runrig: attempt 1 ended, and the run is queued again: exited with status 1",
                "two",
                "more",
                "runrig: attempt 2 ended, and the run is queued again: exited with status 2",
                "three",
            ]
            await scene.cluster.delete(scene.get("run"))
            await asyncio.sleep(0.2)
            assert scene.get("run"), "the scheduler's memory does not hold its end yet"
            await act(yard.wait, 11)
            await until(lambda: not scene.get("run"))

    scene.play(test)


def test_a_gangs_lines_come_whole_behind_their_ranks_and_a_silent_node_holds_none_up(scene, monkeypatch):
    monkeypatch.setattr(chronicle, "PATIENCE_SECONDS", 0.5)
    yard, act = scene.yard, scene.act

    async def test():
        await act(yard.submit, "gang", nodes=2, retries=1)
        first, second = await act(yard.run, "gang")
        scene.say(first, "a\n")
        async with scene.server():
            await scene.logged("gang", "[0] a\n")
        scene.say(first, "no end")
        async with scene.server():
            await act(yard.end, second, 1)
            await act(yard.obey, first)
            pods = await act(yard.run, "gang")
            for pod in pods:
                scene.say(pod, "again\n")
            for pod in pods:
                await act(yard.end, pod)
            lines = (await scene.log("gang")).splitlines()
        assert lines[:3] == ["[0] a", "[0] no end", f"runrig: {chronicle.CUT_SHORT}"]
        assert "attempt 1 ended" in lines[3]
        assert sorted(lines[4:]) == ["[0] again", "[1] again"]
        assert {each.name for each in (scene.home / "logs").iterdir()} == {"gang.log", "gang.whole"}

    scene.play(test)


def test_a_kind_whose_crd_is_absent_is_no_problem_and_is_followed_once_it_comes(scene, monkeypatch):
    monkeypatch.setattr(informer, "_ABSENCE_SECONDS", 0.01)

    async def test():
        scene.mock.absent = {api.COMPUTE_DOMAIN.plural}
        async with api.Api(KubeConfig.from_dict(scene.config)) as client:
            domains = informer.OptionalInformer(client, api.COMPUTE_DOMAIN, api.key_of, lambda: None)
            async with informer.following(domains):
                await domains.until(lambda: not domains.problem)
                assert not domains.served
                scene.mock.absent = set()
                await client.create(
                    api.COMPUTE_DOMAIN, api.COMPUTE_DOMAIN.new({"namespace": "n", "name": "d"})
                )
                await domains.until(lambda: domains.served and domains.items)

    scene.play(test)
