"""A test in this folder runs on both databases, unless it is marked `one_database`."""

import pytest

from tests.rig import Rig


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def new_database(request):
    """It gives a fresh database's URL, or None for the SQLite file in a home."""
    return (
        request.getfixturevalue("postgresql").new_database if request.param == "postgresql" else lambda: None
    )


@pytest.fixture
def rig(tmp_path, new_database):
    with Rig(tmp_path, new_database()) as made:
        yield made


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory, new_database):
    with Rig(tmp_path_factory.mktemp("rig"), new_database()) as made:
        yield made.up()
