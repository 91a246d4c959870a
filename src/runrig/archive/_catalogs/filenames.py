"""What a raster's path says: its scene, its band, its date and a few properties."""

import posixpath
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from runrig.archive._engine import times
from runrig.archive._errors import InvalidError

_BANDS = (
    r"(?:SR|ST|QA)_(?:B\d+|QA_AEROSOL|ATMOS_OPACITY|CLOUD_QA|QA|PIXEL|RADSAT|ATRAN|CDIST|DRAD|EMIS|EMSD|TRAD|URAD)|sur_refl_b\d\d"
    r"|B\d{1,2}|B8A|BQA|band_?\d{1,2}|SCL|AOT|WVP|TCI|Fmask|V[VH]|H[HV]"
    r"|coastal|blue|green|red|rededge\d?|nir(?:0[89])?|swir(?:16|22|1|2)|lwir1[12]|cirrus"
)
_BAND_LAST = re.compile(rf"(?:(?P<scene>.+?)[-_. ])??(?P<band>{_BANDS})(?P<size>_\d+m)?", re.IGNORECASE)
_CLOCK = r"(?:[T_ -]?(?P<H>[01]\d|2[0-3])[:-]?(?P<M>[0-5]\d)[:-]?(?P<S>[0-5]\d))?"
_YEAR = r"(?<!\d)(?P<Y>19[5-9]\d|20\d\d)"
_DATES = [
    re.compile(rf"{_YEAR}(?P<m>0[1-9]|1[0-2])(?P<d>[0-3]\d){_CLOCK}(?!\d)"),
    re.compile(rf"{_YEAR}(?P<gap>[-_./ ])(?P<m>0?[1-9]|1[0-2])(?P=gap)(?P<d>[0-3]?\d){_CLOCK}(?!\d)"),
    re.compile(rf"(?:(?<=[._]A)|(?<=doy)|(?=\d{{7}}T\d{{6}})){_YEAR}(?P<j>[0-3]\d\d){_CLOCK}(?!\d)"),
]


_LANDSAT = re.compile(r"L[CTEO]0(\d)_L\w{3}_(\d{3})(\d{3})_\d{8}(?:_\d{8}_\d\d_(T[12]|RT))?")


class Naming(NamedTuple):
    group: str  # Files of one scene share this.
    scene: str
    band: str | None
    time: int | None


def date_in(text: str) -> int | None:
    """The first date that is written year first. Other orders are ambiguous, and are never guessed."""
    for found in sorted((each for pattern in _DATES for each in pattern.finditer(text)), key=re.Match.start):
        parts = {key: int(value) for key, value in found.groupdict().items() if value and key != "gap"}
        try:
            day = datetime(parts["Y"], parts.get("m", 1), parts.get("d", 1), tzinfo=UTC)
        except ValueError:
            continue
        clock = timedelta(
            parts.get("j", 1) - 1, parts.get("S", 0), minutes=parts.get("M", 0), hours=parts.get("H", 0)
        )
        return times.millis(day + clock)
    return None


def properties(href: str) -> dict[str, str]:
    """What Landsat's and Sentinel-2's product names say, as STAC spells it."""
    found = {}
    if parts := _LANDSAT.search(href):
        found = {"platform": f"landsat-{parts[1]}", "landsat:wrs_path": parts[2], "landsat:wrs_row": parts[3]}
        found |= {"landsat:collection_category": parts[4]} if parts[4] else {}
    if parts := re.search(r"S2(.)_MSIL.._\w+?_N(\d\d)(\d\d)_", href):
        found = {
            "platform": f"sentinel-2{parts[1].lower()}",
            "s2:processing_baseline": f"{parts[2]}.{parts[3]}",
        }
    if parts := re.search(r"(?<![A-Za-z0-9])T(\d\d[C-X][A-Z]{2})_\d{8}T", href):
        found["s2:mgrs_tile"] = parts[1]
    return found


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        result = re.compile(pattern)
    except re.error as error:
        raise InvalidError(f"The pattern is not a regular expression ({error}).") from None
    if not result.groupindex or not result.groupindex.keys() <= {"scene", "band", "year", "month", "day"}:
        raise InvalidError(
            "The pattern needs named groups, as in (?P<band>...), from: scene, band, year, month, day."
        )
    return result


def naming(href: str, pattern: re.Pattern[str] | None) -> Naming:
    folder, name = posixpath.split(
        href.partition("?")[0].replace("\\", "/") if "://" in href else href.replace("\\", "/")
    )
    stem = posixpath.splitext(name)[0]
    scene, band = stem, None
    if found := _BAND_LAST.fullmatch(stem):
        scene, band = found["scene"] or "", found["band"] + (found["size"] or "")
        # A SAFE product keeps one scene's bands in a folder for each resolution.
        folder = re.sub(r"/R\d+m$", "", folder)
    time = date_in(stem)
    if pattern:
        if not (found := pattern.search(name)):
            raise InvalidError("Its name does not match the pattern.")
        given = {key: value for key, value in found.groupdict().items() if value}
        if "band" in given:
            scene, band = (
                (stem[: found.start("band")] + stem[found.end("band") :]).strip("-_. "),
                given["band"],
            )
        scene = given.get("scene", scene)
        if "year" in given:
            time = times.millis(f"{given['year']}-{given.get('month', 1)}-{given.get('day', 1)}")
    if time is None:
        nearest = folder.split("/")[-5:]
        time = next((t for at in range(1, 6) if (t := date_in("/".join(nearest[-at:]))) is not None), None)
    return Naming(f"{folder}/{scene}#" if band else href, scene or posixpath.basename(folder), band, time)
