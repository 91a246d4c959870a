import pytest

from runrig.model.errors import Invalid
from runrig.model.instance_types import NewInstanceType
from runrig.model.runs import NewRun


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"gpus": 1, "slice": 30}, "--gpus and --slice are different ways"),
        ({"compute": 30}, "give --slice too"),
        ({"gpus": 0}, "gpus: should be greater than or equal to 1"),
        ({"slice": "0.25"}, "slice: give a whole percent"),
        ({"gpus": "1.5"}, "gpus: should be a valid integer"),
        ({"slice": 101}, "slice: should be less than or equal to 100"),
        ({"gpu": 1}, "gpu: there is no such field"),
        ({"command": [""]}, "the command is empty"),
        ({"command": "echo hi"}, "command: should be a valid tuple"),
        ({"command": ["a\0b"]}, "without NUL"),
        ({"command": ["x" * 200_000]}, "longer than 128 KiB"),
        ({"env": {"A B": "1"}}, "not a variable's name"),
        ({"image": "--privileged"}, "not an image"),
        ({"image": "dir:/etc"}, "load the image first"),
        ({"name": "My Run"}, "such as 'my-run'"),
    ],
)
def test_a_bad_run_names_its_cause(request_, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        NewRun.checked(**{"command": ["true"]} | request_)
    assert len(str(refusal.value)) < 200


def test_a_slice_takes_its_compute_from_its_memory_unless_told():
    assert NewRun(command=["true"], slice=30).ask.compute == 30
    assert NewRun(command=["true"], slice=30, compute=10).ask.compute == 10


@pytest.mark.parametrize("name", ["", "Big", "1st", "a_b", "a.b", "a-", "-a", "a" * 64, "é", "a\n"])
def test_type_names_follow_kubernetes(name):
    with pytest.raises(Invalid, match="not a valid name"):
        NewInstanceType.checked(name=name, flavor="x", unit={"cpu": 1, "memory": "1Gi"})


@pytest.mark.parametrize("name", ["a", "a100-big", "a--b", "a" * 63])
def test_every_name_that_kubernetes_takes_is_taken(name):
    assert NewInstanceType.checked(name=name, flavor="x", unit={"cpu": 1, "memory": "1Gi"}).name == name
