"""What a pod gets from its server: variables by Secrets, and files by two containers of runrig's own.

The second is a sidecar, which the kubelet ends after the command. So the pod has ended only once its outputs
are kept, and the user's image needs nothing of ours.
"""

from runrig.kube.api import Json
from runrig.kube.objects import BRING, TAKE, login_secret, variables_secret
from runrig.lifecycle.variables import CODE, ROOT, WORKSPACE
from runrig.model.workloads import Workload
from runrig.operator import containers

# Python could not yet hear a signal that came at once, and would hold its memory for the whole run.
_UNTIL_TOLD = "trap 'exec runrig courier take' TERM; sleep infinity & wait"


def _courier(name: str, command: list[str], workload: Workload, image: str) -> Json:
    carries = workload.spec.carriage.files
    keys = ("RUNRIG_COURIER_URL", "RUNRIG_COURIER_TOKEN") if carries else ()
    secret = variables_secret(workload.name)
    return containers.own(
        name,
        image,
        command,
        as_root=("DAC_OVERRIDE",),  # It must read whatever the command's user wrote.
        workingDir=ROOT if carries else "/",
        env=[
            {"name": "RUNRIG_RUN", "value": workload.name},
            containers.NO_CARDS,
            *({"name": key, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}} for key in keys),
        ],
        resources=containers.unreserved("512Mi"),
        volumeMounts=[{"name": "files", "mountPath": ROOT}] if carries else [],
        terminationMessagePolicy="FallbackToLogsOnError",
    )


def first(workload: Workload, image: str) -> Json:
    return _courier(BRING, ["runrig", "courier", "bring"], workload, image)


def provide(pod: Json, workload: Workload, image: str) -> None:
    spec, carriage = pod["spec"], workload.spec.carriage
    [container] = spec["containers"]
    if carriage.variables:
        container["envFrom"] = [{"secretRef": {"name": variables_secret(workload.name)}}]
    if carriage.login and not workload.spec.builds:
        spec["imagePullSecrets"] = [{"name": login_secret(workload.name)}]
        container["imagePullPolicy"] = "Always"  # A node's copy would be lent to any project.
    if carriage.files:
        spec["initContainers"] = [
            first(workload, image),
            _courier(TAKE, ["sh", "-c", _UNTIL_TOLD], workload, image) | {"restartPolicy": "Always"},
        ]
        spec["volumes"].append({"name": "files", "emptyDir": {}})
        container["volumeMounts"].append({"name": "files", "mountPath": ROOT})
        if workload.spec.provenance.code and not workload.spec.workspace:
            container["volumeMounts"].append({"name": "files", "mountPath": WORKSPACE, "subPath": CODE})
            container["workingDir"] = WORKSPACE
