"""What the harness tells a node. The node reads the file again as it runs."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tests.cluster import processes

TEST_IMAGE = "test/shell:1"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def default_images():
    return {
        "runrig:test": {"path": f"{Path(sys.executable).parent}:{SYSTEM_PATH}", "entrypoint": ["runrig"]},
        TEST_IMAGE: {"path": SYSTEM_PATH, "cmd": ["sh"]},
    }


@dataclass(frozen=True)
class Settings:
    name: str
    cpu: int
    memory: int
    os: str
    arch: str
    root: str
    server: str
    authority: str
    version: str
    kubectl: str
    runtime: str = "containerd://2.0.0"
    kubelet_folder: str = "/var/lib/kubelet"
    start_seconds: float = 0.1  # From a pod's admission to its first container. A real node took 1.1.
    status_seconds: float = 1  # Between reports of the Node, so the most that counts trail. Really 10.
    images: dict = field(default_factory=default_images)

    @classmethod
    def load(cls, folder):
        return cls(**json.loads((folder / "settings.json").read_text()))

    def save(self, folder):
        processes.write(folder / "settings.json", json.dumps(asdict(self), indent=2))

    def host_path(self, path):
        return Path(self.root, path.lstrip("/"))

    @property
    def minor(self):
        return int(self.version.split(".")[1])
