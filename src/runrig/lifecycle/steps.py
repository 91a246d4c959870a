"""The life of a workload: Queued, Starting, Running, then Succeeded, Failed, Stopped or Queued again.

A step depends on the present state alone, so repeating one after a crash is harmless.
"""

import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Literal

from runrig.model.limits import Limits
from runrig.model.quantities import format_duration
from runrig.model.workloads import Attempt, Interruption, Member, Phase, Use, Workload

TIMED_OUT = 124
NOT_STARTED = 125
MOST_FAULTS = 10  # Beyond so many, the work itself may be what breaks the hardware.


@dataclass(frozen=True)
class Observation:
    """What is known of one member's process or pod. `lost` means gone with no word of how it ended.

    `fault` says how its node or one of its cards has failed, if either has.
    """

    state: Literal["absent", "starting", "running", "exited", "lost"]
    started_at: datetime | None = None
    ended_at: datetime | None = None
    exit_code: int | None = None
    cause: Literal["stop", "time", "signal", "start"] | None = None
    message: str | None = None
    fault: str | None = None

    @property
    def alive(self) -> bool:
        return self.state in ("starting", "running")

    @property
    def failed(self) -> bool:
        return self.state == "lost" or (self.state == "exited" and bool(self.exit_code or self.cause))


class Action(Enum):
    LAUNCH = auto()  # Each member that is absent.
    HALT = auto()  # Each member that is alive.
    RELEASE = auto()  # Give back what the attempt held. It comes before the new status is recorded.


def placed(workload: Workload, members: Sequence[Member], now: datetime) -> Workload:
    earlier = workload.state.attempts
    attempt = Attempt(number=len(earlier) + 1, members=tuple(members), placed_at=now)
    return workload.with_status(phase=Phase.STARTING, reason="being launched", attempts=(*earlier, attempt))


def withdrawn(workload: Workload, now: datetime) -> Workload:
    """A workload that was stopped while it waited."""
    ran = any(attempt.started_at for attempt in workload.state.attempts)
    reason = f"stopped by {workload.spec.stopped_by} before it started" + " again" * ran
    return workload.with_status(phase=Phase.STOPPED, reason=reason, ended_at=now)


def requeued(workload: Workload, reason: str) -> Workload:
    """A workload that lost its place before it started. That costs it neither an attempt nor its turn."""
    return workload.with_status(phase=Phase.QUEUED, reason=reason, attempts=workload.state.attempts[:-1])


def waiting(workload: Workload, why: str) -> Workload:
    """One that has run before also says how that ended."""
    attempts = workload.state.attempts
    before = attempts[-1].outcome if attempts else None
    return workload.with_status(reason=f"{why} (attempt {len(attempts)}: {before})" if before else why)


def preempted(workload: Workload, why: str, now: datetime, grace: float) -> Workload:
    """A job is told at once and killed after the grace. An instance goes on until then."""
    until = now + timedelta(seconds=grace)
    return _interrupted(workload, Interruption(cause="preempted", message=why, until=until))


def _interrupted(workload: Workload, interruption: Interruption) -> Workload:
    """The first cause stands."""
    assert workload.attempt
    return with_attempt(workload, interruption=workload.attempt.interruption or interruption)


def with_attempt(workload: Workload, **changes: object) -> Workload:
    *earlier, attempt = workload.state.attempts
    return workload.with_status(attempts=(*earlier, attempt.but(**changes)))


def without_outputs(workload: Workload, why: str) -> Workload:
    """An ended workload whose outputs could not be kept. What follows it must not take it for a success."""
    phase, reason = workload.state.phase, f"its outputs were not kept: {why}"
    if phase is Phase.SUCCEEDED:
        return workload.with_status(phase=Phase.FAILED, reason=reason)
    return workload.with_status(reason=f"{workload.state.reason}; {reason}")


def measured(workload: Workload, use: Use | None) -> Workload:
    if not (use and workload.attempt):
        return workload
    return with_attempt(workload, use=use.after(workload.attempt.use, final=workload.state.phase.ended))


def held(workload: Workload, limits: Limits | None, overrun: str | None) -> Workload:
    """With what is now known of its slice. A verdict stands, and none is passed on a run that has ended."""
    attempt = workload.attempt
    if not (attempt and (limits or overrun)):
        return workload
    verdict = attempt.overrun or (overrun if workload.state.phase is Phase.RUNNING else None)
    return with_attempt(workload, limits=limits or attempt.limits, overrun=verdict)


def step(workload: Workload, members: Sequence[Observation], now: datetime) -> tuple[Action | None, Workload]:
    """For a workload that has a place: what to do, and the workload once that is done.

    A new `interruption` comes with no action, so that it is on record before any member is halted for it.
    After RELEASE the workload has ended, or is queued again.
    """
    assert workload.attempt
    if all(seen.state == "absent" for seen in members):
        return _unlaunched(workload, now)

    starts = [seen.started_at for seen in members if seen.started_at]
    workload = with_attempt(workload, started_at=min(starts, default=None))
    failures = sorted(
        ((rank, seen) for rank, seen in enumerate(members) if seen.failed),
        key=lambda pair: (not pair[1].fault, pair[1].cause == "stop", pair[1].ended_at or now),
    )
    alive = [seen for seen in members if seen.alive]
    absent = any(seen.state == "absent" for seen in members)
    assert workload.attempt
    halting = workload.spec.stopped_by or workload.attempt.interruption or workload.attempt.overrun
    if failures and not halting and (interruption := _failure(workload, *failures[0], now)):
        workload = _interrupted(workload, interruption)
        if alive:
            return None, workload
    if alive or (absent and not (failures or halting)):
        return _going_on(workload, alive, absent, now)

    last = max((seen for seen in members if seen.state != "absent"), key=lambda seen: seen.ended_at or now)
    seen = failures[0][1] if failures else replace(last, cause="stop") if absent else last
    return Action.RELEASE, _ended(workload, seen, last.ended_at or now)


def _unlaunched(workload: Workload, now: datetime) -> tuple[Action, Workload]:
    assert workload.attempt
    if workload.spec.stopped_by:
        return Action.RELEASE, withdrawn(with_attempt(workload, ended_at=now), now)
    if workload.attempt.interruption:
        return Action.RELEASE, _ended(workload, Observation("exited", cause="stop"), now)
    return Action.LAUNCH, workload


def _failure(workload: Workload, rank: int, seen: Observation, now: datetime) -> Interruption | None:
    """What the first member to fail means for the attempt. Each member keeps the time limit for itself."""
    assert workload.attempt
    if seen.fault and seen.cause not in ("stop", "time"):
        return Interruption(cause="fault", message=seen.fault, until=now, exit_code=seen.exit_code)
    if len(workload.attempt.members) == 1 or seen.cause == "time":
        return None
    _, code, reason = _outcome(workload, seen)
    message = f"member {rank} on {workload.attempt.members[rank].node}: {reason}"
    return Interruption(cause="member", message=message, until=now, exit_code=code)


def _going_on(
    workload: Workload, alive: list[Observation], absent: bool, now: datetime
) -> tuple[Action | None, Workload]:
    assert workload.attempt
    spec, interruption = workload.spec, workload.attempt.interruption
    message = next((seen.message for seen in alive if seen.message), None)
    if not absent and all(seen.state == "running" for seen in alive):
        workload = workload.with_status(phase=Phase.RUNNING, reason=message)
    elif message:
        workload = workload.with_status(reason=message)
    if spec.stopped_by:
        return Action.HALT, workload.with_status(reason=f"being stopped by {spec.stopped_by}")
    if overrun := workload.attempt and workload.attempt.overrun:
        return Action.HALT, workload.with_status(reason=f"being stopped: it {overrun}")
    if not interruption:
        return Action.LAUNCH if absent else None, workload
    if spec.workspace and now < interruption.until:
        reason = f"will be stopped at {interruption.until:%H:%M:%S} UTC: {interruption.message}"
        return None, workload.with_status(reason=reason)
    verb = "preempted" if interruption.cause == "preempted" else "stopped"
    return Action.HALT, workload.with_status(reason=f"being {verb}: {interruption.message}")


def _ended(workload: Workload, seen: Observation, ended_at: datetime) -> Workload:
    assert workload.attempt
    spec, interruption = workload.spec, workload.attempt.interruption
    phase, code, reason = _outcome(workload, seen)
    if interruption and (phase is Phase.SUCCEEDED or spec.stopped_by or workload.attempt.overrun):
        interruption = None
    elif interruption and interruption.cause == "preempted":
        if seen.cause == "time":
            interruption = None
        else:
            phase, reason = Phase.STOPPED, f"preempted: {interruption.message}"
    elif interruption:
        phase, code, reason = Phase.FAILED, interruption.exit_code, interruption.message
    workload = with_attempt(workload, ended_at=ended_at, exit_code=code, interruption=interruption)
    if _goes_again(workload, phase):
        again = with_attempt(workload, outcome=reason)
        return again.with_status(phase=Phase.QUEUED, reason=f"queued again: {reason}")
    return workload.with_status(phase=phase, reason=reason, ended_at=ended_at)


def _goes_again(workload: Workload, phase: Phase) -> bool:
    """Only the work's own failures use up its retries. An instance is started by its user alone."""
    spec = workload.spec
    if spec.workspace or spec.stopped_by:
        return False
    causes = [attempt.interruption and attempt.interruption.cause for attempt in workload.state.attempts]
    if causes[-1] == "fault":
        return causes.count("fault") <= MOST_FAULTS
    own = sum(cause not in ("preempted", "fault") for cause in causes)
    return causes[-1] == "preempted" or (phase is Phase.FAILED and own <= spec.retries)


def _outcome(workload: Workload, seen: Observation) -> tuple[Phase, int | None, str | None]:
    spec, code = workload.spec, seen.exit_code
    overrun = workload.attempt and workload.attempt.overrun
    if overrun and seen.cause in ("stop", "time") and not spec.stopped_by:
        return Phase.FAILED, code or None, overrun
    if seen.state == "lost":
        cause = seen.message or "its supervisor was killed or the machine restarted"
        return Phase.FAILED, code or None, f"{cause}; run it again"
    if seen.cause == "stop":
        return Phase.STOPPED, code, f"stopped by {spec.stopped_by or 'a signal to its supervisor'}"
    if seen.cause == "time":
        limit = format_duration(spec.time or 0)
        return Phase.FAILED, TIMED_OUT, f"reached its time limit of {limit}; give it more with --time"
    if seen.cause == "start":
        return Phase.FAILED, code or NOT_STARTED, f"could not start: {seen.message}"
    if seen.cause == "signal" and code:
        names = {number.value: number.name for number in signal.Signals}
        killed = f"killed by {names.get(code - 128, f'signal {code - 128}')}"
        unasked = spec.workspace and code - 128 == signal.SIGKILL
        return Phase.FAILED, code, killed + ", as when its machine runs out of memory" * bool(unasked)
    if code:
        return Phase.FAILED, code, seen.message or f"exited with status {code}"
    return Phase.SUCCEEDED, 0, None
