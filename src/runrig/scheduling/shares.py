"""What each project and user holds of a flavor, and has used of it, with the past decaying."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runrig.model.queueing import PastUse, QueuePolicy, Quota
from runrig.scheduling.jobs import WHOLE, Booking

_NO_QUOTA = Quota()
_FORGOTTEN = 30  # Half-lives.
_FINE = 1 << 60
# What is held counts as if it had been used so long already. Otherwise whoever is behind by a second would
# get every free card of a pass.
ADVANCE = 3600


def _decay(seconds: float, half_life: float) -> float:
    return math.exp2(-max(0, seconds) / half_life)


@dataclass(eq=False)
class _Account:
    """One user's, in one project. Sums are exact, so they do not depend on the order of bookings."""

    seconds: float = 0
    at: float = 0
    size: int = 0
    bookings: dict[str, Booking] = field(default_factory=dict)
    scale: tuple[float, float] | None = None  # A half-life, and the time as of which `starts` has decayed.
    starts: int = 0

    def weigh(self, booking: Booking) -> int:
        half_life, epoch = self.scale or (math.inf, 0)
        return round(booking.size * _FINE * _decay(epoch - booking.began, half_life))

    def use(self, now: float, half_life: float) -> float:
        past, epoch = self.seconds * _decay(now - self.at, half_life), (now // half_life + 1) * half_life
        if self.scale != (half_life, epoch):
            self.scale = half_life, epoch
            self.starts = sum(map(self.weigh, self.bookings.values()))
        held = self.size - self.starts / _FINE / _decay(epoch - now, half_life)
        return past + max(0, held) * half_life / math.log(2) / WHOLE


class Shares:
    def __init__(self, policy: QueuePolicy, uses: Iterable[PastUse]) -> None:
        self.policy = policy
        self.used: Counter[tuple[str, str]] = Counter()  # By flavor and project, as the accounts are.
        self._accounts: dict[tuple[str, str], dict[str, _Account]] = {}
        for use in uses:
            self._accounts.setdefault((use.flavor, use.project), {})[use.user] = _Account(use.seconds, use.at)

    def quota(self, flavor: str, project: str) -> Quota:
        return self.policy.quotas.get(project, {}).get(flavor, _NO_QUOTA)

    def guarantee(self, flavor: str, project: str) -> int:
        return round(self.quota(flavor, project).guarantee * WHOLE)

    def limit(self, flavor: str, project: str) -> float:
        limit = self.quota(flavor, project).limit
        return math.inf if limit is None else round(limit * WHOLE)

    def hold(self, booking: Booking) -> None:
        account = self._changed(booking, 1)
        account.bookings[booking.job.name] = booking

    def release(self, booking: Booking, ended: float | None) -> None:
        """With an end, the booking becomes past use."""
        account, half_life = self._changed(booking, -1), self.policy.half_life
        del account.bookings[booking.job.name]
        if ended is not None:
            spent = booking.size / WHOLE * (1 - _decay(ended - booking.began, half_life))
            at = max(account.at, ended)
            account.seconds *= _decay(at - account.at, half_life)
            account.seconds += spent * half_life / math.log(2) * _decay(at - ended, half_life)
            account.at = at

    def _changed(self, booking: Booking, sign: int) -> _Account:
        key = booking.job.demand.flavor, booking.job.project
        account = self._accounts.setdefault(key, {}).setdefault(booking.job.user, _Account())
        self.used[key] += sign * booking.size
        account.size += sign * booking.size
        account.starts += sign * account.weigh(booking)
        return account

    def bookings(self, flavor: str, project: str) -> Iterator[Booking]:
        for account in self._accounts.get((flavor, project), {}).values():
            yield from account.bookings.values()

    def projects(self) -> list[tuple[str, str]]:
        return list(self._accounts)

    def recent(self, flavor: str, project: str, now: float, advance: float = 0) -> dict[str, float]:
        """Card-seconds, by user."""
        return {
            user: account.use(now, self.policy.half_life) + advance * account.size / WHOLE
            for user, account in self._accounts.get((flavor, project), {}).items()
        }

    def borrowers(self) -> list[tuple[str, str]]:
        """Each flavor and project that holds more than its guarantee."""
        return [key for key, size in self.used.items() if size > self.guarantee(*key)]

    def borrowed(self, flavor: str, project: str) -> list[Booking]:
        """The guarantee covers what fits in it, by priority and then by age. Leaving work needs no cover."""
        staying = (each for each in self.bookings(flavor, project) if not each.leaving)
        left, beyond = self.guarantee(flavor, project), []
        for booking in sorted(staying, key=lambda each: (-each.job.priority, each.began, each.job.age)):
            if booking.size <= left:
                left -= booking.size
            else:
                beyond.append(booking)
        return beyond

    def uses(self) -> tuple[PastUse, ...]:
        """To be stored. What has decayed to a billionth is dropped, here too."""
        latest = max((each.at for users in self._accounts.values() for each in users.values()), default=0)
        for users in self._accounts.values():
            for account in users.values():
                account.seconds *= latest - account.at < _FORGOTTEN * self.policy.half_life
        return tuple(
            PastUse(flavor=flavor, project=project, user=user, seconds=account.seconds, at=account.at)
            for (flavor, project), users in sorted(self._accounts.items())
            for user, account in sorted(users.items())
            if account.seconds
        )
