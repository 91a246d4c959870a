"""Which archive `ee` reads. A collection keeps the archive that was current when it was named."""

import os
from typing import Any

from runrig.archive._catalogs.archives import Archive
from runrig.archive._catalogs.interface import Catalog
from runrig.archive._errors import InvalidError
from runrig.archive._io import s3

_current: Archive | None = None


def Initialize(
    credentials: Any = None,
    *,
    archive: str | os.PathLike[str] | Catalog | None = None,
    token: str | None = None,
    names: str | os.PathLike[str] | None = None,
    substitutes: bool = False,
    project: Any = None,
    url: Any = None,
    opt_url: Any = None,
) -> None:
    """Choose the archive: a preset, a STAC URL or file, an index folder, or a plug-in.

    The default is RUNRIG_ARCHIVE, or else "earth-search". `token` is sent as a bearer token to the archive's
    own host. `names` is a file of further names. `substitutes` accepts a product that differs from Earth
    Engine's. Earth Engine's own arguments are accepted and ignored.
    """
    global _current  # noqa: PLW0603
    if isinstance(credentials, str | os.PathLike | Catalog) and credentials != "persistent":
        archive = archive or credentials
    s3.forget()
    _current = Archive(
        archive or os.environ.get("RUNRIG_ARCHIVE") or "earth-search", token, names, substitutes
    )


def Authenticate(*args: Any, **kwargs: Any) -> bool:
    """There is no account to log in to. It is here so that Earth Engine's scripts run."""
    return True


def Reset() -> None:
    """Forget the archive."""
    global _current  # noqa: PLW0603
    _current = None


def collections() -> list[dict[str, Any]]:
    """The names that ee.ImageCollection takes here: each `id`, and the collections that it comes `from`."""
    return [{"id": name, "from": sources} for name, sources in required(None).collections().items()]


def current() -> Archive | None:
    if _current is None and os.environ.get("RUNRIG_ARCHIVE"):
        Initialize()
    return _current


def required(archive: Archive | None) -> Archive:
    if not (archive := archive or current()):
        raise InvalidError(
            'No archive is chosen. Call ee.Initialize(archive="earth-search"), or set RUNRIG_ARCHIVE.'
        )
    return archive
