"""Store what this version writes, for later ones to open: `python -m tests.compatibility.storing`, as root.

The folder is named after the records' schema. One that is there is never written again.
"""

import json
import lzma
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import runrig
from runrig.archive import index
from runrig.clusters.accepting import accepted
from runrig.clusters.kubernetes.documents import document_of
from runrig.kube import api
from runrig.model.custom_resources import DevicesSpec
from runrig.model.workloads import Ask, Workload, WorkloadSpec
from runrig.operator.workloads import Workloads
from tests.archive import scenes
from tests.builders import cards, node
from tests.compatibility import group, readings
from tests.compatibility.folders import STORED, pack, write
from tests.operator.desk import Desk
from tests.rig import Rig

SCRATCH = Path("/tmp/runrig-stored")  # It shows in what is stored.
_PASSING = ("runrig.db", "runrig.db-wal", "runrig.db-shm", "server.json", "server.lock", "server.log", "kit")


def _store_server(to):
    with Rig(SCRATCH) as rig:
        source = {
            name: rig.env[name] for name in ("PYTHONPATH", "RUNRIG_HOME", "RUNRIG_SOCKET") if name in rig.env
        }
        rig.env = source | {"PATH": "/usr/bin:/bin"}
        facts = group.fill(rig.up(fleet=group.FLEET), SCRATCH / "hold")
        rig.kill()
        with closing(sqlite3.connect(rig.home / "runrig.db")) as database:
            with database:  # The tests must not grow too old for them.
                database.execute("UPDATE tokens SET expires_at = '2999-01-01 00:00:00.000000'")
            [(revision,)] = database.execute("SELECT * FROM alembic_version")
            (to / "records.sql").write_text("\n".join(database.iterdump()) + "\n")
        if find_spec("runrig.server.backups"):
            rig.ok("backup", SCRATCH / "backup.tar")
            (to / "backup.tar.xz").write_bytes(lzma.compress((SCRATCH / "backup.tar").read_bytes()))
        home = pack(rig.home, leave=_PASSING)
    for name, file in home.items():  # As after a reboot.
        if name.endswith("/state.json"):
            file["mtime"] = 0
        elif name.endswith("/boot"):
            file["content"] = "an earlier boot"
    write(to / "home.yaml", home)
    write(to / "facts.yaml", facts)
    return revision


def _resources():
    desk = Desk(derive=True, migManager={"enabled": True, "strategy": "mixed"})
    desk.add_node(
        "a",
        DevicesSpec(cards=node("a", cards(number=2)).cards),
        {"kubernetes.io/arch": "amd64"},
        {"nvidia.com/gpu": "2", "runrig.dev/card-0": "100", "runrig.dev/card-1": "100"},
    )
    desk.put(api.PROJECT.new({"name": "fields"}, spec={}), api.PROJECT)
    lean = {"flavor": "NVIDIA-L40S", "displayName": "Lean", "unit": {"cpu": 4, "memory": "32Gi"}}
    desk.put(api.INSTANCE_TYPE.new({"name": "lean"}, spec=lean), api.INSTANCE_TYPE)
    desk.settle()
    spec = WorkloadSpec(
        user="ann", type="lean", ask=Ask(mode="exclusive"), command=("train",), env={"A": "b"}, time="2h"
    )
    sent = Workload(name="sent", uid="sent", project="fields", created_at=datetime.now(UTC), spec=spec)
    snapshot = Workloads(desk).schedule(desk.view())[0]
    desk.put(document_of(accepted(snapshot, sent), "server"), api.WORKLOAD)
    for name, size in (("sliced", {"slice": 30}), ("waiting", {"gpus": 2})):
        typed = {"type": "lean", "image": "python:3.12-slim", "command": ["python", "-V"]} | size
        desk.put(api.WORKLOAD.new({"name": name, "namespace": "runrig-fields"}, spec=typed), api.WORKLOAD)
    desk.settle()
    kinds = api.POLICY, api.DEVICES, api.INSTANCE_TYPE, api.PROJECT, api.WORKLOAD
    documents = json.loads(json.dumps([each for kind in kinds for each in desk.all(kind).values()]))
    return [{"document": each, "read": readings.of_resource(each)} for each in documents]


def _index():
    folder = SCRATCH / "index"
    for day in ("20240601", "20240615", "20240801"):
        scenes.write(folder / f"plot_{day}_red.tif", np.arange(1, 17, dtype="uint16").reshape(4, 4))
    index(folder, folder, collection="plots")
    return {"files": pack(folder), "read": readings.of_index(folder)}


def main():
    if os.geteuid():
        sys.exit("run this as root, so that no account of this machine is stored")
    SCRATCH.mkdir()
    try:
        (to := SCRATCH / "stored").mkdir()
        revision = _store_server(to)
        write(to / "resources.yaml", _resources())
        write(to / "index.yaml", _index())
        write(to / "typed.yaml", readings.of_typed())
        for path in [*to.glob("*.yaml"), *to.glob("*.sql")]:
            text = path.read_text()
            for own in (sys.prefix, Path(runrig.__file__).parents[2]):
                text = text.replace(str(own), "/opt/runrig")
            path.write_text(text)
        shutil.copytree(to, STORED / revision)
    finally:
        shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
