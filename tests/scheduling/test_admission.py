import pytest

from runrig.model.errors import Conflict, Invalid
from runrig.model.quantities import GIB, MIB
from tests.builders import Scheduler, cards, h100, node


@pytest.fixture
def cluster():
    return Scheduler(node("a", h100(2)), node("b", h100(mig=True)), node("c", cards(), cpu=16))


@pytest.mark.parametrize(
    ("request_", "cores", "gibibytes"),
    [
        ({}, 1, 2),
        ({"cpus": 4}, 4, 8),
        ({"type": "h100"}, 12, 192),
        ({"type": "H100", "gpus": 2}, 24, 384),
        ({"type": "h100", "shares": 3}, 3.6, 57.6),
        ({"type": "h100", "slice": 30}, 3, 57.6),
        ({"type": "h100", "slice": 1}, 1, 1.92),
        ({"partition": "3g.40gb"}, 5, 192 * 0.49),
    ],
)
def test_cpu_and_ram_follow_from_the_unit(cluster, request_, cores, gibibytes):
    demand = cluster.demand(**request_)
    assert demand.milli_cpu == cores * 1000
    assert demand.memory == pytest.approx(gibibytes * GIB, abs=MIB)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"type": "t4"}, "matches no instance type: choose from cpu-only"),
        ({"type": "nvidia"}, "matches several instance types"),
        ({"gpus": 1}, "several types could run this"),
        ({"type": "h100", "gpus": 3}, "at most 2 whole cards"),
        ({"type": "l40s", "shares": 11}, "at most 10 shares"),
        ({"type": "l40s", "partition": "1g.10gb"}, "no NVIDIA-L40S card is in MIG mode"),
        ({"type": "h100", "partition": "1g.5gb"}, "one of 1g.10gb, 1g.20gb"),
        ({"type": "cpu", "gpus": 1}, "has no cards"),
        ({"type": "l40s", "cpus": 2}, "leave out --cpus"),
        ({"cpus": 500}, "at most 192 CPUs"),
    ],
)
def test_what_can_never_fit_is_refused_at_once(cluster, request_, cause):
    with pytest.raises(Invalid, match=cause):
        cluster.demand(**request_)


def test_a_unit_larger_than_every_node_is_refused(cluster):
    kind = cluster.kind("l40s")
    cluster.snapshot.types["huge"] = kind.but(name="huge", unit=kind.unit.but(cpu=64))
    with pytest.raises(Invalid, match=r"needs 64 CPU .* the largest node has 16"):
        cluster.demand("huge")


def test_an_inactive_type_takes_no_work_and_is_not_chosen(cluster):
    kind = cluster.kind("l40s")
    cluster.snapshot.types[kind.name] = kind.but(state="Inactive")
    with pytest.raises(Conflict, match="runrig types activate"):
        cluster.demand("l40s")
    assert "h100" in cluster.demand(gpus=1).type


def test_a_machine_with_no_cards_says_why():
    with pytest.raises(Invalid, match="the driver is missing"):
        Scheduler(node(note="the driver is missing")).demand(gpus=1)
