"""Traces as files, and a check of placements that shares no code with the scheduler."""

import csv

NODES = "sn,cpu_milli,memory_mib,gpu,model"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec"
TIMED = "name,project,user,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time"


def written(path, header, *rows):
    lines = [row if isinstance(row, str) else ",".join(map(str, row)) for row in rows]
    path.write_text("\n".join([header, *lines, ""]), encoding="utf-8")
    return path


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def check(nodes, pods, filled):
    """Play the placements in file order. Each must fit, and each pod that is left out must fit nowhere."""
    left = {
        row["sn"]: [int(row["cpu_milli"]), int(row["memory_mib"]), [1000] * int(row["gpu"]), row["model"]]
        for row in rows_of(nodes)
    }
    placements, dropped, hopeless, allocated = filled["placements"][::-1], [], set(), 0
    for pod in rows_of(pods):
        ask = (*(int(pod[key]) for key in PODS.split(",")[1:5]), pod.get("gpu_spec", ""))
        cpu, memory, count, part, _ = ask
        if placements and placements[-1]["pod"] == pod["name"]:
            placement = placements.pop()
            node, cards = left[placement["node"]], placement["cards"]
            assert _fits(node, *ask), placement
            assert len(cards) == len(set(cards)) == count, placement
            node[0], node[1], allocated = node[0] - cpu, node[1] - memory, allocated + count * part
            for card in cards:
                node[2][card] -= part
                assert min(card, node[2][card]) >= 0, placement
        else:
            assert ask in hopeless or not any(_fits(node, *ask) for node in left.values()), pod
            hopeless.add(ask)
            dropped.append(pod["name"])
    assert (placements, filled["dropped"]) == ([], dropped)
    assert filled["allocatedCards"] == allocated / 1000


def _fits(node, cpu, memory, count, part, spec):
    cpu_left, memory_left, cards, model = node
    allowed = not spec or model in spec.split("|")
    return allowed and cpu <= cpu_left and memory <= memory_left and sum(part <= c for c in cards) >= count
