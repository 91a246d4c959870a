"""Read a CSV file by the names of its columns, and tell its faults by line."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from runrig.devices.files import read_limited
from runrig.model.base import shorten
from runrig.model.errors import Invalid
from runrig.model.quantities import MIB

MAX_BYTES = 64 * MIB
_MOST_TITLE_LINES = 20
_NUMBER = re.compile(r"[-+]?[0-9]{1,20}([.,][0-9]{1,20})?([eE][-+]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SEPARATED = re.compile(r"[0-9]\W[0-9]{3}")


def _column(title: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", title.lower()))


class Row(dict[str, str]):
    """Its cells by column. One that the file lacks is empty."""

    place: str

    def __missing__(self, column: str) -> str:
        return ""

    def error(self, message: str) -> Invalid:
        return Invalid(f"{self.place}: {message}")

    def number(self, column: str, most: int, least: int = 0) -> Decimal:
        text = self[column]
        if _GROUPED.fullmatch(text) or not _NUMBER.fullmatch(text):
            hint = ", with no thousands separator" * bool(_SEPARATED.search(text))
            raise self.error(f"{column} is {shorten(text) if text else 'empty'}: write a plain number{hint}")
        if not least <= (number := Decimal(text.replace(",", "."))) <= most:
            raise self.error(f"{column} is {shorten(text)}: give a number from {least} to {most}")
        return number

    def whole(self, column: str, most: int, least: int = 0) -> int:
        if (number := self.number(column, most, least)) % 1:
            raise self.error(f"{column} is {shorten(self[column])}: give a whole number")
        return int(number)


def read_table(path: Path, what: str, needed: Sequence[str]) -> Iterator[Row]:
    """The header is the first line with the needed columns, in any order and letter case."""
    try:
        text = read_limited(path, MAX_BYTES, what).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from None
    lines = io.StringIO(text, newline=None).readlines()
    skipped, separator, columns = _header(path, what, lines, needed)
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if not any(cell.strip() for cell in cells) or cells[0].startswith("#"):
                continue
            row = Row(zip(columns, map(str.strip, cells), strict=False))
            row.place = f"{path}, line {skipped + reader.line_num}"
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise row.error(f"it has more cells than the header: quote any that holds {separator!r}")
            if _column(cells[0]) in ("total", "totals", "subtotal", "grand_total", "sum"):
                raise row.error(f"{shorten(cells[0])} looks like a sum of other lines: remove or rename it")
            yield row
    except csv.Error as error:
        line = skipped + reader.line_num
        raise Invalid(f"{path}, line {line}: this is not CSV ({error}). Check its quotes") from None


def _header(path: Path, what: str, lines: list[str], needed: Sequence[str]) -> tuple[int, str, list[str]]:
    missing = list(needed)
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        for separator in ",;\t|":
            columns = [_column(title) for title in line.split(separator)]
            missing = min(missing, [name for name in needed if name not in columns], key=len)
            if missing:
                continue
            if twice := [name for name in dict.fromkeys(columns) if name and columns.count(name) > 1]:
                raise Invalid(f"{path}, line {number}: two columns are named {shorten(twice[0])}: keep one")
            return number, separator, columns
    raise Invalid(f"{path} has no column {missing[0]}: a {what} starts with the header {','.join(needed)}")
