"""Keep a card that has been sick out of service until it passes a check, whatever restarts meanwhile."""

import logging
import time
from collections.abc import Callable, Container, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from runrig.devices.driver import Driver, Incident
from runrig.devices.files import write_whole
from runrig.host.trials import Trials
from runrig.model.base import Model
from runrig.model.hardware import Card, Links

QUIET_SECONDS = 60
MOST_IN_A_DAY = 3
_DAY = 24 * 3600
_GONE, _OFF_THE_BUS = ("GPU is lost", "no longer listed by"), "Xid 79:"

log = logging.getLogger(__name__)


class History(Model):
    """`struck` are the times at which an incident took the card out. `links` are all that were ever up.

    `later` are the other serious incidents since its `fault`, each once.
    """

    fault: str | None = None
    later: tuple[str, ...] = ()
    failed_check: str | None = None
    check_after: float = 0
    struck: tuple[float, ...] = ()
    links: tuple[int, ...] = ()


_FILE = TypeAdapter(dict[str, History])


class Health:
    def __init__(self, driver: Driver, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.trials = Trials(driver)
        self.incidents: dict[str, dict[int, int]] = {}  # By card, a count of each code, the latest last.
        self._driver, self._path, self._clock = driver, path, clock
        self._histories = _FILE.validate_json(path.read_bytes()) if path.exists() else {}
        self._saved = self._histories

    def review(self, cards: Sequence[Card], in_use: Container[str]) -> tuple[Card, ...]:
        serious: dict[str, list[Incident]] = {}
        incidents = self._driver.incidents(cards)
        names = {card.id: _name(card) for card in cards}
        for incident in dict.fromkeys(incidents):
            log.warning("card %s: %s", names.get(incident.card, incident.card), incident.words)
        for incident in incidents:
            counts = dict(self.incidents.get(incident.card, {}))
            counts[incident.code] = counts.pop(incident.code, 0) + 1
            self.incidents[incident.card] = counts
            if incident.serious:
                serious.setdefault(incident.card, []).append(incident)
        histories, reviewed = dict(self._histories), []
        for card in cards:
            if card.id:
                history = self._with_news(card, histories.get(card.id, History()), serious.get(card.id, ()))
                if history.fault and card.healthy and not (card.id in in_use or card.withheld):
                    history = self._checked(card, history)
                histories[card.id] = history
            reviewed.append(_shown(card, history) if card.id else card)
        self._keep(histories)
        return tuple(reviewed)

    def start_over(self) -> None:
        """After maintenance: sick cards are checked at once, and links are taken as they now are."""
        self._keep({card: History(fault=old.fault, later=old.later) for card, old in self._histories.items()})

    def _with_news(self, card: Card, history: History, incidents: Sequence[Incident]) -> History:
        now = self._clock()
        if incidents or not card.healthy:
            self.trials.forget(card)
        if incidents and not history.fault:
            struck = (*(when for when in history.struck if when > now - _DAY), now)
            history = history.but(fault=incidents[0].words, struck=struck)
        if incidents:
            told = dict.fromkeys([*history.later, *(each.words for each in incidents)])
            later = tuple(words for words in told if words != history.fault)
            history = history.but(later=later, check_after=now + QUIET_SECONDS)
        if not (card.healthy or history.fault):
            history = history.but(fault=card.note)
        if card.links and not set(card.links.up) <= set(history.links):
            history = history.but(links=tuple(sorted({*history.links, *card.links.up})))
        return history

    def _checked(self, card: Card, history: History) -> History:
        due = self._clock() >= history.check_after and len(history.struck) < MOST_IN_A_DAY
        # A trial shows as a process on its card.
        if not due or (card.computing and not self.trials.on(card)):
            return history
        if (outcome := self.trials.outcome(card)) is None:
            return history
        if outcome:
            return history.but(failed_check=outcome, check_after=self._clock() + QUIET_SECONDS)
        log.warning("card %s passed its check, and is back in service", _name(card))
        return History(struck=history.struck, links=history.links)

    def _keep(self, histories: dict[str, History]) -> None:
        self._histories = {card: history for card, history in histories.items() if history != History()}
        if self._histories != self._saved:
            try:
                write_whole(self._path, _FILE.dump_json(self._histories).decode())
                self._saved = self._histories
            except OSError as error:  # A full disk must not keep a sick card in service.
                log.warning("cannot store the cards' health; will try again: %s", error)


def has_left(read: Card, reviewed: Card) -> bool:
    """Whether nothing on a card can still be computing. A driver or a tool that fails as a whole is no proof.

    `read` is the card as its driver has it now, whose note holds no fault of the past.
    """
    gone = not read.healthy and any(sign in (read.note or "") for sign in _GONE)
    return gone or (not reviewed.healthy and _OFF_THE_BUS in (reviewed.note or ""))


def _name(card: Card) -> str:
    return f"{card.index} ({', '.join(filter(None, [card.model, card.id]))})"


def _shown(card: Card, history: History) -> Card:
    # MIG mode turns a card's links off.
    if history.links and card.healthy and not card.mig:
        links = card.links or Links()
        card = card.but(links=links.but(dropped=tuple(sorted({*history.links} - {*links.up}))))
    if not history.fault:
        return card
    faults = [history.fault, *history.later]
    fault = ". Then ".join(faults)
    if not card.healthy:
        # The lasting sign has its own cure.
        causes = [cause for each in faults if (cause := each.partition(";")[0]) not in (card.note or "")]
        note = f"{'; then '.join(causes)}; now {card.note}" if causes else card.note
    elif len(history.struck) >= MOST_IN_A_DAY:
        held = "it stays out until its node is drained and resumed"
        note = f"{fault}. That makes {MOST_IN_A_DAY} in a day, so {held}"
    elif history.failed_check:
        note = f"{fault}. It failed its last check: {history.failed_check}"
    else:
        note = f"{fault}. It returns once it is idle and passes a check"
    return card.but(healthy=False, note=note)
