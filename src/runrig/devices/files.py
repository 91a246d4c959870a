"""Read a file that a user names, within limits, and write one so that nobody sees half of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from runrig.model.base import Input, explain
from runrig.model.errors import Invalid
from runrig.model.quantities import MIB, describe_size

T = TypeVar("T", bound=Input)

MAX_YAML_BYTES, MAX_YAML_DEPTH = MIB, 16
MAX_YAML_VALUES = 500_000  # As many as so large a file can hold with no alias.


def read_limited(path: Path, limit: int, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Invalid(f"cannot read the {what} {path!s:.300}: {error.strerror}. Check the path") from None
    if len(data) > limit:
        most = describe_size(limit) if limit >= MIB else f"{limit >> 10}Ki"
        raise Invalid(f"{path} is over {most}, the limit for a {what}. Check that it is one")
    return data


def write_whole(path: Path, text: str, mode: int | None = None) -> None:
    """It survives a loss of power, which is how a sick machine often ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    if mode:
        draft.chmod(mode)
    draft.replace(path)


class _DecimalsAsText(RoundTripConstructor):
    """The version 570.10 is not the number 570.1."""


_DecimalsAsText.add_constructor("tag:yaml.org,2002:float", lambda _, node: node.value)


class _AllAsText(RoundTripConstructor):
    """For values that become variables, where `true`, `007` and a date should arrive as they were written."""


for _tag in ("float", "int", "bool", "timestamp"):
    _AllAsText.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _is_within(document: object, values: int, text: int) -> bool:
    """Aliases can make a short file a huge document, or an endless one."""
    level = [document]
    for _ in range(4 * MAX_YAML_DEPTH):
        below: list[object] = []
        for value in level:
            if isinstance(value, str | bytes):
                text -= len(value)
            elif isinstance(value, dict | list | tuple):
                below += value.values() if isinstance(value, dict) else value
                text -= sum(len(str(key)) for key in value) if isinstance(value, dict) else 0
            if text < 0 or len(below) > values:
                return False
        if not below:
            return True
        level, values = below, values - len(below)
    return False


class YamlFile:
    """A file of `key: value` pairs, whose faults are told by line. `example` is the smallest sound one.

    If its `text` is given, `path` only names it.
    """

    def __init__(
        self,
        path: Path | str,
        what: str,
        example: str,
        text: str | bytes | None = None,
        *,
        decimals_as_text: bool = False,
        all_as_text: bool = False,
        most_values: int = MAX_YAML_VALUES,
        most_text: int = 16 * MAX_YAML_BYTES,
    ) -> None:
        self._path, yaml = path, YAML()
        yaml.max_depth = MAX_YAML_DEPTH
        if decimals_as_text or all_as_text:
            yaml.Constructor = _AllAsText if all_as_text else _DecimalsAsText
        data = read_limited(Path(path), MAX_YAML_BYTES, what) if text is None else text
        try:
            self.document = yaml.load(data)
        except MarkedYAMLError as error:
            line = (error.problem_mark or error.context_mark).line + 1
            problem = " ".join(str(error.problem).split())[:160]
            raise Invalid(
                f"{path}, line {line}: this is not valid YAML ({problem}). "
                "Check the brackets, colons and indentation (spaces, not tabs), start a title with #, "
                "and quote a value that has a colon or starts with *"
            ) from None
        except YAMLError:
            raise Invalid(f"{path} is not YAML text: save it as UTF-8, like `{example}`") from None
        except Exception:  # The library lets through whatever making a value raised.
            raise Invalid(
                f"{path} has a date, number, tag or key that YAML cannot read: put it in quotes"
            ) from None
        if not isinstance(self.document, dict):
            raise Invalid(f"{path} is not a {what}: write one like `{example}`")
        if not _is_within(self.document, most_values, most_text):
            raise Invalid(f"{path} is too large once its aliases are filled in: use fewer")

    def read(self, kind: type[T]) -> T:
        try:
            return kind.model_validate(self.document)
        except ValidationError as error:
            raise self.error(error.errors()[0]["loc"], explain(error.errors())) from None

    def error(self, place: Sequence[int | str], message: str) -> Invalid:
        return Invalid(f"{self._path}, line {self.line_of(place)}: {message}")

    def line_of(self, place: Sequence[int | str]) -> int:
        """The deepest line of the file that the place reaches."""
        line = 0
        document: Any = self.document
        for part in place:
            if isinstance(document, dict):
                key = next((key for key in document if str(key).lower() == str(part).lower()), None)
            else:
                key = part if isinstance(document, list) and part in range(len(document)) else None
            if key is not None and hasattr(document, "lc"):  # What a tag such as !!pairs made has no lines.
                line = (document.lc.data or {}).get(key, [line])[0]
                document = document[key]
        return line + 1
