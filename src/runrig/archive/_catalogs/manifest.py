"""The file that makes a folder an index. It is replaced last, so readers see a change whole or not at all."""

from functools import lru_cache
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from runrig.archive._errors import InvalidError, MissingError
from runrig.archive._io import folders, hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import document, parse_json

NAME = "runrig-index.json"
FORMAT = 1
PART = r"part-[0-9a-f]{16}"


class PartEntry(BaseModel):
    file: Annotated[str, Field(pattern=rf"^{PART}\.parquet$")]
    bytes: int  # Of its items' JSON.
    collections: dict[str, int]
    groups: list[tuple[float, float, float, float, int, int]]

    @property
    def sources(self) -> str:
        """The file that says which files its items came from. Only the indexer reads it."""
        return self.file.replace(".parquet", ".sources")


class Manifest(BaseModel):
    format: int = FORMAT
    parts: list[PartEntry]


def read(folder: str, access: Access) -> Manifest | None:
    href = hrefs.child(folder, NAME)
    try:
        return _parse(document(href, access), href)
    except MissingError:
        return None


@lru_cache(4)
def _parse(content: bytes, href: str) -> Manifest:
    parsed = parse_json(content, href)
    if isinstance(parsed, dict) and isinstance(parsed.get("format"), int) and parsed["format"] > FORMAT:
        raise InvalidError(
            f"{hrefs.shown(href)} has format {parsed['format']}, which is newer than this release. "
            "Upgrade runrig."
        )
    try:
        return Manifest.model_validate(parsed)
    except ValidationError:
        raise InvalidError(f"{hrefs.shown(href)} is damaged. Delete it and index again.") from None


def write(folder: str, access: Access, manifest: Manifest) -> None:
    with folders.writing(hrefs.child(folder, NAME), access) as path:
        path.write_text(manifest.model_dump_json(), encoding="utf-8")
