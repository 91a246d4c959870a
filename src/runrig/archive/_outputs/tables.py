"""Writing features as CSV or GeoJSON."""

import csv
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from runrig.archive._io import folders
from runrig.archive._io.access import Access


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value)
    # A spreadsheet would run text that starts like a formula.
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )


def flat(features: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"system:index": each.get("id"), **each["properties"], ".geo": each.get("geometry")}
        for each in features
    ]


def write(
    features: Sequence[Mapping[str, Any]],
    place: str | os.PathLike[str],
    kind: str,
    selectors: Sequence[str] | None,
) -> str:
    href = folders.writable(place)
    with folders.writing(href, Access()) as path, path.open("w", encoding="utf-8", newline="") as out:
        if kind == "geojson":
            kept = [
                {
                    **each,
                    "properties": {k: v for k, v in each["properties"].items() if k in (selectors or [k])},
                }
                for each in features
            ]
            json.dump({"type": "FeatureCollection", "features": kept}, out)
        else:
            rows = flat(features)
            columns = selectors or [
                "system:index",
                *sorted({key for each in features for key in each["properties"]}),
                ".geo",
            ]
            csv.writer(out).writerows(
                [map(_cell, columns), *([_cell(row.get(key)) for key in columns] for row in rows)]
            )
    return href
