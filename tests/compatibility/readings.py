"""What runrig makes of the files that people type, of custom resources, and of an index."""

import copy

from runrig.archive import ee
from runrig.devices.fleet import load_fleet
from runrig.kube import objects
from runrig.model.fleet import Fleet
from runrig.server.pipelines.reading import read_jobs
from tests.compatibility.folders import STORED, read

_PARSERS = {
    "Policy": objects.parse_policy,
    "Devices": objects.parse_devices,
    "InstanceType": objects.parse_type,
    "Project": objects.parse_project,
    "Workload": objects.parse_workload,
}


def _plain(model):
    return model and model.model_dump(mode="json", exclude_none=True)


def of_typed():
    fleet = STORED / "typed" / "fleet.yaml"
    return {
        "jobs": _plain(read_jobs((STORED / "typed" / "runrig.yaml").read_bytes())),
        "fleet": _plain(Fleet.model_validate(read(fleet))),
        "nodes": [machine.host.name for machine in load_fleet(fleet)],
    }


def of_resource(document):
    stored = _PARSERS[document["kind"]](copy.deepcopy(document))
    assert stored.problem is None
    return {"spec": _plain(stored.spec), "status": _plain(stored.status), "workload": _plain(stored.workload)}


def of_index(folder):
    ee.Initialize(archive=folder)
    try:
        scenes = ee.ImageCollection("plots").filterDate("2024-06", "2024-07")
        return {
            "ids": scenes.aggregate_array("system:index").getInfo(),
            "times": scenes.aggregate_array("system:time_start").getInfo(),
            "bands": scenes.first().bandNames().getInfo(),
            "sums": scenes.first().reduceRegion(ee.Reducer.sum()).getInfo(),
        }
    finally:
        ee.Reset()
