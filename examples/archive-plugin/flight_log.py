"""A catalogue that is not STAC: an SQLite table of survey flights.

    CREATE TABLE flights (survey TEXT, name TEXT, flown TEXT, west REAL, south REAL, east REAL, north REAL,
                          altitude REAL, file TEXT)

With this package installed, `ee.Initialize(archive="flights:/data/flights.db")` searches it.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from runrig.archive import ArchiveError, Catalog, Query


class FlightLog(Catalog):
    def __init__(self, location: str) -> None:
        """`location` is whatever follows the colon."""
        self.path = Path(location).absolute()

    def _rows(self, statement: str, *values: Any) -> list[Any]:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
                database.row_factory = sqlite3.Row
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise ArchiveError(f"{self.path} is not a flight log ({error}). Check the path.") from None

    def collections(self) -> list[str]:
        return [row["survey"] for row in self._rows("SELECT DISTINCT survey FROM flights")]

    def search(self, query: Query) -> Iterator[dict[str, Any]]:
        # Only the dates narrow the search here. The library checks every filter on what comes back.
        first = query.start.date().isoformat() if query.start else "0000"
        last = query.end.date().isoformat() if query.end else "9999-12-31"
        statement = "SELECT * FROM flights WHERE survey = ? AND date(flown) BETWEEN ? AND ?"
        for row in self._rows(statement, query.collection, first, last):
            yield {
                "id": row["name"],
                "bbox": [row["west"], row["south"], row["east"], row["north"]],
                "properties": {"datetime": row["flown"], "altitude": row["altitude"]},
                "assets": {"data": {"href": str(self.path.parent / row["file"]), "type": "image/tiff"}},
            }
