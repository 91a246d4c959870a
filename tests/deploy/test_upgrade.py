"""Helm's output for an upgrade, with its look-ups answered by a mock. No cluster has been upgraded."""

import json
import threading
from contextlib import contextmanager
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ruamel.yaml import YAML

from runrig.kube.api import Kind
from runrig.kube.definitions import definitions
from tests.test_chart import WITH_REGISTRY, objects, template

OLD = WITH_REGISTRY | {"image.tag": "1", "server.replicas": 2, "metrics.dashboards.enabled": "false"}
NEW = OLD | {
    "image.tag": "2",
    "server.replicas": 1,
    "server.logs.size": "40Gi",
    "operator.replicas": 2,
    "defaultImage": "other",
    "dcgm.enabled": "true",
    "metrics.port": 9500,
}
# What Kubernetes lets nobody change.
FIXED = {
    "Deployment": ["spec.selector"],
    "DaemonSet": ["spec.selector"],
    "PersistentVolumeClaim": ["spec.accessModes"],
    "ClusterRoleBinding": ["roleRef"],
    "RoleBinding": ["roleRef"],
    "Secret": ["type"],
}


def kind_of(document):
    name = document["kind"]
    plural = {"Policy": "policies", "Ingress": "ingresses"}.get(name, f"{name.lower()}s")
    return Kind(document["apiVersion"], name, plural)


def discovery(kinds):
    versions = {kind.version for kind in kinds}
    groups = [
        {"name": each.split("/")[0], "versions": [{"groupVersion": each, "version": each.split("/")[1]}]}
        for each in versions - {"v1"}
    ]
    pages = {
        "/version": {"major": "1", "minor": "34", "gitVersion": "v1.34.3"},
        "/api": {"versions": ["v1"]},
        "/apis": {"groups": groups},
    }
    for kind in kinds:
        page = pages.setdefault(
            kind.path().rpartition("/")[0], {"groupVersion": kind.version, "resources": []}
        )
        namespaced = kind.name != "CustomResourceDefinition"
        page["resources"].append({"name": kind.plural, "kind": kind.name, "namespaced": namespaced})
    return pages


@contextmanager
def serving(pages):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path.partition("?")[0])
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(page).encode() if page else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def installed(helm):
    return objects(helm, OLD)


@pytest.fixture
def upgrade(helm, installed, tmp_path, monkeypatch):
    """The cluster has given each claim its default class."""
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path))

    def render(values, crds=None, modes=None):
        crds = crds or definitions()
        pages = discovery({*map(kind_of, installed + crds)})
        pages |= {kind_of(crd).path("", crd["metadata"]["name"]): crd for crd in crds}
        for claim in (each for each in installed if each["kind"] == "PersistentVolumeClaim"):
            spec = claim["spec"] | {"storageClassName": "usual"} | ({"accessModes": modes} if modes else {})
            pages[kind_of(claim).path("ours", claim["metadata"]["name"])] = claim | {"spec": spec}
        with serving(pages) as url:
            options = "--is-upgrade", "--dry-run=server", "--disable-openapi-validation", "--namespace=ours"
            return template(helm, values, f"--kube-apiserver={url}", *options)

    return render


def test_an_upgrade_keeps_every_object_what_cannot_change_and_what_the_cluster_filled_in(installed, upgrade):
    later = definitions()  # As after going back to an earlier chart.
    later[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["more"] = {"type": "string"}
    result = upgrade(NEW, later)
    assert result.returncode == 0, result.stderr
    old, new = (
        {(each["kind"], each["metadata"]["name"]): each for each in documents if each}
        for documents in (installed, YAML(typ="safe").load_all(result.stdout))
    )
    assert new.keys() == old.keys()
    for (kind, name), each in new.items():
        for path in (path.split(".") for path in FIXED.get(kind, ())):
            assert reduce(dict.get, path, each) == reduce(dict.get, path, old[kind, name])
        if kind == "PersistentVolumeClaim":
            assert each["spec"]["storageClassName"] == "usual"
            assert each["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
        if kind == "Secret":
            assert not each.keys() & {"data", "stringData"}
        assert each["metadata"].get("annotations", {}).get("helm.sh/hook") in (None, "pre-delete")
    assert not new["Policy", "runrig"]["spec"].keys() & {"queue", "drained", "nfsVolumes", "derive"}
    agents = [each["DaemonSet", "gpu-agent"]["spec"]["template"]["spec"] for each in (old, new)]
    assert agents[0]["volumes"] == agents[1]["volumes"]
    assert [each["containers"][0]["image"] for each in agents] == ["runrig:1", "runrig:2"]


def test_an_upgrade_over_older_crds_is_refused_with_the_cure(upgrade):
    crds = definitions()
    status = crds[-1]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]
    del status["properties"]["attempts"]["items"]["properties"]["interruption"]
    assert "lack Workload.status.attempts.interruption: first run `kubectl apply" in upgrade(NEW, crds).stderr


def test_what_a_claim_cannot_become_is_refused_with_the_cure(upgrade):
    assert "keep server.replicas=1, or copy" in upgrade(OLD, modes=["ReadWriteOnce"]).stderr
    moved = upgrade(OLD | {"registry.storage.storageClassName": "fast"})
    assert "gpu-registry cannot move to the class fast" in moved.stderr
