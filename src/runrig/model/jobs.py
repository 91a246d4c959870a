"""runrig.yaml: a repository's jobs, and what starts each."""

import math
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from runrig.model.base import Input, Name, shorten
from runrig.model.errors import Invalid
from runrig.model.keeping import InnerPath, ModelReference, SecretName
from runrig.model.runs import Command, Count, Options, Percent, Provisions, Variable, Word
from runrig.model.triggers import Triggers, listed

FILE = "runrig.yaml"
SMALLEST = "jobs: {train: {on: [push], run: python train.py}}"
MAX_JOBS, MAX_STEPS = 50, 256

Text = Annotated[Word, WithJsonSchema({"type": ["string", "number", "boolean"]})]


class Build(Input):
    """`dockerfile` is from the repository's root; by default, the context's Dockerfile or Containerfile.

    An `optional` build is left out on a server with no registry, where the job then runs with no image.
    """

    context: InnerPath = ""
    dockerfile: InnerPath | None = None
    args: Annotated[dict[Variable, Text], Field(max_length=100)] = Field(default_factory=dict)
    target: Annotated[str, Field(pattern=r"^\w[\w.-]{0,100}$")] | None = None
    cpus: Count = 1
    optional: bool = False


def _build(value: Any) -> Any:
    if isinstance(value, str | bool):
        return {"true": {}, "false": None}.get(str(value).lower(), {"context": value})
    return value


class Publication(Input):
    """Each run that succeeds adds `path` of its outputs as a version of this model."""

    model: Name
    path: InnerPath = ""


def _percent(value: Any) -> Any:
    return value.removesuffix("%") if isinstance(value, str) else value


def _check_parameter(name: str) -> str:
    if name.startswith("RUNRIG_") or name.endswith("_VISIBLE_DEVICES"):
        raise Invalid(f"runrig sets variables such as {name}: choose another name")
    return name


Parameter = Annotated[Variable, AfterValidator(_check_parameter)]
Part = Annotated[Percent | None, BeforeValidator(_percent, json_schema_input_type=Percent | str | None)]


class Job(Options, Provisions):
    """`run` is a shell script, or a program and its arguments. Each `matrix` key becomes a variable."""

    on: Triggers | None = None
    run: Annotated[Word, Field(pattern=r"\S")] | Command | None = None
    build: Annotated[Build | None, BeforeValidator(_build, json_schema_input_type=Build | str | bool)] = None
    needs: Annotated[tuple[Name, ...], listed(str)] = ()
    matrix: dict[Parameter, Annotated[tuple[Text, ...], Field(min_length=1)]] = Field(default_factory=dict)
    publish: Annotated[
        Publication | None,
        BeforeValidator(
            lambda value: {"model": value} if isinstance(value, str) else value,
            json_schema_input_type=Publication | str,
        ),
    ] = None
    slice: Part = None
    compute: Part = None
    env: dict[Variable, Text] = Field(default_factory=dict)
    secrets: Annotated[tuple[SecretName, ...], Field(max_length=100), listed(str)] = ()
    models: Annotated[tuple[ModelReference, ...], Field(max_length=20), listed(str)] = ()

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            if not isinstance(run := given.get("run", ""), str | list | tuple | None):
                raise Invalid(f"run should be text, not {shorten(run)}: put a line with a colon in quotes")
            if isinstance(run, str) and "run" in given and not run.strip():
                raise Invalid("run is empty: give a command")
        return given

    @model_validator(mode="after")
    def _check_job(self) -> Self:
        if not (self.run or self.build):
            raise Invalid("it has nothing to do: give it `run`, `build` or both")
        if self.image and self.build:
            raise Invalid("`build` makes its image: leave out `image`, or `build`")
        if not self.run and (self.matrix or self.publish):
            raise Invalid("`matrix` and `publish` are about what it runs: give it `run`")
        return self

    @property
    def command(self) -> tuple[str, ...]:
        return ("sh", "-ec", self.run) if isinstance(self.run, str) else self.run or ()

    def habits(self) -> Iterator[tuple[str, str]]:
        """What other systems' files mean, and here would pass for plain text."""
        texts = {
            "run": self.command,
            "env": self.env.values(),
            "build": self.build.args.values() if self.build else (),
        }
        for key, values in texts.items():
            if any(re.search(r"\$\{\{ *\w+\.", text) for text in values):
                yield (
                    key,
                    "nothing fills in ${{ }}; use a variable, such as $RUNRIG_COMMIT, or one of `secrets`",
                )
        if isinstance(self.run, tuple) and " " in self.run[0]:
            yield (
                "run",
                "a list is one program and its arguments; for several lines, write `run: |` above them",
            )
        if taken := sorted(self.matrix.keys() & {"include", "exclude"}):
            yield "matrix", f"there is no `{taken[0]}`; make a second job for those combinations"
        for push in (trigger.push for trigger in self.on or () if trigger.push):
            for pattern in (*push.branches, *push.tags):
                if "[" in pattern or pattern.lstrip("!").startswith("refs/"):
                    yield "on", f"{shorten(pattern)} would match nothing; use a plain name, with * ** or ?"

    def combinations(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.matrix, values, strict=True)) for values in product(*self.matrix.values()))


class Jobs(Input):
    """A repository's jobs, for runrig."""

    jobs: Annotated[dict[Name, Job], Field(min_length=1, max_length=MAX_JOBS)]

    @model_validator(mode="before")
    @classmethod
    def _without_anchors(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if not str(key).startswith("x-")}
        return given

    def faults(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """What is wrong beyond each field's form, with its place. Stored jobs are never held to this."""
        for name, job in self.jobs.items():
            yield from ((("jobs", name, key), cause) for key, cause in job.habits())
            for need in job.needs:
                if need not in self.jobs:
                    yield (
                        ("jobs", name, "needs"),
                        f"there is no job {need}; choose from {', '.join(self.jobs)}",
                    )
        try:
            self.in_order()
        except CycleError as error:
            circle = error.args[1]
            yield ("jobs", circle[0], "needs"), f"{' needs '.join(reversed(circle))}; break the circle"
        counts = {name: math.prod(map(len, job.matrix.values())) for name, job in self.jobs.items()}
        if (total := sum(counts.values())) > MAX_STEPS:
            place = "jobs", max(counts, key=counts.__getitem__), "matrix"
            yield place, f"the jobs make {total:,} runs, and the limit is {MAX_STEPS}; use fewer values"

    def in_order(self) -> list[str]:
        return list(TopologicalSorter({name: job.needs for name, job in self.jobs.items()}).static_order())

    def started_with(self, names: list[str]) -> dict[str, Job]:
        """These jobs, all that they need, and each job with no `on` whose needs are all among those."""
        chosen, order = set(names), self.in_order()
        for name in reversed(order):
            chosen |= set(self.jobs[name].needs if name in chosen else ())
        for name in order:
            job = self.jobs[name]
            if job.on is None and job.needs and chosen.issuperset(job.needs):
                chosen.add(name)
        return {name: self.jobs[name] for name in order if name in chosen}


def schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Jobs.model_json_schema(),
        "title": FILE,
        "patternProperties": {"^x-": {}},
    }
