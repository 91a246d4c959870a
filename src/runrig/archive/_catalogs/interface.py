"""What a catalogue is asked, and what it must answer. A plug-in implements `Catalog`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from runrig.archive._errors import InvalidError

Item = dict[str, Any]
MAX_SCENES = 250_000


class Comparison(NamedTuple):
    """A STAC property is "eq", "lt", "lte", "gt" or "gte" a value, or "in" a tuple of values."""

    name: str
    operator: str
    value: Any


@dataclass(frozen=True, kw_only=True)
class Query:
    """Only `collection` binds. The rest may narrow a search, and is checked again on whatever comes back."""

    collection: str
    start: datetime | None = None  # Included.
    end: datetime | None = None  # Not included.
    boxes: tuple[tuple[float, float, float, float], ...] = ()  # West, south, east, north; none crosses 180°.
    ids: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()


class Catalog(ABC):
    """A catalogue that is not STAC, made to answer with STAC items."""

    @abstractmethod
    def collections(self) -> Iterable[str]:
        """The collections' names."""

    @abstractmethod
    def search(self, query: Query) -> Iterable[dict[str, Any]]:
        """STAC items: all that match the query, and any others of its collection."""

    def prepare(self, url: str) -> tuple[str, Mapping[str, str]]:
        """The URL to request, and its headers. Called for each HTTP request and each redirect."""
        return url, {}


class Finder(ABC):
    """What the library needs of each kind of archive. Items come back through `items.checked`."""

    @abstractmethod
    def collections(self) -> list[str]: ...

    @abstractmethod
    def search(self, query: Query, few: bool) -> tuple[Iterable[Item], bool]:
        """Items, and whether they come oldest first, which helps a caller who wants only a `few`."""

    def has(self, collection: str) -> bool:
        return collection in self.collections()

    def fields(self, collection: str) -> set[str]:
        """Properties that the collection's items have, if a comparison of them would narrow a search."""
        return set()


def too_many(count: int) -> InvalidError:
    return InvalidError(
        f"The search matches {count:,} scenes or more, and the limit is {MAX_SCENES:,}. "
        "Narrow it with filterDate or filterBounds before sorting or mapping."
    )
