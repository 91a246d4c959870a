import random

import pytest

from runrig.model.queueing import QueuePolicy
from runrig.simulation.filling import fill, snapshot_of
from runrig.simulation.traces import read_nodes, read_trace
from tests.shared_data import shared_data
from tests.simulation.traces import NODES, PODS, check, rows_of, written

MODELS = ["T4", "V100M16", "V100M32", "A10", "A100"]


def filled(nodes, pods, **policy):
    trace = read_trace(pods, read_nodes(nodes), times=False)
    return fill(snapshot_of(trace.nodes, QueuePolicy(**policy)), trace.tasks).model_dump(mode="json")


def random_trace(rng, folder):
    nodes = []
    for number in range(16):
        cards = rng.choice([0, 1, 2, 4, 8])
        size = rng.choice([0, 8500, 32000, 96000]), rng.choice([65536, 262144])
        nodes.append((f"n{number}", *size, cards, rng.choice(MODELS) * bool(cards)))
    pods = []
    for number in range(300):
        fraction = 1, rng.choice([1, 5, 125, 333, 460, 500, 810, 995, rng.randint(1, 999)])
        cards = rng.choice([(0, 0), fraction, fraction, fraction, (rng.choice([1, 1, 2, 8, 9]), 1000)])
        spec = "|".join(rng.sample([*MODELS, "H100"], rng.choice([0, 0, 1, 3]))) * bool(cards[0])
        pods.append(
            (f"p{number}", rng.choice([0, 250, 3152, 12000]), rng.choice([0, 5600, 49152]), *cards, spec)
        )
    return written(folder / "nodes.csv", NODES, *nodes), written(folder / "pods.csv", PODS, *pods)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_overbooked_and_only_what_fits_nowhere_is_dropped(tmp_path, seed):
    files = random_trace(random.Random(seed), tmp_path)
    found = filled(*files, placement="spread" if seed % 4 == 3 else "pack")
    check(*files, found)
    assert min(len(found["placements"]), len(found["dropped"])) > 20


@pytest.mark.parametrize("name", ["default", "cpu050", "gpushare100", "gpuspec33", "multigpu50"])
def test_a_tenth_of_each_real_trace_on_a_twentieth_of_its_nodes(tmp_path, name):
    def thinned(file, step):
        header, *lines = shared_data(f"traces/{file}").read_text().splitlines()
        return written(tmp_path / file, header, *lines[::step])

    files = thinned("openb_node_list_gpu_node.csv", 20), thinned(f"openb_pod_list_{name}.csv", 10)
    check(*files, found := filled(*files))
    assert found["dropped"]


def test_a_choice_depends_on_no_later_pod(tmp_path):
    nodes, pods = random_trace(random.Random(0), tmp_path)
    first = written(tmp_path / "first.csv", PODS, *(row.values() for row in rows_of(pods)[:90]))
    early = filled(nodes, first)["placements"]
    assert early == filled(nodes, pods)["placements"][: len(early)]


def test_parts_are_exact_and_a_name_may_repeat(tmp_path):
    nodes = written(tmp_path / "nodes.csv", NODES, "a,1500,100,1,T4")
    parts = [("same", 500, 10, 1, part, "") for part in (333, 333, 335, 334)]
    found = filled(nodes, written(tmp_path / "pods.csv", PODS, *parts))
    assert found["placements"] == [{"pod": "same", "node": "a", "cards": [0]}] * 3
    assert (found["dropped"], found["allocation"]) == (["same"], 100)
