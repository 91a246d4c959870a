"""Satellite archives that a server offers, and a search of them in STAC's terms."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from runrig.model.base import DEFAULT_PROJECT, Input, Model, Name
from runrig.model.errors import Invalid
from runrig.model.runs import Word
from runrig.model.servers import API, MAX_PER_PAGE

STAC = f"{API}/stac"

Place = Annotated[Word, Field(pattern="^(/|s3://.)", max_length=2000)]
Scalar = str | bool | int | float


class Archive(Model):
    """Only administrators are told where it is."""

    name: str
    index: str | None = None
    files: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()


class Offer(Input):
    """`index` is a folder that `runrig archive index` wrote, as the server sees it, or one in a bucket.

    The people of `projects` may read every file in it and in the folders of `files`.
    """

    name: Name
    index: Place
    files: Annotated[tuple[Place, ...], Field(max_length=100)] = ()
    projects: Annotated[tuple[Name, ...], Field(max_length=1000)] = (DEFAULT_PROJECT,)


class Ordering(Input):
    field: Literal["datetime", "properties.datetime"]
    direction: Literal["asc", "desc"] = "asc"


class Comparisons(Input):
    eq: Scalar | None = None
    neq: Scalar | None = None
    lt: Scalar | None = None
    lte: Scalar | None = None
    gt: Scalar | None = None
    gte: Scalar | None = None
    among: Annotated[tuple[Scalar, ...], Field(max_length=10_000)] | None = Field(None, alias="in")


class Search(Input):
    """STAC's item search. A `limit` over 1,000 counts as that."""

    collections: Annotated[tuple[str, ...], Field(max_length=1000)] = ()
    ids: Annotated[tuple[str, ...], Field(max_length=10_000)] = ()
    bbox: tuple[Annotated[float, Field(allow_inf_nan=False)], ...] | None = None
    intersects: dict[str, Any] | None = None
    datetime: str | None = None
    query: Annotated[dict[str, Comparisons], Field(max_length=100)] = Field(default_factory=dict)
    sortby: Annotated[tuple[Ordering, ...], Field(max_length=1)] = ()
    limit: Annotated[int, Field(ge=1)] = 100
    token: Annotated[str, Field(pattern=r"^-?[0-9]{1,15}_[0-9]{1,9}$")] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            self.model_dump_json()
        except ValueError:
            raise Invalid("the search has text that is not UTF-8, or nests too deep: correct it") from None
        return self

    @property
    def page_size(self) -> int:
        return min(self.limit, MAX_PER_PAGE)
