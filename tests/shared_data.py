"""Real captures and imagery, which live beside the checkout and are never committed."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2] / "shared" / "data"


def lacking(what):
    """Skip a test for want of something, except in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared_data(path):
    if not (ROOT / path).exists():
        lacking(f"../shared/data/{path}")
    return ROOT / path
