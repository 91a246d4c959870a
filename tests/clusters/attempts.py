"""What the tests of gangs and of later attempts share."""

import json

from runrig.model.workloads import Workload
from runrig.server.runs.records import runs
from tests.rig import eventually


def fleet(nodes="ab", **faults):
    """Nodes with one card each. `faults` are by node."""
    size = {"cpu": 8, "memory": "32Gi", "cards": {"model": "L40S"}}
    listed = [
        {"name": name, **size} | ({"faults": {0: faults[name]}} if name in faults else {}) for name in nodes
    ]
    return json.dumps({"nodes": listed}).replace('"0"', "0")


def suffer(rig, nodes="ab", **faults):
    (draft := rig.folder / "fleet.new").write_text(fleet(nodes, **faults))
    draft.replace(rig.folder / "fleet.yaml")


def sh(line):
    return ["sh", "-c", line]


def until(gate):
    """A shell line that waits for a file in the rig's folder."""
    return f"until [ -e {gate} ]; do sleep 0.02; done"


def says(rig, run, text, times=1):
    return eventually(lambda: (log := rig.log(run)).count(text) >= times and log, 90)


def attempts(rig, run):
    with rig.records() as connection:
        document = connection.execute(runs.select().filter_by(name=run.name)).one().document
    return Workload.model_validate_json(document).state.attempts


def outputs(rig, run):
    folder = rig.folder / f"outputs-{run.name}"
    return {
        str(path.relative_to(folder)): path.read_text() for path in rig.client.fetch_outputs(run.name, folder)
    }
