"""What all models share: camelCase on the wire, immutability, and the rules for names and labels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from runrig.model.errors import Invalid

NAME_LENGTH = 63
LOCAL_CLUSTER = "local"
DEFAULT_PROJECT = "default"
PROJECT_PREFIX = "runrig-"  # With a project's name, it names the project's namespace.

T = TypeVar("T")


def _wire_name(field: str) -> str:
    return to_camel(field).replace("Mib", "MiB")


class Model(BaseModel):
    """Unknown fields are ignored, so that an older client can read a newer server."""

    model_config = ConfigDict(
        alias_generator=_wire_name,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,
    )

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Input(Model):
    """Something that a person writes, where an unknown field is a mistake to point out."""

    model_config = ConfigDict(extra="forbid", defer_build=False)  # FastAPI cannot defer a request's body.

    @classmethod
    def checked(cls, **values: Any) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise Invalid(explain(error.errors())) from None


class Resource(Model):
    """Something that a cluster holds. `revision` rises with each change; 0 means not yet created."""

    name: str
    revision: int = 0


class Page(Model, Generic[T]):
    items: list[T]
    total: int


def shorten(text: object, length: int = 40) -> str:
    """Quote someone's input for a message: on one line, and cut where it is long."""
    quoted = repr(text)
    return quoted if len(quoted) <= length else quoted[: length - 3] + "..."


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Put the first of pydantic's errors in one line, with its place."""
    error = next(iter(errors))
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        cause = "this is required; add it"
    elif error["type"] == "extra_forbidden":
        cause = "there is no such field; check its spelling"
    elif error["type"] == "too_long":
        cause = f"this has too many entries: give up to {error['ctx']['max_length']:,}"
    elif error["type"] in ("model_type", "dict_type"):
        cause = f"should be a set of `key: value` pairs, not {shorten(error['input'])}"
    else:
        cause = f"{error['msg'].removeprefix('Input ')}, not {shorten(error['input'])}"
    return f"{place.lstrip('.')[:80]}: {cause}" if place else cause


def slug(text: str, length: int = NAME_LENGTH) -> str:
    """The nearest valid name; empty if the text has no Latin letter."""
    words = re.sub(r"[^a-z0-9]+", "-", text.lower())
    return words.lstrip("-0123456789")[:length].rstrip("-")


def _check_name(name: str) -> str:
    if len(name) > NAME_LENGTH or not re.fullmatch(r"[a-z]([a-z0-9-]*[a-z0-9])?", name):
        raise Invalid(
            f"{shorten(name)} is not a valid name: use up to {NAME_LENGTH} lowercase letters, digits and "
            f"inner hyphens, starting with a letter, such as {slug(name, 30) or 'my-name'!r}"
        )
    return name


def _one_line(length: int) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > length or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
            raise Invalid(f"use up to {length} characters on one line")
        return text

    return AfterValidator(check)


Name = Annotated[str, AfterValidator(_check_name)]
Label = Annotated[str, _one_line(64), Field(json_schema_extra={"maxLength": 64})]
Sentence = Annotated[str, _one_line(200), Field(json_schema_extra={"maxLength": 200})]
