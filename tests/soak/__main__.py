"""python -m tests.soak --seed N --workloads 500"""

import argparse
import json
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.soak.checker import check
from tests.soak.driver import soak
from tests.soak.local import LocalRig
from tests.soak.plan import plan


def summary(history):
    runs = history["runs"]
    attempts = [attempt for run in runs for attempt in run["attempts"]]
    counts = {
        "runs": Counter(run["phase"] for run in runs),
        "attempts": Counter(attempt["interruption"] or "uninterrupted" for attempt in attempts),
        "pipelines": Counter(pipeline["kind"] for pipeline in history["pipelines"]),
        "requests": Counter("answered" if each["taken"] else "in doubt" for each in history["requests"]),
        "faults": Counter(fault["kind"] for fault in history["faults"]),
    }
    for name, count in counts.items():
        yield f"{count.total()} {name}: " + ", ".join(f"{count[each]} {each}" for each in sorted(count))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description="Mixed work under faults.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workloads", type=int, default=500)
    parser.add_argument("--longest", type=float, default=20, help="the seconds of the longest faults")
    parser.add_argument("--fault", action="append", help="make only this kind, such as 'card sick'")
    parser.add_argument("--check", type=Path, metavar="HISTORY", help="only judge an earlier history.json")
    options, began = parser.parse_args(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the rig is taken down.
    if not (path := options.check):
        folder = Path(tempfile.mkdtemp(prefix="runrig-soak-"))
        print(f"The journal, the server's log and the history go to {folder}", flush=True)
        with LocalRig(folder) as rig:
            if {*(faults := options.fault or [*rig.faults])} - {*rig.faults}:
                parser.error(f"--fault is one of: {', '.join(rig.faults)}")
            steps = plan(options.seed, options.workloads, faults, options.longest)
            (path := folder / "history.json").write_text(json.dumps(soak(rig, steps, folder, options.seed)))
    history = json.loads(path.read_text())
    violations = check(history)
    print(*summary(history), *violations, sep="\n")
    print(f"{len(violations)} violations, after {time.monotonic() - began:.0f} s")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
