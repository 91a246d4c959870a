"""Workloads as the scheduler sees them, waiting and booked. Times are Unix seconds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from runrig.model.queueing import Sweep
from runrig.model.workloads import SHARES_PER_CARD, Demand, Member, Mode, Workload
from runrig.scheduling.books import Pool
from runrig.scheduling.placer import Shape

WHOLE = 1000  # Sizes count thousandths of a card, or of a core.

# When something ends by its time limit, when it began, and its name: the order in which ends are expected.
Rank = tuple[float, float, str]


def size_of(demand: Demand, nodes: int = 1) -> int:
    """What counts against a quota. A slice counts by its memory or its compute, whichever is more."""
    ask = demand.ask
    match ask.mode:
        case Mode.SHARED:
            return nodes * ask.amount * WHOLE // SHARES_PER_CARD
        case Mode.SLICED:
            return nodes * max(ask.amount, ask.compute or 0) * WHOLE // 100
        case Mode.PARTITIONED:
            return nodes * (demand.percent or 100) * WHOLE // 100
        case _:
            return nodes * ask.amount * WHOLE


class Job(NamedTuple):
    """`only` names the nodes that will do, where not all of its pool's will. One that `returns` after a
    preemption is queued again."""

    name: str
    project: str
    user: str
    demand: Demand
    arrived: float
    nodes: int = 1
    priority: int = 0
    time: float | None = None
    sweep: Sweep | None = None
    only: frozenset[str] | None = None
    returns: bool = True

    @classmethod
    def of(cls, name: str, workload: Workload) -> "Job":
        spec, attempt = workload.spec, workload.attempt
        failing = attempt and attempt.interruption and attempt.interruption.cause == "member"
        return cls(
            name,
            workload.project,
            spec.user,
            workload.state.demand,
            workload.created_at.timestamp(),
            spec.nodes,
            spec.priority,
            spec.time,
            spec.sweep,
            returns=not (spec.workspace or spec.stopped_by or failing),
        )

    @property
    def length(self) -> float:
        return self.time or math.inf

    @property
    def age(self) -> tuple[float, str]:
        return self.arrived, self.name

    @property
    def sweep_key(self) -> tuple[str, str] | None:
        """Of a sweep that has a cap."""
        return (self.project, self.sweep.name) if self.sweep and self.sweep.most else None


class Need:
    """What alike jobs need. A snapshot has one of each, so they are told apart by identity."""

    def __init__(self, shape: Shape, nodes: int) -> None:
        self.shape, self.nodes, self.demand = shape, nodes, shape.demand
        self.pool, self.size = Pool.of(shape.demand), size_of(shape.demand, nodes)
        self.amount = shape.demand.ask.amount


@dataclass(eq=False)
class Booking:
    """`end` is by its time limit, or by its grace once it is `leaving`."""

    job: Job
    size: int
    members: tuple[Member, ...]
    began: float
    end: float
    leaving: bool = False

    @property
    def rank(self) -> Rank:
        return self.end, self.began, self.job.name
