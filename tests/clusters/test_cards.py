"""Cards that fail, and cards that others use."""

import getpass
import os
import subprocess

from tests.rig import L40S, eventually


def fleet(extra="", cards="{model: L40S, count: 2}"):
    return f"nodes: [{{name: a, cpu: 64, memory: 1Ti, cards: {cards}, {extra}}}]"


def test_work_avoids_a_lost_card_and_returns_to_it(rig):
    rig.up(fleet=fleet())
    (rig.folder / "fleet.yaml").write_text(fleet("faults: {0: lost}"))
    eventually(lambda: rig.views(L40S) == "1/1 10/10 100/100 0/0")
    first, second = rig.running(gpus=1), rig.run(gpus=1)
    assert first.grants[0].index == 1
    assert "card 0 of a is unhealthy" in second.reason
    assert "GPU is lost" in rig.ok("nodes")
    (rig.folder / "fleet.yaml").write_text(fleet())
    assert rig.reaches(second, "Running").grants[0].index == 0


def test_outside_memory_is_subtracted_and_its_user_shown(rig):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        processes = f"""processes: [{{card: 0, name: Xorg, memory: 400Mi, graphics: true}},
            {{card: 1, name: train, memory: 23034Mi, pid: {stranger.pid}}}]"""
        rig.up(fleet=fleet(processes))
        assert rig.views(L40S) == "1/1 10/10 99/149 0/0"
        shown = f"train (user {getpass.getuser()}, pid {stranger.pid}, 22.5Gi)"
        assert shown in rig.ok("nodes")
        assert shown in rig.run(gpus=2).reason


def test_a_runs_own_memory_is_not_counted_twice(rig):
    rig.up(fleet=fleet(cards="{model: L40S}"))
    run = rig.running(["sh", "-c", "env -i sleep 600 & echo $!; wait"], slice=50)
    pid = eventually(lambda: rig.log(run).strip())
    processes = (
        f"processes: [{{name: ours, memory: 20Gi, pid: {pid}}}, {{name: x, memory: 4Gi, pid: {os.getpid()}}}]"
    )
    (rig.folder / "fleet.yaml").write_text(fleet(processes, cards="{model: L40S}"))
    [outsider] = eventually(lambda: rig.client.nodes()[0].cards[0].processes)
    assert (outsider.name, rig.views(L40S)) == ("x", "0/0 0/0 41/41 0/0")


def test_a_partition_made_by_hand_is_lent_and_kept(rig):
    rig.up(fleet=fleet(cards="{model: H200, partitions: [3g.71gb]}"))
    [by_hand] = rig.client.nodes()[0].cards[0].partitions
    lent, made = rig.running(partition="3g.71gb"), rig.running(partition="3g.71gb")
    assert lent.devices == (by_hand.id,) != made.devices
    rig.stop_runs()
    assert rig.client.nodes()[0].cards[0].partitions == (by_hand,)
