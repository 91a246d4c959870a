"""A desk with nodes of two cards each, on which a test plays the kubelets."""

from datetime import UTC, datetime, timedelta

from runrig.clusters.kubernetes.disks import claim_of
from runrig.kube import api
from runrig.kube.objects import GATE, SERVER_ANNOTATION, FromServer
from runrig.model.custom_resources import DevicesSpec, PolicySpec
from runrig.model.hardware import Fabric
from runrig.model.workspaces import Disk, Workspace
from runrig.operator.facts import GO_ANNOTATION
from tests.builders import cards, node
from tests.operator.desk import Desk

FLAVOR = "NVIDIA-L40S"


class Yard(Desk):
    def __init__(self, nodes="ab", clique=None, **policy):
        super().__init__(**policy)
        held = cards(number=2, fabric=clique and Fabric(state="ready", clique=clique))
        counts = {"nvidia.com/gpu": "2", "runrig.dev/card-0": "100", "runrig.dev/card-1": "100"}
        for name in nodes:
            self.add_node(name, DevicesSpec(cards=node(name, held).cards), counts=counts)
        self.settle()

    @property
    def now(self):
        return (datetime.now(UTC) + self.later).isoformat()

    def wait(self, seconds):
        self.later += timedelta(seconds=seconds)
        self.settle()

    def submit(self, name, project="team", added=None, settle=True, **spec):
        metadata = {
            "name": name,
            "namespace": f"runrig-{project}",
            "creationTimestamp": self.now,
            "annotations": {SERVER_ANNOTATION: FromServer(**added or {}).model_dump_json()},
        }
        spec = {"command": ["train"], "type": "l40s", "gpus": 2} | spec
        self.put(api.WORKLOAD.new(metadata, spec=spec), api.WORKLOAD)
        if settle:
            self.settle()

    def instance(self, name, project, node=None, **spec):
        claim = claim_of(Disk(name=name, project=project, size="1Gi"), PolicySpec())
        claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": node}
        self.put(claim, api.CLAIM)
        self.submit(name, project, {"workspace": Workspace(instance=name, disk=name)}, **spec)

    def status(self, name):
        return self.all(api.WORKLOAD)[name]["status"]

    def says(self, name, phase, words=""):
        status = self.status(name)
        assert (status["phase"], words in status.get("reason", "")) == (phase, True), status

    def pods(self, name):
        """Those of its present attempt that exist, by rank."""
        pods = self.all(api.POD)
        return [pods[key[1]] for key in self.view().stored[name].pods if key[1] in pods]

    def tell_pod(self, pod, metadata=None, **status):
        [term] = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
            "nodeSelectorTerms"
        ]
        spec = {"nodeName": term["matchFields"][0]["values"][0]}
        self.change(api.POD, pod["metadata"]["name"], metadata=metadata or {}, spec=spec, status=status)
        self.settle()

    def reach_gate(self, pod):
        waiting = [{"name": GATE, "state": {"running": {"startedAt": self.now}}}]
        self.tell_pod(pod, startTime=self.now, initContainerStatuses=waiting)

    def begin(self, pod):
        running = [{"state": {"running": {"startedAt": self.now}}}]
        self.tell_pod(
            pod, phase="Running", startTime=self.now, containerStatuses=running, initContainerStatuses=[]
        )

    def run(self, name):
        pods = self.pods(name)
        for pod in pods if len(pods) > 1 else ():
            self.reach_gate(pod)
        for pod in self.pods(name):
            assert len(pods) == 1 or is_open(pod)
            self.begin(pod)
        self.says(name, "Running")
        return self.pods(name)

    def end(self, pod, code=0, **status):
        [seen] = pod["status"]["containerStatuses"]
        ended = seen["state"]["running"] | {"exitCode": code, "finishedAt": self.now}
        phase = "Failed" if code or status else "Succeeded"
        self.tell_pod(pod, phase=phase, containerStatuses=[{"state": {"terminated": ended}}], **status)

    def deadline(self, pod):
        return self.all(api.POD)[pod["metadata"]["name"]]["spec"].get("activeDeadlineSeconds")

    def obey(self, pod, code=143):
        """End a pod that the operator has halted."""
        assert self.deadline(pod) == 1
        self.end(pod, code, reason="DeadlineExceeded")

    def lose(self, name):
        self.change(api.NODE, name, status={"conditions": [{"type": "Ready", "status": "Unknown"}]})
        self.settle()

    def sicken(self, name, note):
        first, *others = self.report(name).cards
        self.tell_of(name, cards=(first.but(healthy=False, note=note), *others))
        self.settle()


def is_open(pod):
    return GO_ANNOTATION in pod["metadata"].get("annotations", {})


def variables(pod):
    return {each["name"]: each["value"] for each in pod["spec"]["containers"][0]["env"]}
