import pytest

from tests.rig import CPU, H100, L40S, refusal


def add(name, *extra):
    return "types", "add", name, "--flavor", "NVIDIA-L40S", "--cpu", 4, "--memory", "16Gi", *extra


def test_the_table(served):
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in served.ok("types").splitlines()}
    assert rows[CPU] == "1/2Gi/100Gi 0/0 0/0 0/0 0/0 16/48 Active, simulated"
    assert rows[H100] == "12/192Gi/100Gi 1/1 10/10 100/100 1/7 0/0 Active, simulated"
    assert rows[L40S] == "12/128Gi/100Gi 1/1 10/10 100/100 0/0 0/0 Active, simulated"


def test_a_custom_type_shares_its_cards_and_is_never_overwritten(rig):
    rig.up()
    made = rig.json(
        *add("small", "--storage", "1Ti", "--display-name", "Küçük [b]", "--os", "linux", "--arch", "amd64")
    )
    assert (made["derived"], made["unit"]) == (False, {"cpu": 4, "memory": "16Gi", "storage": "1024Gi"})
    assert "Küçük [b]" in rig.ok("types", "list")
    for name in ("small", L40S):
        before = rig.client.get_type(name)
        assert "exists already" in refusal(rig.cli(*add(name)))
        assert rig.client.get_type(name) == before
    assert rig.running(type="small").cpu == 4
    assert rig.views(L40S) == rig.views("small") == "0/0 0/0 0/0 0/0"


def test_an_inactive_type_takes_no_new_work_and_leaves_running_work_alone(rig):
    rig.up()
    running, waiting = rig.running(type="l40s"), rig.run(type="l40s")
    for answer in ("", "n\n"):
        assert "add --yes" in refusal(rig.cli("types", "deactivate", L40S, typed=answer))
    assert rig.client.get_type(L40S).state == "Active"
    rig.ok("types", "deactivate", L40S, typed="y\n")
    assert "is inactive" in refusal(rig.cli("run", "--type", "l40s", "--", "true"))
    assert rig.client.get_run(running.name).phase == "Running"
    rig.ok("stop", running.name)
    assert "is inactive" in rig.client.get_run(waiting.name).reason
    rig.ok("types", "activate", L40S)
    rig.reaches(waiting, "Running")


def test_a_derived_type_can_be_deleted_only_once_deriving_is_off(rig):
    rig.up()
    assert "--derive off" in refusal(rig.cli("types", "delete", L40S, "--yes"))
    rig.ok("clusters", "set", "local", "--derive", "OFF")
    assert [(cluster["name"], cluster["derive"]) for cluster in rig.json("clusters")] == [("local", False)]
    running, waiting = rig.running(type="l40s"), rig.run(type="l40s")
    assert waiting.name in refusal(rig.cli("types", "delete", L40S, "--yes"))
    rig.client.stop(waiting.name)
    assert "add --yes" in refusal(rig.cli("types", "delete", L40S))
    rig.ok("types", "delete", L40S, "--yes")
    assert [kind["name"] for kind in rig.json("types")] == [CPU, H100]
    assert rig.client.get_run(running.name).phase == "Running"
    rig.ok("clusters", "set", "local", "--derive", "on")
    assert rig.views(L40S) == "0/0 0/0 0/0 0/0"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (add("Big_One"), "such as 'big-one'"),
        (add("x", "--arch", "arm64"), "is on linux/amd64"),
        (("types", "add", "x", "--flavor", "T4", "--cpu", 1, "--memory", "1Gi"), "choose from CPU-only"),
        (("types", "add", "x", "--flavor", "L40S", "--cpu", 1, "--memory", 64), "a number and a unit"),
        (("types", "add", "x"), "--flavor"),
        (("types", "delete", "l40s", "--yes"), "give a whole name"),
        (("clusters", "set", "other", "--derive", "off"), "choose from local"),
    ],
)
def test_a_refusal_is_short_and_names_the_cure(served, arguments, cause):
    assert cause in refusal(served.cli(*arguments))
