"""Whatever comes and goes, nothing is overbooked and everything runs in the end.

The checks add up the placements themselves, and do not trust the scheduler's books.
"""

from collections import defaultdict
from contextlib import suppress
from copy import deepcopy

from hypothesis import given, settings
from hypothesis import strategies as st

from runrig.model.errors import Invalid
from runrig.model.workloads import Mode
from runrig.scheduling.books import Pool
from runrig.scheduling.placement import keep_for, place
from tests.builders import Scheduler, cards, h100, node

NODES = (
    node("a", cards(number=3), cpu=40, memory="400Gi"),
    node("b", cards() + h100(), cpu=16, memory="200Gi"),
    node("c", h100(2, mig=True) + h100(), cpu=48, memory="600Gi"),
)
PROFILES = {profile.name: profile for profile in NODES[2].cards[0].profiles}

percent = st.integers(1, 100)
kinds = st.sampled_from(["l40s", "h100"])
requests = st.one_of(
    st.fixed_dictionaries({"type": kinds, "gpus": st.integers(1, 3)}),
    st.fixed_dictionaries({"type": kinds, "shares": st.integers(1, 25)}),
    st.fixed_dictionaries({"type": kinds, "slice": percent, "compute": percent}),
    st.fixed_dictionaries({"partition": st.sampled_from(sorted(PROFILES))}),
    st.fixed_dictionaries({"cpus": st.integers(1, 48)}),
)
events = st.one_of(
    st.tuples(st.just("submit"), st.tuples(st.sampled_from(["ann", "bob", "cy"]), requests)),
    st.tuples(st.just("submit"), st.tuples(st.just("ann"), requests)),
    st.tuples(st.just("end"), st.integers(0, 100)),
    st.tuples(st.just("fail"), st.tuples(st.sampled_from(NODES), st.integers(0, 3))),
)


def check(cluster):
    on_card, on_node = defaultdict(list), defaultdict(list)
    for name, member in cluster.placed.items():
        demand = cluster.demands[name]
        on_node[member.node].append(demand)
        assert (
            sum(grant.amount for grant in member.grants)
            == (demand.ask.mode is not Mode.CPU) * demand.ask.amount
        )
        for grant in member.grants:
            on_card[member.node, grant.index].append((demand, grant))
    for host in NODES:
        assert sum(demand.reserved_milli_cpu for demand in on_node[host.name]) <= host.cpu * 1000
        assert sum(demand.memory for demand in on_node[host.name]) <= host.memory
        for card in host.cards:
            if held := on_card[host.name, card.index]:
                check_card(card, held)
    assert {line.first.name for line in cluster.snapshot.lines()} <= set(cluster.reasons)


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


def plainly(snapshot):
    """The queue's rule with no index and no short cut: try every run, in turn."""
    placed = {}
    waiting = [(run, line.user) for line in snapshot.lines() for run in line.runs.values()]
    for pool in dict.fromkeys(Pool.of(run.demand) for run, _ in sorted(waiting)):
        nodes, kept = snapshot.nodes_in(pool), set()
        runs = [(run, user) for run, user in waiting if Pool.of(run.demand) == pool]
        while runs:
            *_, run, user = min((snapshot.last_turns.get((pool, user), 0), run, user) for run, user in runs)
            runs.remove((run, user))
            if member := place(nodes, run.demand, kept):
                placed[run.name] = member
                snapshot.book(run.name, user, run.demand, member)
            else:
                kept = kept or keep_for(nodes, run.demand)
    return placed


class Compared(Scheduler):
    def settle(self):
        expected = plainly(deepcopy(self.snapshot))
        started = super().settle()
        assert {name: self.placed[name] for name in started} == expected
        return started


@settings(max_examples=60)
@given(st.lists(events, min_size=15, max_size=60))
def test_no_card_or_node_is_overbooked_and_no_run_starves(script):
    cluster = Compared(*NODES)
    idle = [cluster.kind(part) for part in ("l40s", "h100", "cpu")]
    live, sick = [], {}
    for event, detail in script:
        before = set(cluster.placed)
        if event == "submit":
            with suppress(Invalid):
                live.append(cluster.submit(detail[0], **detail[1]))
        elif event == "end" and live:
            cluster.end(live.pop(detail % len(live)))
        elif event == "fail":
            host, sick[host.name] = detail[0], detail[1]
            changed = tuple(card.but(healthy=card.index != detail[1]) for card in host.cards)
            cluster.snapshot.set_node(host.but(cards=changed))
            cluster.settle()
        check(cluster)
        for member in (cluster.placed[name] for name in set(cluster.placed) - before):
            assert sick.get(member.node) not in [grant.index for grant in member.grants]

    for host in NODES:
        cluster.snapshot.set_node(host)
    cluster.settle()
    while cluster.placed:
        live.remove(name := next(iter(cluster.placed)))
        cluster.end(name)
        check(cluster)
    assert live == []
    assert [cluster.kind(part) for part in ("l40s", "h100", "cpu")] == idle
