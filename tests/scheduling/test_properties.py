"""Whatever comes and goes, the queue's promises hold.

The checks add up the placements themselves, and do not trust the scheduler's books.
"""

import math
from collections import Counter, defaultdict
from contextlib import suppress

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from runrig.model.errors import Invalid
from runrig.model.queueing import Memory, Quota, Sweep
from runrig.model.workloads import Mode
from runrig.scheduling.queue import decide
from runrig.scheduling.reserving import fits
from runrig.scheduling.snapshot import Snapshot
from tests.builders import Scheduler, cards, h100, node

NODES = (
    node("a", cards(number=3), cpu=40, memory="400Gi"),
    node("b", cards() + h100(), cpu=16, memory="200Gi"),
    node("c", h100(2, mig=True) + h100(), cpu=48, memory="600Gi"),
    node("d", cards(number=2), cpu=32, memory="400Gi"),
)
PROFILES = {profile.name: profile for profile in NODES[2].cards[0].profiles}
QUOTAS = {"crops": Quota(guarantee=2, limit=4), "ice": Quota(guarantee=1), "sea": Quota(limit=2.5)}
SWEEP = Sweep(name="sweep", index=0, count=100, most=2)

percent = st.integers(1, 100)
kinds = st.sampled_from(["l40s", "l40s", "h100"])
sizes = st.one_of(
    st.fixed_dictionaries({"type": kinds, "gpus": st.integers(1, 3)}),
    st.fixed_dictionaries({"type": kinds, "gpus": st.integers(1, 2), "nodes": st.integers(1, 3)}),
    st.fixed_dictionaries({"type": kinds, "shares": st.integers(1, 25)}),
    st.fixed_dictionaries({"type": kinds, "slice": percent, "compute": percent}),
    st.fixed_dictionaries({"partition": st.sampled_from(sorted(PROFILES))}),
    st.fixed_dictionaries({"cpus": st.integers(1, 48), "nodes": st.integers(1, 2)}),
)
times = st.sampled_from([10, 30, 100, 300, 1000])
terms = st.fixed_dictionaries(
    {
        "user": st.sampled_from(["ann", "bob", "cy"]),
        "project": st.sampled_from([*QUOTAS, "default"]),
        "time": st.none() | times,
        "priority": st.sampled_from([0, 0, 0, 1, -1]),
        "sweep": st.sampled_from([None, None, None, SWEEP]),
    }
)
submits = st.tuples(st.just("submit"), st.builds(lambda one, other: one | other, sizes, terms))
events = st.one_of(
    submits,
    submits.map(tuple),
    st.tuples(st.just("end"), st.integers(0, 100)),
    st.tuples(st.just("wait"), times),
    st.tuples(st.just("fail"), st.tuples(st.sampled_from(NODES), st.integers(0, 3))),
)


def check(cluster):
    on_card, on_node, held, sweeps = defaultdict(list), defaultdict(list), Counter(), Counter()
    for name, members in cluster.members.items():
        job, ask = cluster.jobs[name], cluster.jobs[name].demand.ask
        assert len({member.node for member in members}) == len(members) == job.nodes
        sweeps[job.project] += bool(job.sweep)
        for member in members:
            on_node[member.node].append(job.demand)
            assert sum(grant.amount for grant in member.grants) == (ask.mode is not Mode.CPU) * ask.amount
            for grant in member.grants:
                on_card[member.node, grant.index].append((job.demand, grant))
                held[job.project, job.demand.flavor] += math.floor(100 * grant.cards(ask) + 1e-9)
    for host in NODES:
        assert sum(demand.reserved_milli_cpu for demand in on_node[host.name]) <= host.cpu * 1000
        assert sum(demand.memory for demand in on_node[host.name]) <= host.memory
        for card in host.cards:
            if users := on_card[host.name, card.index]:
                check_card(card, users)
    for (project, flavor), hundredths in held.items():
        assert hundredths <= 100 * (cluster.snapshot.shares.quota(flavor, project).limit or math.inf)
    assert max(sweeps.values(), default=0) <= SWEEP.most
    assert all(line.leaders()[0].name in cluster.reasons for line in cluster.snapshot.lines())


def check_card(card, held):
    [(mode, flavor)] = {(demand.ask.mode, demand.flavor) for demand, _ in held}
    assert (flavor, mode is Mode.PARTITIONED) == (card.flavor, bool(card.mig))
    if mode is Mode.PARTITIONED:
        spans = [(grant.start, PROFILES[demand.ask.profile]) for demand, grant in held]
        slots = [slot for start, profile in spans for slot in range(start, start + profile.size)]
        assert len(slots) == len(set(slots))
        assert all(start in profile.starts for start, profile in spans)
    else:
        whole = {Mode.EXCLUSIVE: 1, Mode.SHARED: 10, Mode.SLICED: 100}[mode]
        assert sum(grant.amount for _, grant in held) <= whole
        assert sum(demand.ask.compute or 0 for demand, _ in held) <= 100


def check_nothing_else_could_start(cluster):
    """The index passes over no run: each that no quota holds is tried on the nodes with no reservation."""
    reserved = {member.node for each in cluster.reserved.values() for member in each.members}
    for job in cluster.snapshot.waiting.values():
        if job.project not in cluster.snapshot.policy.quotas and not job.sweep:
            books = [book for name, book in cluster.snapshot.nodes.items() if name not in reserved]
            assert sum(fits(book, job.demand) for book in books) < job.nodes


def restarted(snapshot):
    """With no cache, from what a cluster stores, taken in the opposite order."""
    fresh = Snapshot(snapshot.policy, Memory.model_validate_json(snapshot.memory.model_dump_json()), False)
    fresh.types = snapshot.types
    for job in reversed(snapshot.waiting.values()):
        fresh.enqueue(job)
    for name, booking in reversed(snapshot.bookings.items()):
        fresh.book(booking.job, booking.members, booking.began)
        if booking.leaving:
            fresh.dismiss(name, booking.end)
    for book in reversed(snapshot.nodes.values()):
        fresh.set_node(book.node)
    return fresh


class Compared(Scheduler):
    def settle(self):
        expected = decide(other := restarted(self.snapshot), self.now, explain=False)
        started = super().settle()
        for part in ("placed", "preempted", "reserved"):
            assert getattr(self.decisions, part) == getattr(expected, part)
        assert self.snapshot.memory == other.memory
        for account in self.snapshot.shares.projects():
            uses = (each.shares.recent(*account, self.now) for each in (self.snapshot, other))
            assert Counter(next(uses)) == Counter(next(uses))
        check(self)
        check_nothing_else_could_start(self)
        return started

    def wait(self, seconds):
        """Work ends at its time limit, or with its grace."""
        until = self.now + seconds
        while due := [each.rank for each in self.snapshot.bookings.values() if each.end <= until]:
            end, _, name = min(due)
            self.end(name, max(0, end - self.now))
        self.now = until


@settings(max_examples=60)
@given(st.lists(events, min_size=15, max_size=50), st.sampled_from(["pack", "spread"]))
def test_nothing_is_overbooked_all_starts_in_the_end_and_a_restart_changes_nothing(script, placement):
    cluster = Compared(*NODES, quotas=QUOTAS, placement=placement, patience="5m", half_life="10m")
    idle = [cluster.kind(part) for part in ("l40s", "h100", "cpu")]
    sick = {}
    for event, detail in script:
        before = dict(cluster.members)
        if event == "submit":
            with suppress(Invalid):
                cluster.submit(**detail)
        elif event == "end" and cluster.jobs:
            cluster.end(list(cluster.jobs)[detail % len(cluster.jobs)])
        elif event == "wait":
            cluster.wait(detail)
        elif event == "fail":
            host, sick[host.name] = detail[0], detail[1]
            changed = tuple(card.but(healthy=card.index != detail[1]) for card in host.cards)
            cluster.snapshot.set_node(host.but(cards=changed))
            cluster.settle()
        for member in (
            each for name, its in cluster.members.items() if its is not before.get(name) for each in its
        ):
            assert sick.get(member.node) not in [grant.index for grant in member.grants]

    for host in NODES:
        cluster.snapshot.set_node(host)
    cluster.settle()
    for _ in range(4 * len(script)):
        if cluster.members:
            cluster.end(next(iter(cluster.members)))
    assert (cluster.members, cluster.snapshot.waiting) == ({}, {})
    assert [cluster.kind(part) for part in ("l40s", "h100", "cpu")] == idle


@settings(max_examples=60)
@given(
    st.lists(st.tuples(sizes, times), min_size=8, max_size=14),
    st.lists(st.tuples(sizes, st.none() | times, st.integers(0, 40)), min_size=10, max_size=30),
    st.sampled_from([None, None, 5]),
)
def test_no_later_run_delays_a_reservation(first, later, limit):
    cluster = Compared(*NODES, quotas={"default": Quota(limit=limit)})
    for size, time in first:
        with suppress(Invalid):
            cluster.submit(time=time, **size)
    oldest = next(iter(cluster.snapshot.waiting), None)
    assume(oldest in cluster.reserved)  # One that waits for its project's limit keeps no cards.
    promised = cluster.reserved[oldest].start
    assert cluster.outlook(oldest).estimated_start.timestamp() <= promised + 1e-5
    for size, time, pause in later:
        with suppress(Invalid):
            cluster.submit(time=time, **size)
        cluster.wait(pause)
        assert oldest not in cluster.snapshot.waiting or cluster.now <= promised + 1e-5
    cluster.wait(promised - cluster.now + 1e-5)
    assert oldest not in cluster.snapshot.waiting


@settings(max_examples=60)
@given(st.lists(st.builds(lambda one, other: one | other, sizes, terms), min_size=15, max_size=40))
def test_preemption_comes_to_rest_and_takes_only_from_borrowers(requests):
    cluster = Scheduler(*NODES, quotas=QUOTAS)
    for request in requests:
        with suppress(Invalid):
            cluster.submit(**request | {"time": None})
        for _ in range(len(requests)):
            for job in map(cluster.jobs.get, cluster.decisions.preempted):
                flavor, shares = job.demand.flavor, cluster.snapshot.shares
                assert shares.used[flavor, job.project] > shares.guarantee(flavor, job.project)
            if cluster.preempted:
                cluster.end(next(iter(cluster.preempted)))
        assert not cluster.preempted
        assert not cluster.decisions.reclaiming  # None was preempted in vain.
        check(cluster)
