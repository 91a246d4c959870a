import random
from xml.etree import ElementTree

import pytest

from runrig.model.errors import Invalid
from runrig.model.queueing import QueuePolicy, Quota
from runrig.scheduling.forecast import totals_of
from runrig.simulation.changes import with_quotas
from runrig.simulation.filling import snapshot_of
from runrig.simulation.plot import plot
from runrig.simulation.replay import padded, replay
from runrig.simulation.report import report
from runrig.simulation.traces import read_trace
from tests.builders import cards, node
from tests.simulation.traces import TIMED, written


def replayed(folder, *pods, pad=None, **quotas):
    """On two cards. A pod is its project, its cards, its arrival and its length."""
    rows = [
        (f"p{number}", project, "ann", 1000, 1, max(1, int(size)), int(1000 * min(1, size)), at, at + length)
        for number, (project, size, at, length) in enumerate(pods)
    ]
    trace = read_trace(written(folder / "pods.csv", TIMED, *rows), [node("a", cards(number=2))])
    snapshot = snapshot_of(trace.nodes, QueuePolicy(quotas={p: {"GPU": its} for p, its in quotas.items()}))
    outcomes = replay(snapshot, padded(trace.tasks, pad) if pad else trace.tasks)
    return outcomes, report(outcomes, totals_of(snapshot), {})


def test_waits_use_and_fairness_are_as_worked_out_on_paper(tmp_path):
    _, found = replayed(tmp_path, ("ice", 2, 0, 3600), ("sea", 0.5, 0, 3600))
    assert [(job.started, job.ended, job.wait) for job in found.jobs] == [(0, 3600, 0), (3600, 7200, 3600)]
    assert (found.seconds, found.overall.mean_wait, found.overall.card_hours) == (7200, 1800, 2.5)
    assert [each.use for each in found.flavors if each.flavor == "GPU"] == [62.5]
    assert [each.service for each in found.projects] == [100, 50]
    assert (found.fairness.projects, found.fairness.users) == (0.9, None)


def test_time_limits_let_a_short_job_pass(tmp_path):
    pods = ("ice", 1, 0, 1000), ("ice", 2, 1, 10), ("ice", 1, 2, 100)
    assert [replayed(tmp_path, *pods, pad=pad)[1].jobs[2].started for pad in (None, 2)] == [1010, 2]


def test_a_guarantee_preempts_after_the_grace_and_the_borrower_begins_again(tmp_path):
    (borrower, owner), found = replayed(
        tmp_path, ("sea", 2, 0, 1000), ("ice", 1, 100, 50), ice=Quota(guarantee=1)
    )
    assert (borrower.runs, owner.runs) == ([(0, 160), (210, 1210)], [(160, 210)])
    assert [(job.wait, job.preemptions) for job in found.jobs] == [(50, 1), (60, 0)]


def test_what_could_never_start_is_counted_apart(tmp_path):
    _, found = replayed(tmp_path, ("ice", 3, 0, 10), ("sea", 2, 0, 10), ("sea", 1, 0, 10), sea=Quota(limit=1))
    assert found.left_out == {
        "it would not fit even if the nodes were idle": 1,
        "it is larger than its project's limit": 1,
    }
    assert (found.overall.jobs, found.overall.mean_wait) == (1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_every_job_gets_its_whole_length_within_the_cards_and_the_limit(tmp_path, seed):
    rng, projects = random.Random(seed), ["ice", "sea", "crops"]
    pods = [
        (rng.choice(projects), rng.choice([0.25, 0.5, 1, 1, 2]), rng.randrange(9000), rng.randrange(400))
        for _ in range(80)
    ]
    quotas = {"ice": Quota(guarantee=1), "sea": Quota(limit=1.5)}
    outcomes, found = replayed(tmp_path, *pods, pad=seed % 3, **quotas)
    runs = []
    for outcome in outcomes:
        project, size, arrival, length = pods[int(outcome.label[1:])]
        assert bool(outcome.why) == ((project, size) == ("sea", 2))
        if not outcome.why:
            assert (
                outcome.runs[-1][1] == arrival + outcome.waited + outcome.held == outcome.runs[-1][0] + length
            )
            runs += [(project, size, *run) for run in outcome.runs]
    for _, _, now, _ in runs:
        held = [(project, size) for project, size, start, end in runs if start <= now < end]
        assert sum(size for _, size in held) <= 2
        assert sum(size for project, size in held if project == "sea") <= 1.5
    assert found.overall.preemptions


@pytest.mark.parametrize(("size", "length", "unit"), [(1, 5000, "Cards"), (0, 0, "Cores")])
def test_the_plot_keeps_names_as_text_and_gathers_the_smallest_projects(tmp_path, size, length, unit):
    projects = ["<b>&\x01", *"abcdefgh"]
    picture = plot(*replayed(tmp_path, *((project, size, 0, length) for project in projects)))
    words = list(ElementTree.fromstring(picture).itertext())
    assert {"<b>&?", "all others", "Mean wait by project (longest 8 of 9)"} <= set(words)
    assert any(each.startswith(f"{unit} held") for each in words)


def test_a_changed_quota_keeps_what_was_not_named():
    policy, flavors = QueuePolicy(quotas={"ice": {"NVIDIA-L4": Quota(limit=3)}}), ["NVIDIA-L4", "CPU-only"]
    changed = with_quotas(policy, ["ice=2"], ["ice:cpu=8"], ["ice"], flavors)
    assert changed.quotas == {"ice": {"NVIDIA-L4": Quota(guarantee=2, limit=3), "CPU-only": Quota(limit=8)}}
    for typed, cause in {
        "ice": "lacks a part",
        "sea=1": "no job is of project",
        "ice:h100=1": "matches no flavor",
        "ice=4": "above the limit",
        "ice=many": "guarantee",
    }.items():
        with pytest.raises(Invalid, match=cause):
            with_quotas(policy, [typed], [], ["ice"], flavors)
