from importlib.util import find_spec

import pytest

from tests.shared_data import lacking


@pytest.fixture(scope="module", autouse=True)
def pytorch():
    if not find_spec("torch"):
        lacking("PyTorch")
