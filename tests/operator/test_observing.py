"""What a real kubelet reports and the stand-in does not: evictions, lack of memory, a registry's refusal."""

from datetime import UTC, datetime, timedelta

import pytest

from runrig.lifecycle import steps
from runrig.model.workloads import Member, Workload, WorkloadSpec, WorkloadStatus
from runrig.operator.facts import parse_pod
from runrig.operator.observing import observe
from tests.builders import Scheduler, node

NOW = datetime(2026, 1, 1, tzinfo=UTC)
THEN = NOW.isoformat()
GREEDY = "Container main was using 9Gi, request is 1Gi, has larger consumption of memory."


def pod(state=None, spec=None, **status):
    status |= {"startTime": THEN, "containerStatuses": [{"state": state}] if state else []}
    metadata = {"name": "p", "namespace": "n", "uid": "1", "resourceVersion": "1"}
    return parse_pod(
        {"metadata": metadata, "spec": spec or {"nodeName": "a", "containers": []}, "status": status}
    )


def ended(code, why="Error", began=THEN, **status):
    return pod(
        {"terminated": {"exitCode": code, "reason": why, "startedAt": began}}, **{"phase": "Failed"} | status
    )


def waiting(why, message):
    return pod({"waiting": {"reason": why, "message": message}})


@pytest.mark.parametrize(
    ("seen", "minutes", "phase", "reason"),
    [
        (ended(137, "OOMKilled"), 0, "Failed", "ran out of memory"),
        (ended(0, reason="Evicted", message="The node was low on disk"), 0, "Queued", "low on disk"),
        (
            ended(0, reason="Evicted", message=f"The node was low on memory. {GREEDY}"),
            0,
            "Failed",
            "was using",
        ),
        (ended(0, reason="Evicted", message='Usage of EmptyDir volume "shm" exceeds'), 0, "Failed", "shm"),
        (ended(143, reason="Terminated", message="imminent node shutdown"), 0, "Queued", "node shutdown"),
        (ended(255, "Unknown"), 0, "Queued", "its node a or its container runtime restarted"),
        (
            ended(
                0,
                phase="Succeeded",
                conditions=[{"type": "DisruptionTarget", "status": "True", "message": "preempted"}],
            ),
            0,
            "Queued",
            "preempted",
        ),
        (ended(128, "StartError", "1970-01-01T00:00:00Z"), 0, "Failed", "could not start"),
        (ended(137, "ContainerStatusUnknown", None, reason="Evicted"), 0, "Failed", "Evicted"),
        (None, 0, "Failed", "was deleted"),
        (pod(phase="Failed", reason="OutOfcpu", message="no CPU"), 0, "Queued", "no CPU"),
        (waiting("ErrImagePull", "pull access denied"), 0, "Failed", "access denied"),
        (waiting("ImagePullBackOff", "i/o timeout"), 1, "Starting", "i/o timeout"),
        (waiting("ImagePullBackOff", "i/o timeout"), 6, "Failed", "i/o timeout"),
        (waiting("ContainerCreating", ""), 60, "Starting", "is starting"),
    ],
)
def test_a_pods_fate_is_put_in_words(seen, minutes, phase, reason):
    status, spec = (
        WorkloadStatus(demand=Scheduler(node()).demand()),
        WorkloadSpec(user="ann", command=["true"]),
    )
    workload = steps.placed(
        Workload(name="w", uid="1", created_at=NOW, spec=spec, status=status), [Member(node="a")], NOW
    )
    workload = steps.with_attempt(workload, bound=True)
    told = observe(workload, seen, True, NOW + timedelta(minutes=minutes))
    after = steps.requeued(workload, told) if isinstance(told, str) else steps.step(workload, [told], NOW)[1]
    assert (after.state.phase, reason in after.state.reason) == (phase, True)


def test_requests_are_counted_as_kube_scheduler_counts_them():
    def container(cpu, **more):
        return {"resources": {"requests": {"cpu": cpu}}} | more

    first = [container("500m", restartPolicy="Always"), container("3")]
    spec = {
        "initContainers": first,
        "containers": [container("1"), container("1")],
        "overhead": {"cpu": "0.1"},
    }
    assert pod(spec=spec).requests["cpu"] == 3600
    assert pod(spec=spec | {"containers": [container("4")]}).requests["cpu"] == 4600
