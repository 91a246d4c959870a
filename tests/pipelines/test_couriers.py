"""Outputs that several pods bring and take. Each pod is a folder here, and the server is real."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from runrig.cli.courier import Courier
from tests.estate import estate
from tests.postgresql import free_port
from tests.rig import FOREVER, eventually


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_members_and_attempts_add_up_and_a_stale_copy_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNRIG_SECRET_KEY", "k" * 32)
    with estate(tmp_path) as servers:
        port = free_port()
        client = servers.serve(url=f"http://127.0.0.1:{port}", port=port).client
        servers.add_cluster(client, "far")
        name = client.run(FOREVER, directory=tmp_path).name
        eventually(lambda: client.get_run(name).phase == "Running")
        told = servers.clusters["far"].carrier.handovers[name].variables

        def carry(step, output):
            with Courier(told["RUNRIG_COURIER_URL"], told["RUNRIG_COURIER_TOKEN"]) as courier:
                output.parent.mkdir(exist_ok=True)
                step(courier, name, output.parent)
            return output

        def pods(attempt, count):
            return [carry(Courier.bring, tmp_path / f"pod-{attempt}-{n}" / "output") for n in range(count)]

        shards = {f"shards/{rank}": str(rank) for rank in range(4)}
        rest = {"model": "early", "old/1": "1", "rewritten": "early", "a/b": "folder", "c": "file"}
        members = pods(1, 4)
        for member, shard in zip(members, shards.items(), strict=True):
            write(member, dict([shard]))
        write(members[0], rest)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(carry, [Courier.take] * 4, members))
        assert client.outputs(name) == []

        first, second, idle = pods(2, 3)
        assert read(first) == read(second) == shards | rest
        shutil.rmtree(first / "old")
        shutil.rmtree(first / "a")
        (first / "c").unlink()
        write(first, changed := {"model": "later", "rewritten": "later", "a": "file", "c/d": "folder"})
        (second / "rewritten").unlink()
        write(second, {"shards/1": "one"})
        for member in (first, second, second, idle):
            carry(Courier.take, member)

        client.wait(client.stop(name).name)
        client.fetch_outputs(name, tmp_path / "got")
        assert read(tmp_path / "got") == shards | changed | {"shards/1": "one"}
        assert not (tmp_path / "got" / "old").exists()
        assert len(list(tmp_path.rglob(f"{name}.*.zip"))) == 1
