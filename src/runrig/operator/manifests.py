"""The pods that the operator makes. They are unprivileged, and reach their node through kube-scheduler."""

import math

from runrig.kube.api import POD, Json, Key
from runrig.kube.objects import StoredWorkload, dump
from runrig.lifecycle import variables
from runrig.model import ledger
from runrig.model.custom_resources import PolicySpec
from runrig.model.hardware import Card
from runrig.model.operands import digest
from runrig.model.quantities import MIB, format_size
from runrig.model.workloads import Grant, Mode, Workload
from runrig.operator import containers, couriers, workspaces
from runrig.operator.facts import CARD_ANNOTATION, COMPONENT_LABEL

GRACE_SECONDS = 10
HOLDER = "holder"
# What an image that runs as root needs in order to install packages and drop its rights.
_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"]


def holder_key(namespace: str, node: str, card: Card) -> Key:
    short = node.partition(".")[0][:34]
    return namespace, f"{ledger.HOLDER_PREFIX}{short}-{card.index}-{digest(node, card.id)}"


def _pod(key: Key, metadata: Json, node: str, policy: PolicySpec, container: Json, **spec: object) -> Json:
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    patience = [
        {
            "key": f"node.kubernetes.io/{state}",
            "operator": "Exists",
            "effect": "NoExecute",
            "tolerationSeconds": math.ceil(policy.node_lost_after),
        }
        for state in ("not-ready", "unreachable")
    ]
    return POD.new(
        {"namespace": key[0], "name": key[1], **metadata},
        spec={
            "affinity": {
                "nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}
                }
            },
            "tolerations": [*map(dump, policy.tolerations), *patience],
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            **spec,
        },
    )


def holder_pod(key: Key, node: str, card: Card, policy: PolicySpec, image: str, account: str) -> Json:
    metadata = {
        "labels": {"app.kubernetes.io/name": "runrig", COMPONENT_LABEL: HOLDER},
        "annotations": {CARD_ANNOTATION: card.id},
    }
    container = containers.own(
        ledger.steering_name([card.index]),
        image,
        ["sh", "-c", "trap exit TERM; sleep infinity & wait"],
        resources={"limits": {ledger.whole_resource(card): 1}},
    )
    return _pod(
        key, metadata, node, policy, container, serviceAccountName=account, terminationGracePeriodSeconds=1
    )


def _literal(text: str) -> str:
    """The kubelet would otherwise expand $(NAME), and halve $$."""
    return text.replace("$", "$$")


def _card_resources(workload: Workload, grants: tuple[Grant, ...], cards: list[Card]) -> dict[str, int]:
    ask = workload.state.demand.ask
    match ask.mode:
        case Mode.EXCLUSIVE:
            return {ledger.whole_resource(cards[0]): ask.amount}
        case Mode.SHARED:
            return {ledger.part_resource(grant.index, ledger.SHARES): grant.amount for grant in grants}
        case Mode.SLICED:
            compute = ledger.part_resource(grants[0].index, ledger.COMPUTE)
            return {ledger.part_resource(grants[0].index): ask.amount, compute: ask.compute or ask.amount}
        case Mode.PARTITIONED:
            return {ledger.partition_resource(cards[0], ask.profile or ""): 1}
        case Mode.CPU:
            return {}


def _steering(mode: Mode, grants: tuple[Grant, ...], cards: list[Card]) -> str:
    if mode is Mode.PARTITIONED:
        [grant], [card] = grants, cards
        marks = [ledger.partition_mark(each) for each in card.partitions if each.id == grant.partition]
        mark = next(iter(marks), None) if grant.start is None else ledger.slot_mark(grant.start)
        return ledger.steering_name([card.index], mark)
    return ledger.steering_name(
        [card.index for card in cards if mode is Mode.EXCLUSIVE and not card.whole_only]
    )


def _builder(policy: PolicySpec) -> Json:
    """All of it is within Pod Security's baseline. buildah maps its users with setuid programs."""
    profile = policy.build_seccomp_profile
    return {
        "runAsUser": 0,
        "capabilities": {
            "drop": ["ALL"],
            "add": [*_CAPABILITIES, "FSETID", "SETFCAP", "SETPCAP", "SYS_CHROOT"],
        },
        **({"seccompProfile": {"type": "Localhost", "localhostProfile": profile}} if profile else {}),
    }


def _grace(workload: Workload, policy: PolicySpec) -> int:
    """A pod has one for every end, and it cannot change. A preempted instance has had its notice by then."""
    command = 0 if workload.spec.workspace else policy.queue.grace
    outputs = policy.output_grace if workload.spec.carriage.files else 0
    return math.ceil(command + outputs if outputs else max(command, GRACE_SECONDS))


def workload_pod(
    stored: StoredWorkload, workload: Workload, rank: int, cards: list[Card], policy: PolicySpec, image: str
) -> Json:
    """`image` is runrig's own."""
    assert workload.attempt
    spec, demand, member = workload.spec, workload.state.demand, workload.attempt.members[rank]
    told = variables.of_place(workload, rank)
    if demand.ask.mode in (Mode.EXCLUSIVE, Mode.PARTITIONED):
        del told["RUNRIG_CARDS"]  # Only the agent knows for certain.
    if not any(card.whole_only for card in cards):
        told[containers.NO_CARDS["name"]] = containers.NO_CARDS["value"]
    told |= variables.of_files(workload, variables.ROOT) if spec.carriage.files else {}
    told |= variables.of_workspace(spec.workspace) if spec.workspace else {}
    plain = spec.image or not spec.provenance.code
    command = spec.command if plain else variables.with_requirements(spec.command, variables.ROOT)
    own = {name: value for name, value in spec.env.items() if name != "RUNRIG_CARDS"}
    env = variables.defaults(int(told["RUNRIG_CPUS"])) | own | told
    memory = format_size(max(demand.memory, 16 * MIB))  # Runtimes refuse much less.
    container = {
        "name": _steering(demand.ask.mode, member.grants, cards),
        "image": spec.image or policy.default_image,
        "command": list(map(_literal, command)),
        "env": [{"name": name, "value": _literal(value)} for name, value in env.items()],
        "resources": {
            "requests": {"cpu": f"{demand.reserved_milli_cpu}m", "memory": format_size(demand.memory)},
            "limits": {
                "cpu": f"{demand.milli_cpu}m",
                "memory": memory,
                **_card_resources(workload, member.grants, cards),
            },
        },
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"], "add": _CAPABILITIES},
        },
    }
    if spec.builds:
        container["securityContext"] = _builder(policy)
    metadata = {
        "labels": {"runrig.dev/workload": workload.name},
        "ownerReferences": [stored.reference | {"controller": True}],
    }
    pod = _pod(
        stored.pods[rank],
        metadata,
        member.node,
        policy,
        container,
        restartPolicy="Never",
        terminationGracePeriodSeconds=_grace(workload, policy),
        shareProcessNamespace=True,  # So that the command is not process 1, to which signals do nothing.
        volumes=[{"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": str(demand.memory // 2)}}],
    )
    couriers.provide(pod, workload, image)
    workspaces.provide(pod, workload, policy, image)
    return pod
