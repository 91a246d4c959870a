"""`runrig pipelines`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from cyclopts import App, Parameter

from runrig.cli.submitting import variable
from runrig.cli.terminal import (
    Json,
    Project,
    Yes,
    confirm,
    harmless,
    moment,
    print_json,
    print_table,
    say,
    show,
)
from runrig.client import Client
from runrig.client.locating import Unreachable
from runrig.client.runs import RECONNECT_SECONDS
from runrig.model.errors import RunrigError
from runrig.model.pipelines import Pipeline

app = App(name="pipelines", help="List what pushes and triggers have started, and start jobs by hand.")


def _print(pipelines: Sequence[Pipeline]) -> None:
    print_table(
        [
            {
                "NAME": p.name,
                "PHASE": p.phase,
                "STEPS": f"{sum(step.ended for step in p.steps)}/{len(p.steps)}",
                "EVENT": f"{p.kind} {p.cause[:60]}",
                "COMMIT": p.commit[:8],
                "USER": p.user,
                "STARTED": moment(p.created_at),
            }
            for p in pipelines
        ]
    )


def _print_steps(pipeline: Pipeline) -> None:
    print(harmless(f"{pipeline.name}, for {pipeline.kind} {pipeline.cause}: {pipeline.phase}"))
    print(harmless(f"At {pipeline.commit[:8]} {pipeline.subject}"))
    print_table(
        [
            {"STEP": s.name, "STATE": s.state, "RUNS": " ".join(s.runs) or None, "REASON": s.reason}
            for s in pipeline.steps
        ]
    )


@app.default
@app.command(name="list")
def list_pipelines(
    *, project: str | None = None, repo: str | None = None, limit: int = 30, json: Json = False
) -> None:
    """List pipelines, newest first."""
    with Client() as client:
        found = client.pipelines(project=project, repository=repo, limit=limit)
    show(found, json, _print, "There are no pipelines yet: push a runrig.yaml to one of `runrig repos`.")


@app.command(name="show")
def show_pipeline(name: str, /, *, json: Json = False) -> None:
    """Show a pipeline's steps and their runs."""
    with Client() as client:
        (print_json if json else _print_steps)(client.get_pipeline(name))


@app.command
def wait(name: str, /, *, json: Json = False) -> int:
    """Tell of each step until the pipeline ends, and exit with 0 if it succeeded. Ctrl-C leaves it going."""
    told: dict[str, str] = {}
    with Client() as client:
        pipeline, heard = client.get_pipeline(name), time.monotonic()
        while pipeline.phase == "Running":
            for step in pipeline.steps:
                news = (
                    step.state
                    + f" as {' '.join(step.runs[-1:])}" * bool(step.runs)
                    + f": {step.reason}" * bool(step.reason)
                )
                if news != told.get(step.name, "Waiting"):
                    told[step.name] = news
                    say(f"{step.name}: {news}")
            time.sleep(0.3)
            try:
                pipeline, heard = client.get_pipeline(name), time.monotonic()
            except Unreachable:
                if time.monotonic() > heard + RECONNECT_SECONDS:
                    raise
        with suppress(RunrigError):  # Whoever waited has now been told.
            client.read_notices(subject=name)
    (print_json if json else _print_steps)(pipeline)
    return int(pipeline.phase != "Succeeded")


@app.command
def start(
    repo: str,
    job: str,
    /,
    *,
    ref: str | None = None,
    env: Annotated[list[str] | None, Parameter(alias="-e", json_list=False)] = None,
    project: Project = None,
    detach: Annotated[bool, Parameter(alias="-d")] = False,
    json: Json = False,
) -> int:
    """Start a job by hand, with those that it needs and those that follow it, and wait for them.

    Parameters
    ----------
    ref
        A branch, a tag or a commit. By default, the default branch.
    env
        NAME=VALUE to set a variable in each of its runs.
    detach
        Print the pipeline's name and return.
    """
    with Client() as client:
        variables, project = dict(map(variable, env or [])), client.chosen_project(project)
        made = client.start_pipeline(repo, job, revision=ref, env=variables, project=project)
    if not detach:
        return wait(made.name, json=json)
    print_json(made) if json else print(made.name)
    return 0


@app.command
def stop(name: str, /, *, yes: Yes = False) -> None:
    """Stop a pipeline's runs, and start no more. It asks only about another's."""
    with Client() as client:
        found = client.get_pipeline(name)
        if found.phase == "Running" and found.user != client.status().user:
            confirm(f"Stop {name} of {found.user}?", yes)
        client.stop_pipeline(name)
    say(
        f"{name} is being stopped."
        if found.phase == "Running"
        else f"{name} had already ended: {found.phase}"
    )
