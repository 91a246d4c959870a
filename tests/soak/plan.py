"""What a seed asks for, and which faults come between. The timing is the machine's own."""

import random
from dataclasses import dataclass, field

# By project, in whole cards of a fleet's six. Red takes back what the others borrow.
QUOTAS = {"red": {"guarantee": 4}, "blue": {"guarantee": 2, "limit": 4}, "green": {"limit": 3}}
SIZES = {
    "cards": [{"gpus": 1}, {"gpus": 2}],
    "shares": [{"shares": count} for count in (2, 4, 7)],
    "slice": [{"slice": percent} for percent in (20, 35, 60)],
    "partition": [{"partition": profile} for profile in ("1g.10gb", "2g.20gb", "3g.40gb", "4g.40gb")],
    "cpu": [{"cpus": 1}, {"cpus": 6}],
    "borrower": [{"gpus": 2}, {"gpus": 1, "nodes": 3}],
    "gang": [{"gpus": 1, "nodes": 2}, {"gpus": 1, "nodes": 3}, {"cpus": 2, "nodes": 2}],
}
_KINDS = [*SIZES, "cards", "shares", "slice", "partition", "sweep", "instance", "push", "object", "object"]
SWEEP, SWEEP_AT_ONCE = 4, 2


@dataclass
class Step:
    """`verb` is run, sweep, instance, push, object, stop, restart or fault."""

    verb: str
    name: str
    project: str = "red"
    options: dict = field(default_factory=dict)
    habits: dict = field(default_factory=dict)  # The variables that work.sh reads, less their SOAK_.
    seconds: float = 0


def plan(seed, workloads, faults, longest):
    """Kinds of work and of fault are dealt from shuffled decks, so even a short soak has them all."""
    chance, steps, count = random.Random(seed), [], 0
    kinds = _dealt(chance, _KINDS)
    while count < workloads:
        place, step = count, _work(chance, next(kinds), f"w{count}")
        steps.append((place, step))
        count += {"sweep": SWEEP, "push": 2}.get(step.verb, 1)
        if step.verb == "instance" or (step.verb in ("run", "sweep") and chance.random() < 0.12):
            steps.append((place := place + chance.uniform(0, 20), Step("stop", step.name, step.project)))
        if step.verb == "instance":
            steps.append((place + chance.uniform(3, 20), Step("restart", step.name, step.project)))
    total, kinds = max(len(faults), workloads // 8), _dealt(chance, faults)
    for number in range(total if faults else 0):
        seconds = longest if chance.random() < 0.1 else chance.uniform(1, min(5, longest))
        steps.append(
            ((number + chance.random()) * count / total, Step("fault", next(kinds), seconds=seconds))
        )
    return [step for _, step in sorted(steps, key=lambda pair: pair[0])]


def _dealt(chance, deck):
    while True:
        yield from chance.sample(deck, len(deck))


def _work(chance, kind, name):
    if kind in ("push", "object"):
        return Step(kind, name)
    size = chance.choice(SIZES.get(kind) or [*SIZES["cards"], *SIZES["shares"], *SIZES["slice"]])
    step = Step("run" if kind in SIZES else kind, name, chance.choice([*QUOTAS]), dict(size))
    if kind == "instance":
        step.habits = {"BEATS": 16}
        return step
    step.options["retries"] = chance.choice([0, 1, 2])
    step.habits = {
        "BEATS": chance.choice([0, 1, 2, 2, 4, 8]),
        "FAILS": chance.choice([0, 0, 0, 0, 0, 1, 2]),
        "WRITES": chance.choice(["", "yes"]),
        "DEAF": chance.choice(["", "", "yes"]),
    }
    if kind == "borrower":  # It holds what others are guaranteed, for long enough that they want it back.
        step.project = "green"
        step.habits |= {"BEATS": 24, "FAILS": 0}
    return step
