"""Read a file that a user names, within a limit."""

from pathlib import Path

from runrig.model.errors import Invalid
from runrig.model.quantities import describe_size


def read_limited(path: Path, limit: int, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Invalid(f"cannot read the {what} {path}: {error.strerror}. Check the path") from None
    if len(data) > limit:
        raise Invalid(f"{path} is over {describe_size(limit)}, the limit for a {what}. Check that it is one")
    return data
