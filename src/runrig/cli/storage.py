"""`runrig storage`. The server gives the keys, and the objects travel over S3."""

import gc
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from runrig.cli.terminal import (
    Count,
    Json,
    Yes,
    ask,
    ask_secret,
    confirm,
    moment,
    print_json,
    print_table,
    say,
    show,
)
from runrig.client import Client
from runrig.model.base import shorten
from runrig.model.errors import Forbidden, Invalid, NotFound
from runrig.model.quantities import MIB, describe_size, format_size
from runrig.model.storage import REGION, BucketStatus, StoredObject, Transferred

if TYPE_CHECKING:
    from runrig.storage.trees import Remote

app = App(name="storage", help="Copy files to and from your buckets, and show their keys.")

Recursive = Annotated[bool, Parameter(alias="-r", help="Take all that is under it.")]
Parallel = Annotated[Count, Parameter(help="How many files travel at once, up to 48.")]
_QUIET_SECONDS = 10


def _amount(size: int) -> str:
    return describe_size(size) if size >= MIB else f"{size >> 10}Ki" if size >= 10_000 else f"{size}B"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _split(place: str) -> tuple[str, str]:
    bucket, _, key = place.removeprefix("s3://").partition("/")
    if not bucket or bucket.endswith(":") or place.encode(errors="replace").decode() != place:
        raise Invalid(f"{shorten(place)} is not a place in a bucket: write s3://BUCKET/PATH, in UTF-8")
    return bucket, key


def _remote(client: Client, place: str, writes: bool = False) -> "Remote":
    from runrig.storage.s3 import S3Bucket
    from runrig.storage.trees import Remote

    bucket, key = _split(place)
    if not (keys := client.bucket_keys(bucket)).writable and writes:
        raise Forbidden(f"you may only read {bucket}: ask an owner of its project to make you a member")
    return Remote(S3Bucket(keys), key)


def _print_buckets(buckets: Sequence[BucketStatus]) -> None:
    print_table(
        [
            {
                "NAME": f"s3://{b.name}",
                "OF": f"project {b.project}" if b.project else f"user {b.user}" if b.user else "nobody now",
                "PLACE": b.place,
                "USED": None if b.used_bytes is None else _amount(b.used_bytes),
                "QUOTA": b.quota and format_size(b.quota),
                "YOU MAY": "write" if b.writable else "read",
            }
            for b in buckets
        ]
    )


def _print_objects(objects: Sequence[StoredObject]) -> None:
    print_table(
        [
            {
                "MODIFIED": each.modified and moment(each.modified),
                "SIZE": None if each.size is None else _amount(each.size),
                "KEY": each.key,
            }
            for each in objects
        ]
    )


@app.default
def overview(*, json: Json = False) -> None:
    """List your buckets."""
    ls(json=json)


@app.command(name=["ls", "list"])
def ls(place: str | None = None, /, *, recursive: Recursive = False, json: Json = False) -> None:
    """List your buckets, or what is at s3://BUCKET/PATH."""
    with Client() as client:
        if place is None:
            return show(client.buckets(), json, _print_buckets)
        bucket, key = _split(place)
        prefix = key and key.removesuffix("/") + "/"
        if recursive:
            entries = _remote(client, place).bucket.list(prefix)
            found = [StoredObject(key=e.key, size=e.size, modified=e.modified) for e in entries]
        else:
            found = [*client.objects(bucket, prefix)]
        found = found or [each for each in client.objects(bucket, key) if each.key == key]
    if key and not found:
        raise NotFound(f"there is nothing at {shorten(place, 200)}: see `runrig storage ls s3://{bucket}`")
    return show(found, json, _print_objects, f"{bucket} is empty: fill it with `runrig storage cp`.")


@contextmanager
def _progress() -> Iterator[Callable[[int, int, int, int], None]]:
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.DownloadColumn(True), progress.TransferSpeedColumn()
        with progress.Progress(
            "{task.description}", *columns, console=Console(stderr=True), transient=True
        ) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, files, at, size: bar.update(
                task, description=f"{done}/{files} files", completed=at, total=size
            )
        return
    told_at = time.monotonic()

    def tell(done: int, files: int, at: int, size: int) -> None:
        nonlocal told_at
        if time.monotonic() - told_at > _QUIET_SECONDS:
            told_at = time.monotonic()
            say(f"{done} of {files} files, {_amount(at)} of {_amount(size)}")

    yield tell


def _copy(source: str, target: str, tree: bool, trusts_times: bool, parallel: str, json: bool) -> None:
    from runrig.storage.trees import Copy

    if not (re.fullmatch("[0-9]{1,2}", parallel) and 1 <= int(parallel) <= 48):
        raise Invalid(f"--parallel: give a whole number from 1 to 48, not {shorten(parallel)}")
    if "://" not in source + target or not (source and target):
        raise Invalid("name two places, and write at least one as s3://BUCKET/PATH")
    with Client() as client:
        origin = _remote(client, source) if "://" in source else Path(source)
        goal = _remote(client, target, writes=True) if "://" in target else Path(target)
    gc.freeze()  # What has been imported stays, so looking through it again only costs time.
    copy = Copy(trusts_times, int(parallel))
    try:
        if isinstance(goal, Path) and target.endswith("/"):
            goal.mkdir(parents=True, exist_ok=True)
        (copy.add_tree if tree else copy.add_file)(origin, goal)
    except OSError as error:
        raise Invalid(f"cannot use {shorten(error.filename, 200)} ({error.strerror}): check it") from None
    with _progress() as report:
        done = copy.run(report)
    if json:
        return print_json(done)
    unchanged = f"; {done.unchanged} there already" * bool(done.unchanged)
    return say(f"Copied {_counted(done.files, 'file')} ({_amount(done.bytes)}){unchanged}.")


@app.command
def cp(
    source: str,
    target: str,
    /,
    *,
    recursive: Recursive = False,
    parallel: Parallel = "16",
    json: Json = False,
) -> None:
    """Copy a file, or what a folder holds, to or from s3://BUCKET/PATH. Run it again to resume."""
    _copy(source, target, recursive, False, parallel, json)


@app.command
def sync(source: str, target: str, /, *, parallel: Parallel = "16", json: Json = False) -> None:
    """Copy what is new or changed in a folder, judging by size and time first. Nothing is removed."""
    _copy(source, target, True, True, parallel, json)


@app.command(name=["rm", "remove"])
def rm(place: str, /, *, recursive: Recursive = False, yes: Yes = False, json: Json = False) -> None:
    """Remove an object or a folder for good, with any upload to it that was cut off."""
    from runrig.storage.multipart import unfinished

    with Client() as client:
        bucket, key = remote = _remote(client, place, writes=True)
    entries = [*bucket.list(remote.prefix)] if recursive else []
    if key and not entries and (entry := bucket.stat(key)):
        entries = [entry]
    uploads = [*unfinished(bucket, remote.prefix)] if recursive else []
    uploads += [each for each in unfinished(bucket, key) if each.key == key and each not in uploads]
    if not (entries or uploads):
        if any(bucket.level(remote.prefix, None, 1)):
            raise Invalid(f"{remote} is a folder: add --recursive")
        raise NotFound(
            f"there is nothing at {shorten(place, 200)}: see `runrig storage ls s3://{bucket.name}`"
        )
    gone = Transferred(files=len(entries), bytes=sum(entry.size for entry in entries))
    what = f"{_counted(gone.files, 'object')} ({_amount(gone.bytes)})"
    what += f" and {_counted(len(uploads), 'unfinished upload')}" * bool(uploads)
    confirm(f"Remove {what} at {remote} for good?", yes)
    bucket.delete_many(entry.key for entry in entries)
    for upload in uploads:
        upload.abort()
    print_json(gone) if json else say(f"Removed {what}.")


@app.command
def keys(
    bucket: str, /, *, renew: bool = False, everyone: bool = False, yes: Yes = False, json: Json = False
) -> None:
    """Print your keys for a bucket, as variables for a shell: `eval "$(runrig storage keys BUCKET)"`.

    Parameters
    ----------
    renew
        End the keys that you had, and make new ones.
    everyone
        With --renew, end all other members' keys and those of runs too. For owners.
    """
    name = _split(bucket)[0]
    if everyone and not renew:
        raise Invalid("--everyone says whose keys to end: add --renew")
    with Client() as client:
        if renew:
            client.bucket_keys(name)
            whose = "all keys" if everyone else "your keys"
            confirm(f"End {whose} for {name}? Runs that have them will lose the bucket.", yes)
            client.revoke_bucket_keys(name, everyone=everyone)
        found = client.bucket_keys(name)
    if json:
        return print_json(found)
    return print("\n".join(f"export {key}={shlex.quote(value)}" for key, value in found.variables().items()))


@app.command
def quota(bucket: str, size: str | None = None, /, *, json: Json = False) -> None:
    """Show how full a bucket is. An administrator may give a SIZE, such as 500Gi, or `none`."""
    name = _split(bucket)[0]
    with Client() as client:
        if size is not None:
            client.set_quota(name, None if size.lower() == "none" else size)
        show(client.get_bucket(name), json, _print_buckets)


@app.command
def attach(
    bucket: str,
    /,
    *,
    endpoint: str,
    region: str = REGION,
    project: str | None = None,
    user: str | None = None,
    json: Json = False,
) -> None:
    """Give a project or a user a bucket on another S3. It asks for the keys, or reads them as two lines.

    Parameters
    ----------
    endpoint
        Such as https://s3.eu-west-1.amazonaws.com.
    """
    name, path = _split(bucket)
    if path or bool(project) == bool(user):
        raise Invalid("a whole bucket goes to one owner: give its name alone, and either --project or --user")
    access, secret = ask("Access key").strip(), ask_secret("Secret key").strip()
    with Client() as client:
        attached = client.attach_bucket(
            name, endpoint, access, secret, region=region, project=project, user=user
        )
    show(attached, json, _print_buckets)
    say("runrig enforces no quota there, and cannot take those keys back from someone who leaves.")


@app.command
def detach(bucket: str, /, *, yes: Yes = False) -> None:
    """Let go of an attached bucket, or of an empty one whose owner is gone. No object is deleted."""
    name = _split(bucket)[0]
    with Client() as client:
        if client.get_bucket(name).place == "attached":
            confirm(f"Detach {name}? Its owner gets an empty bucket in its place.", yes)
        client.remove_bucket(name)
    say(f"runrig no longer knows {name}.")
