import random

import pytest

from runrig.model.hardware import CPU_FLAVOR
from runrig.model.mix import Mix
from runrig.model.quantities import GIB
from runrig.model.workloads import Ask, Demand, Mode
from runrig.scheduling import learning, placer, scoring
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.placement import offer
from runrig.scheduling.placer import Placer, Shape, Spare
from tests.builders import cards, h100, linked, node, outside

L40S, H100 = "NVIDIA-L40S", "NVIDIA-H100-80GB-HBM3"


def shape(mode, amount=1, cpu=1, gib=1, flavor=L40S, only=None, **ask):
    if mode == "sliced":
        ask.setdefault("compute", amount)
    demand = Demand(
        type="t",
        flavor=CPU_FLAVOR if mode == "cpu" else flavor,
        os="linux",
        arch="amd64",
        ask=Ask(mode=Mode(mode), amount=amount, **ask),
        milli_cpu=cpu * 1000,
        reserved_milli_cpu=cpu * 1000,
        memory=f"{gib}Gi",
    )
    return Shape(demand, only and frozenset(only))


class Site:
    def __init__(self, *nodes, seen=(), spread=False):
        self.books, self.placer, self.held = {each.name: NodeBook(each) for each in nodes}, Placer(), {}
        self.placer.spread = spread
        for book in self.books.values():
            self.placer.touch(book)
        for each in list(seen) * 16:
            self.placer.learn(each)

    def put(self, wanted, on=None):
        member = self.placer.place(wanted._replace(only=frozenset([on])) if on else wanted)
        self.hold(wanted, member)
        return member.node, [grant.index for grant in member.grants]

    def hold(self, wanted, member):
        name = str(max(map(int, self.held), default=0) + 1)
        self.held[name] = book = self.books[member.node]
        book.hold(name, wanted.demand, member)
        self.placer.touch(book)


def test_a_gap_is_kept_for_the_size_that_keeps_coming():
    def choice(common):
        site = Site(node("a", cards()), node("b", cards()), seen=[shape("sliced", common)])
        site.put(shape("sliced", 60), on="a")
        site.put(shape("sliced", 45), on="b")
        return site.put(shape("sliced", 15))[0]

    assert (choice(40), choice(55)) == ("b", "a")


@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize("what", ["cpu", "gib"])
def test_modest_work_goes_where_hungry_work_could_not(what, scale):
    def sized(name, each):
        size = {"cpu": 4 * each * scale} if what == "cpu" else {"memory": f"{4 * each * scale}Gi"}
        return node(name, cards(number=4), **size)

    hungry, modest = (shape("exclusive", **{what: each * scale}) for each in (8, 1))
    site = Site(sized("a", 8), sized("b", 3), seen=[hungry, hungry, hungry, modest])
    assert [site.put(each)[0] for each in (modest, hungry)] == ["b", "a"]


def test_work_that_can_go_anywhere_leaves_the_nodes_that_other_work_is_confined_to():
    nodes = node("a", cards()), node("b", cards())
    assert Site(*nodes).put(shape("exclusive"))[0] == "a"
    seen = [shape("exclusive"), shape("exclusive", only="a")]
    assert Site(*nodes, seen=seen).put(shape("exclusive"))[0] == "b"


def test_a_node_stays_whole_for_the_large_requests():
    seen = [shape("exclusive"), shape("exclusive", 4)]
    site = Site(node("a", cards(number=4)), node("b", cards(number=6)), seen=seen)
    assert [site.put(shape("exclusive"))[0] for _ in range(2)] == ["b", "b"]


@pytest.mark.parametrize("wanted", [shape("exclusive"), shape("sliced", 20), shape("shared", 2)])
def test_pack_fills_one_node_and_spread_balances_them(wanted):
    nodes = [node("a", cards(number=8)), node("b", cards(number=4))]
    packed, spread = Site(*nodes, seen=[wanted]), Site(*nodes, seen=[wanted], spread=True)
    assert {packed.put(wanted)[0] for _ in range(4)} == {"b"}
    assert sorted(spread.put(wanted)[0] for _ in range(6)) == list("aaaabb")


@pytest.mark.parametrize("spread", [False, True])
def test_links_displays_and_nodes_without_cards_count_whatever_was_learnt(spread):
    paired = linked(4, lambda a, b: (4, "SYS") if (a, b) == (1, 3) else (0, "SYS"), "b")
    drawing = node("a", cards(processes=outside("Xorg", 500, display=True)) + cards())
    site = Site(drawing, paired, node("c", cpu=2), seen=[shape("exclusive", 4)], spread=spread)
    assert site.put(shape("exclusive", 2)) == ("b", [1, 3])
    assert site.put(shape("exclusive"), on="a") == ("a", [1])
    assert site.put(shape("cpu", 2, cpu=2)) == ("c", [])


def test_the_mix_is_bounded_and_forgets():
    learner = Placer()
    learner.learn(shape("sliced", 99))
    for number in range(learning.ROUND):
        learner.learn(shape("sliced", 1 + number % 90, cpu=1 + number % 31, only=[f"n{number}"]))
        if number % 500 == 0:
            assert len(learner.mix.seen) <= learning.MOST_KINDS
            assert len(learner.mix.groups) <= learning.MOST_GROUPS
    assert 990 in {seen.size for seen in learner.mix.seen}
    later = shape("exclusive", 2)
    for _ in range(12 * learning.ROUND):
        learner.learn(later)
    assert {seen.size for seen in learner.mix.seen} == {2000}


def random_node(rng, name):
    held = rng.choice(
        [
            lambda: cards(number=rng.choice([1, 4])),
            lambda: cards(number=4),
            lambda: cards() + h100(),
            lambda: h100(2, mig=True),
            lambda: cards(processes=outside("Xorg", 2000, display=True)) + cards(whole_only=True),
            lambda: cards(processes=outside("python", 9000)) + cards(healthy=False),
            lambda: linked(4, lambda a, b: (4 * (b == a ^ 1), "SYS")).cards,
            list,
        ]
    )()
    made = node(name, held, cpu=rng.choice([16, 48]), memory="128Gi")
    return made.withholding("is down" if rng.random() < 0.1 else None, None)


def random_shape(rng, names):
    size = {"cpu": rng.choice([1, 4, 10]), "gib": rng.choice([4, 40])}
    size["only"] = rng.sample(names, 5) if rng.random() < 0.3 else None
    return rng.choice(
        [
            shape("exclusive", rng.choice([1, 1, 2, 4]), **size),
            shape("exclusive", flavor=H100, **size),
            shape("sliced", rng.choice([10, 33, 60]), **size),
            shape("sliced", 20, compute=rng.choice([5, 70]), **size),
            shape("shared", rng.choice([1, 4, 13]), **size),
            shape("partitioned", flavor=H100, profile=rng.choice(["1g.10gb", "3g.40gb"]), **size),
            shape("cpu", **size),
        ]
    )


def could_take(book, wanted, spare):
    (demand, only), name = wanted, book.node.name
    left = spare.get(name, Spare(frozenset(), 10**9, 1 << 60))
    return (
        Pool.of(demand) in book.pools
        and (only is None or name in only)
        and demand.reserved_milli_cpu <= left.milli_cpu
        and demand.memory <= left.memory
        and book.has_room(demand)
        and offer(book, demand, left.kept) is not None
    )


@pytest.mark.parametrize("seed", range(8))
def test_choices_are_sound_and_the_same_with_no_cache_and_after_a_restart(seed, monkeypatch):
    if seed % 2:  # So that every limit is met.
        monkeypatch.setattr(learning, "ROUND", 32)
        monkeypatch.setattr(learning, "MOST_KINDS", 8)
        monkeypatch.setattr(learning, "MOST_GROUPS", 2)
        monkeypatch.setattr(placer, "_MOST_RANKINGS", 5)
        monkeypatch.setattr(scoring, "_MOST_REMEMBERED", 150)
    rng, names = random.Random(seed), [f"n{number}" for number in range(12)]
    site = Site(*(random_node(rng, name) for name in names), spread=seed % 4 == 2)
    shapes = [random_shape(rng, names) for _ in range(20)]
    plain, placed = Placer(cached=False), 0
    for _ in range(200):
        wanted, spare = rng.choice(shapes), {}
        for name in rng.sample(names, rng.choice([0, 0, 3])):
            kept = frozenset(card for card in site.books[name].cards if rng.random() < 0.5)
            spare[name] = Spare(kept, rng.choice([-1, 4000, 99000]), 64 * GIB)
        restarted = Placer(Mix.model_validate_json(site.placer.mix.model_dump_json()))
        for other in (plain, restarted):
            other.spread = site.placer.spread
            for name in rng.sample(names, len(names)):
                other.touch(site.books[name])
        for each in (site.placer, plain, restarted):
            each.learn(wanted)
        member = site.placer.place(wanted, spare)
        assert member == plain.place(wanted, spare) == restarted.place(wanted, spare)
        assert site.placer.mix == restarted.mix
        able = {name for name, book in site.books.items() if could_take(book, wanted, spare)}
        assert member.node in able if member else not able
        if member:
            taken = {grant.card for grant in member.grants}
            assert member.node not in spare or not taken & spare[member.node].kept
            site.hold(wanted, member)
            placed += 1
        for card in (card for book in site.books.values() for card in book.cards.values()):
            most = {Mode.EXCLUSIVE: 1, Mode.SHARED: 10}.get(card.mode, 100)
            assert card.amount <= most
            assert card.compute <= 100
            assert len({ask.mode for ask, _ in card.holders.values()}) <= 1
        if site.held and rng.random() < 0.55:
            book = site.held.pop(name := rng.choice(sorted(site.held)))
            book.release(name)
            site.placer.touch(book)
    assert placed > 50
