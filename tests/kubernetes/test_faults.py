"""Whatever dies, no card is given out twice, none leaks, and no work is lost or started twice.

Each test ends in `Lab.clear`, which checks for leaks.
"""

import random
import time
from collections import Counter

import psutil
import pytest

from tests.cluster import chart
from tests.cluster.driver import until
from tests.cluster.node.settings import default_images
from tests.kubernetes.lab import FLEET, SHOW, grants

pytestmark = pytest.mark.cluster
SIZES = {"whole": {"type": "l40s"}, "slice": {"type": "l40s", "slice": 60}, "mig": {"partition": "3g.40gb"}}


@pytest.fixture
def tally(lab, tmp_path):
    """Makes workloads that note each of their starts in a file, and run until a gate opens."""

    class Tally:
        starts = tmp_path / "starts"

        def workload(self, name, gate="gate", **size):
            script = f"echo {name} >> {self.starts}; until [ -e {tmp_path / gate} ]; do sleep 0.2; done"
            return lab.workload(name, f'echo "[$RUNRIG_CARDS]"; {script}', **size)

        def open(self, gate="gate"):
            (tmp_path / gate).touch()

        def finish(self):
            self.open()
            names = lab.reach(Succeeded=len(lab.statuses()))
            assert Counter(self.starts.read_text().split()) == dict.fromkeys(names, 1)

    assert lab.stand_in
    return Tally()


def test_work_survives_the_agent_the_operator_and_the_kubelet_being_killed_in_turn(lab, tally):
    cluster = lab.stand_in
    lab.kubectl.create(*(tally.workload(name, **size) for name, size in SIZES.items()))
    before = lab.reach(Running=3)
    lab.kubectl.create(tally.workload("waits", type="l40s"))

    def restart_kubelets():
        for node in ("pair", "mig"):
            cluster.kill_node(node)
            cluster.start_node(node)

    for number, fault in enumerate(
        [lambda: lab.kill("agent"), lambda: lab.kill("operator"), restart_kubelets]
    ):
        fault()
        lab.kubectl.create(
            tally.workload(f"more-{number}", type="l40s", slice=10),
            tally.workload(f"part-{number}", "part", partition="1g.10gb"),
        )
        tally.open("part")
        now = lab.reach(Running=4 + number, Queued=1, Succeeded=number + 1)
        assert {name: now[name]["pod"] for name in SIZES} == {name: before[name]["pod"] for name in SIZES}
        assert lab.cards_of(now[f"more-{number}"]["pod"]) == lab.cards_of(before["slice"]["pod"])
    assert lab.cards_of(before["mig"]["pod"])[0] in lab.kubectl(
        "get", "devices", "mig", "-o", "jsonpath={.spec.cards}"
    )
    tally.finish()


def test_an_upgrade_to_a_new_image_and_values_leaves_running_work_alone(lab, tally):
    cluster = lab.stand_in
    for node in cluster.nodes:
        cluster.configure(node, images=(images := default_images()) | {"runrig:next": images["runrig:test"]})

    def processes():
        pods = [(lab.namespace, name) for name in lab.kubectl.phases()]
        pods += [(lab.system, name) for name in lab.ours("holder")]
        return {pod: cluster.container_pids(*pod) for pod in pods}

    lab.kubectl.create(*(tally.workload(name, **size) for name, size in SIZES.items()))
    pods = [status["pod"] for status in lab.reach(Running=3).values()]
    before, earlier = processes(), {*lab.ours("agent"), *lab.ours("operator")}
    try:
        lab.set_queue(halfLife="3d")
        lab.kubectl("apply", "--server-side", "--force-conflicts", "-f", str(chart.CHART / "crds"))
        chart.install(cluster, FLEET, image={"repository": "runrig", "tag": "next"}, nodeLostAfter="9m")
        assert until(lambda: not earlier & {*lab.ours("agent"), *lab.ours("operator")}, 120)
        assert until(lambda: chart.settled(lab.kubectl))
        assert processes() == before
        assert lab.kubectl.get("policies.runrig.dev", "runrig")["spec"]["queue"]["halfLife"] == "3d"
        lab.kubectl.create(tally.workload("after", type="l40s", slice=40))
        assert lab.cards_of(lab.reach(Running=4)["after"]["pod"]) in map(lab.cards_of, pods)
        tally.finish()
    finally:
        lab.set_queue()
        chart.install(cluster, FLEET)


def test_an_operator_that_is_killed_at_random_moments_starts_everything_once(lab, tally):
    chance = random.Random(3)
    tally.open()
    for burst in range(4):
        lab.kubectl.create(
            *(tally.workload(f"{name}-{burst}-{n}", **size) for name, size in SIZES.items() for n in range(2))
        )
        assert until(lambda burst=burst: lab.statuses()[f"mig-{burst}-1"])
        time.sleep(chance.uniform(0, 0.5))
        lab.kill("operator")
    tally.finish()


def test_a_second_operator_takes_over_from_one_that_hangs(lab, tally):
    cluster = lab.stand_in
    chart.install(cluster, FLEET, operator={"replicas": 2})
    try:
        assert until(
            lambda: sum(len(cluster.container_pids(lab.system, p)) for p in lab.ours("operator")) == 2
        )
        lab.kubectl.create(*(tally.workload(f"slice-{n}", type="l40s", slice=30) for n in range(4)))
        lab.reach(Running=4)
        lease = [
            "get",
            "lease",
            "runrig-operator",
            f"--namespace={lab.system}",
            "-o=jsonpath={.spec.holderIdentity}",
        ]
        leader = lab.kubectl(*lease)
        hung = psutil.Process(cluster.container_pids(lab.system, leader)[0])
        hung.suspend()
        try:
            lab.kubectl.create(*(tally.workload(f"late-{n}", type="l40s", slice=30) for n in range(3)))
            lab.reach(Running=6, Queued=1)
            assert lab.kubectl(*lease) != leader
        finally:
            hung.resume()
        tally.finish()
    finally:
        chart.install(cluster, FLEET)


@pytest.mark.timeout(300)
def test_the_api_server_stops_for_a_minute_and_then_watches_expire(lab, tally):
    cluster = lab.stand_in
    lab.kubectl.create(
        tally.workload("ends", "early", type="l40s"), tally.workload("stays", type="l40s", slice=60)
    )
    lab.reach(Running=2)
    lab.kubectl.create(tally.workload("waits", type="l40s"))
    lab.reach(Running=2, Queued=1)
    cluster.stop_apiserver()
    try:
        tally.open("early")
        time.sleep(60)
    finally:
        cluster.start_apiserver()
    lab.reach(Running=2, Succeeded=1)
    cluster.compact()
    lab.kubectl.create(tally.workload("after", type="l40s", slice=40))
    lab.reach(Running=3, Succeeded=1)
    tally.finish()


def test_plain_pods_race_slices_for_the_last_card(lab, pool):
    selector, chance = {"nvidia.com/gpu.product": pool.flavor}, random.Random(5)
    lab.kubectl.create(
        *(lab.plain(f"fill-{n}", 1, selector) for n in range(len(pool.cards) - 1)), lab.plain("idle", 0)
    )
    assert lab.kubectl.reaches("fill", Running=len(pool.cards) - 1)
    for turn in range(6):
        racers = [
            lab.workload(f"slice-{turn}", type=pool.type, slice=50),
            lab.plain(f"racer-{turn}", 1, selector),
        ]
        for batch in [racers] if turn % 2 else [racers[:1], racers[1:]]:
            lab.kubectl.create(*batch)
            time.sleep(chance.uniform(0, 0.05))

        def running(turn=turn):
            return [
                name
                for name, phase in lab.kubectl.phases().items()
                if phase == "Running" and f"-{turn}" in name[:7] and "fill" not in name
            ]

        until(running)
        time.sleep(1.5)
        [winner] = running()
        last = lab.cards_of(winner)
        lab.kubectl(
            "delete", *(["pod", winner] if winner.startswith("racer") else ["workload", f"slice-{turn}"])
        )
        [loser] = until(lambda: [name for name in running() if name != winner])  # noqa: B023
        assert lab.cards_of(loser) == last
        assert all(len(status["attempts"]) == 1 for status in lab.statuses().values())
        lab.kubectl("delete", f"pod/racer-{turn}", f"workload/slice-{turn}", "--ignore-not-found")
        assert until(lambda: lab.capacities()[pool.type].startswith("1/1"))


def test_fifty_slices_at_once_share_one_card(lab, pool):
    lab.kubectl.create(*(lab.workload(f"tiny-{n}", type=pool.type, slice=2) for n in range(50)))
    statuses = lab.reach(150, Running=50)
    [card] = {grants(status)[0]["card"] for status in statuses.values()}
    assert lab.cards_of(statuses["tiny-49"]["pod"]) == [card]
    assert len(lab.kubectl.phases()) == 50
    assert lab.types()[pool.type]["status"]["capacity"]["sliced"]["remaining"] == 100 * (len(pool.cards) - 1)


def test_slices_go_on_without_their_holder_and_nothing_else_gets_their_card(lab, pool):
    lab.kubectl.create(*(lab.workload(name, SHOW, type=pool.type, slice=30) for name in "ab"))
    status, others = lab.reach(Running=2)["a"], len(pool.cards) - 1
    [card] = lab.cards_of(status["pod"])
    pods = lab.kubectl.get("pods", f"--namespace={lab.system}")["items"]
    [holder] = [
        p["metadata"]["name"]
        for p in pods
        if p["metadata"].get("annotations", {}).get("runrig.dev/card") == card
    ]
    lab.kubectl("delete", "pod", f"--namespace={lab.system}", holder)
    assert until(lambda: "lost its holder" in lab.kubectl("get", "devices", status["node"], "-o", "yaml"))
    assert lab.allocatable(
        status["node"], next(len(n["cards"]) for n in pool.nodes if n["name"] == status["node"]) - 1
    )
    lab.kubectl.create(
        *(lab.plain(f"plain-{n}", 1, {"nvidia.com/gpu.product": pool.flavor}) for n in range(others + 1))
    )
    assert lab.kubectl.reaches("plain", Running=others, Pending=1)
    lab.reach(Running=2)
    lab.kubectl("delete", "workloads", "a", "b")
    assert lab.kubectl.reaches("plain", Running=others + 1)
    assert sorted(lab.cards_of(f"plain-{n}")[0] for n in range(others + 1)) == sorted(pool.cards)


def test_work_on_a_lost_node_is_queued_again_with_the_cause_and_work_that_had_not_started_waits(lab, tally):
    cluster = lab.stand_in
    chart.install(cluster, FLEET, nodeLostAfter="2s")
    lab.kubectl.create(tally.workload("began", type="t4", slice=50))
    lab.reach(Running=1)
    try:
        cluster.lose_node("mixed")
        lab.kubectl.create(tally.workload("unlucky", type="l4-"))
        statuses = lab.reach(120, Queued=2)
        assert "mixed stopped answering" in statuses["began"]["reason"]
        assert until(lambda: "node mixed is not ready" in lab.statuses()["unlucky"]["reason"])
    finally:
        cluster.start_node("mixed")
        chart.install(cluster, FLEET)
    tally.open()
    lab.reach(Succeeded=2)
    assert sorted(tally.starts.read_text().split()) == ["began", "began", "unlucky"]
