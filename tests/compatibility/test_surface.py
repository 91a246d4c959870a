"""The public surface offers all that its snapshots do."""

import pytest

from tests.compatibility.comparing import breaks
from tests.compatibility.folders import SNAPSHOTS, read
from tests.compatibility.surfaces import SURFACES, shape

TEXT, COUNT = {"type": "string"}, {"type": "integer"}
MAYBE_TEXT = {"anyOf": [TEXT, {"type": "null"}]}


def having(required=(), **fields):
    return {"type": "object", "properties": fields, "required": required}


@pytest.mark.parametrize("name", SURFACES)
def test_nothing_is_removed_or_narrowed(name):
    assert breaks(read(SNAPSHOTS / f"{name}.yaml"), SURFACES[name]()) == []


@pytest.mark.parametrize(
    ("old", "new", "breaks_taking", "breaks_giving"),
    [
        (having(a=TEXT), having(a=TEXT, b=COUNT), False, False),
        (having(a=TEXT), having(["b"], a=TEXT, b=COUNT), True, False),
        (having(a=TEXT), having(["a"], a=TEXT), True, False),
        (having(a=having(b=TEXT)), having(a=having(c=TEXT)), True, True),
        (TEXT, COUNT, True, True),
        (COUNT, {"type": "number"}, False, True),
        (TEXT, MAYBE_TEXT, False, True),
        (MAYBE_TEXT, TEXT, True, False),
        (TEXT, {"anyOf": [COUNT, TEXT]}, False, True),
        ({"anyOf": [COUNT, TEXT]}, TEXT, True, False),
        ({"enum": ["a"]}, {"enum": ["a", "b"]}, False, False),
        ({"enum": ["a", "b"]}, {"enum": ["a"]}, True, True),
        (TEXT, TEXT | {"enum": ["a"]}, True, False),
        (COUNT | {"maximum": 5}, COUNT | {"maximum": 6}, False, False),
        (COUNT | {"maximum": 5}, COUNT | {"maximum": 4}, True, False),
        (COUNT, COUNT | {"minimum": 0}, True, False),
        (COUNT | {"default": 1}, COUNT | {"default": 2}, True, False),
        (TEXT, TEXT | {"pattern": "a"}, True, False),
        (TEXT, TEXT | {"x-kubernetes-validations": [{"rule": "self == oldSelf"}]}, True, False),
        ({"type": "array", "items": TEXT}, {"type": "array", "items": COUNT}, True, True),
    ],
)
def test_which_changes_of_a_document_break_it(old, new, breaks_taking, breaks_giving):
    def surface(section, name, schema):
        return {section: {"it": {"ref": name}}, "shapes": {name: shape(schema)}}

    found = [breaks(surface(each, "Old", old), surface(each, "Renamed", new)) for each in ("takes", "gives")]
    assert list(map(bool, found)) == [breaks_taking, breaks_giving], found


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("a * b=1", "a c=2 * d=3 b=1", False),
        ("a * b=1", "a=0 b=1", False),
        ("a /", "b /", False),
        ("*words / * --x:a|b='a'", "*rest / * --x:a|b|c='a' --y=None", False),
        ("a", "b", True),
        ("a b", "b a", True),
        ("a b", "a * b", True),
        ("a", "a b", True),
        ("a", "a * b", True),
        ("a=1", "a", True),
        ("a=1", "a=2", True),
        ("a **more", "a", True),
        ("/ * --yes=False -y=False", "/ * --yes=False", True),
        ("/ * --x:a|b", "/ * --x:a", True),
        ("", None, True),
    ],
)
def test_which_changes_of_a_call_break_it(old, new, broken):
    assert bool(breaks({"calls": {"it": old.split()}}, {"calls": {"it": new and new.split()}})) == broken
