"""`make cluster [FLEET=file]` and `make cluster-down`."""

import shlex
import sys
from pathlib import Path

from runrig import RunrigError
from tests.cluster import chart
from tests.cluster.harness import CHECKOUT, TEST_IMAGE, Cluster, ClusterError

FOLDER = CHECKOUT / ".cluster"


def up(fleet=CHECKOUT / "examples" / "fleet.yaml"):
    if FOLDER.exists():
        raise ClusterError("there is a cluster already: use it, or end it with `make cluster-down`")
    cluster = Cluster.up(FOLDER, chart.read_fleet(fleet).nodes)
    variables = {
        "KUBECTL": shlex.join(cluster.kubectl),
        "HELM": shlex.join(cluster.helm),
        "KUBECONFIG": str(cluster.kubeconfig),
        "TEST_IMAGE": TEST_IMAGE,
        "RUNRIG_NAMESPACE": chart.NAMESPACE,
    }
    (FOLDER / "env").write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in variables.items()))
    chart.install(cluster, Path(fleet))
    print(f"Kubernetes {cluster.version} is up, with stand-in nodes {', '.join(cluster.nodes)}. Try:")
    print("  . .cluster/env && $KUBECTL get instancetypes")


def down():
    if FOLDER.exists():
        Cluster(FOLDER).down()
    print("No cluster is left.")


try:
    {"up": up, "down": down}[sys.argv[1]](*sys.argv[2:])
except (ClusterError, RunrigError) as error:
    sys.exit(f"cluster: {error}")
