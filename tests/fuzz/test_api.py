"""A short run of the fuzzer, and what longer ones have found."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from runrig.archive import ArchiveError, offering
from runrig.model.archives import Search
from runrig.model.errors import Invalid
from tests import postgresql
from tests.fuzz.fence import pinned
from tests.shared_data import lacking


@pytest.mark.root
@pytest.mark.timeout(900)
def test_every_route_answers_as_its_schema_says():
    """On PostgreSQL alone, which refuses more than SQLite does."""
    if not postgresql.programs():
        lacking("PostgreSQL 15 or newer")
    if subprocess.run(["unshare", "--net", "true"], capture_output=True, check=False).returncode:
        lacking("the right to make a network namespace")
    options = ["--databases", "postgresql", "--examples", "1", "--part", "0.1"]
    command, root = [sys.executable, "-m", "tests.fuzz.api", *options], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_fence_holds_at_any_depth():
    body = {
        "command": ["x"],
        "source": "x",
        "path": "w",
        "volumes": [{"name": "a", "path": "/x", "url": "x"}],
    }
    assert pinned(body, {"command": ["true"], "url": "ours"}) == {
        "command": ["true"],
        "path": "w",
        "volumes": [{"name": "a", "url": "ours"}],
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"ids": ["\ud800"]},
        {"query": {"a": {"eq": "\ud800"}}},
        {"intersects": {"a": json.loads("[" * 400 + "]" * 400)}},
    ],
    ids=range(3),
)
def test_a_search_that_could_not_be_written_back_is_refused(fields):
    with pytest.raises(Invalid, match="not UTF-8, or nests too deep"):
        Search.checked(**fields)


@pytest.mark.parametrize("kind", ["Point", "x" * 9000], ids=range(2))
def test_a_geometry_of_huge_parts_gets_a_short_refusal(kind):
    with pytest.raises(ArchiveError, match=r"^That is not a GeoJSON geometry .{,250}$"):
        offering.Wanted.of({"intersects": {"type": kind, "coordinates": [10**400, 0]}})


def test_too_many_entries_are_told_in_plain_words():
    with pytest.raises(Invalid, match="collections: this has too many entries: give up to 1,000"):
        Search.checked(collections=["a"] * 1001)
