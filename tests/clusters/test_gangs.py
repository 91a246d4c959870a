"""Runs on several nodes, through a real server."""

import importlib.util
import os
import re
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.clusters.attempts import attempts, fleet, outputs, says, sh, suffer, until
from tests.rig import HASTY, L40S, Rig, alive, eventually
from tests.shared_data import lacking

TRAIN = Path(__file__).parents[2] / "examples" / "train.py"


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as made:
        yield made.up(fleet=fleet(), launcher=HASTY)


def test_members_have_their_own_cards_and_share_a_port_a_folder_and_a_log(served):
    line = """echo $RUNRIG_NODE > $RUNRIG_OUTPUT/$RUNRIG_RANK
        until [ -e $RUNRIG_OUTPUT/$((1 - RANK)) ]; do sleep 0.02; done
        for n in $(seq 300); do printf 'half '; echo $RANK; done
        printf "%s " $RUNRIG_CARDS $MASTER_ADDR:$MASTER_PORT $RUNRIG_NODES $PET_NPROC_PER_NODE"""
    run = served.client.wait(served.run(sh(line), gpus=1, nodes=2, env={"PET_NPROC_PER_NODE": "5"}).name)
    [attempt], lines = attempts(served, run), served.log(run).splitlines()
    assert (run.phase, len(lines)) == ("Succeeded", 602)
    assert [lines.count(f"[{rank}] half {rank}") for rank in (0, 1)] == [300, 300]
    told = sorted(line.split() for line in lines if "half" not in line)
    assert [words[1] for words in told] == [member.grants[0].card for member in attempt.members]
    assert told[0][2:] == told[1][2:] == [told[0][2], "2", "5"]
    assert outputs(served, run) == {str(n): f"{member.node}\n" for n, member in enumerate(attempt.members)}


def test_a_member_that_fails_ends_the_others_and_the_gang_is_retried_whole(served):
    line = """echo up $$; touch $RUNRIG_OUTPUT/$RUNRIG_ATTEMPT.$RANK; [ $RANK = 0 ] && exec sleep 600
        until [ -e $RUNRIG_OUTPUT/$RUNRIG_ATTEMPT.0 ]; do sleep 0.02; done; exit 7"""
    run = served.client.wait(served.run(sh(line), gpus=1, nodes=2, retries=1).name)
    assert (run.phase, run.exit_code) == ("Failed", 7)
    assert re.fullmatch("member 1 on .: exited with status 7", run.reason)
    assert sorted(outputs(served, run)) == ["1.0", "1.1", "2.0", "2.1"]
    assert not any(map(alive, re.findall(r"up (\d+)", served.log(run))))
    assert served.views(L40S).startswith("1/2 ")


def test_the_use_of_all_members_is_measured(served):
    run = served.running(sh(f"echo $RUNRIG_NODE $$; {until('measured')}"), gpus=1, nodes=2)
    pids = dict(line.split()[1:] for line in says(served, run, "\n", 2).splitlines())
    text = fleet()
    for node, memory, use in (("a", 1000, 100), ("b", 3000, 50)):
        process = f"{{name: work, pid: {pids[node]}, memory: {memory}Mi, use: {use}}}"
        text = text.replace(f'"name": "{node}"', f'"name": "{node}", "processes": [{process}]')
    (served.folder / "fleet.yaml").write_text(text)
    eventually(lambda: (use := attempts(served, run)[0].use) and use.peak_memory_mib == 3000)
    points = lambda: served.client.run_history(run.name).points[-4:]  # noqa: E731
    eventually(lambda: {(point.memory_mib, point.use) for point in points()} == {(3000, 75)})
    readings = served.client.readings()
    held = {(each.node, holder.run, holder.held) for each in readings for holder in each.holders}
    assert held == {("a", run.name, 1), ("b", run.name, 1)}
    suffer(served)


def test_torchrun_with_no_flags_trains_on_two_nodes_and_a_plain_script_goes_on_from_its_checkpoint(served):
    if not importlib.util.find_spec("torch"):
        lacking("PyTorch")
    torchrun = Path(sys.executable).with_name("torchrun")
    line = f"""[ $RUNRIG_ATTEMPT = 2 ] && exec {sys.executable} {TRAIN} --steps 150
        {torchrun} {TRAIN} --steps 5 && touch $RUNRIG_OUTPUT/$RANK || exit
        {until("$RUNRIG_OUTPUT/0 -a -e $RUNRIG_OUTPUT/1")}; exit 1"""
    log = served.output(sh(line), cpus=1, nodes=2, retries=1, time="5m")
    early = re.findall(r"ends at step 5 with weights (.*)", log)
    learnt = " ".join(f"{weight}.00" for weight in range(1, 9))
    # Each has other data, so only shared gradients keep them alike.
    assert early[0] == early[1] != learnt, log
    for rank in (0, 1):
        assert f"[{rank}] process {rank} of 2 starts at step 5\n" in log
        assert f"[{rank}] process {rank} ends at step 150 with weights {learnt}\n" in log


def test_a_gang_outlives_its_server_and_ends_whole_when_a_supervisor_is_killed(rig):
    rig.up(fleet=fleet())
    run = rig.running(sh("echo $$; exec sleep 600"), gpus=1, nodes=2)
    pids = dict(line.split() for line in says(rig, run, "\n", 2).splitlines())
    rig.kill()
    rig.up(fleet=fleet())
    assert (rig.views(L40S), all(map(alive, pids.values()))) == ("0/0 0/0 0/0 0/0", True)
    os.kill(psutil.Process(int(pids["[1]"])).ppid(), signal.SIGKILL)
    ended = rig.client.wait(run.name)
    assert (ended.phase, len(attempts(rig, run))) == ("Failed", 1)
    assert re.match("member 1 on .: its supervisor was killed", ended.reason)
    assert not any(map(alive, pids.values()))
