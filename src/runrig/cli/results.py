"""`runrig show`, `outputs` and `clean`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.filesize import decimal

from runrig.cli.runs import place_of, size_of
from runrig.cli.terminal import Json, Project, Yes, confirm, harmless, print_json, print_table, say, show
from runrig.client import Client
from runrig.model.errors import Invalid
from runrig.model.keeping import Cleaned, OutputFile


def show_run(name: str, /, *, json: Json = False) -> None:
    """Show what a run was made of: its commit, image, parameters and inputs."""
    with Client() as client:
        run = client.get_run(name)
    if json:
        return print_json(run)
    made = run.provenance
    given = {name: value for name, value in (run.env or {}).items() if not name.startswith("RUNRIG_")}
    facts = [
        ("Phase", run.phase + f": {run.reason}" * bool(run.reason)),
        ("User", f"{run.user}, in {run.project}"),
        ("Size", f"{size_of(run)} of {run.type}"),
        ("Where", place_of(run)),
        ("Priority", str(run.priority or "")),
        ("Retries", str(run.retries or "")),
        *(
            ("Attempt", f"{each.number} on {', '.join(each.nodes)}: {each.outcome}")
            for each in run.attempts
            if each.outcome
        ),
        ("Sweep", f"{run.sweep.name}, index {run.sweep.index}" if run.sweep else None),
        ("Command", shlex.join(run.command)),
        ("Image", run.image),
        ("Digest", run.image_digest),
        ("Commit", run.commit and f"{run.commit} of {made.repository or 'the folder that was sent'}"),
        ("Code", made.code or (run.directory and f"{run.directory}, in place; no copy was kept")),
        ("Pipeline", made.pipeline and f"{made.pipeline}, job {made.job}"),
        *(("Parameter", "=".join(pair)) for pair in (made.parameters | given).items()),
        *(
            ("Model", f"{each.model}@{each.version}")
            if each.model
            else ("Input", f"the outputs of {each.run}")
            for each in made.inputs
        ),
        ("Secrets", ", ".join(made.secrets)),
        ("Repeats", made.rerun_of),
    ]
    for title, fact in facts:
        if fact:
            print(f"{title:<10} {harmless(fact)}")
    return None


def _print_files(files: Sequence[OutputFile]) -> None:
    print_table([{"PATH": file.path, "SIZE": decimal(file.bytes)} for file in files])


def report_files(files: Sequence[Path], to: Path) -> None:
    say(f"Fetched {len(files):,} file{'s' * (len(files) != 1)} into {to}.")
    print(harmless(str(to)))


def outputs(
    name: str,
    to: Path | None = None,
    /,
    *,
    path: str | None = None,
    list: Annotated[bool, Parameter(alias="-l")] = False,
    json: Json = False,
) -> None:
    """Fetch what a run wrote to $RUNRIG_OUTPUT, and print the folder that it is in.

    Parameters
    ----------
    to
        The folder to put it in. By default, one with the run's name. Files of the same names are replaced.
    path
        This file or folder alone.
    list
        List the files, and fetch nothing.
    json
        List them as JSON, and fetch nothing.
    """
    with Client() as client:
        run, files = client.get_run(name), client.outputs(name)
        if list or json or (run.phase.ended and not files):
            none = f"{name} has not ended yet."
            if run.phase.ended:
                kept = f"No outputs of {name} were kept: {run.reason}."
                none = kept if run.reason else f"{name} wrote nothing to $RUNRIG_OUTPUT."
            show(files, json, _print_files, none)
        elif to and not path and not to.is_dir() and str(to) in {file.path for file in files}:
            raise Invalid(
                f"{to} would be a folder for all the outputs: for that file alone, give --path {to}"
            )
        else:
            report_files(client.fetch_outputs(name, to or name, path=path), to or Path(name))


def _print_cleaned(cleaned: Sequence[Cleaned]) -> None:
    print_table([{"WHAT": each.kind, "OF": each.name, "SIZE": decimal(each.bytes)} for each in cleaned])


def clean(
    *, older_than: str, project: Project = None, dry_run: bool = False, yes: Yes = False, json: Json = False
) -> None:
    """Remove the outputs, code and built images of a project's old runs. What a model needs stays.

    Parameters
    ----------
    older_than
        Of runs that ended longer ago than this, such as 90d.
    dry_run
        List the outputs and code that would go, and remove nothing.
    """
    with Client() as client:
        project = client.chosen_project(project)
        cleaned = client.clean(older_than, dry_run=True, project=project)
        if not dry_run:
            size = decimal(sum(each.bytes for each in cleaned))
            confirm(f"Remove {size} of {project}'s outputs and code, and its unused builds, for good?", yes)
            cleaned = client.clean(older_than, project=project)
    show(cleaned, json, _print_cleaned, "No outputs or code are both that old and unneeded.")
