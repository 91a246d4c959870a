"""What a pod says of its attempt, in the life cycle's terms. No I/O."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from runrig.kube.api import Json
from runrig.kube.objects import BRING, GATE, TAKE
from runrig.lifecycle.steps import Observation
from runrig.model.runs import PINNED_IMAGE
from runrig.model.workloads import Phase, Workload
from runrig.operator.facts import Pod

# A registry that is down may come back. One that lacks the image will not.
START_PATIENCE = timedelta(minutes=5)
_HOPELESS = re.compile(r"InvalidImageName|ErrImageNeverPull|not found|denied|unauthorized|manifest unknown")
_NODE_FULL = re.compile(r"ephemeral|DiskPressure|inodes", re.IGNORECASE)
_DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded", re.IGNORECASE)
_TROUBLED = re.compile(r"Err|BackOff|Invalid")
_RESTARTED = (
    "Unknown",
    "ContainerStatusUnknown",
)  # What containerd and the kubelet call a lost container.
STARTING = "its pod is starting"
HALTED = 1  # The deadline of a pod that is to end now. That of a time limit is later.


def observe(
    workload: Workload, pod: Pod | None, node_ready: bool, now: datetime, rank: int = 0
) -> Observation | str:
    """Text says why the member lost its place before it started."""
    attempt = workload.attempt
    assert attempt
    node, gang = attempt.members[rank].node, len(attempt.members) > 1
    # The attempt's start is that of its first member, and says nothing of one that is still on its way.
    behind = gang and pod and not pod.ended and workload.state.phase is not Phase.RUNNING
    started_at = (pod and pod.started_at) or (None if behind else attempt.started_at)
    # The kubelet can erase a container's times, so only what is known not to have run may be tried again.
    unrun = not started_at and ((gang and not attempt.bound) or (_unrun(pod) if pod else not attempt.bound))
    deleted, silent = f"its pod on {node} was deleted", f"its node {node} stopped answering"
    gone = (
        Observation("lost", message=deleted)
        if node_ready
        else Observation("lost", message=silent, fault=silent)
    )
    if pod is None:
        seen = Observation("absent") if unrun else gone
    elif pod.ended:
        seen = _ended(workload, pod, not unrun)
    elif pod.deleting and pod.node and (unrun or not node_ready):
        seen = gone
    elif started_at:
        # It must be on record now, since the pod may be gone before its end is seen.
        evicted = _was_ended(pod) if pod.deleting and pod.disruption else None
        message = None if node_ready else f"its node {node} does not answer"
        seen = Observation("running", message=message, fault=evicted)
    else:
        seen = _starting(pod, now)
        if gang and seen.state == "starting" and seen.message:
            seen = replace(seen, message=f"member {rank} on {node}: {seen.message}")
    if seen.state == "lost" and unrun:
        return (
            Observation("absent") if workload.spec.stopped_by or attempt.interruption else seen.message or ""
        )
    if seen.state == "lost" and workload.spec.stopped_by:
        seen = replace(seen, state="exited", cause="stop")
    return replace(seen, started_at=started_at)


def _unrun(pod: Pod) -> bool:
    return not pod.terminated or (pod.reason or "").startswith(("UnexpectedAdmissionError", "OutOf"))


def failure_of(pod: Pod, courier: str) -> str | None:
    ended = pod.couriers.get(courier, {}).get("terminated", {})
    if not ended.get("exitCode"):
        return None
    said = (ended.get("message") or "").strip().rpartition("\n")[2].removeprefix("runrig: ")
    late = (
        "that took longer than the cluster's outputGrace"
        if courier == TAKE and ended["exitCode"] == 137
        else None
    )
    return _brief(said) or late or f"its courier exited with status {ended['exitCode']}"


def image_of(pod: Pod) -> str | None:
    found = re.fullmatch(f"(?:docker-pullable://)?({PINNED_IMAGE})", pod.image or "")
    return found[1] if found else None


def _brief(text: str | None) -> str:
    return " ".join((text or "").split())[:400]


def _was_ended(pod: Pod) -> str:
    cause = _brief(pod.message or pod.disruption or pod.reason) or "it was deleted"
    if pod.reason == "Evicted" and _NODE_FULL.search(cause):
        return f"the disk of its node {pod.node} is full: {cause}"
    return f"its pod on {pod.node} was ended: {cause}"


def _by_its_node(pod: Pod) -> bool:
    """A pod that passed a limit, or that the kubelet names as what filled the node, was its own undoing."""
    if pod.reason == "Evicted":
        message = pod.message or ""
        return message.startswith("The node") and " was using " not in message
    return bool(pod.reason or pod.disruption)


def _ended(workload: Workload, pod: Pod, started: bool) -> Observation:
    exit_ = pod.terminated or {}
    seen = Observation("exited", ended_at=pod.ended_at, exit_code=exit_.get("exitCode"))
    if not (exit_ or pod.reason or pod.deleting or pod.disruption) and (why := failure_of(pod, BRING)):
        return replace(seen, cause="start", message=why)
    if exit_.get("reason") in ("StartError", "ContainerCannotRun"):
        message = _brief(exit_.get("message"))
        missing = re.search("not found|no such file", message, re.IGNORECASE)
        code = 127 if missing else 126 if "permission denied" in message.lower() else None
        return replace(seen, cause="start", exit_code=code, message=message)
    if started and pod.reason == "DeadlineExceeded":
        halted = workload.attempt and workload.attempt.interruption and pod.deadline == HALTED
        return replace(seen, cause="stop" if workload.spec.stopped_by or halted else "time")
    # A command that is killed from outside may exit with 0, and still has not done its work.
    if not started or pod.reason or pod.deleting or pod.disruption or not exit_:
        message = _was_ended(pod)
        return replace(seen, state="lost", message=message, fault=message if _by_its_node(pod) else None)
    if exit_.get("reason") in _RESTARTED:
        message = f"its node {pod.node} or its container runtime restarted"
        return replace(seen, state="lost", message=message, fault=message)
    if exit_.get("reason") == "OOMKilled":
        return replace(seen, message="ran out of memory; ask for a larger size, or a type with more RAM")
    if workload.spec.workspace and _DISK_FULL.search(exit_.get("message") or ""):
        return replace(seen, message="its disk is full; start it with the shell template, and remove files")
    return seen


def _starting(pod: Pod, now: datetime) -> Observation:
    waits = [state.get("waiting", {}) for state in (*pod.couriers.values(), {"waiting": pod.waiting or {}})]
    waiting: Json = next((each for each in waits if _TROUBLED.search(each.get("reason", ""))), {})
    words = _brief(": ".join(filter(None, [waiting.get("reason"), waiting.get("message")])))
    if not _TROUBLED.search(waiting.get("reason", "")):
        on_its_way = pod.node and "running" not in pod.couriers.get(GATE, {})
        return Observation("starting", message=STARTING if on_its_way else None)
    # A Workload's Secrets are made just after it.
    hopeless = _HOPELESS.search(words) and waiting["reason"] != "CreateContainerConfigError"
    if hopeless or (pod.admitted_at and now - pod.admitted_at > START_PATIENCE):
        return Observation("exited", cause="start", message=words)
    return Observation("starting", message=f"its pod cannot start yet: {words}")
