"""Listing and writing, on disk or in a bucket. A file appears whole under its name, or not at all."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runrig.archive._errors import InvalidError, MissingError
from runrig.archive._io import hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File, Stamp, disk_errors


def walk(place: str, access: Access) -> dict[str, Stamp]:
    """Every file at or below a place, hidden ones apart."""
    if hrefs.is_bucket(place):
        with access.service(place).client(place) as (client, bucket, prefix):
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
            found = {
                f"s3://{bucket}/{entry['Key']}": Stamp(entry["Size"], entry["ETag"].strip('"'))
                for page in pages
                for entry in page.get("Contents", ())
            }
        return {href: stamp for href, stamp in found.items() if href == place or hrefs.below(place, href)}
    if not hrefs.is_local(place):
        file = File(place, access)
        file.read(0, 1)
        assert file.stamp
        return {place: file.stamp}

    def fail(error: OSError) -> None:
        # Passing over a folder that cannot be listed would drop its scenes from the index.
        with disk_errors(error.filename):
            raise error

    with disk_errors(place):
        if not Path(place).is_dir():
            return {place: Stamp.of(Path(place).stat())}
        found, trees = {}, [Path(place).resolve()]

        def is_new(path: Path) -> bool:
            """A link is followed unless it overlaps what is walked already, which would repeat or loop."""
            if not path.is_symlink():
                return True
            target = path.resolve()
            if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in trees):
                return False
            trees.append(target)
            return True

        for folder, folders, names in os.walk(place, onerror=fail, followlinks=True):
            folders[:] = [name for name in sorted(folders) if name[0] != "." and is_new(Path(folder, name))]
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                found[str(path)] = Stamp.of(path.stat() if path.exists() else path.lstat())
        return found


def size_of(href: str, access: Access) -> int | None:
    try:
        if hrefs.is_bucket(href):
            return stamp.size if (stamp := walk(href, access).get(href)) else None
        return File(href, access).size
    except MissingError:
        return None


def writable(place: str | os.PathLike[str]) -> str:
    href = hrefs.absolute(place)
    if not (hrefs.is_local(href) or hrefs.is_bucket(href)):
        raise InvalidError(f"Cannot write to {hrefs.shown(href)}: give a path or an s3:// URL.")
    return href


@contextmanager
def writing(href: str, access: Access) -> Iterator[Path]:
    """A path to write to, whose contents go to `href` if the block succeeds."""
    if hrefs.is_bucket(href):
        with tempfile.TemporaryDirectory() as folder:
            yield (path := Path(folder, "upload"))
            with access.service(href).client(href) as (client, bucket, key):
                client.upload_file(str(path), bucket, key)
        return
    target = Path(href)
    path = target.with_name(f".{secrets.token_hex(6)}.part")
    with disk_errors(href):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield path
            path.replace(target)
        finally:
            path.unlink(missing_ok=True)


def remove(href: str, access: Access) -> None:
    if hrefs.is_bucket(href):
        with access.service(href).client(href) as (client, bucket, key):
            client.delete_object(Bucket=bucket, Key=key)
    else:
        Path(href).unlink(missing_ok=True)


@contextmanager
def locked(folder: str, purpose: str) -> Iterator[None]:
    """Wait for any other process that is doing the same in a folder. A bucket has no locks, nor Windows."""
    if not hrefs.is_local(folder) or os.name != "posix":
        yield
        return
    import fcntl

    with ExitStack() as stack:
        with disk_errors(folder):
            Path(folder).mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(Path(folder, f".{purpose}.lock").open("a")), fcntl.LOCK_EX)
        yield
