"""A cluster's forecast, joined with the records of its live runs, and shared among those who ask.

A board serves again while nothing has changed. One that took long to make also serves through changes, for a
few times as long, but never once a run is missing from it or someone has changed something here.
"""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, select

from runrig.model.errors import Unavailable
from runrig.model.places import Place
from runrig.model.queueing import Forecast, Standing
from runrig.model.workloads import Phase, Workload
from runrig.server.clusters.following import Follower
from runrig.server.runs.records import runs, unfinished
from runrig.server.services import Services

_QUIET_SECONDS = 5
_SLOW_SECONDS = 0.25
_REST = 4


@dataclass(frozen=True)
class Board:
    """The waiting come first, by flavor and position. An unreachable cluster has no `standings`."""

    places: list[Place]
    standings: tuple[Standing, ...] | None


@dataclass(frozen=True)
class _Kept:
    board: Board
    names: frozenset[str | None]
    began: float
    ended: float
    heard: int
    asked: int

    def serves(self, follower: Follower, since: float, live: set[str]) -> bool:
        if self.began >= since:
            return True
        age, took = time.monotonic() - self.ended, self.ended - self.began
        quiet = self.heard == follower.heard and age < _QUIET_SECONDS
        if quiet and live == self.names and self.asked == follower.asked:
            return True
        return (
            took > _SLOW_SECONDS
            and age < _REST * took
            and live <= self.names
            and self.asked == follower.asked
        )


_kept: WeakKeyDictionary[Follower, _Kept] = WeakKeyDictionary()
_turns: WeakKeyDictionary[Follower, asyncio.Lock] = WeakKeyDictionary()


async def board_of(services: Services, cluster: str) -> Board:
    try:
        return await _shared(services, services.clusters.reachable(cluster))
    except Unavailable:
        live = await services.database.read(partial(unfinished, cluster=cluster))
        return Board(_joined(cluster, live, None), None)


async def _shared(services: Services, follower: Follower) -> Board:
    def names(connection: Connection) -> set[str]:
        return set(connection.scalars(select(runs.c.name).filter_by(cluster=follower.name, ended=False)))

    since = time.monotonic()
    wanted = await services.database.read(names)
    async with _turns.setdefault(follower, asyncio.Lock()):
        if (kept := _kept.get(follower)) and kept.serves(follower, since, wanted):
            return kept.board
        began, heard, asked = time.monotonic(), follower.heard, follower.asked
        # The records trail the cluster, so a forecast that is made after they are read knows all their runs.
        live = await services.database.read(partial(unfinished, cluster=follower.name))
        forecast = await follower.cluster.forecast()
        board = Board(await asyncio.to_thread(_joined, follower.name, live, forecast), forecast.standings)
        named = frozenset(place.name for place in board.places)
        _kept[follower] = _Kept(board, named, began, time.monotonic(), heard, asked)
        return board


def _joined(cluster: str, live: list[Workload], forecast: Forecast | None) -> list[Place]:
    waiting, holding = [], []
    for workload in live:
        place = Place.of(workload, cluster)
        if place.phase is not Phase.QUEUED:
            holding.append(place)
        elif forecast and (outlook := forecast.outlooks.get(workload.name)):
            waiting.append(place.foreseen(outlook))
        else:
            why = "it is just joining or leaving the queue" if forecast else "its cluster is unreachable"
            waiting.append(place.but(no_estimate=why))
    waiting.sort(key=lambda place: (place.flavor, not place.position, place.position, place.since))
    holding.sort(key=lambda place: (place.flavor, not place.until, place.until, place.since))
    return waiting + holding
