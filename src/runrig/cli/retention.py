"""`runrig retention`."""

from datetime import timedelta

from runrig.cli.terminal import Json, Yes, confirm, print_json, print_table
from runrig.client import Client
from runrig.model.retention import RetentionChange, span_of


def retention(
    *,
    logs: str | None = None,
    runs: str | None = None,
    audit: str | None = None,
    notices: str | None = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Show how long logs and history are kept. An administrator sets each to such as 90d, 2y or forever.

    Card-hours stay, and so does all that a model's version needs. `runrig clean` removes outputs.

    Parameters
    ----------
    logs
        The logs of runs that have ended.
    runs
        Ended runs that have no outputs left, with their logs, events and pipelines.
    audit
        Entries of the audit log.
    notices
        Notices, read or not.
    """
    change = RetentionChange.checked(logs=logs, runs=runs, audit=audit, notices=notices)
    given = change.model_dump(exclude_none=True)
    with Client() as client:
        kept = client.retention()
        if shorter := [
            f"{name} older than {new}"
            for name, new in given.items()
            if (span_of(new) or timedelta.max) < (span_of(getattr(kept, name)) or timedelta.max)
        ]:
            confirm(f"Remove {' and '.join(shorter)}, in every project, from now on?", yes)
        if given:
            kept = client.set_retention(**given)
    if json:
        print_json(kept)
    else:
        print_table([{"WHAT": name, "KEPT": span} for name, span in kept.model_dump().items()])
