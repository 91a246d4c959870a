"""Real captures and imagery, which live beside the checkout and are never committed."""

import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

ROOT = Path(__file__).parents[2] / "shared" / "data"


def lacking(what):
    """Skip a test for want of something, except in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared_data(path):
    if not (ROOT / path).exists():
        lacking(f"../shared/data/{path}")
    return ROOT / path


def cdi_validator():
    schemas = {path.name: json.loads(path.read_text()) for path in shared_data("nvidia/cdi").iterdir()}
    registry = Registry().with_resource("defs.json", DRAFT7.create_resource(schemas["defs.json"]))
    return Draft7Validator(schemas["schema.json"], registry=registry)
