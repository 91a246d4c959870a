"""Everything that a decision depends on, as an index that is updated in place."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import Memory, QueuePolicy
from runrig.model.workloads import Member, Phase, Workload
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.jobs import Booking, Job, Need, size_of
from runrig.scheduling.lines import Line, LineKey
from runrig.scheduling.placer import Placer, Shape
from runrig.scheduling.shares import Shares

MEMORY_NAME = "scheduler"
_SURVEYS = 256

T = TypeVar("T")


class Snapshot:
    """`lessons` rises with each change to the memory."""

    def __init__(
        self, policy: QueuePolicy | None = None, memory: Memory | None = None, cached: bool = True
    ) -> None:
        memory = memory or Memory(name=MEMORY_NAME)
        self.types: dict[str, InstanceType] = {}
        self.nodes: dict[str, NodeBook] = {}
        self.queues: dict[Pool, dict[LineKey, Line]] = {}
        self.waiting: dict[str, Job] = {}
        self.bookings: dict[str, Booking] = {}
        self.sweeps: Counter[tuple[str, str] | None] = Counter()
        self.shares = Shares(policy or QueuePolicy(), memory.uses)
        self.placer, self.served, self.cached = Placer(memory.mix, cached), dict(memory.served), cached
        self.lessons = 0
        self._pools: dict[Pool, dict[str, NodeBook]] = {}
        self._members: dict[str, dict[str, Member]] = {}  # By node, which may not be known yet.
        self._needs: WeakValueDictionary[tuple[Shape, int], Need] = WeakValueDictionary()
        self._surveys: OrderedDict[Hashable, tuple[dict[str, Any], set[str]]] = OrderedDict()
        self.set_policy(self.policy)

    @classmethod
    def of(
        cls,
        types: Iterable[InstanceType],
        nodes: Iterable[Node],
        workloads: Mapping[str, Workload],
        policy: QueuePolicy | None = None,
        memory: Memory | None = None,
    ) -> "Snapshot":
        """Build the index afresh. `workloads` are by the names that decisions will use."""
        snapshot = cls(policy, memory)
        snapshot.types = {kind.name: kind for kind in types}
        for node in nodes:
            snapshot.set_node(node)
        for name, workload in workloads.items():
            snapshot.follow(name, workload)
        return snapshot

    def copy(self, cached: bool = True) -> "Snapshot":
        """To try decisions on. It shares nothing that changes."""
        copy = Snapshot(self.policy, self.memory, cached)
        copy.types = dict(self.types)
        for book in self.nodes.values():
            copy.set_node(book.node)
        for name, booking in self.bookings.items():
            copy.book(booking.job, booking.members, booking.began)
            if booking.leaving:
                copy.dismiss(name, booking.end)
        for job in self.waiting.values():
            copy.enqueue(job)
        return copy

    @property
    def policy(self) -> QueuePolicy:
        return self.shares.policy

    @property
    def memory(self) -> Memory:
        return Memory(name=MEMORY_NAME, uses=self.shares.uses(), served=self.served, mix=self.placer.mix)

    def set_policy(self, policy: QueuePolicy) -> None:
        self.shares.policy, self.placer.spread = policy, policy.placement == "spread"

    def set_node(self, node: Node) -> None:
        """Add a node, or take in what has changed on it. Its bookings stay."""
        book = NodeBook(node)
        for name, member in self._members.get(node.name, {}).items():
            book.hold(name, self.bookings[name].job.demand, member)
        if old := self.nodes.get(node.name):
            for pool in old.pools - book.pools:
                del self._pools[pool][node.name]
        self.nodes[node.name] = book
        for pool in book.pools:
            self._pools.setdefault(pool, {})[node.name] = book
        self._touch(book)

    def nodes_in(self, pool: Pool) -> list[NodeBook]:
        return list(self._pools.get(pool, {}).values())

    def nodes_for(self, shape: Shape) -> list[NodeBook]:
        books = self.nodes_in(Pool.of(shape.demand))
        return books if shape.only is None else [book for book in books if book.node.name in shape.only]

    def survey(self, pool: Pool, question: Hashable, ask: Callable[[NodeBook], T]) -> Mapping[str, T]:
        """An answer for each of a pool's nodes. A question is put again only to those that have changed."""
        books, key = self._pools.get(pool, {}), (pool, question)
        answers, changed = self._surveys.pop(key) if key in self._surveys else ({}, set(books))
        for name in changed:
            if name in books:
                answers[name] = ask(books[name])
            else:
                answers.pop(name, None)
        if self.cached:
            self._surveys[key] = answers, set()
            if len(self._surveys) > _SURVEYS:
                self._surveys.popitem(last=False)
        return answers

    def lines(self) -> Iterator[Line]:
        for queue in self.queues.values():
            yield from queue.values()

    def is_active(self, kind: str) -> bool:
        return kind not in self.types or self.types[kind].state == "Active"

    def follow(self, name: str, workload: Workload) -> None:
        """Take in a workload as it now is. An attempt that has ended becomes past use."""
        attempts, booking = workload.state.attempts, self.bookings.get(name)
        attempt = None if workload.state.phase.ended else workload.attempt
        if booking and not attempt:
            # A place that was lost before it was used leaves no attempt, or only an earlier one.
            ended = attempts[-1].ended_at if attempts else None
            if ended and ended.timestamp() >= booking.began:
                self.finish(name, ended.timestamp())
        if attempt:
            job, began = Job.of(name, workload), attempt.placed_at.timestamp()
            if not booking or (booking.job, booking.members, booking.began) != (job, attempt.members, began):
                self.book(job, attempt.members, began)
            if attempt.interruption:
                self.dismiss(name, attempt.interruption.until.timestamp())
            elif workload.spec.stopped_by:
                self.dismiss(name, began)
        elif workload.state.phase is not Phase.QUEUED or workload.spec.stopped_by:
            self.remove(name)
        elif self.waiting.get(name) != (job := Job.of(name, workload)):
            self.enqueue(job)

    def arrive(self, job: Job) -> None:
        self.placer.learn(Shape(job.demand, job.only))
        self.lessons += 1
        self.enqueue(job)

    def enqueue(self, job: Job) -> None:
        self.remove(job.name)
        wanted, key = (Shape(job.demand, job.only), job.nodes), LineKey.of(job)
        if not (need := self._needs.get(wanted)):
            need = self._needs[wanted] = Need(*wanted)
        queue = self.queues.setdefault(need.pool, {})
        if key not in queue:
            queue[key] = Line(key)
        queue[key].add(job, need)
        self.waiting[job.name] = job

    def book(self, job: Job, members: Iterable[Member], now: float) -> None:
        self.remove(job.name)
        booking = Booking(job, size_of(job.demand, job.nodes), tuple(members), now, now + job.length)
        self.bookings[job.name] = booking
        self.shares.hold(booking)
        self.sweeps[job.sweep_key] += 1
        for member in booking.members:
            self._members.setdefault(member.node, {})[job.name] = member
            if book := self.nodes.get(member.node):
                book.hold(job.name, job.demand, member)
                self._touch(book)

    def dismiss(self, name: str, by: float) -> None:
        """It is on its way out, and will be gone by then."""
        booking = self.bookings[name]
        booking.leaving, booking.end = True, min(booking.end, by)
        for _, changed in self._surveys.values():
            changed.update(member.node for member in booking.members)

    def finish(self, name: str, now: float) -> None:
        self._release(name, now)
        self.lessons += 1

    def remove(self, name: str) -> None:
        """Forget a job, whether it waits or holds a place."""
        if job := self.waiting.pop(name, None):
            queue, key = self.queues[Pool.of(job.demand)], LineKey.of(job)
            queue[key].remove(job)
            if not queue[key].jobs:
                del queue[key]
        self._release(name, None)

    def _release(self, name: str, ended: float | None) -> None:
        if not (booking := self.bookings.pop(name, None)):
            return
        self.shares.release(booking, ended)
        self.sweeps[sweep := booking.job.sweep_key] -= 1
        if not self.sweeps[sweep]:
            del self.sweeps[sweep]
        for member in booking.members:
            del self._members[member.node][name]
            if book := self.nodes.get(member.node):
                book.release(name)
                self._touch(book)

    def _touch(self, book: NodeBook) -> None:
        for _, changed in self._surveys.values():
            changed.add(book.node.name)
        self.placer.touch(book)
