"""Addresses. An href is an absolute path, or an http, https or s3 URL; nothing else is ever opened."""

import os
import posixpath
import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from runrig.archive._errors import InvalidError

Place = str | os.PathLike[str]
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")


def is_local(href: str) -> bool:
    return not _SCHEME.match(href)


def is_bucket(href: str) -> bool:
    return href.startswith("s3://")


def absolute(place: str | os.PathLike[str]) -> str:
    """The href of something that the user named."""
    text = os.fspath(place)
    if text.startswith("file://"):
        text = url2pathname(urlsplit(text).path)
    if not (scheme := _SCHEME.match(text)):
        return os.path.normpath(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111
    if scheme[1] not in ("http", "https", "s3"):
        raise InvalidError(f"Cannot open {shown(text)}: use a path, or an http, https or s3 URL.")
    return text


def resolve(document: str, href: str) -> str:
    """The href of a link in a document. A remote document cannot name a file on this machine."""
    if href.startswith("file://"):
        if not is_local(document):
            raise InvalidError(f"{shown(document)} is remote, and may not link to the local file {href}.")
        return absolute(href)
    if not is_local(href):
        return href
    if is_local(document):
        return os.path.normpath(Path(document).parent / href)
    if is_bucket(document):
        bucket, key = split_bucket(document)
        return f"s3://{bucket}" + posixpath.normpath(posixpath.join("/", posixpath.dirname(key), href))
    return urljoin(document, href)


def child(folder: str, name: str) -> str:
    return str(Path(folder) / name) if is_local(folder) else f"{folder.rstrip('/')}/{name}"


def below(folder: str, href: str) -> str | None:
    """The path from a folder down to an href, or None if it lies elsewhere."""
    prefix = folder.replace(os.sep, "/").rstrip("/") + "/"
    path = href.replace(os.sep, "/")
    return path[len(prefix) :] if path.startswith(prefix) else None


def split_bucket(href: str) -> tuple[str, str]:
    bucket, _, key = href.removeprefix("s3://").partition("/")
    return bucket, key


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}".lower()


def shown(href: str) -> str:
    """An href for a message: a query string or a password may be a secret."""
    return href if is_local(href) else re.sub(r"//[^/]*@", "//", href.partition("?")[0], count=1)
