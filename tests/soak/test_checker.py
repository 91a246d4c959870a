"""The checker passes a sound history, and finds each way of doctoring it."""

import ast
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.soak import checker

_MODES = {
    "gpus": "exclusive",
    "shares": "shared",
    "slice": "sliced",
    "partition": "partitioned",
    "cpus": "cpu",
}


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


class History(dict):
    """Node a has the cards A and B, and node m one in MIG mode. Each attempt lasts ten seconds."""

    def __init__(self):
        super().__init__(
            {key: [] for key in ("requests", "faults", "errors", "runs", "journal", "leftovers")}
        )
        self.update(quotas={"red": {}, "blue": {"limit": 1}}, sweep_at_once=1, scheduled=[0, 100], notices=[])
        self.update(usage=[], pipelines=[], before=self._stock(), after=self._stock())
        self.run("whole", 0, "gpus:1", "A", wrote=True)
        self.run("next", 10, "gpus:1", "A")
        for name, size in (("most", "slice:60"), ("rest", "slice:40")):
            self.run(name, 0, size, "B")
        self.run("part", 0, "partition:4g.40gb", "MIG-1", node="m")
        self.run("again", 20, "shares:5", "A", statuses=(3, 0))
        for kind, cause in (("push", "c0ffee"), ("object", "key"), ("cron", "minutely")):
            self.run(kind, 60, "cpus:1", "", job=kind, cause=cause)
            self["requests"].append({"verb": kind, "name": cause, "taken": True})
            step = {"name": kind, "state": "Succeeded", "reason": None, "runs": [kind]}
            facts = {"kind": kind, "commit": "c0ffee", "cause": cause, "createdAt": at(60), "steps": [step]}
            self["pipelines"].append({"name": f"on-{kind}", "phase": "Succeeded"} | facts)

    @staticmethod
    def _stock():
        def card(name, profiles=()):
            sound = {"index": 0, "healthy": True, "note": None, "partitions": [], "memoryMiB": 80}
            return sound | {"id": name, "mig": bool(profiles), "profiles": profiles}

        cards = {"a": [card("A"), card("B")], "m": [card("M", [{"name": "4g.40gb", "memoryMiB": 40}])]}
        nodes = [{"name": name, "cpu": 8, "memory": "8Gi", "cards": its} for name, its in cards.items()]
        return {"nodes": nodes, "types": [{"name": "l40s", "capacity": {"remaining": 2}}]}

    def run(self, name, began, size, cards, statuses=(0,), wrote=False, project="red", **told):
        told = {"node": "a", "cpus": 1, "memory": 1024, "sweep": "", "job": "", "cause": ""} | told
        facts = " ".join(f"{key}={value}" for key, value in told.items())
        (mode, amount), attempts = size.split(":"), []
        for number, status in enumerate(statuses, 1):
            start, who = began + 10 * (number - 1), f"{name} {number} 0 {100 + number}"
            self["journal"] += [
                f"{start + 1} {who} start size={size} project={project} cards={cards} {facts}"
            ]
            self["journal"] += [f"{start + 8} {who} wrote"] * wrote + [
                f"{start + 9} {who} end status={status}"
            ]
            times = {"placedAt": at(start), "endedAt": at(start + 10)}
            how = {"interruption": None, "outcome": "it failed" if number < len(statuses) else None}
            attempts.append({"number": number, "nodes": [told["node"]]} | times | how)
        ask = {"profile": amount} if mode == "partition" else {"amount": int(amount)}
        run = {"name": name, "project": project, "ask": ask | {"mode": _MODES[mode]}, "attempts": attempts}
        run |= {
            "phase": "Failed" if statuses[-1] else "Succeeded",
            "reason": None,
            "retries": len(statuses) - 1,
        }
        run |= {"nodes": 1, "instance": None, "sweep": None, "endedAt": attempts[-1]["endedAt"]}
        run |= {"events": [{"kind": kind} for kind in ("submitted", "placed", "started", "ended")]}
        self["runs"].append(run | {"outputs": [{"path": "1-0", "bytes": len(name) + 1}] * wrote})
        self["requests"].append({"verb": "run", "name": name, "taken": True, "runs": [name]})
        held = (
            0.5
            if mode == "partition"
            else int(amount) * {"gpus": 1, "shares": 0.1, "slice": 0.01}.get(mode, 0)
        )
        self["usage"].append({"project": project, "heldHours": held * 10 * len(statuses) / 3600})
        return self["runs"][-1]

    def named(self, name):
        return next(run for run in self["runs"] if run["name"] == name)

    def rewrite(self, old, new):
        assert any(old in line for line in self["journal"])
        self["journal"] = [line.replace(old, new) for line in self["journal"]]

    def attempt(self, name):
        return self.named(name)["attempts"][0]

    def fault(self, kind, began, ended, **facts):
        self["faults"].append({"kind": kind, "began": began, "ended": ended} | facts)

    def stop(self, name, moment):
        self["requests"].append({"verb": "stop", "name": name, "taken": True, "at": moment})


def notice(subject):
    return {"subject": subject, "kind": "run.succeeded"}


DOCTORED = {
    "overbooked: A held whole#1, x#1": lambda h: h.run("x", 2, "gpus:1", "A"),
    "overbooked: B held most#1, rest#1, x#1": lambda h: h.run("x", 2, "slice:1", "B"),
    "overbooked: A held again#1, x#1": lambda h: h.run("x", 21, "shares:6", "A"),
    "overbooked: A held again#1, y#1": lambda h: h.run("y", 21, "slice:10", "A"),
    "overbooked: MIG-1 held": lambda h: h.run("x", 2, "partition:4g.40gb", "MIG-1", node="m"),
    "overbooked: node m had too little room": lambda h: h.run("x", 2, "partition:4g.40gb", "MIG-2", node="m"),
    "overbooked: node a had too little CPU": lambda h: h.run("x", 2, "cpus:6", "", cpus=6),
    "overbooked: node a had too little memory": lambda h: h.run("x", 2, "cpus:1", "", memory=6000),
    "overbooked: x#1 asked for 1 gpus and saw ['A', 'B']": lambda h: h.run("x", 80, "gpus:1", "A,B"),
    "overbooked: x#1 asked for 1 gpus and saw ['M']": lambda h: h.run("x", 80, "gpus:1", "M"),
    "overbooked: project blue": lambda h: h.run("x", 80, "gpus:2", "A,B", project="blue"),
    "overbooked: sweep s": lambda h: [h.run(name, 80, "cpus:1", "", sweep="s") for name in "xy"],
    "leaked: l40s offers": lambda h: h["after"]["types"][0]["capacity"].update(remaining=1),
    "leaked: card 0 of m": lambda h: h["after"]["nodes"][1]["cards"][0]["partitions"].append({}),
    "leaked: card 0 of a": lambda h: h["after"]["nodes"][0]["cards"][0].update(healthy=False),
    "leaked: process 7": lambda h: h["leftovers"].append("process 7"),
    "lost: next was accepted": lambda h: h["runs"].remove(h.named("next")),
    "lost: again#2 ran, and is not on record": lambda h: h.named("again")["attempts"].pop(),
    "lost: run whole was refused": lambda h: h["requests"][0].update(taken=False, why=""),
    "lost: next never ended": lambda h: h.named("next").update(phase="Queued", endedAt=None),
    "lost: next succeeded, and never finished": lambda h: h.rewrite(
        "next 1 0 101 end status=0", "next 1 0 101 beat"
    ),
    "lost: whole succeeded, and never finished": lambda h: h.named("whole").update(nodes=2),
    "lost: next lost attempt 1 needlessly": lambda h: h.named("next").update(phase="Failed"),
    "lost: again lost attempt 1 needlessly": lambda h: h.rewrite("status=3", "status=5"),
    "lost: again lost attempt 1 needlessly: it": lambda h: h.attempt("again").update(interruption="fault"),
    "lost: next was stopped by nobody": lambda h: h.named("next").update(phase="Stopped"),
    "lost: next was placed after": lambda h: h.stop("next", 5),
    "lost: x failed with retries left": lambda h: h.run("x", 80, "cpus:1", "", [3]).update(retries=1),
    "lost: again had 2 tries": lambda h: h.named("again").update(retries=0),
    "lost: whole wrote 1-0": lambda h: h.named("whole")["outputs"][0].update(bytes=0),
    "lost: push c0ffee started no": lambda h: h["pipelines"].pop(0),
    "lost: object key started no": lambda h: h["pipelines"].pop(1),
    "lost: the schedule missed": lambda h: h["pipelines"].pop(2),
    "lost: push of on-push is Failed": lambda h: h["pipelines"][0]["steps"][0].update(state="Failed"),
    "lost: pipeline on-push is Running": lambda h: h["pipelines"][0].update(phase="Running"),
    "twice: member 0 of next#1": lambda h: h["journal"].append(h["journal"][3].replace(" 101 ", " 999 ")),
    "twice: again#1, again#2": lambda h: h.rewrite("29 again 1", "32 again 1"),
    "twice: most#1, rest#1": lambda h: [h.named(name).update(instance="mine") for name in ("most", "rest")],
    "doubled: job cron ran for minutely": lambda h: h.run(
        "x", 80, "cpus:1", "", job="cron", cause="minutely"
    ),
    "doubled: object key started 2": lambda h: h["pipelines"].append(h["pipelines"][1]),
    "doubled: object other started 1": lambda h: h["pipelines"].append(
        h["pipelines"][1] | {"cause": "other"}
    ),
    "doubled: next has the events": lambda h: h.named("next")["events"].append({"kind": "ended"}),
    "doubled: next has a notice": lambda h: h["notices"].extend([notice("next")] * 2),
    "doubled: the end of on-push": lambda h: h["notices"].extend([notice("on-push")] * 2),
    "usage: red held 45.00 card-seconds, and not 35.00": lambda h: h["usage"].pop(0),
    "usage: red held 45.00 card-seconds, and not 50.00": lambda h: h["usage"].append(h["usage"][4]),
    "usage: next#1 ran outside": lambda h: h.attempt("next").update(endedAt=at(15)),
    "usage: part#1 is counted long after": lambda h: h.attempt("part").update(endedAt=at(140)),
    "unhandled: KeyError": lambda h: h["errors"].append("KeyError"),
}
EXCUSED = {
    "a full disk": lambda h: [h.rewrite("status=3", "status=5"), h.fault("disk full", 25, 29)],
    "a sick card": lambda h: [
        h.attempt("again").update(interruption="fault"),
        h.fault("card sick", 25, 26, node="a"),
    ],
    "a killed supervisor": lambda h: [
        h.rewrite("end status=3", "beat"),
        h.fault("", 29, 30, victims=[["again", 1]]),
    ],
    "a preemption": lambda h: [
        h.rewrite("status=3", "status=143"),
        h.attempt("again").update(interruption="preempted"),
    ],
    "a stop": lambda h: [h.named("next").update(phase="Stopped"), h.stop("next", 15)],
    "no server for the schedule": lambda h: [h["pipelines"].pop(2), h.fault("server killed", 55, 90)],
    "a request in doubt": lambda h: [h["pipelines"].pop(1), h["requests"][-3].update(taken=None)],
}


def test_a_sound_history_passes():
    assert checker.check(History()) == []


@pytest.mark.parametrize("verdict", DOCTORED)
def test_a_doctored_one_does_not(verdict):
    DOCTORED[verdict](history := History())
    violations = checker.check(history)
    assert any(line.startswith(verdict) for line in violations), violations


@pytest.mark.parametrize("cause", EXCUSED)
def test_what_a_fault_explains_is_no_violation(cause):
    EXCUSED[cause](history := History())
    assert checker.check(history) == []


def test_it_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert modules <= sys.stdlib_module_names
