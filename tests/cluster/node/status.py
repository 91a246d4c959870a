"""A pod's status, in the kubelet's words."""

from tests.cluster.credentials import LOOPBACK
from tests.cluster.node.api import timestamp
from tests.cluster.node.resources import is_sidecar

NEVER_RAN = {
    "exitCode": 137,
    "reason": "ContainerStatusUnknown",
    "message": "The container could not be located when the pod was terminated",
}


def _state(container, attempt):
    started = timestamp(attempt.facts["started"])
    if not attempt.end:
        return {"running": {"startedAt": started}}
    code, reason, finished = attempt.end
    state = {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": timestamp(finished)}
    message = attempt.facts["error"]
    if code and not message and container.get("terminationMessagePolicy") == "FallbackToLogsOnError":
        message = b"".join(attempt.log.read_bytes()[-2048:].splitlines(True)[-80:]).decode(errors="replace")
    return {"terminated": state | {"containerID": attempt.facts["id"], "message": message}}


def _container(pod, container):
    name, attempts = container["name"], pod.attempts[container["name"]]
    states = [{}, {}, *(_state(container, attempt) for attempt in attempts)]
    if pod.finished and not attempts:
        states.append({"terminated": NEVER_RAN})
    elif not pod.finished and pod.is_due(container):
        if name in pod.waiting:
            waiting = {"reason": pod.waiting[name].reason, "message": str(pod.waiting[name])}
        elif attempts:
            waiting = {
                "reason": "CrashLoopBackOff",
                "message": f"back-off restarting failed container={name}",
            }
        else:
            waiting = {"reason": "PodInitializing" if pod.spec.get("initContainers") else "ContainerCreating"}
        states.append({"waiting": waiting})
    running = "running" in states[-1]
    passing = container not in pod.spec["containers"] and not is_sidecar(container)
    status = {
        "name": name,
        "image": container["image"],
        "imageID": container["image"] if attempts else "",
        "state": states[-1],
        "lastState": states[-2],
        "ready": pod.succeeded(container) if passing else running,
        "started": running,
        "restartCount": attempts[-1].number if attempts else 0,
    }
    return status | ({"containerID": attempts[-1].facts["id"]} if attempts else {})


def phase(pod):
    if pod.finished:
        return (
            "Succeeded" if not pod.failure and all(map(pod.succeeded, pod.spec["containers"])) else "Failed"
        )
    return "Running" if all(pod.attempts[each["name"]] for each in pod.spec["containers"]) else "Pending"


def describe(pod):
    """The status without its conditions, and the conditions."""
    status = {"phase": phase(pod), "startTime": timestamp(pod.admitted)}
    if pod.finished and pod.failure:
        status["reason"], status["message"] = pod.failure
    if pod.rejected and not pod.manifest["status"].get("containerStatuses"):
        return status, []
    status |= {"hostIP": LOOPBACK, "hostIPs": [{"ip": LOOPBACK}]}
    if pod.volumes.ready:
        status |= {"podIP": LOOPBACK, "podIPs": [{"ip": LOOPBACK}]}
    for key, kind in (("initContainerStatuses", "initContainers"), ("containerStatuses", "containers")):
        if kind in pod.spec:
            status[key] = [_container(pod, container) for container in pod.spec[kind]]
    ready = all(container["ready"] for container in status["containerStatuses"])
    unready = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(status["phase"], "ContainersNotReady")
    conditions = [
        ("PodScheduled", True, None),
        ("PodReadyToStartContainers", pod.volumes.ready and not pod.finished, None),
        ("Initialized", pod.initialized, "ContainersNotInitialized"),
        ("ContainersReady", ready, unready),
        ("Ready", ready, unready),
    ]
    return status, [
        {"type": kind, "status": str(true), "reason": None if true else reason}
        for kind, true, reason in conditions
    ]
