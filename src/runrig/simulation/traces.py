"""Nodes and pods in the form of Alibaba's GPU trace of 2023.

A pod may take a card of any model that it names, while a job is for one flavor. So all cards are given one
flavor, and a pod's models become the nodes that will do.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from runrig.model.base import DEFAULT_PROJECT, shorten
from runrig.model.errors import Invalid
from runrig.model.fleet import MAX_CARDS
from runrig.model.hardware import CPU_FLAVOR, Card, Node
from runrig.model.quantities import MAX_SECONDS, MIB
from runrig.model.workloads import Ask, Demand, Mode
from runrig.scheduling.jobs import Job
from runrig.simulation.tables import Row, read_table

FLAVOR, USER = "GPU", "anyone"
_MOST = 10**12


class Task(NamedTuple):
    """A job under the `label` that its source gives it. It takes so many `seconds`, if it ever ran."""

    label: str
    job: Job
    seconds: float | None = None


class Trace(NamedTuple):
    """`unknown` are the models that pods name and no node has."""

    nodes: list[Node]
    tasks: list[Task]
    timed: bool
    unknown: list[str]


class _FineSlice(Ask):
    """Its `amount` is rounded up, and counts only towards quotas."""

    exact: int

    @property
    def thousandths(self) -> int:
        return self.exact


def read_nodes(path: Path) -> list[Node]:
    nodes: dict[str, Node] = {}
    for row in read_table(path, "list of nodes", ("sn", "cpu_milli", "memory_mib", "gpu", "model")):
        if not (name := row["sn"]) or name in nodes:
            raise row.error(f"sn is {shorten(name)}: give each node a name of its own")
        milli_cpu, memory = row.whole("cpu_milli", _MOST), row.whole("memory_mib", _MOST)
        cards = tuple(
            # The trace has no sizes of cards, and any will do for parts of one.
            Card(vendor="", index=index, id=f"{name}/{index}", model=row["model"] or FLAVOR, memory_mib=1000)
            for index in range(row.whole("gpu", MAX_CARDS))
        )
        size = {"cpu": -(-milli_cpu // 1000), "outside_milli_cpu": -milli_cpu % 1000, "memory": memory * MIB}
        nodes[name] = Node(name=name, cpu=1, memory="1Mi", cards=cards, simulated=True).but(**size)
    if not nodes:
        raise Invalid(f"{path} lists no node: add a line for each")
    return list(nodes.values())


def read_trace(path: Path, nodes: Sequence[Node], times: bool = True) -> Trace:
    """Without `times`, only what placement needs is read."""
    models, tasks, timed = _Models(nodes), list[Task](), False
    for row in read_table(path, "list of pods", ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli")):
        if not row["name"]:
            raise row.error("name is empty: give each pod one")
        # Names order the jobs that arrive together, and a trace's own may repeat.
        job = Job(f"{len(tasks):08}", DEFAULT_PROJECT, USER, _read_demand(row), 0)
        task = Task(row["name"], job._replace(only=models.nodes_with(row["gpu_spec"])))
        timed = times and "creation_time" in row and "deletion_time" in row
        tasks.append(_timed(task, row) if timed else task)
    if not tasks:
        raise Invalid(f"{path} lists no pod: add a line for each")
    return Trace([_of_one_flavor(node) for node in nodes], tasks, timed, sorted(models.unknown))


def _of_one_flavor(node: Node) -> Node:
    cards = tuple(card.but(model=FLAVOR) if card.model else card for card in node.cards)
    return node.but(cards=cards, os="linux", arch="amd64")


def _read_demand(row: Row) -> Demand:
    count = row.whole("num_gpu", _MOST)
    part = row.whole("gpu_milli", 1000) if count else 0
    if count > 1 and 0 < part < 1000:
        raise row.error(f"a part of a card fits on one card: with num_gpu {count}, gpu_milli must be 1000")
    return _demand(row.whole("cpu_milli", _MOST), row.whole("memory_mib", _MOST), count * part)


@lru_cache(maxsize=4096)
def _demand(milli_cpu: int, memory_mib: int, thousandths: int) -> Demand:
    if not thousandths:
        ask = Ask(mode=Mode.CPU, amount=milli_cpu // 1000)
    elif thousandths >= 1000:
        ask = Ask(mode=Mode.EXCLUSIVE, amount=thousandths // 1000)
    elif thousandths % 10:
        ask = _FineSlice(mode=Mode.SLICED, amount=thousandths // 10 + 1, exact=thousandths)
    else:
        ask = Ask(mode=Mode.SLICED, amount=thousandths // 10, compute=thousandths // 10)
    return Demand(
        type="trace",
        flavor=FLAVOR if thousandths else CPU_FLAVOR,
        os="linux",
        arch="amd64",
        ask=ask,
        milli_cpu=milli_cpu,
        reserved_milli_cpu=milli_cpu,
        memory="1Mi",
    ).but(memory=memory_mib * MIB)  # A pod may ask for none.


def _timed(task: Task, row: Row) -> Task:
    def seconds(column: str) -> float:
        return float(row.number(column, _MOST))

    job = task.job._replace(
        project=row["project"] or DEFAULT_PROJECT,
        user=row["user"] or USER,
        arrived=seconds("creation_time"),
        priority=row.whole("priority", 1000, -1000) if row["priority"] else 0,
        time=float(row.number("time_limit", int(MAX_SECONDS), 1)) if row["time_limit"] else None,
    )
    start = "scheduled_time" if "scheduled_time" in row else "creation_time"
    if not (row[start] and row["deletion_time"]):
        return task._replace(job=job)
    if (length := seconds("deletion_time") - seconds(start)) < 0:
        raise row.error(f"deletion_time is before {start}: correct one of them")
    return Task(task.label, job, length)


def _words(model: str) -> str:
    return " ".join(["", *model.casefold().split(), ""])


class _Models:
    """A name means the model that it equals, or else those that have its words, as Tesla T4 has T4."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._of = {node.name: {_words(card.model or "") for card in node.cards} for node in nodes}
        self._all = set[str]().union(*self._of.values())
        self._specs: dict[str, frozenset[str] | None] = {}
        self.unknown: set[str] = set()

    def nodes_with(self, spec: str) -> frozenset[str] | None:
        """A node of several models will do only if each of them would."""
        if spec not in self._specs:
            names = [name.strip() for name in spec.split("|") if name.strip()]
            wanted = {model for name in names for model in self._meant(name)}
            nodes = frozenset(node for node, models in self._of.items() if models and models <= wanted)
            self._specs[spec] = nodes if names else None
        return self._specs[spec]

    def _meant(self, name: str) -> list[str]:
        words = _words(name)
        meant = [words] if words in self._all else [model for model in self._all if words in model]
        if not meant:
            self.unknown.add(name)
        return meant
