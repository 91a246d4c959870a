"""`runrig backup` and `restore`. They work on the home itself, so they need no server."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rich.filesize import decimal

from runrig.cli.terminal import Several, Yes, confirm, moment, say
from runrig.client.locating import home_folder
from runrig.model.base import shorten
from runrig.model.errors import Invalid, Unavailable

if TYPE_CHECKING:
    from runrig.server.backups.container import Manifest

# Each part that can be left out, and what a restore then lacks.
PARTS = {
    "logs": "The logs of earlier runs are empty",
    "outputs": "Earlier runs cannot be repeated, and models are listed but have no files",
    "buckets": "Buckets that are folders are empty",
    "disks": "Workspaces and volumes are empty",
}


def _clear_up_when_ended() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _about(manifest: "Manifest") -> str:
    return f"as of {moment(manifest.taken_at)}" + f", without {', '.join(manifest.without)}" * bool(
        manifest.without
    )


def backup(file: Path, /, *, without: Several = None, system: bool = False, yes: Yes = False) -> None:
    """Copy the records, keys, repositories, logs, outputs, buckets and disks into one file.

    Run it as the server's account, with its RUNRIG_HOME and RUNRIG_DATABASE_URL. The server may be running.
    Whoever can read the file has all that the server has.

    Parameters
    ----------
    without
        Leave out any of logs, outputs (with runs' code, and models' files), buckets and disks (workspaces and
        volumes), with commas between them.
    system
        Back up a shared workstation.
    """
    from runrig.server.backups.taking import take
    from runrig.server.settings import variable

    parts = {part for each in without or () for part in each.lower().replace(",", " ").split()}
    if unknown := parts - {*PARTS}:
        raise Invalid(f"a backup has no part {shorten(min(unknown))}: give any of {', '.join(PARTS)}")
    file = Path(os.path.realpath(os.path.expanduser(file)))  # noqa: PTH111
    if os.path.isfile(file):  # noqa: PTH113
        confirm(f"Replace {file}?", yes)
    elif os.path.lexists(file):
        raise Invalid(f"{file} is not a plain file: give the name of one, such as runrig.tar")
    _clear_up_when_ended()
    manifest, missed = take(home_folder(system), variable("RUNRIG_DATABASE_URL"), system, file, parts)
    say(f"{file} has the server {_about(manifest)}, in {decimal(file.stat().st_size)}.")
    if manifest.key and not manifest.has_key:
        say("It does not hold RUNRIG_SECRET_KEY, which a restore needs: keep that too.")
    if missed:
        for path, why in missed[:10]:
            say(f"  {path}: {why}")
        raise Unavailable(f"it lacks {len(missed):,} file(s) or folder(s), and has all the rest: see to them")


def restore(
    file: Path,
    /,
    *,
    take_over: bool = False,
    new_key: bool = False,
    system: bool = False,
    dry_run: bool = False,
) -> None:
    """Fill an empty home from a backup. The records go to SQLite, or to RUNRIG_DATABASE_URL if that is set.

    Local work that was unfinished comes back stopped, and triggers come back paused.

    Parameters
    ----------
    take_over
        The old server has ended for good: let what was waiting run, and leave the triggers on.
    new_key
        Go on without the old RUNRIG_SECRET_KEY. Secrets and credentials must then be set again.
    system
        Restore a shared workstation. It needs root.
    dry_run
        Check the file and the key, and change nothing.
    """
    from runrig.server.backups import restoring
    from runrig.server.settings import variable

    file, home = Path(os.path.expanduser(file)), home_folder(system)  # noqa: PTH111
    if dry_run:
        say(f"{file} is whole, and has a server {_about(restoring.check(file, new_key))}.")
        return
    _clear_up_when_ended()
    os.umask(0o077)
    manifest, settled = restoring.restore(
        file, home, variable("RUNRIG_DATABASE_URL"), system, take_over, new_key
    )
    say(f"{home} has the server {_about(manifest)}.")
    for part in manifest.without:
        say(f"{PARTS[part]}, since it has no {part}.")
    if settled.lost and "outputs" not in manifest.without:
        say(f"The outputs or code of {settled.lost:,} run(s) were not in it, and count as cleaned up.")
    if settled.stopped:
        say(f"{settled.stopped:,} unfinished run(s) are now stopped: `runrig rerun` repeats one.")
    if settled.paused:
        say(f"{settled.paused:,} trigger(s) are paused: `runrig triggers resume` starts them again.")
    say(f"Start it with `runrig up{' --system' * system}`, and the options that it had, such as --fleet.")
