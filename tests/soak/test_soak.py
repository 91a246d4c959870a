"""A short soak, with every kind of work and one fault of each kind."""

import json

import pytest

from tests import postgresql
from tests.shared_data import lacking
from tests.soak.checker import check, lives_in
from tests.soak.driver import soak
from tests.soak.local import LocalRig
from tests.soak.plan import plan


@pytest.mark.timeout(900)
def test_a_short_soak(tmp_path):
    if not postgresql.programs():
        lacking("PostgreSQL 15 or newer")
    with LocalRig(tmp_path) as rig:
        history = soak(rig, plan(1, 40, [*rig.faults], longest=2), tmp_path, seed=1)
    (tmp_path / "history.json").write_text(json.dumps(history))
    assert check(history) == [], f"see {tmp_path}"
    assert {fault["kind"] for fault in history["faults"]} == {*rig.faults}
    assert {pipeline["kind"] for pipeline in history["pipelines"]} == {"push", "object", "cron"}
    sizes = {life.size[0] for life in lives_in(history["journal"])}
    assert sizes == {"gpus", "shares", "slice", "partition", "cpus"}


def test_a_seed_fixes_the_plan():
    first, again, other = (plan(seed, 500, ["one", "two"], 20) for seed in (1, 1, 2))
    assert first == again != other
