"""Tell the processes on a card that runrig started from those that it did not."""

from collections.abc import Container

import psutil

from runrig.host.attempts import Attempts, attempt_of
from runrig.model.hardware import Card, CardProcess


def user_of(found: CardProcess) -> str | None:
    try:
        return psutil.Process(found.pid).username() if found.pid else None
    except psutil.Error:
        return None


class Outsiders:
    def __init__(self, attempts: Attempts | None) -> None:
        """Without `attempts`, as in a pod, pids are another namespace's, and are never looked up."""
        self._attempts = attempts
        self._strangers: dict[str | None, set[int | None]] = {}

    def only(self, card: Card, in_use: Container[str | None]) -> Card:
        """The card with runrig's own processes left out, and the others' users filled in.

        A process that cannot be inspected may be ours all the same: a server in a container is shown the
        host's pids, and docker's processes belong to root. It counts as outside if it first appeared
        while its card or partition was not in `in_use`.
        """
        strangers, outside = self._strangers.get(card.id, set()), []
        for found in card.processes:
            user = user_of(found) if self._attempts else None
            ours = self._is_ours(found, user)
            if ours is None and not card.simulated and not found.display:
                ours = (found.partition or card.id) in in_use and found.pid not in strangers
            if not ours:
                outside.append(found.but(user=user))
        self._strangers[card.id] = {process.pid for process in outside}
        return card.but(processes=tuple(outside))

    def _is_ours(self, found: CardProcess, user: str | None) -> bool | None:
        """None if that cannot be told."""
        if user is None or not self._attempts:
            return None
        try:
            process = psutil.Process(found.pid)
            if self._attempts.knows(attempt_of(process)):
                return True
            process.environ()
        except psutil.AccessDenied:
            return None if user == "root" else False
        except psutil.Error:
            return None
        return False
