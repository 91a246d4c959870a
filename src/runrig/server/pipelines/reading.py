"""Read runrig.yaml, and tell each fault by its line. `runrig check` and the server share this."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from runrig.devices.files import YamlFile
from runrig.model.base import explain
from runrig.model.errors import Invalid
from runrig.model.jobs import FILE, SMALLEST, Job, Jobs

MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000
_MOST_TOLD = 10
MISNAMED = ("runrig.yml", ".runrig.yaml", ".runrig.yml", "Runrig.yaml")
_ELSEWHERE = {"steps": "run", "script": "run", "command": "run", "runs-on": "type", "container": "image"}


def read_jobs(text: bytes, where: Path | str = FILE) -> Jobs:
    """A refusal has a line for each fault. Values are taken as they are written, so 3.10 is not 3.1."""
    file = YamlFile(
        where,
        "file of jobs",
        SMALLEST,
        text,
        all_as_text=True,
        most_values=MAX_VALUES,
        most_text=4 * MAX_BYTES,
    )
    try:
        jobs = Jobs.model_validate(file.document)
    except ValidationError as error:
        # A list with a bad item is also said to be short, and a union fails in each of its ways.
        found = [each for each in error.errors() if each["type"] != "too_short" or not each["input"]]
        faults = [(each["loc"], _in_plain_words(each)) for each in found]
    else:
        faults = [(place, f"{'.'.join(place)}: {cause}") for place, cause in jobs.faults()]
    if faults:
        told = {_plain(place): (file.line_of(place), cause) for place, cause in faults[::-1]}
        lines = [f"{where}, line {line}: {cause}" for line, cause in sorted(told.values())]
        raise Invalid("\n".join(lines[:_MOST_TOLD]))
    return jobs


def _plain(place: tuple[int | str, ...]) -> tuple[int | str, ...]:
    return tuple(part for part in place if "[" not in str(part))


def _in_plain_words(error: Mapping[str, Any]) -> str:
    """A job's keys are the options of `runrig run`, without their hyphens."""
    place = _plain(error["loc"])
    words = re.sub(r"(?<!\w)--(?=[a-z])", "", explain([{**error, "loc": place}]))
    if error["type"] == "extra_forbidden" and len(place) in (1, 3):
        key, keys = str(place[-1]).lower(), list((Jobs if len(place) == 1 else Job).model_fields)
        near = [_ELSEWHERE[key]] if key in _ELSEWHERE and len(place) == 3 else get_close_matches(key, keys, 1)
        cure = (
            f"try `{near[0]}`"
            if near
            else "each job goes under `jobs`, with its own `on`" * (len(place) == 1)
        )
        words = words.replace("check its spelling", cure or "check its spelling")
    return (
        words.replace("a valid tuple", "a list")
        .replace("a valid string", "text")
        .replace("not None", "not empty")
    )
