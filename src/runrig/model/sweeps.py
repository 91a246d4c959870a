"""A sweep: many runs of one command, told apart by an index, as in Slurm's job arrays."""

import re
from typing import NamedTuple, Self

from pydantic import model_validator

from runrig.model.base import NAME_LENGTH, Model, shorten
from runrig.model.errors import Invalid
from runrig.model.queueing import MAX_SWEEP
from runrig.model.runs import NewRun

_NUMBER = "([0-9]{1,9})"
_RANGE = re.compile(f"{_NUMBER}(?:-{_NUMBER}(?::{_NUMBER})?)?")


class Array(NamedTuple):
    indexes: list[int]
    most: int | None


def parse_array(text: str) -> Array:
    """`0-99`, `1,3,7` or `0-15:4`, and then `%10` for at most ten at once. An index counts once."""
    listed, capped, most = text.replace(" ", "").partition("%")
    if capped and not (re.fullmatch(_NUMBER, most) and int(most)):
        raise Invalid(f"array: {shorten('%' + most)} is not a number of runs at once: give one such as %10")
    indexes = set[int]()
    for part in dict.fromkeys(listed.split(",")):
        if not (match := _RANGE.fullmatch(part)):
            raise Invalid(
                f"array: {shorten(part)} is no index or range: write 0-99, 1,3,7, 0-15:4 or 0-99%10"
            )
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if last < first or not step:
            raise Invalid(f"array: {part} is empty: count upwards, in steps of 1 or more")
        indexes.update(range(first, last + 1, step)[: MAX_SWEEP + 1])
        if len(indexes) > MAX_SWEEP:
            raise Invalid(f"array: a sweep has at most {MAX_SWEEP:,} runs: split it")
    return Array(sorted(indexes), int(most) if capped else None)


class NewSweep(NewRun):
    """`array` is such as `0-99`, `1,3,7`, `0-15:4` or `0-99%10`. Its runs are named NAME-INDEX."""

    array: str

    @model_validator(mode="after")
    def _check_array(self) -> Self:
        if len(self.array) > 10 * MAX_SWEEP:
            raise Invalid("array: this is too long to be a list of indexes: use ranges")
        room = NAME_LENGTH - len(f"-{parse_array(self.array).indexes[-1]}")
        if len(self.name or "") > room:
            raise Invalid(f"name: its runs add their indexes to it, so use up to {room} characters")
        return self


class SweepState(Model):
    """Of its `count` runs, `most` may run at once. The other numbers include reruns."""

    name: str
    user: str
    project: str
    cluster: str
    count: int
    most: int | None = None
    waiting: int
    running: int
    ended: int
