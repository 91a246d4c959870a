"""Run as a script: the real earthengine-api, offline. It patches itself for good, so it runs alone."""

import inspect
import json
import sys
from pathlib import Path

import ee
from ee import apitestcase


def describe(path):
    """Each parameter's name and the server's default, or None if Earth Engine has no such name."""
    target = ee
    for name in path.replace("Export", "batch.Export").split("."):
        if (target := getattr(target, name, None)) is None:
            return None
    declared = ee.ApiFunction.lookupInternal(path.removeprefix("Algorithms."))
    defaults = (
        {each["name"]: each.get("default") for each in declared.getSignature()["args"]} if declared else {}
    )
    if inspect.isclass(target):
        target = target.__init__
    names = [name for name in inspect.signature(target).parameters if name not in ("self", "cls")]
    if names == ["args", "kwargs"] and declared:  # A method that the client makes from the server's list.
        names = list(defaults)[len(defaults) > 0 and not path.startswith(("Algorithms", "Terrain")) :]
    return [[name, defaults.get(name)] for name in names]


apitestcase.ApiTestCase().InitializeApi()
asked = json.load(sys.stdin)
script = {"__name__": "example"}
exec(Path(asked["script"]).read_text().replace("from runrig.archive import ee", "import ee"), script)
graphs = [each.serialize() for each in script["analyse"](15, 45)]
json.dump({"signatures": {path: describe(path) for path in asked["names"]}, "graphs": graphs}, sys.stdout)
