import re

from runrig.devices.fleet import load_fleet
from runrig.devices.nvidia.host_files import HostFiles
from runrig.devices.nvidia.labels import node_labels
from tests.shared_data import shared_data


def labels_of(folder, node, replicas=1):
    (folder / "fleet.yaml").write_text(f"nodes: [{{name: a, cpu: 8, memory: 8Gi, {node}}}]")
    cards = load_fleet(folder / "fleet.yaml")[0].probe().cards
    files = {
        "sys/class/dmi/id/product_name": "Google Compute Engine\n",
        f"sys/bus/pci/devices/{cards[0].pci_address[4:].lower()}/class": "0x030200\n",
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return node_labels(cards, HostFiles(folder), 1_700_000_000, replicas, renamed=False)


def test_every_label_that_gpu_feature_discovery_expects_is_written(tmp_path):
    lines = [f"{key}={value}" for key, value in labels_of(tmp_path, "cards: {model: L40S}").items()]
    for pattern in shared_data("nvidia/gfd/expected-output.txt").read_text().split():
        assert any(re.match(pattern, line) for line in lines), pattern


def test_a_t4_gets_the_labels_of_a_real_node(tmp_path):
    real = dict(
        line.split("=") for line in shared_data("nvidia/gfd/node-labels-no-mig.txt").read_text().split()
    )
    ours = labels_of(tmp_path, f"capture: {shared_data('nvidia/smi/qx-t4.xml')}")
    facts = (
        "compute.major",
        "compute.minor",
        "family",
        "machine",
        "memory",
        "present",
        "product",
        "replicas",
    )
    assert [ours[f"nvidia.com/gpu.{fact}"] for fact in facts] == [
        real[f"nvidia.com/gpu.{fact}"] for fact in facts
    ]
    assert ours["nvidia.com/gpu.mode"] == "compute"


def test_an_odd_name_still_makes_valid_labels(tmp_path):
    labels = labels_of(tmp_path, f"cards: {{model: '{'(Big) card, ' * 5}-', memory: 8Gi}}", replicas=2)
    for word in [*labels.values(), *(key.partition("/")[2] for key in labels)]:
        assert re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", word), word
