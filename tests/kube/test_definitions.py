from runrig.kube import definitions
from tests.cluster.chart import CHART


def test_the_charts_crds_are_those_of_the_model(tmp_path):
    definitions.write(tmp_path)
    made, shipped = (
        {path.name: path.read_text() for path in folder.iterdir()} for folder in (tmp_path, CHART / "crds")
    )
    assert made == shipped, "run `make crds`"
