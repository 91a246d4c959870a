from datetime import UTC, datetime, timedelta

import pytest

from runrig.lifecycle.steps import MOST_FAULTS, Action, Observation, placed, preempted, step
from runrig.model.runs import Run
from runrig.model.workloads import Member, Workload, WorkloadSpec, WorkloadStatus
from runrig.model.workspaces import Workspace
from tests.builders import Scheduler, node

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def starting(**spec):
    workload = Workload(
        name="run",
        uid="1",
        created_at=NOW,
        spec=WorkloadSpec(user="ann", command=["true"], time="2h", **spec),
        status=WorkloadStatus(demand=Scheduler(node()).demand()),
    )
    return placed(workload, [Member(node=name) for name in "abc"[: workload.spec.nodes]], NOW)


@pytest.mark.parametrize(
    ("state", "stopped_by", "action", "phase"),
    [
        ("absent", None, Action.LAUNCH, "Starting"),
        ("absent", "ann", Action.RELEASE, "Stopped"),
        ("starting", None, None, "Starting"),
        ("starting", "ann", Action.HALT, "Starting"),
        ("running", None, None, "Running"),
        ("running", "ann", Action.HALT, "Running"),
        ("lost", None, Action.RELEASE, "Failed"),
    ],
)
def test_only_an_attempt_that_never_began_is_launched(state, stopped_by, action, phase):
    done, after = step(starting(stopped_by=stopped_by), [Observation(state)], NOW)
    assert (done, after.state.phase) == (action, phase)


@pytest.mark.parametrize(
    ("seen", "phase", "status", "reason"),
    [
        ({"exit_code": 0}, "Succeeded", 0, None),
        ({"exit_code": 3}, "Failed", 3, "exited with status 3"),
        ({"exit_code": 137, "cause": "signal"}, "Failed", 137, "killed by SIGKILL"),
        ({"exit_code": 0, "cause": "stop"}, "Stopped", 143, "stopped by ann"),
        (
            {"exit_code": 0, "cause": "time"},
            "Failed",
            124,
            "reached its time limit of 2h; give it more with --time",
        ),
        ({"cause": "start", "message": "no card"}, "Failed", 125, "could not start: no card"),
    ],
)
def test_how_a_run_ended_outranks_a_stop_that_came_too_late(seen, phase, status, reason):
    action, after = step(starting(stopped_by="ann"), [Observation("exited", **seen)], NOW)
    run = Run.of(after, "local")
    assert (action, run.phase, run.exit_status, run.reason) == (Action.RELEASE, phase, status, reason)


RUNNING, ABSENT = Observation("running", started_at=NOW), Observation("absent")


def exited(code, seconds=1, **more):
    return Observation("exited", NOW, NOW + timedelta(seconds=seconds), code, **more)


def ended(workload, *members):
    action, after = step(workload, members, NOW)
    assert action is Action.RELEASE
    return after


def again(workload):
    assert (workload.state.phase, workload.attempt) == ("Queued", None)
    return placed(workload, workload.state.attempts[-1].members, NOW)


def test_a_gang_runs_once_all_members_do_and_succeeds_once_all_have():
    gang = starting(nodes=2)
    action, after = step(gang, [RUNNING, ABSENT], NOW)
    assert (action, after.state.phase) == (Action.LAUNCH, "Starting")
    action, after = step(gang, [exited(0), RUNNING], NOW)
    assert (action, after.state.phase) == (None, "Running")
    assert ended(after, exited(0), exited(0, 5)).state.phase == "Succeeded"


def test_the_first_member_to_fail_ends_the_gang_and_gives_it_its_status():
    action, gang = step(starting(nodes=3), [RUNNING, exited(3), ABSENT], NOW)
    assert action is None  # The cause goes on record first.
    assert step(gang, [RUNNING, exited(3), ABSENT], NOW)[0] is Action.HALT
    run = Run.of(ended(gang, exited(143, 2, cause="stop"), exited(3), ABSENT), "local")
    assert (run.phase, run.exit_status, run.reason) == ("Failed", 3, "member 1 on b: exited with status 3")


def test_only_a_runs_own_failures_use_up_its_retries():
    run = again(ended(starting(retries=1), Observation("lost", fault="its node restarted")))
    run = again(ended(preempted(run, "borrowed", NOW, 60), exited(0, cause="stop")))
    run = again(ended(run, exited(1)))
    assert [each.outcome for each in run.state.attempts[:3]] == [
        "its node restarted",
        "preempted: borrowed",
        "exited with status 1",
    ]
    assert ended(run, exited(1)).state.phase == "Failed"


def test_free_retries_come_to_an_end():
    run = starting()
    for _ in range(MOST_FAULTS):
        run = again(ended(run, exited(1, fault="its card fell off the bus")))
    assert ended(run, exited(1, fault="its card fell off the bus")).state.phase == "Failed"


def test_a_preempted_run_that_finishes_by_itself_or_is_stopped_does_not_come_back():
    assert ended(preempted(starting(), "borrowed", NOW, 60), exited(0)).state.phase == "Succeeded"
    stopped = preempted(starting(stopped_by="ann", retries=3), "borrowed", NOW, 60)
    assert ended(stopped, exited(143, cause="stop")).state.reason == "stopped by ann"


def test_a_preempted_instance_keeps_its_grace_and_is_then_stopped():
    instance = preempted(starting(workspace=Workspace(instance="lab", disk="d")), "borrowed", NOW, 60)
    action, warned = step(instance, [RUNNING], NOW)
    assert (action, warned.state.reason) == (None, "will be stopped at 00:01:00 UTC: borrowed")
    assert step(instance, [RUNNING], NOW + timedelta(seconds=60))[0] is Action.HALT
    assert ended(instance, exited(143, cause="stop")).state.phase == "Stopped"
