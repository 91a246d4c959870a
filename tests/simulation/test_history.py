from datetime import UTC, datetime

from runrig.model.runs import Run, RunAttempt
from runrig.simulation.history import length_of


def at(seconds):
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def run(*spans, started=None, ended=None):
    attempts = tuple(RunAttempt.model_construct(started_at=at(a), ended_at=at(b)) for a, b in spans)
    return Run.model_construct(attempts=attempts, started_at=at(started), ended_at=at(ended))


def test_a_run_is_as_long_as_its_last_attempt_that_started():
    assert length_of(run((0, 360)), 1000) == 360
    assert length_of(run((0, 360), (None, 400), ended=900), 1000) == 360
    assert length_of(run((0, 360), (700, None), started=700), 1000) == 300
    assert length_of(run(started=10, ended=30), 1000) == 20
    assert length_of(run(), 1000) is None
