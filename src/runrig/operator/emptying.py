"""The pods that empty the folders of NFS volumes that are being deleted."""

from collections.abc import Iterator
from functools import partial

from runrig.kube.api import POD, Json, Key
from runrig.kube.objects import dump, emptying_pod
from runrig.operator import containers
from runrig.operator.facts import COMPONENT_LABEL
from runrig.operator.view import View
from runrig.operator.workspaces import source_of
from runrig.operator.writing import Job, Writer

_EMPTIER = "emptier"


def _emptier(view: View, key: Key, disk: str) -> Json:
    """It sees the one folder, and no other of the export."""
    source, part = source_of(view.policy, key[0], disk)
    container = containers.own(
        _EMPTIER,
        view.settings.image,
        ["find", "/disk", "-mindepth", "1", "-delete"],
        as_root=("DAC_OVERRIDE", "FOWNER"),
        volumeMounts=[{"name": "disk", "mountPath": "/disk", **part}],
        resources=containers.unreserved("512Mi"),
        terminationMessagePolicy="FallbackToLogsOnError",
    )
    return POD.new(
        {"namespace": key[0], "name": key[1], "labels": {COMPONENT_LABEL: _EMPTIER}},
        spec={
            "containers": [container],
            "volumes": [{"name": "disk", **source}],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": 3600,
            "nodeSelector": {"kubernetes.io/os": "linux", **view.policy.node_selector},
            "tolerations": list(map(dump, view.policy.tolerations)),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        },
    )


def reconcile(view: View, writer: Writer) -> Iterator[Job]:
    """A folder that is being deleted has a pod to empty it, whose fate the server reads."""
    folders = (key.partition(".") for key, each in view.policy.nfs_volumes.items() if each.deleting)
    wanted = {(namespace, emptying_pod(disk)): disk for namespace, _, disk in folders}
    for key in wanted.keys() - view.pods.keys():
        yield partial(writer.create, POD, _emptier(view, key, wanted[key]))
    for key, pod in view.pods.items() if view.has_policy else ():
        ours = pod.component == _EMPTIER and key[1].endswith(emptying_pod(""))
        if ours and key not in wanted and not pod.deleting:
            yield partial(writer.delete_pod, pod)
