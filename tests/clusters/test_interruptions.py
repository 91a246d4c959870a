"""Retries, preemption and failing cards, through a real server."""

import re
from contextlib import suppress

import psutil
import pytest

from tests.clusters.attempts import attempts, fleet, outputs, says, sh, suffer, until
from tests.rig import HASTY, L40S, Rig, alive, eventually

AGAIN = "runrig: attempt {} ended, and the run is queued again: {}"
# It saves a checkpoint when it is told to end, and succeeds once it finds one.
SAVING = """cd $RUNRIG_OUTPUT; [ -e saved ] && exec cat saved
    trap 'echo step 5 > saved; exit 0' TERM; echo ready; sleep 600 & wait"""


def lending(rig, grace):
    """A project that is guaranteed both cards."""
    owner = rig.project()
    rig.client.set_project_quota(owner, "NVIDIA-L40S", guarantee=2)
    rig.client.set_cluster("local", grace=grace)
    return {"project": owner, "gpus": 1, "nodes": 2}


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as made:
        made.up(fleet=fleet(), launcher=HASTY)
        made.owners = lending(made, "60s")
        yield made


def test_a_retry_has_fresh_code_and_its_earlier_outputs_and_streams_on(served):
    (code := served.folder / "code").mkdir()
    (code / "n").write_text("sent")
    line = """printf "$RUNRIG_ATTEMPT $(cat n)"; echo spoilt > n; cd $RUNRIG_OUTPUT
        rm -f only-*; touch only-$RUNRIG_ATTEMPT; printf x >> count; [ $(cat count) = xxx ]"""
    result = served.cli("run", "--send", "--retries", 5, "--name", "thrice", "--", *sh(line), cwd=code)
    between = [AGAIN.format(number, "exited with status 1") for number in (1, 2)]
    assert result.stdout.splitlines() == ["1 sent", between[0], "2 sent", between[1], "3 sent"]
    assert result.returncode == 0
    assert outputs(served, served.client.get_run("thrice")) == {"count": "xxx", "only-3": ""}


def test_a_preempted_job_saves_its_state_waits_and_goes_on(served):
    borrower = served.run(sh(SAVING), gpus=1)
    says(served, borrower, "ready")
    owner = served.running(**served.owners)
    assert "preempted" in served.reaches(borrower, "Queued").reason
    assert "queued again: preempted" in served.log(borrower)
    served.client.stop(owner.name)
    assert served.client.wait(borrower.name).phase == "Succeeded"
    assert served.log(borrower).endswith("\nstep 5\n")


def test_a_job_that_is_stopped_while_it_waits_again_has_its_outputs_at_once(served):
    borrower = served.run(sh(SAVING), gpus=1)
    says(served, borrower, "ready")
    served.running(**served.owners)
    ended = served.client.wait(served.client.stop(borrower.name).name)
    assert (ended.phase, ended.reason.endswith("before it started again")) == ("Stopped", True)
    assert outputs(served, borrower) == {"saved": "step 5\n"}
    assert not (served.home / "work" / borrower.name).exists()


def test_an_instance_works_on_through_its_notice_and_is_then_stopped(served):
    served.client.set_cluster("local", grace="1s")
    try:
        instance = served.client.wait_instance(served.client.add_instance("box", type=L40S, gpus=1).name)
        served.running(**served.owners)
    finally:
        served.client.set_cluster("local", grace="60s")
    [attempt] = attempts(served, run := served.client.get_run(instance.run))
    assert (run.phase, attempt.ended_at >= attempt.interruption.until) == ("Stopped", True)


def test_a_job_that_ignores_its_notice_is_killed_when_that_ends_though_the_server_has_died(rig):
    owners = lending(rig.up(fleet=fleet()), "2s")
    borrower = rig.run(sh("trap 'echo told' TERM; echo $$; while :; do sleep 0.05; done"), gpus=1)
    pid = says(rig, borrower, "\n")
    owner = rig.run(**owners)
    says(rig, borrower, "told")
    rig.kill()
    eventually(lambda: not alive(pid))
    rig.up(fleet=fleet()).reaches(owner, "Running")
    [attempt] = eventually(lambda: (made := attempts(rig, borrower))[0].ended_at and made)
    assert (attempt.exit_code, attempt.ended_at >= attempt.interruption.until) == (137, True)
    assert (
        attempt.ended_at - attempt.interruption.until
    ).total_seconds() < 7  # Not the usual ten from SIGTERM.


def test_a_card_that_fails_costs_no_retry_and_a_programs_own_fault_does(rig):
    rig.up(fleet=fleet("abcd"))
    faults = {}

    def crash(fault, line=None, **size):
        """The card fails and its program crashes, both well within one survey."""
        gate = f"gate-{fault}"
        line = line or f"{until(gate)}; exit 1"
        run = rig.running(sh(f"[ $RUNRIG_ATTEMPT = 2 ] && exit; {line}"), gpus=1, **size)
        faults[node := eventually(lambda: attempts(rig, run))[0].members[-1].node] = fault
        suffer(rig, "abcd", **faults)
        (rig.folder / gate).touch()
        return rig.client.wait(run.name), node

    run, _ = crash("xid-31")
    assert (run.phase, run.reason, len(attempts(rig, run))) == ("Failed", "exited with status 1", 1)

    # The first member gives up on the second, whose card it is.
    run, node = crash("xid-48", f"[ $RANK = 1 ] && sleep 600; {until('gate-xid-48')}; exit 1", nodes=2)
    first, second = attempts(rig, run)
    assert first.outcome == f"card 0 of {node} failed: Xid 48: an uncorrectable memory error"
    assert (run.phase, node in [member.node for member in second.members]) == ("Succeeded", False)

    run, node = crash("lost", "sleep 600")
    assert (run.phase, run.node != node) == ("Succeeded", True)
    assert re.search(f"queued again: card 0 of {node} failed: .*GPU is lost", rig.log(run))


def test_runs_that_a_restart_of_the_machine_ended_go_again_at_no_cost(rig):
    rig.up(fleet=fleet())
    line = "cd $RUNRIG_OUTPUT; [ -e half ] && exit; touch half; echo $$; exec sleep 600"
    runs = {ending: rig.run(sh(line)) for ending in (psutil.Process.kill, psutil.Process.terminate)}
    commands = {ending: psutil.Process(int(says(rig, run, "\n"))) for ending, run in runs.items()}
    rig.kill()
    for ending, command in commands.items():
        ending(supervisor := command.parent())
        with suppress(psutil.NoSuchProcess):
            ending(command)
        eventually(lambda: not alive(supervisor.pid))
    for boot in rig.home.glob("runs/*/boot"):
        boot.write_text("an earlier one")
    rig.up(fleet=fleet())
    for run in runs.values():
        assert rig.client.wait(run.name).phase == "Succeeded"
        assert rig.log(run).endswith(AGAIN.format(1, "the machine restarted\n"))
