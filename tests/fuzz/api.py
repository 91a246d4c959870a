"""Fuzz /api/v1 of real servers, one on each database: `sudo .venv/bin/python -m tests.fuzz.api`."""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from copy import deepcopy
from itertools import count
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx2
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.core import NOT_SET
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests import postgresql
from tests.fuzz import fence, requests
from tests.fuzz.scene import FLEET, NEW, Scene
from tests.rig import Rig
from tests.sinks import Webhook

OPEN_TO_ALL = {"GET /registry/certificate"}
LONGEST_REFUSAL = 500
_CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
_serial = count()


def _in_order(route):
    """Reads meet what writes stored. Removals come last, from the inside out."""
    method, path = route.split()
    return {"GET": 1, "DELETE": 2}.get(method, 0), path.endswith("/stop"), -len(path)


class Caller:
    def __init__(self, database, scene, role, stack):
        self.name, self._scene, self._role = f"{role} on {database}", scene, role
        self._http = stack.enter_context(scene.rig.http(scene.tokens.get(role)))

    def send(self, route, request):
        method, path = route.split()
        pins, names = self._scene.pins, self._scene.names(route, self._role) | request.names
        url = path.format_map({key: quote(name, safe="") for key, name in names.items()})
        query = urlencode(fence.pinned(request.query, pins), True, errors="surrogatepass")
        body = request.body
        if body is not NOT_SET and not isinstance(body, bytes):
            body = json.dumps(fence.pinned(body, pins)).replace(NEW, f"new-{next(_serial)}")
        elif isinstance(body, bytes):
            body = b"\xff" + body  # It is no JSON, and so needs no pins.
        return self._http.request(
            method,
            f"{url}?{query}",
            content=None if body is NOT_SET else body,
            headers={"content-type": "application/json"},
            timeout=60,
        )

    def fault(self, route, operation, request, statuses):
        try:
            response = self.send(route, request)
        except httpx2.TransportError as error:  # The server closes a connection after a 500, too.
            return repr(error)
        statuses[response.status_code] += 1
        if (response.status_code == 401) != (self._role == "nobody" and route not in OPEN_TO_ALL):
            return f"{response.status_code} {response.text[:200]}"
        try:
            operation.Case(path_parameters=self._scene.names(route, self._role)).validate_response(
                response, _CHECKS
            )
        except FailureGroup as failures:
            first = failures.exceptions[0]
            return f"{response.status_code} {first.title}: {first.message[:200] or response.text[:200]}"
        if response.is_error and len(response.json()["detail"]) > LONGEST_REFUSAL:
            return f"a long refusal: {response.text[:100]}"
        return None


def fuzz(scenes, options, stack):
    with next(iter(scenes.values())).rig.http() as http:
        document = http.get("/openapi.json", timeout=120).json()
    schema = schemathesis.openapi.from_dict(deepcopy(document))
    operations = {each.ok().label.replace("/api/v1", ""): each.ok() for each in schema.get_all_operations()}
    assert operations.keys() >= fence.LEFT_OUT
    # A member goes first, so that what an administrator removes is still there for them.
    nobody, *callers = [
        Caller(database, scene, role, stack)
        for role, among in (("nobody", 1), ("member", None), ("administrator", None))
        for database, scene in list(scenes.items())[:among]
    ]
    faults, statuses, reached = set(), Counter(), set()
    for route in sorted(filter(re.compile(options.only).search, operations), key=_in_order):
        operation, dice = operations[route], random.Random(f"{options.seed} {route}")
        usual, seen = requests.sound(route, operation), Counter()
        sends = [(nobody, usual)]
        if route not in fence.LEFT_OUT:
            odd = [
                each for each in requests.awkward(route, operation, document) if dice.random() < options.part
            ]
            odd += requests.generated(route, operation, options.examples, dice)
            # Either role takes an odd one to each database, and the administrator gets past more checks.
            mixed = [
                (dice.choices(callers[at :: len(scenes)], (1, 3))[0], each)
                for each in odd
                for at in range(len(scenes))
            ]
            plain = [(caller, usual) for caller in callers]
            sends += mixed + plain if route.startswith("DELETE") else plain + mixed
        for caller, request in sends:
            if (fault := caller.fault(route, operation, request, seen)) and (route, fault[:40]) not in faults:
                shown = re.sub(r"(.)\1{40,}", r"\1...", ascii(tuple(request)))[:500]
                faults.add((route, fault[:40]))
                print(f"{route}, {caller.name}: {fault}\n    {shown}", flush=True)
        statuses += seen
        reached |= {route} if min(seen) < 300 else set()
        if options.verbose:
            print(route, dict(sorted(seen.items())), flush=True)
    print(f"{statuses.total()} requests; {len(reached)} of {len(operations)} routes succeeded at least once")
    print(dict(sorted(statuses.items())))
    return [f"{len(faults)} kinds of answer were wrong"] if faults else []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--examples", type=int, default=10, help="generated for each route, valid and not")
    parser.add_argument("--part", type=float, default=1, help="the part of the awkward values to send")
    parser.add_argument("--only", default="", help="a pattern of routes")
    parser.add_argument("--databases", nargs="+", default=["sqlite", "postgresql"])
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    fence.enter()
    with ExitStack() as stack:
        folder, scenes = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="runrig-fuzz-"))), {}
        hook = stack.enter_context(Webhook()).url
        for name in options.databases:
            (folder / name).mkdir()
            url = stack.enter_context(postgresql.running()).new_database() if name == "postgresql" else None
            scenes[name] = Scene(stack.enter_context(Rig(folder / name, url)).up(fleet=FLEET), hook)
        faults = fuzz(scenes, options, stack)
        for name, scene in scenes.items():
            faults += [f"on {name}, {run} was started" for run in scene.started() if run != "made"]
            log = (scene.rig.home / "server.log").read_text()
            faults += [f"on {name}: {each}" for each in dict.fromkeys(_tracebacks(log))]
        print(*faults, sep="\n", flush=True)
    sys.exit(bool(faults))


def _tracebacks(log):
    """Each one's last line in runrig, and its exception."""
    for trace in log.split("Traceback (most recent call last):")[1:]:
        if raised := re.search(r"^[ |]{0,6}([A-Za-z][\w.]*(Error|Exception)\b.{0,100})", trace, re.MULTILINE):
            places = re.findall(r'runrig/(\S+)", line (\d+)', trace[: raised.start()])
            yield f"{raised[1]} at {' '.join(map(':'.join, places[-2:]))}"


if __name__ == "__main__":
    main()
