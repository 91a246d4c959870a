from datetime import UTC, datetime

import pytest

from runrig.lifecycle.steps import Action, Observation, placed, step
from runrig.model.runs import Run
from runrig.model.workloads import Member, Workload, WorkloadSpec, WorkloadStatus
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
    return placed(workload, [Member(node="a")], NOW)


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
