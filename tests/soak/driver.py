"""Carry out a plan on a rig, through the REST API, git and S3 alone, and write down all that happened."""

import itertools
import json
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import boto3
import httpx2
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.git import Work
from tests.soak.plan import QUOTAS, SWEEP, SWEEP_AT_ONCE, Step

SCRIPT = Path(__file__).with_name("work.sh").read_text()
PAUSE = 0.3  # Between steps.
MOST_LIVE, MOST_REQUESTS = 30, 4
PATIENCE = 600  # For one request, and for anything to happen once the faults are over.
_NOUNS = {"run": "runs", "sweep": "sweeps", "instance": "instances"}


def soak(rig, steps, folder, seed):
    """Returns the history, as `checker.py` reads it."""
    with closing(Driver(rig, folder, seed)) as driver:
        driver.set_up()
        driver.carry_out(steps)
        driver.settle()
        return driver.gather()


def _tries():
    deadline = time.monotonic() + PATIENCE
    for number in itertools.count():
        yield number
        assert time.monotonic() < deadline, "the server takes no requests any more"
        time.sleep(min(0.3 * (number + 1), 1.5))


class Driver:
    def __init__(self, rig, folder, seed):
        self._rig, self._folder, self._seed = rig, folder, seed
        self._http = httpx2.Client(base_url=f"{rig.url}/api/v1", timeout=60, trust_env=False, verify=False)
        self._tokens, self._turns = {None: rig.token}, defaultdict(threading.Lock)
        self._made = {}  # By a step's name, the path of what the server took for it.
        self._history = {"requests": [], "faults": [], "errors": [], "quotas": QUOTAS}
        self._history["sweep_at_once"] = SWEEP_AT_ONCE

    def close(self):
        self._http.close()

    def set_up(self):
        rig = self._rig
        self._must("PATCH", f"/clusters/{rig.cluster}", {"grace": "2s"})
        for project, quota in QUOTAS.items():
            self._must("POST", "/users", {"name": project})
            self._tokens[project] = self._must("POST", "/tokens", {"user": project})["token"]
            self._must("POST", "/projects", {"name": project, "clusters": [rig.cluster], "trusted": True})
            self._must("PUT", f"/projects/{project}/members/{project}", {"role": "owner"})
            self._must("PATCH", f"/projects/{project}/quotas/{rig.whole}", quota)
        self._history["before"] = self._stock()
        keys = self._must("POST", "/buckets/runrig-red/keys", who="red")
        self._s3 = boto3.client(
            "s3",
            endpoint_url=keys["endpoint"],
            aws_access_key_id=keys["accessKey"],
            aws_secret_access_key=keys["secretKey"],
            region_name=keys["region"],
            config=Config(proxies={}, retries={"total_max_attempts": 1}),
        )
        url = self._must("POST", "/projects/red/repositories", {"name": "soak"}, "red")["url"]
        self._work = Work(self._folder / "work", url, self._tokens["red"])
        self._work.commit({"runrig.yaml": json.dumps({"jobs": self._jobs()})})
        self._push(Step("push", "first"))
        self._history["scheduled"] = [time.time()]

    def carry_out(self, steps):
        """It holds back while the queue is long, so that the faults meet work that has only just come."""
        room, faults = threading.Semaphore(MOST_REQUESTS), []
        with ThreadPoolExecutor(MOST_REQUESTS) as asking, ThreadPoolExecutor(len(steps)) as breaking:
            asked = []
            for number, step in enumerate(steps):
                if step.verb == "fault":
                    faults.append(breaking.submit(self._fault, step, random.Random(f"{self._seed} {number}")))
                    continue
                room.acquire()
                asked.append(asking.submit(getattr(self, f"_{step.verb}"), step))
                asked[-1].add_done_callback(lambda _: room.release())
                time.sleep(PAUSE)
                if number % 5 == 0:
                    self._wait(lambda: self._live() <= MOST_LIVE)
                for each in (*asked, *faults):
                    if each.done():
                        each.result()
        for each in (*asked, *faults):
            each.result()

    def settle(self):
        """Let all work end. Then take the whole fleet at once, which only works if none of it has leaked."""
        self._object(Step("object", "last"))
        self._wait(lambda: {"cron", "object"} <= {each["kind"] for each in self._all("/pipelines")})
        self._must("PATCH", "/projects/red/repositories/soak/triggers", {"job": "timed", "paused": True})
        self._history["scheduled"].append(time.time())
        self._wait(self._at_rest)
        self._run(Step("run", "all-cards", options={"gpus": 2, "nodes": 3}))
        self._run(Step("run", "all-slots", options={"partition": "7g.80gb"}))
        self._wait(self._at_rest)
        self._wait(lambda: not self._rig.leftovers())

    def gather(self):
        runs = self._all("/runs", all=True)
        for run in runs:
            run["events"] = self._all(f"/runs/{run['name']}/events")
            run["outputs"] = self._all(f"/runs/{run['name']}/outputs") if run["endedAt"] else []
        return self._history | {
            "runs": runs,
            "pipelines": self._all("/pipelines"),
            "notices": [each for project in QUOTAS for each in self._all("/notices", project)],
            "usage": self._all("/usage", by="project"),
            "after": self._stock(),
            "journal": self._rig.read_journal(),
            "errors": self._history["errors"] + self._rig.complaints(),
            "leftovers": self._rig.leftovers(),
        }

    def _stock(self):
        return {"nodes": self._all("/nodes"), "types": self._all("/instance-types")}

    def _live(self):
        return self._must("GET", "/runs", perPage=1)["total"]

    def _at_rest(self):
        pipelines = self._all("/pipelines")
        awaited = {
            each["name"] for each in self._history["requests"] if each["verb"] == "object" and each["taken"]
        }
        awaited -= {each["cause"] for each in pipelines}
        return not (awaited or any(each["phase"] == "Running" for each in pipelines) or self._live())

    def _wait(self, holds):
        """If it never does, the checker will say what is missing."""
        deadline = time.monotonic() + PATIENCE
        while not holds() and time.monotonic() < deadline:
            time.sleep(1)

    def _ask(self, method, path, body=None, who=None, **query):
        """The answer, or None if nobody can know what came of it."""
        headers = {"Authorization": f"Bearer {self._tokens[who]}"}
        for _ in _tries():
            try:
                answer = self._http.request(method, path, json=body, params=query, headers=headers)
                break
            except httpx2.ConnectError:  # Nothing was sent.
                continue
            except httpx2.TransportError:
                return None
        if answer.status_code >= 500 and answer.status_code != 503:
            self._history["errors"].append(f"{method} {path} answered {answer.status_code}")
        return answer if answer.status_code < 500 else None

    def _answered(self, *arguments, **options):
        return next(filter(None, (self._ask(*arguments, **options) for _ in _tries())))

    def _must(self, *arguments, **options):
        answer = self._answered(*arguments, **options)
        assert answer.is_success, (arguments, answer.text)
        return answer.json() if answer.content else None

    def _all(self, path, who=None, **query):
        items = []
        for number in itertools.count(1):
            page = self._must("GET", path, who=who, page=number, perPage=1000, **query)
            items += page["items"]
            if len(items) >= page["total"]:
                break
        return items

    def _note(self, verb, name, taken, **facts):
        """`taken` is None where the answer was lost, and the server may or may not have acted."""
        self._history["requests"].append(
            {"verb": verb, "name": name, "taken": taken, "at": time.time()} | facts
        )

    def _described(self, step):
        [(mode, amount)] = [pair for pair in step.options.items() if pair[0] not in ("nodes", "retries")]
        habits = {"BEATS": 1, "FAILS": 0, "JOURNAL": self._rig.journal} | step.habits
        habits |= {"SIZE": f"{mode}:{amount}", "PROJECT": step.project}
        kind = {"cpus": None, "partition": self._rig.partitioned}.get(mode, self._rig.whole)
        env = {f"SOAK_{name}": str(value) for name, value in habits.items()}
        return step.options | {"env": env} | ({"type": kind} if kind else {})

    def _jobs(self):
        def job(size, **habits):
            return self._described(Step("run", "", options=size | {"retries": 2}, habits=habits)) | {
                "run": SCRIPT
            }

        return {
            "first": job({"slice": 30}, WRITES="yes") | {"on": ["push"]},
            "second": job({"gpus": 1}, NEEDS="first") | {"needs": ["first"]},
            "arrived": job({"shares": 3}, WRITES="yes") | {"on": ["object"]},
            "timed": job({"cpus": 1}) | {"on": {"cron": {"schedule": "* * * * *", "overlap": "allow"}}},
        }

    def _submit(self, step, **more):
        """As a person would, it takes a new name after a request whose answer was lost."""
        body = self._described(step) | {"command": ["sh", "-c", SCRIPT], "project": step.project} | more
        with self._turns[step.name]:
            for number in _tries():
                name = f"{step.name}-again{number}" if number else step.name
                answer = self._ask("POST", f"/{_NOUNS[step.verb]}", body | {"name": name}, step.project)
                if answer and not answer.is_success:
                    self._note(step.verb, name, False, why=answer.text)
                    return
                lines = [json.loads(line) for line in answer.text.splitlines()] if answer else []
                runs = [line.get("run", line["name"]) for line in lines if "name" in line]
                self._note(step.verb, name, True if runs else None, runs=runs)
                if runs:
                    self._made[step.name] = step.verb, name
                    return

    _run = _instance = _submit

    def _sweep(self, step):
        self._submit(step, array=f"0-{SWEEP - 1}%{SWEEP_AT_ONCE}")

    def _change(self, step, verb):
        with self._turns[step.name]:
            noun, name = self._made.get(step.name, (None, None))
            return name, name and self._answered("POST", f"/{_NOUNS[noun]}/{name}/{verb}", who=step.project)

    def _stop(self, step):
        name, answer = self._change(step, "stop")
        if name:
            self._note("stop", name, answer.is_success or None)

    def _restart(self, step):
        name, answer = self._change(step, "start")
        if name and answer.is_success and answer.json()["phase"] != "Starting":
            self._note("restart", name, True, runs=[answer.json()["run"]])

    def _push(self, step):
        with self._turns["git"]:
            commit = self._work.commit({"step": step.name})
            next(True for _ in _tries() if self._work.git("push", self._work.url, "HEAD").returncode == 0)
            self._note("push", commit, True)

    def _object(self, step):
        for number in _tries():
            try:
                self._s3.put_object(Bucket="runrig-red", Key=(key := f"{step.name}-{number}"), Body=b"pixels")
                self._note("object", key, True)
                return
            except (BotoCoreError, ClientError):
                self._note("object", key, None)

    def _fault(self, step, chance):
        with self._turns[step.name]:
            began = time.time()
            with self._rig.faults[step.name](chance) as facts:
                time.sleep(step.seconds)
            if facts.get("needs_resuming"):  # Or else it would rest for a minute.
                self._must("POST", f"/nodes/{facts['node']}/drain", {})
                self._must("POST", f"/nodes/{facts['node']}/resume")
            self._history["faults"].append({"kind": step.name, "began": began, "ended": time.time()} | facts)
