"""A run's events. Its steps come from its own times; the reasons that it gives are noted as seen."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from runrig.model.runs import RunEvent
from runrig.model.workloads import Attempt, Phase, Workload

MAX_NOTES = 50
_TURNS = (Phase.STARTING, Phase.RUNNING, Phase.QUEUED)  # Of one attempt, and the wait that follows it.


def noted(notes: list[Any], workload: Workload) -> list[Any]:
    """Each is a time, a phase, a reason and the number of attempts by then. The first and the latest stay."""
    state = workload.state
    note = [state.phase, state.reason, len(state.attempts)]
    if state.phase.ended or not state.reason or (notes and notes[-1][1:] in (note, note[:2])):
        return notes
    return [*notes[:1], *notes[1:][2 - MAX_NOTES :], [datetime.now(UTC).isoformat(), *note]]


def _of_attempt(attempt: Attempt) -> Iterator[RunEvent]:
    nodes = ", ".join(member.node for member in attempt.members)
    message = f"placed on {nodes}" + f" for attempt {attempt.number}" * (attempt.number > 1)
    yield RunEvent(at=attempt.placed_at, phase=Phase.STARTING, kind="placed", message=message)
    if attempt.started_at:
        yield RunEvent(at=attempt.started_at, phase=Phase.RUNNING, kind="started", message="started")
    if attempt.outcome and attempt.ended_at:
        message = f"queued again: {attempt.outcome}"
        yield RunEvent(at=attempt.ended_at, phase=Phase.QUEUED, kind="note", message=message)


def events_of(workload: Workload, notes: list[Any]) -> list[RunEvent]:
    state = workload.state
    numbered = [
        (attempt.number, False, event) for attempt in state.attempts for event in _of_attempt(attempt)
    ]
    known = {(number, event.message) for number, _, event in numbered}
    for at, phase, reason, *rest in notes:
        number = rest[0] if rest else int(phase != Phase.QUEUED)
        if (number, reason) not in known:
            numbered.append((number, True, RunEvent(at=at, phase=phase, kind="note", message=reason)))
    # A note is timed by the server, which may hear of a phase only after the next has begun.
    numbered.sort(key=lambda each: (each[0], _TURNS.index(each[2].phase), each[1], each[2].at))
    middle = [event for _, _, event in numbered]
    submitted = f"submitted by {workload.spec.user}"
    events = [
        RunEvent(at=workload.created_at, phase=Phase.QUEUED, kind="submitted", message=submitted),
        *middle,
    ]
    if state.phase.ended:
        message = state.reason or "exited with status 0"
        events.append(
            RunEvent(at=state.ended_at or events[-1].at, phase=state.phase, kind="ended", message=message)
        )
    for index in reversed(range(len(events) - 1)):
        if events[index].kind == "note":
            events[index] = events[index].but(at=min(events[index].at, events[index + 1].at))
    return events
