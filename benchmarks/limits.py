"""The stated limits, each at it and just past it, and the main paths at ten times a usual size.

`python -m benchmarks.limits [PATTERN]` exits with 1 if one does not hold. The server, and each reader of a
file, may take 2 GiB, and a step 300 s of CPU. It needs 3 GiB of disk, in temporary folders.
"""

import io
import os
import re
import resource
import sys
import tempfile
import zipfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import asyncssh
import psutil
from botocore.exceptions import ClientError

from runrig import Client, RunrigError
from runrig.archive import ArchiveError, ee, index
from runrig.clusters.kubernetes.kubeconfig import essentials
from runrig.devices.captures import read_capture
from runrig.devices.files import read_limited
from runrig.devices.fleet import load_fleet
from runrig.model.clusters import NewCluster
from runrig.model.errors import for_status
from runrig.server.pipelines.reading import MAX_BYTES, read_jobs
from runrig.simulation.traces import read_trace
from tests.archive import scenes
from tests.git import Host, Work
from tests.rig import Rig
from tests.storage.scene import s3

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MEMORY, CPU_SECONDS = 2 * GIB, 300
FLEET = """nodes:
- {name: a, cpu: 16, memory: 200Gi, cards: {model: NVIDIA L40S, count: 2}}
- {name: b, cpu: 8, memory: 64Gi}
"""
REFUSALS = (RunrigError, ArchiveError, ClientError)
_names = (f"n{number}" for number in count())


def _cpu(process):
    return sum(process.cpu_times()[:4])


def measured(process, work, *arguments):
    """Its refusal if any, the CPU seconds of the process and its children, and its peak memory in MiB."""
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    own = sum(process.cpu_times()[:2])
    process.rlimit(resource.RLIMIT_CPU, (int(own) + CPU_SECONDS, resource.RLIM_INFINITY))
    process.rlimit(resource.RLIMIT_DATA, (MEMORY, resource.RLIM_INFINITY))
    began, refusal = _cpu(process), None
    try:
        work(*arguments)
    except REFUSALS as error:
        refusal = str(error)
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return refusal, _cpu(process) - began, int(peak[1]) // KIB


def told(name, at, past):
    # An error of the server's own, or one that has died, is no refusal.
    holds = not at[0] and past[0] and not re.search("500|cannot reach|no server", past[0][:40])
    shown = [f"{each[1]:.2f} s, {each[2]} MiB" for each in (at, past)]
    words = at[0] or past[0] or "it was taken"
    print(f"{'ok' if holds else 'MISSED'} | {name} | {shown[0]} | {shown[1]} | {words[-110:]}", flush=True)
    return bool(holds)


class Site:
    """Runs that ask for a card wait, since one run holds both."""

    def __init__(self, rig):
        self.rig, self.admin, self.process = rig, rig.client, psutil.Process(rig.address["pid"])
        rig.running(["sleep", "86400"], type="l40s", gpus=2)
        index([scenes.save(rig.folder / "items.json", [scenes.item("one")])], rig.folder / "index")

    def member(self):
        person = self.rig.person()
        person.project = self.rig.project(owner=[person])
        return person

    def call(self, method, path, **options):
        with self.rig.http(self.rig.address["token"]) as http:
            response = http.request(method, path, timeout=None, **options)
        if response.is_error:
            raise for_status(response.status_code, f"{response.status_code} {response.text}")

    def request(self, size):
        start = '{"command": ["true"], "env": {' + ",".join(f'"A{n}": "{"x" * 130_000}"' for n in range(15))
        body, headers = start.ljust(size - 2) + "}}", {"content-type": "application/json"}
        self.call("POST", "/runs?dryRun=true", content=body, headers=headers)

    def code(self, files, size):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as parcel:
            for number in range(files):
                parcel.writestr(f"{number // 100}/{number}", bytes(size // files))
        self.call("POST", "/projects/default/code", content=file.getvalue())

    def repository(self):
        work = Work(self.rig.folder / (name := next(_names)), token=self.rig.address["token"])
        work.url = self.admin.add_repository(name, project=self.rig.project()).url
        work.commit()
        return work

    def push_tags(self, tags, length=20):
        work, stem = self.repository(), f"refs/tags/{next(_names)}-"
        head = work.ok("rev-parse", "HEAD")
        names = [f"{stem}{number}-".ljust(length, "x") for number in range(tags)]
        pushed = work.git("push", work.url, *(f"{head}:{name}" for name in names))
        if pushed.returncode:
            raise RunrigError(" ".join(pushed.stderr.split())[:400])

    def webhook(self, size):
        work = Work(self.rig.folder / "hosted" / (name := next(_names)))
        work.commit()
        with Host(work.folder.parent) as host:
            added = self.admin.add_repository(name, source=f"{host.url}/{name}", project="default")
            headers = {"x-gitlab-token": added.webhook_secret}
            self.call("POST", added.webhook_url, content=bytes(size), headers=headers)
            self.admin.remove_repository(name, project="default")

    def bucket(self):
        name = f"runrig-{self.rig.project()}"
        return name, closing(s3(self.admin.bucket_keys(name)))

    def key(self, length):
        name, opened = self.bucket()
        with opened as bucket:
            bucket.put_object(Bucket=name, Key=(("k" * 199 + "/") * 6)[:length], Body=b"x")

    def log(self, size):
        run = self.admin.wait(self.rig.run(["head", "-c", str(size), "/dev/zero"]).name)
        ending = b"".join(deque(self.admin.logs(run.name), maxlen=2))[-80:].strip(b"\0\n")
        if ending:
            raise RunrigError(ending.decode())

    def passwords(self, tries):
        name = self.rig.person(password="a throwaway password").name
        for _ in range(tries):
            try:
                Client.sign_in(self.rig.address["url"], name, "wrong")
            except RunrigError as error:
                if error.status != 401:
                    raise

    def sweep(self, person, runs):
        person.sweep(["true"], f"1-{runs}", type="l40s", environment={})

    def sizes(self):
        """A name, the limit, and what takes a size."""
        admin, ask = self.admin, partial(self.admin.run, dry_run=True, environment={})
        yield "A request, 2 MiB", 2 * MIB, self.request
        yield "An argument, 128 KiB", 128 * KIB - 1, lambda size: ask(["x" * size])
        yield "A page, 1,000", 1000, lambda size: self.call("GET", f"/runs?perPage={size}")
        yield "A search, 200", 200, lambda size: self.call("GET", f"/instance-types?search={'x' * size}")
        yield "--time, 366 days", 366, lambda days: ask(["true"], time=f"{days}d")
        yield "A token, 366 days", 366, lambda days: admin.add_token(expires=f"{days}d")
        yield "A secret, 64 KiB", 64 * KIB, lambda size: admin.set_secret("A", "x" * size, project="default")
        yield "Wrong passwords, 10", 10, self.passwords
        yield "Code, 256 MiB", 256 * MIB, partial(self.code, 1)
        yield "Code, 50,000 files", 50_000, partial(self.code, size=0)
        yield "Tags in a push, 500", 500, self.push_tags
        yield "A tag's name, 255", 255, partial(self.push_tags, 1)
        yield "A webhook, 8 MiB", 8 * MIB, self.webhook
        yield "An object's key, 1,024", 1024, self.key
        yield "A log, 1 GiB", GIB - 1, self.log

    def counts(self):
        """A name, how many more there is room for, and what adds one."""
        admin, one, folder = self.admin, self.member(), str(self.rig.folder / "index")
        joiner, shape = self.rig.person(), {"flavor": "l40s", "cpu": 1, "memory": "1Gi"}

        def key():
            return asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()

        yield "Tokens, 100", 99, one.add_token
        yield (
            "Projects of a user, 200",
            200 - len(joiner.projects()),
            partial(admin.add_project, owner=joiner.name),
        )
        yield "Targets, 20", 20, lambda name: admin.add_notice_target(name, "http://127.0.0.1:1/")
        yield "Archives, 100", 100, lambda name: admin.add_archive(name, folder)
        yield "Repositories, 100", 100, one.add_repository
        yield "Secrets, 200", 200, lambda name: one.set_secret(name.upper(), "x" * 64 * KIB)
        yield "SSH keys, 50", 50, lambda _: one.add_ssh_key(key())
        yield "Instances, 100", 100, partial(one.add_instance, type="l40s", gpus=1)
        yield "Volumes, 200", 200, lambda name: one.add_volume(name, "1Mi")
        yield "Types, 1,000", 1000 - len(admin.types()), partial(admin.add_type, **shape)

    def paths(self):
        """A name, a usual size, and what takes a size."""

        def queue(runs):
            self.sweep(person := self.member(), runs)
            assert len(person.runs(project=person.project)) == runs
            person.queue()

        def finish(runs):
            for run in self.admin.sweep(["true"], f"1-{runs}", environment={}, project="default"):
                assert self.admin.wait(run.name).phase == "Succeeded"

        def outputs(files):
            run = self.rig.run(["sh", "-c", f"cd $RUNRIG_OUTPUT; seq {files} | xargs touch"])
            self.admin.wait(run.name)
            assert len(self.admin.fetch_outputs(run.name, self.rig.folder / run.name)) == files

        def push(files):
            work = self.repository()
            work.commit({f"{number // 100}/{number}": str(number) for number in range(files)})
            work.push()

        def objects(many):
            name, opened = self.bucket()
            with opened as bucket:
                for number in range(many):
                    bucket.put_object(Bucket=name, Key=str(number), Body=b"x")
            assert len(list(self.admin.objects(name))) == many

        yield "Queue and list runs", 100, queue
        yield "Run a sweep to its end", 10, finish
        yield "Send files of code", 1000, lambda files: self.code(files, files * 10 * KIB)
        yield "Keep and fetch outputs", 200, outputs
        yield "Write and read bytes of a log", 10 * MIB, self.log
        yield "Push files", 200, push
        yield "Put and list objects", 100, objects


def jobs(path, size=0, many=1, runs=1):
    listed = "".join(f"  j{n}: {{run: x, matrix: {{n: {list(range(runs))}}}}}\n" for n in range(many))
    path.write_text(f"jobs:\n{listed}#".ljust(size, "x"))
    read_jobs(read_limited(path, MAX_BYTES, "file of jobs"))


def fleet(path, size=0, nodes=1, cards=1):
    rest = f"cpu: 8, memory: 64Gi, cards: {{model: NVIDIA L40S, count: {cards}}}"
    path.write_text(
        ("nodes:\n" + "".join(f"- {{name: n{n}, {rest}}}\n" for n in range(nodes)) + "#").ljust(size, "x")
    )
    load_fleet(path)


def capture(path, size):
    filler = "<a>" + "x" * 93 + "</a>"
    path.write_text(f"<nvidia_smi_log>{filler * (size // len(filler) - 1)}</nvidia_smi_log>".ljust(size))
    read_capture(path)


def kubeconfig(_, size):
    text = (
        "contexts: [{name: a, context: {cluster: a, user: a}}]\nusers: [{name: a, user: {token: a}}]\n"
        "clusters:\n- {name: a, cluster: {server: 'https://127.0.0.1:1'}}\n"
    )
    other = f"- name: b\n  cluster:\n    certificate-authority-data: {'A' * 1500}\n"
    essentials(
        NewCluster.checked(
            name="a", kubeconfig=(text + other * (size // len(other) - 1)).ljust(size)
        ).kubeconfig
    )


def trace(path, size):
    row = "openb-pod-0000,12000,16384,1,1000,,LS,Running,0,12537496\n"
    head = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,phase,creation_time,deletion_time\n"
    path.write_text((head + row * (size // len(row) - 2)).ljust(size))
    read_trace(path, [])


def _image(path):
    return scenes.image(path.with_suffix(".tif"), scenes.noise((256, 256)))


def pixels(path, many):
    image = _image(path)
    image.reduceRegion(ee.Reducer.mean(), scenes.cells(0, 0, many // 1000, 1000), 10).getInfo()


FILES = [
    ("runrig.yaml, 256 KiB", 256 * KIB, jobs),
    ("runrig.yaml, 50 jobs", 50, lambda path, many: jobs(path, many=many)),
    ("runrig.yaml, 256 runs", 256, lambda path, runs: jobs(path, runs=runs)),
    ("A fleet file, 1 MiB", MIB, fleet),
    ("A fleet, 2,000 nodes of 64 cards", 2000, lambda path, nodes: fleet(path, nodes=nodes, cards=64)),
    ("A capture, 16 MiB", 16 * MIB, capture),
    ("A kubeconfig, 1 MiB", MIB, kubeconfig),
    ("A trace, 64 MiB", 64 * MIB, trace),
    ("A kernel's radius, 64", 64, lambda path, radius: _image(path).focalMean(radius).to_numpy()),
    ("reduceRegion, 10 million pixels", 10_000, lambda path, rows: pixels(path, rows * 1000)),
]


def _read(number, size):
    with tempfile.TemporaryDirectory() as folder:
        return measured(psutil.Process(), FILES[number][2], Path(folder) / "file", size)


def of_files(wanted):
    for number, (name, limit, _) in enumerate(FILES):
        if wanted(f"file: {name}"):
            with ProcessPoolExecutor(1, get_context("fork")) as apart:
                past, at = (apart.submit(_read, number, size).result() for size in (limit + 1, limit))
            yield told(name, at, past)


@contextmanager
def site():
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        yield Site(rig.up(fleet=FLEET))


def of_server(wanted):
    with site() as at:
        measure = partial(measured, at.process)
        for name, usual, work in at.paths():
            if wanted(f"path: {name}"):
                (first, small, _), (second, large, peak) = measure(work, usual), measure(work, 10 * usual)
                holds = not (first or second) and large <= 20 * max(small, 0.05)
                figures = f"{usual:,}: {small:.2f} s | {10 * usual:,}: {large:.2f} s, {peak} MiB"
                print(
                    f"{'ok' if holds else 'MISSED'} | {name} | {figures} | {first or second or ''}",
                    flush=True,
                )
                yield holds
        for name, room, add in at.counts():
            if wanted(f"count: {name}"):
                full = measure(lambda add=add, room=room: [add(next(_names)) for _ in range(room)])
                yield told(name, full, measure(add, next(_names)))
        for name, limit, work in at.sizes():
            if wanted(f"size: {name}"):
                yield told(name, measure(work, limit), measure(work, limit + 1))
        if wanted("sweeps"):
            sweep = partial(measure, at.sweep, at.member())
            yield told("A sweep, 10,000", sweep(10_000), sweep(10_001))
            yield told("Waiting runs of a user, 20,000", sweep(10_000), sweep(1))


if __name__ == "__main__":
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    pattern = re.compile("".join(sys.argv[1:2])).search
    print("Verdict | Limit | At it: CPU, peak memory | Past it | Refusal")
    verdicts = [*of_files(pattern), *of_server(pattern)]
    sys.exit(not all(verdicts))
