import pytest

from tests.cluster import chart, tools
from tests.cluster.harness import Cluster
from tests.kubernetes.lab import FLEET, Lab
from tests.shared_data import lacking


@pytest.fixture(scope="session")
def shared_lab(request, tmp_path_factory):
    if kubeconfig := request.config.getoption("--kubeconfig"):
        made = Lab(kubeconfig=kubeconfig)
        yield made
        made.kubectl("delete", "namespace", made.namespace, "--wait=false")
        return
    if lack := tools.missing():
        lacking(lack)
    cluster = Cluster.up(tmp_path_factory.mktemp("cluster"), chart.read_fleet(FLEET).nodes)
    try:
        chart.install(cluster, FLEET)
        yield Lab(cluster)
        logs = [path for path in cluster.folder.glob("nodes/**/*") if path.is_file()]
        crashes = [text for path in logs if "Traceback" in (text := path.read_text(errors="replace"))]
        assert not crashes, crashes[0][-3000:]
    finally:
        cluster.down()


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    shared_lab.clear()


@pytest.fixture
def pool(lab):
    return lab.pool()
