"""What the kubelet is offered as layouts, health and the driver change."""

import asyncio
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from runrig.agent.grants import Grants
from runrig.devices.nvidia.simulated.cards import Load
from runrig.model.hardware import CardProcess
from runrig.model.operands import Upgrade
from tests.agent.bench import layout, on_bench, until
from tests.cluster.node.resources import Rejected
from tests.shared_data import shared_data

GPU, SMALL, LARGE = "nvidia.com/gpu", "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
ONE, TWO = "{model: H100 HBM3}", "{model: H100 HBM3, count: 2}"


def step(name):
    return Upgrade(step=name, since=datetime.now(UTC))


@on_bench(TWO)
async def test_a_single_layout_is_offered_as_cards_with_no_restart_and_can_be_undone(bench):
    await bench.offers(gpu=2)
    bench.order(layout=layout({"1g.10gb": 7}, strategy="single"))
    await bench.reaches("success")
    await bench.offers(gpu=14)
    assert not bench.counts("runrig.dev/")
    given = await bench.admit("two", {GPU: 2})
    assert [name[:4] for name in set(given)] == ["MIG-"] * 2
    labels = {f"{key}={value}" for key, value in bench.report.labels.items()}
    assert {"nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3-MIG-1g.10gb", "nvidia.com/gpu.count=14"} <= labels
    for pattern in shared_data("nvidia/gfd/expected-output-mig-single.txt").read_text().split():
        assert any(re.match(pattern, label) for label in labels), pattern

    del bench.pods["two"]
    bench.order(layout=layout(None, strategy="single"))
    await bench.reaches("success")
    await bench.offers(gpu=2)
    assert ([card.mig for card in bench.cards], bench.fresh_starts) == ([False, False], 0)


@on_bench("{model: A100-SXM4-40GB}")
async def test_a_mixed_layout_has_the_labels_of_a_real_node(bench):
    bench.order(layout=layout({"1g.5gb": 2, "2g.10gb": 1}))
    await bench.reaches("success")
    await bench.offers(mig_1g_5gb=2, mig_2g_10gb=1)
    real = shared_data("nvidia/gfd/node-labels-a100-mixed-3-instances.txt").read_text().split()
    wanted = [
        line
        for line in real
        if re.match(r"nvidia.com/(mig-|mig.strategy|gpu.(count|replicas|product))", line)
    ]
    assert len(wanted) > 20
    assert set(wanted) <= {f"{key}={value}" for key, value in bench.report.labels.items()}


@on_bench(ONE)
async def test_a_partition_is_added_beside_busy_ones(bench):
    bench.order(layout=layout({"1g.10gb": 2}))
    await bench.offers(mig_1g_10gb=2)
    busy = await bench.admit("busy", {SMALL: 2})
    bench.order(layout=layout({"1g.10gb": 2, "3g.40gb": 1}))
    await bench.reaches("success")
    await bench.offers(mig_1g_10gb=2, mig_3g_40gb=1)
    assert set(busy) < set(bench.report.cards[0].devices)


@on_bench(TWO)
async def test_a_change_withdraws_only_what_it_must_and_names_the_pods_in_its_way(bench):
    bench.order(layout=layout({"1g.10gb": 7}))
    await bench.offers(mig_1g_10gb=14)
    [held] = await bench.admit("blocker", {SMALL: 1}, "card-0-gi1ci0", "team")
    bench.order(
        layout=layout({"1g.10gb": 7}, {"devices": [0], "mig-enabled": True, "mig-devices": {"3g.40gb": 2}})
    )
    await bench.reaches("pending", "card 0 waits for pod team/blocker")
    await bench.offers(mig_1g_10gb=7, mig_3g_40gb=1)
    assert bench.made() == {0: "1g.10gb", 4: "3g.40gb"}
    assert held in bench.report.cards[0].devices

    await bench.stop_agent()
    del bench.pods["blocker"]
    bench.start_agent()
    await bench.reaches("success")
    await bench.offers(mig_1g_10gb=7, mig_3g_40gb=2)


@on_bench(TWO)
async def test_a_mode_changes_only_once_the_cards_users_have_gone(bench):
    await bench.offers(gpu=2)
    await bench.admit("runrig-holder-a", {GPU: 1}, "card-0", "runrig-system")
    await bench.admit("slice", {"runrig.dev/card-0": 30})
    bench.order(layout=layout({"3g.40gb": 2}))
    await bench.reaches("pending", "card 0 waits for pod default/slice")
    await bench.offers(mig_3g_40gb=2)
    with pytest.raises(Rejected):
        await bench.admit("late", {"runrig.dev/card-0": 30})
    assert not bench.cards[0].mig
    del bench.pods["slice"], bench.pods["runrig-holder-a"]
    await bench.offers(mig_3g_40gb=4)


@on_bench(ONE, "faults: {0: mig-needs-reboot}")
async def test_a_needed_reboot_is_reported_as_such_and_the_layout_follows_it(bench):
    bench.order(layout=layout({"3g.40gb": 2}))
    await bench.reaches("reboot-required", "once the node reboots")
    await bench.offers()
    await bench.stop_agent()
    bench.cards[0].mig = bench.cards[0].next_mig
    bench.start_agent()
    await bench.offers(mig_3g_40gb=2)


@on_bench(ONE)
async def test_a_layout_returns_after_a_reboot_under_the_same_ids(bench):
    bench.order(layout=layout({"1g.10gb": 3, "3g.40gb": 1}))
    await bench.offers(mig_1g_10gb=3, mig_3g_40gb=1)
    await bench.admit("survivor", {LARGE: 1})
    before = {name: each.healthy for name, each in bench.kubelet.resources.items() if each.healthy}
    await bench.stop_agent()
    await bench.stop_kubelet()
    bench.cards[0].mig, bench.cards[0].next_mig, bench.cards[0].instances = False, False, {}
    await bench.start_kubelet()
    bench.start_agent()
    await until(
        lambda: (
            {name: each.healthy for name, each in bench.kubelet.resources.items() if each.healthy} == before
        )
    )


@on_bench(ONE)
async def test_a_partition_is_never_out_under_two_names(bench):
    bench.order(layout=layout({"3g.40gb": 2}))
    await bench.offers(mig_3g_40gb=2)
    [first] = await bench.admit("first", {LARGE: 1})
    bench.order(layout=layout({"3g.40gb": 2}, strategy="single"))
    await bench.offers(gpu=1)
    assert await bench.admit("second", {GPU: 1}) != [first]


@on_bench(ONE)
async def test_with_no_manager_the_mode_is_followed_and_never_set(bench):
    await bench.offers(gpu=1)
    bench.cards[0].mig = bench.cards[0].next_mig = True
    await until(lambda: bench.counts().get("runrig.dev/card-0-3g.40gb") == 2)
    await bench.offers()
    await bench.admit("run", {"runrig.dev/card-0-3g.40gb": 1}, "card-0-slot4")
    bench.order(layout=layout({}))
    await bench.reaches("success")
    assert bench.made() == {4: "3g.40gb"}
    del bench.pods["run"]
    await until(lambda: not bench.made())


@on_bench(TWO, "links: switch, faults: {0: fabric-down, 1: wrong-results}")
async def test_a_card_is_offered_only_after_its_fabric_and_a_kernel(bench):
    await until(lambda: bench.report and "failed its validation" in bench.report.cards[1].withheld)
    assert ("NVSwitches" in bench.report.cards[0].withheld, bench.counts(), bench.report.driver.proven) == (
        True,
        {},
        0,
    )
    bench.cards[0].suffer(None)
    await bench.offers(gpu=1)


@on_bench(TWO)
async def test_no_kernel_runs_before_the_runtime_is_known_to_honour_cdi(bench):
    tried = []
    bench.machine.driver.try_out = tried.append
    bench.order(runtime="containerd://1.6.20")
    await until(lambda: bench.report and "would ignore CDI" in bench.report.problem)
    await asyncio.sleep(0.3)
    assert (tried, bench.counts()) == ([], {})
    bench.order(runtime="containerd://2.1.0")
    await bench.offers(gpu=2)
    assert sorted(tried) == sorted(card.card.id for card in bench.cards)


@on_bench("{model: H100 HBM3, count: 4}", "links: pairs")
async def test_a_sick_card_leaves_whole_costs_no_other_and_stays_out_over_restarts(bench):
    await bench.offers(gpu=4)
    bench.cards[0].suffer("lost")
    bench.cards[1].suffer("xid-13")
    await bench.offers(gpu=3)
    await until(lambda: not bench.counts("runrig.dev/card-0"))
    assert await bench.admit("pair", {GPU: 2}) == [card.card.id for card in bench.cards[2:]]
    assert bench.cdi()["containerEdits"]["env"] == ["NVIDIA_VISIBLE_DEVICES=void"]

    bench.cards[0].suffer(None)
    bench.cards[1].suffer("xid-119")
    await until(lambda: [card.healthy for card in bench.report.cards] == [True, False, True, True])
    await bench.stop_agent()
    bench.start_agent()
    await bench.offers(gpu=3)
    await bench.stop_kubelet()
    await bench.start_kubelet()
    await bench.offers(gpu=3)

    bench.order(cordoned=True)
    await asyncio.sleep(0.5)
    bench.order(cordoned=False)
    await bench.offers(gpu=4)


@on_bench(TWO)
async def test_a_cordoned_node_watches_its_cards_while_they_work_and_offers_none_once_closed(
    bench,
):
    await bench.offers(gpu=2)
    await bench.admit("user", {GPU: 1}, "card-0")
    bench.order(cordoned=True)
    await asyncio.sleep(0.5)
    bench.cards[0].suffer("lost")
    await bench.offers(gpu=1)
    assert not bench.report.driver.released
    del bench.pods["user"]
    await until(lambda: bench.report.driver.released)
    await bench.offers()
    bench.cards[0].suffer(None)
    bench.order(cordoned=False)
    await bench.offers(gpu=2)


@on_bench(ONE)
async def test_a_hook_that_comes_later_gets_into_the_spec(bench):
    await bench.offers(gpu=1)
    describe = bench.machine.driver.container_edits
    bench.machine.driver.container_edits = lambda devices: replace(describe(devices), hooks=[["hook"]])
    (hook := bench.folder / "host/usr/local/nvidia/toolkit/nvidia-cdi-hook").parent.mkdir(parents=True)
    hook.touch()
    assert await until(lambda: bench.cdi()["containerEdits"]["hooks"])


@on_bench(ONE)
async def test_a_cordoned_node_is_still_laid_out_and_then_closes_its_cards(bench):
    bench.order(cordoned=True)
    await until(lambda: bench.report and bench.report.driver.released)
    bench.order(layout=layout({"3g.40gb": 2}))
    await bench.reaches("success")
    await until(lambda: bench.report.driver.released)
    assert bench.made() == {0: "3g.40gb", 4: "3g.40gb"}


@on_bench(TWO)
async def test_the_driver_is_closed_only_once_its_users_have_gone_and_then_proven_anew(bench):
    await bench.offers(gpu=2)
    await bench.admit("user", {GPU: 1}, "card-0")
    bench.cards[1].processes = [CardProcess(pid=9, name="train", memory_mib=900)]
    await until(lambda: bench.report.cards[1].computing)
    bench.order(cordoned=True, upgrade=step("draining"))
    await bench.offers()
    del bench.pods["user"]
    await until(lambda: not bench.report.holdings)
    await asyncio.sleep(2.5)
    assert not bench.report.driver.released
    bench.cards[1].processes = []
    await until(lambda: bench.report.driver.released)

    bench.order(upgrade=step("replacing"))
    await until(lambda: bench.report.driver.token == bench.orders.upgrade.token)
    assert (bench.report.driver.released, bench.report.driver.proven, bench.fresh_starts) == (True, 0, 0)
    bench.order(upgrade=step("validating"))
    await until(lambda: bench.report and bench.report.driver.proven == 2)
    assert (bench.report.driver.token, bench.fresh_starts) == (bench.orders.upgrade.token, 1)


@on_bench(TWO)
async def test_the_order_in_which_the_kubelet_lists_pods_is_no_change(bench):
    bench.order(layout=layout({"1g.10gb": 7}))
    await bench.offers(mig_1g_10gb=14)
    for number in range(14):
        await bench.admit(f"pod-{number}", {SMALL: 1})
    grants = Grants(bench.folder / "pod-resources/kubelet.sock", ("runrig-system", "agent"))
    await grants.read()
    first = list(grants)
    await grants.read()
    assert (len(first), list(grants)) == (14, first)


@on_bench("{model: H100 HBM3, mig: true}")
async def test_a_partition_that_outlives_its_pod_is_warned_of_once_and_removed_when_free(bench, caplog):
    resource = "runrig.dev/card-0-3g.40gb"
    await until(lambda: bench.counts(resource))
    await bench.admit("gone", {resource: 1})
    await until(lambda: bench.report.holdings)
    [card], [slot] = bench.cards, bench.made()
    card.loads, card.processes = {9: Load(slot=slot)}, [CardProcess(pid=9, name="train", memory_mib=900)]
    del bench.pods["gone"]
    await until(lambda: bench.report.cards[0].partitions[0].leaving)
    await bench.admit("beside", {resource: 1}, f"card-0-slot{4 - slot}")  # It brings another try.
    card.processes = []
    await until(lambda: slot not in bench.made())
    assert caplog.text.count("will keep trying") == 1


@on_bench(f"[{ONE}, {{model: H100 HBM3, mig: true}}]")
async def test_a_new_agent_leaves_its_forerunners_slices_partitions_and_specs_as_they_are(bench):
    def state():
        files = [*(bench.folder / "cdi").iterdir(), *(bench.folder / "state" / "slices").rglob("*")]
        return {path: path.is_file() and path.read_bytes() for path in files}, bench.made(1)

    partition, halves = (
        "runrig.dev/card-1-3g.40gb",
        {"runrig.dev/card-0": 30, "runrig.dev/card-0-compute": 30},
    )
    await until(lambda: {GPU, partition, *halves} <= bench.counts().keys())
    await bench.admit("runrig-holder-a", {GPU: 1}, "card-0", "runrig-system")
    await bench.admit("slice", halves)
    await bench.admit("partition", {partition: 1})
    await until(lambda: len(bench.report.holdings) == 3)
    before, holdings = state(), bench.report.holdings
    await bench.stop_agent()
    assert state() == before
    bench.start_agent()
    await until(lambda: bench.report and bench.report.holdings == holdings and GPU in bench.counts())
    await bench.serving._slices.tend()
    assert state() == before
