"""How long a server keeps logs and history."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from runrig.model.base import Input, Model, shorten
from runrig.model.errors import Invalid

FOREVER = "forever"
_DAYS = {"d": 1, "w": 7, "y": 365}
_MOST_DAYS = 36500


def _tidy(text: object) -> str:
    typed = str(text).strip().lower()
    if typed == FOREVER:
        return typed
    match = re.fullmatch(r"([0-9]{1,6}) ?(d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?)", typed)
    if not (match and 1 <= (days := int(match[1]) * _DAYS[match[2][0]]) <= _MOST_DAYS):
        raise Invalid(
            f"{shorten(text)} is not a time to keep things for: give 1d to 100y, as in 90d, or {FOREVER}"
        )
    return f"{days}d"


def span_of(kept: str) -> timedelta | None:
    return None if kept == FOREVER else timedelta(days=int(kept.removesuffix("d")))


Kept = Annotated[str, BeforeValidator(_tidy), Field(examples=["90d", FOREVER])]


class Retention(Model):
    """Each is in days, such as `90d`, or is `forever`. `runs` covers their events and their pipelines."""

    logs: Kept = FOREVER
    runs: Kept = FOREVER
    audit: Kept = FOREVER
    notices: Kept = "90d"


class RetentionChange(Input):
    logs: Kept | None = None
    runs: Kept | None = None
    audit: Kept | None = None
    notices: Kept | None = None
