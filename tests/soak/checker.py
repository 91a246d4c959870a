"""Judge a soak's history. It imports nothing of runrig's, and works out each rule afresh.

Who held what, and when, comes from the workloads' own journal. The API's answers are held against that.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

PLANNED, UNWRITABLE = 3, 5  # The statuses of work.sh's own failures.
MOST_FAULTS = 10
SLACK = 120  # Seconds that a loaded machine may take to notice something, while nothing is broken.
_OUTAGES = ("server", "database", "commits", "storage", "disk")


@dataclass
class Life:
    """One process of a workload. It was certainly alive from `first` to `last`."""

    run: str
    attempt: int
    rank: int
    first: float
    last: float = 0
    wrote: bool = False
    told: dict = field(default_factory=dict)

    @property
    def status(self):
        return int(self.told["status"]) if "status" in self.told else None

    @property
    def cards(self):
        return [card for card in self.told["cards"].split(",") if card]

    @property
    def size(self):
        return self.told["size"].split(":")


def check(history):
    """A line for each violation, which starts with its kind."""
    lives = lives_in(history["journal"])
    checks = {
        "overbooked": _overbooked,
        "leaked": _leaked,
        "lost": _lost,
        "twice": _twice,
        "doubled": _doubled,
        "usage": _usage,
        "unhandled": lambda history, _: history["errors"],
    }
    return [
        f"{kind}: {line}" for kind, each in checks.items() for line in dict.fromkeys(each(history, lives))
    ]


def lives_in(journal):
    lives = {}
    for line in journal:
        at, run, attempt, rank, pid, what, *facts = line.split()
        life = lives.setdefault((run, attempt, rank, pid), Life(run, int(attempt), int(rank), float(at)))
        life.last, life.wrote = float(at), life.wrote or what == "wrote"
        life.told.update(fact.split("=", 1) for fact in facts)
    return list(lives.values())


def _time(text):
    return datetime.fromisoformat(text).timestamp()


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _moments(lives):
    """Those that were alive together, as each one began."""
    alive = []
    for life in sorted(lives, key=lambda life: life.first):
        alive = [*(each for each in alive if each.last > life.first), life]
        yield alive


def _names(lives):
    return ", ".join(f"{life.run}#{life.attempt}" for life in lives)


def _percent(life):
    """Of each of its cards. Shares that are spread over several have at least a tenth of each."""
    mode, amount = life.size
    if mode == "shares":
        return 10 * int(amount) if len(life.cards) == 1 else 10
    return int(amount) if mode == "slice" else 100


def _overbooked(history, lives):
    nodes = {node["name"]: node for node in history["before"]["nodes"]}
    on_cards = [life for life in lives if life.size[0] in ("gpus", "shares", "slice")]
    for life in lives:
        (mode, amount), own = life.size, {card["id"] for card in nodes[life.told["node"]]["cards"]}
        wanted = {"cpus": 0, "gpus": amount, "shares": len(life.cards) or 1}.get(mode, 1)
        if len({*life.cards}) != int(wanted) or (mode != "partition" and not own >= {*life.cards}):
            yield f"{_names([life])} asked for {amount} {mode} and saw {life.cards} on {life.told['node']}"
    for card in sorted({card for life in lives for card in life.cards}):
        for alive in _moments(life for life in lives if card in life.cards):
            if sum(map(_percent, alive)) > 100 or len({life.size[0] for life in alive}) > 1:
                yield f"{card} held {_names(alive)}"
    for name, there in _grouped(lives, lambda life: life.told["node"]).items():
        for alive in _moments(there):
            if lacking := _lacking(nodes[name], alive):
                yield f"node {name} had too little {lacking} for {_names(alive)}"
    for project, own in _grouped(on_cards, lambda life: life.told["project"]).items():
        for alive in _moments(own) if (limit := history["quotas"][project].get("limit")) else ():
            if sum(_percent(life) * len(life.cards) for life in alive) > 100 * limit:
                yield f"project {project} passed its limit with {_names(alive)}"
    for sweep, own in _grouped(lives, lambda life: life.told["sweep"]).items():
        for alive in _moments(own) if sweep else ():
            if len(alive) > history["sweep_at_once"]:
                yield f"sweep {sweep} ran {_names(alive)} at once"


def _profile(name):
    """`3g.40gb` has three sevenths of a card's compute, and 40 of its 80 GB."""
    return [int(number) for number in name.removesuffix("gb").split("g.")]


def _lacking(node, alive):
    """A partition's ID does not tell its card, so a node may have only one card in MIG mode."""
    profiles = [_profile(life.size[1]) for life in alive if life.size[0] == "partition"]
    divided = sum(bool(card["mig"]) for card in node["cards"])
    if sum(each[0] for each in profiles) > 7 * divided or sum(each[1] for each in profiles) > 80 * divided:
        return "room for partitions"
    if sum(int(life.told["cpus"]) for life in alive) > node["cpu"]:
        return "CPU"
    units = {"Mi": 1, "Gi": 1 << 10, "Ti": 1 << 20}
    if (
        sum(int(life.told["memory"]) for life in alive)
        > int(node["memory"][:-2]) * units[node["memory"][-2:]]
    ):
        return "memory"
    return None


def _leaked(history, _):
    before, after = (
        {each["name"]: each["capacity"] for each in history[when]["types"]} for when in ("before", "after")
    )
    for name, capacity in before.items():
        if after.get(name) != capacity:
            yield f"{name} offers {after.get(name)} at rest, and offered {capacity}"
    for node in history["after"]["nodes"]:
        for card in node["cards"]:
            if card["partitions"] or not card["healthy"]:
                yield f"card {card['index']} of {node['name']} has {card['note'] or card['partitions']}"
    yield from history["leftovers"]


def _lost(history, lives):
    runs, by_run = {run["name"]: run for run in history["runs"]}, _grouped(lives, lambda life: life.run)
    for request in history["requests"]:
        if request["taken"] is False:
            yield f"{request['verb']} {request['name']} was refused: {request['why']}"
        for name in request.get("runs", ()):
            if name not in runs:
                yield f"{name} was accepted, and is not on record"
    for life in lives:
        if life.attempt > len(runs[life.run]["attempts"] if life.run in runs else ()):
            yield f"{_names([life])} ran, and is not on record"
    for name, run in runs.items():
        for line in _fate(history, run, by_run[name]):
            yield f"{name} {line}"
    yield from _unstarted(history)


def _killed(history, run, number):
    return any([run["name"], number] in fault.get("victims", ()) for fault in history["faults"])


def _stops(history, run):
    names = run["name"], run["instance"], run["sweep"] and run["sweep"]["name"]
    return [each for each in history["requests"] if each["verb"] == "stop" and each["name"] in names]


def _finished(run, lives, number):
    return len({life.rank for life in lives if life.attempt == number and life.status == 0}) == run["nodes"]


def _fate(history, run, lives):
    """It must end as its own work, a stop or a fault that was aimed at it explains."""
    attempts, phase, stops = run["attempts"], run["phase"], _stops(history, run)
    if phase not in ("Succeeded", "Failed", "Stopped"):
        yield f"never ended: {phase}, {run['reason']}"
        return
    for attempt in attempts:
        final = attempt is attempts[-1] and not attempt["outcome"]
        excused = final and (phase == "Succeeded" or (phase == "Stopped" and stops))
        if not (excused or _explained(history, run, attempt, lives)):
            yield f"lost attempt {attempt['number']} needlessly: {attempt['outcome'] or run['reason']}"
    causes = Counter(attempt["interruption"] for attempt in attempts)
    charged = len(attempts) - causes["preempted"] - causes["fault"]
    if phase == "Succeeded" and not _finished(run, lives, len(attempts)):
        yield "succeeded, and never finished"
    if phase == "Stopped" and not (stops or (run["instance"] and causes["preempted"])):
        yield f"was stopped by nobody: {run['reason']}"
    if phase == "Failed" and not (
        run["instance"] or stops or charged > run["retries"] or causes["fault"] > MOST_FAULTS
    ):
        yield f"failed with retries left: {run['reason']}"
    if charged > run["retries"] + 1:
        yield f"had {charged} tries, with {run['retries']} retries"
    for stop in () if run["instance"] else stops:
        if stop["taken"] and attempts and _time(attempts[-1]["placedAt"]) > stop["at"]:
            yield "was placed after it was stopped"
    kept = {each["path"]: each["bytes"] for each in run["outputs"]}
    for life in lives:
        if life.wrote and kept.get(path := f"{life.attempt}-{life.rank}") != len(life.run) + 1:
            yield f"wrote {path}, which is not among its outputs"


def _during(history, kind, began, ended):
    return [
        fault
        for fault in history["faults"]
        if fault["kind"].startswith(kind) and fault["began"] <= ended and fault["ended"] >= began
    ]


def _explained(history, run, attempt, lives):
    """Whether an attempt had a reason not to succeed."""
    span = _time(attempt["placedAt"]), _time(attempt["endedAt"] or run["endedAt"])
    statuses = {life.status for life in lives if life.attempt == attempt["number"]}
    if attempt["interruption"] == "fault":
        # A card that is well again counts as sick until it is idle, and has been checked.
        sick = _during(history, "card", span[0] - SLACK, _noticed(history, span[1]))
        return any(fault["node"] in attempt["nodes"] for fault in sick)
    return (
        attempt["interruption"] == "preempted"
        or PLANNED in statuses
        or (UNWRITABLE in statuses and _during(history, "disk", *span))
        or _killed(history, run, attempt["number"])
    )


def _noticed(history, moment):
    """The latest time by which the server has had SLACK seconds in working order."""
    for fault in sorted(history["faults"], key=lambda fault: fault["began"]):
        if fault["kind"].startswith(_OUTAGES) and fault["began"] <= moment + SLACK:
            moment = max(moment, fault["ended"])
    return moment + SLACK


def _cause(pipeline):
    return pipeline["kind"], pipeline["commit" if pipeline["kind"] == "push" else "cause"]


def _unstarted(history):
    started = {_cause(pipeline) for pipeline in history["pipelines"]}
    for request in history["requests"]:
        if (
            request["verb"] in ("push", "object")
            and request["taken"]
            and (request["verb"], request["name"]) not in started
        ):
            yield f"{request['verb']} {request['name']} started no pipeline"
    runs = {run["name"]: run for run in history["runs"]}
    for pipeline in history["pipelines"]:
        sound = True  # Each step needs the one before.
        for step in pipeline["steps"]:
            last = runs.get(step["runs"][-1]) if step["runs"] else None
            if step["state"] != ((last["phase"] if last else "run") if sound else "Skipped"):
                yield f"{step['name']} of {pipeline['name']} is {step['state']}: {step['reason']}"
            sound = step["state"] == "Succeeded"
        if pipeline["phase"] != ("Succeeded" if sound else "Failed"):
            yield f"pipeline {pipeline['name']} is {pipeline['phase']}"
    began, ended = map(int, history["scheduled"])
    fired = {int(_time(each["createdAt"])) // 60 for each in history["pipelines"] if each["kind"] == "cron"}
    for minute in {*range(began // 60 + 1, ended // 60 + 1)} - fired:
        seconds = range(60 * minute, min(60 * minute + 60, ended))
        if sum(not _during(history, _OUTAGES, second - 2, second) for second in seconds) >= 30:
            yield f"the schedule missed the minute from {60 * minute}"


def _twice(history, lives):
    for (run, attempt, rank), same in _grouped(
        lives, lambda life: (life.run, life.attempt, life.rank)
    ).items():
        if len(same) > 1:
            yield f"member {rank} of {run}#{attempt} was started {len(same)} times"
    runs = {run["name"]: run for run in history["runs"]}
    # All the runs of an instance have one workspace.
    for own in _grouped(lives, lambda life: runs.get(life.run, {}).get("instance") or life.run).values():
        for alive in _moments(own):
            if len({(life.run, life.attempt) for life in alive}) > 1:
                yield f"{_names(alive)} ran at once"


def _doubled(history, lives):
    jobs = _grouped(
        [life for life in lives if life.told["job"]], lambda life: (life.told["job"], life.told["cause"])
    )
    for (job, cause), own in jobs.items():
        if len(names := sorted({life.run for life in own})) > 1:
            yield f"job {job} ran for {cause} as {' and '.join(names)}"
    asked = {(request["verb"], request["name"]) for request in history["requests"]}
    for cause, count in Counter(
        _cause(each) for each in history["pipelines"] if each["kind"] != "cron"
    ).items():
        if count > (cause in asked):
            yield f"{' '.join(cause)} started {count} pipelines"
    told = Counter((notice["subject"], notice["kind"].endswith("preempted")) for notice in history["notices"])
    for pipeline in history["pipelines"]:
        if told[pipeline["name"], False] > 1:
            yield f"the end of {pipeline['name']} was told more than once"
    for sweep in {run["sweep"]["name"] for run in history["runs"] if run["sweep"]}:
        if told[sweep, False] > 1:
            yield f"the end of {sweep} was told more than once"
    for run in history["runs"]:
        kinds, name = Counter(event["kind"] for event in run["events"]), run["name"]
        if max(kinds["submitted"], kinds["ended"]) > 1 or max(kinds["placed"], kinds["started"]) > len(
            run["attempts"]
        ):
            yield f"{name} has the events {dict(kinds)}"
        if told[name, False] > 1 or told[name, True] > len(run["attempts"]):
            yield f"{name} has a notice more than once"


def _held(run, shares):
    """In cards."""
    ask = run["ask"]
    each = {"exclusive": 1, "shared": 0.1, "sliced": 0.01, "cpu": 0}.get(ask["mode"])
    return run["nodes"] * (shares[ask["profile"]] if each is None else each * ask["amount"])


def _usage(history, lives):
    """Each attempt's times must fit what its workloads saw, and the report must be their sum."""
    cards = [card for node in history["before"]["nodes"] for card in node["cards"]]
    shares = {
        each["name"]: each["memoryMiB"] / card["memoryMiB"] for card in cards for each in card["profiles"]
    }
    seen, seconds = _grouped(lives, lambda life: (life.run, life.attempt)), Counter()
    for run in (run for run in history["runs"] if run["endedAt"]):
        for attempt in run["attempts"]:
            began, ended = _time(attempt["placedAt"]), _time(attempt["endedAt"] or run["endedAt"])
            seconds[run["project"]] += _held(run, shares) * (ended - began)
            own, name = seen[run["name"], attempt["number"]], f"{run['name']}#{attempt['number']}"
            if any(life.first < began or life.last > ended for life in own):
                yield f"{name} ran outside the time that is counted for it"
            if ended > _noticed(history, max((life.last for life in own), default=began)):
                yield f"{name} is counted long after its last sign of life"
    reported = Counter()
    for row in history["usage"]:
        reported[row["project"]] += 3600 * row["heldHours"]
    for project in sorted({*seconds, *reported}):
        if abs(reported[project] - seconds[project]) > 0.02 + seconds[project] / 10_000:
            yield f"{project} held {seconds[project]:.2f} card-seconds, and not {reported[project]:.2f}"
