"""Thirteen claims about one ledger of cards, tried on a node named n1. Each step yields its verdicts."""

import random

from tests.cluster.driver import WAIT, pod, until
from tests.cluster.harness import CHECKOUT

WHOLE = {"nvidia.com/gpu": 1}


def start_plugin(kubectl):
    container = {
        "image": "runrig:test",
        "command": ["python", "-m", "tests.cluster.ledger.plugin"],
        "workingDir": str(CHECKOUT),
        "env": [{"name": "KUBELET_DIR", "value": "/kubelet"}],
        "volumeMounts": [{"name": "kubelet", "mountPath": "/kubelet"}],
    }
    volumes = [{"name": "kubelet", "hostPath": {"path": "/var/lib/kubelet", "type": "Directory"}}]
    manifest = pod("plugin", container=container, volumes=volumes, restartPolicy="Always")
    manifest["metadata"]["namespace"] = "kube-system"
    assert until(lambda: kubectl.run("get", "serviceaccount", "default", "-n", "kube-system").returncode == 0)
    kubectl.create(manifest)
    assert whole_cards_become(kubectl, 4), kubectl.run("logs", "plugin", "-n", "kube-system")


def user(name, limits, container="main"):
    return pod(
        name, f"echo $LAB_GPUS $LAB_PERCENT; {WAIT}", {"name": container, "resources": {"limits": limits}}
    )


def part(name, card, percent):
    return user(name, {f"runrig.dev/card-{card}": percent})


def whole_cards_become(kubectl, count):
    return until(
        lambda: kubectl.get("node", "n1")["status"]["allocatable"].get("nvidia.com/gpu") == str(count)
    )


def slices_beside_plain_pods(kubectl):
    create, reaches, sees = kubectl.create, kubectl.reaches, kubectl.sees
    create(part("stray", 2, 30))
    yield "a slice of a card with no holder is refused", reaches("stray", Failed=1)
    create(user("holder-a", WHOLE, "gpu-2"))
    yield "a holder gets the card that it names", reaches("holder", Running=1) and sees("holder-a") == "gpu-2"
    create(*(part(f"slice-{i}", 2, 30) for i in range(4)))
    yield "three 30% slices run and the fourth waits", reaches("slice", Running=3, Pending=1)
    yield "a slice sees its card and its amount", sees("slice-0") == "gpu-2 30"
    create(*(user(f"plain-{i}", WHOLE) for i in range(4)))
    yield "three plain pods run and the fourth waits", reaches("plain", Running=3, Pending=1)
    yield (
        "none has the held card",
        sorted(sees(f"plain-{i}") for i in range(3)) == ["gpu-0", "gpu-1", "gpu-3"],
    )


def holder_deleted_by_hand(kubectl):
    """This goes on from `slices_beside_plain_pods`."""
    kubectl("delete", "pod", "slice-3", "holder-a")
    yield "without its holder the card is withheld", whole_cards_become(kubectl, 3)
    yield "its slices go on", kubectl.reaches("slice", Running=3)
    yield "the waiting plain pod does not get it", kubectl.phases()["plain-3"] != "Running"
    kubectl("delete", "pod", "slice-0", "slice-1", "slice-2", "plain-3")
    yield "the card returns with its last slice", whole_cards_become(kubectl, 4)
    kubectl.create(user("late", WHOLE))
    yield "and a plain pod gets it", kubectl.reaches("late", Running=1) and kubectl.sees("late") == "gpu-2"


def steering_at_once(kubectl):
    right, chance = 0, random.Random(1)
    for _ in range(2):
        kubectl.clear()
        cards = chance.sample([f"gpu-{i}" for i in range(4)], 4)
        kubectl.create(*(user(f"pick-{i}", WHOLE, card) for i, card in enumerate(cards)))
        if kubectl.reaches("pick", Running=4):
            right += sum(kubectl.sees(f"pick-{i}") == card for i, card in enumerate(cards))
    yield f"pods made at once each get the card that they name ({right} of 8)", right == 8


def fifty_slices(kubectl):
    kubectl.clear()
    kubectl.create(user("holder-b", WHOLE, "gpu-1"))
    kubectl.reaches("holder", Running=1)
    kubectl.create(*(part(f"tiny-{i}", 1, 2) for i in range(51)))
    yield "fifty 2% slices run and the next waits", kubectl.reaches("tiny", Running=50, Pending=1)


def verdicts(kubectl):
    for step in (slices_beside_plain_pods, holder_deleted_by_hand, steering_at_once, fifty_slices):
        yield from step(kubectl)
