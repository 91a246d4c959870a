"""The queue, quotas and priorities as the people of two projects see them."""

import re
from datetime import timedelta

import pytest

from tests.rig import FOREVER, eventually, refused, unique

CARD = {"type": "l40s", "gpus": 1}  # The fleet has one.


@pytest.fixture
def people(served):
    """Two members, each of their own `project`."""
    both = served.person(), served.person()
    for person in both:
        person.project = served.project(member=[person])
    yield both
    for quota in served.client.quotas():
        if quota.guarantee or quota.limit is not None:
            served.client.remove_project_quota(quota.project, quota.flavor)


def waiting(client):
    return [place for place in client.queue() if place.phase == "Queued"]


def test_a_waiting_run_has_a_position_a_reason_and_a_start_or_why_not(served):
    holder = served.running(time="2h", **CARD)
    timed, endless, last = served.run(time="1h", **CARD), served.run(**CARD), served.run(**CARD)
    *places, held = served.client.queue()
    assert [(each.position, each.name, each.reserved) for each in places] == [
        (1, timed.name, True),
        (2, endless.name, False),
        (3, last.name, False),
    ]
    assert (held.name, held.until) == (holder.name, holder.started_at + timedelta(hours=2))
    hours = [(each.estimated_start - holder.started_at) / timedelta(hours=1) for each in places[:2]]
    assert hours == pytest.approx([2, 3], abs=0.02)
    assert (places[2].estimated_start, places[2].no_estimate) == (None, "work ahead of it has no time limit")
    assert "no card is free" in places[0].reason

    outlook = served.run(dry_run=True, priority=1, **CARD).outlook
    assert outlook.position == 1
    assert abs(outlook.estimated_start - held.until) < timedelta(minutes=1)
    assert len(served.client.queue()) == 4


def test_a_member_sees_the_shape_of_others_work_and_no_more(served, people):
    ann, bob = people
    served.client.set_project_quota(ann.project, "l40s", limit=1)
    served.client.set_project_quota(bob.project, "l40s", guarantee=1)
    bob.set_secret("HUSH", "hush")
    theirs = {"env": {"HUSH_TOO": "hush"}, "secrets": ["HUSH"], "time": "1h", **CARD}
    bob.sweep(["sh", "-c", "sleep 600", "hush"], "0-1", name=unique("hush"), **theirs)
    mine = ann.run(FOREVER, **CARD)
    assert [(each.position, each.name) for each in ann.queue()] == [(1, mine.name), (2, None), (None, None)]
    [quota] = ann.quotas()
    assert (quota.project, quota.total, quota.limit, quota.used, quota.waiting) == (ann.project, 1, 1, 0, 1)
    with served.http(ann.token) as http:
        answers = [http.get(path) for path in ("/queue", "/quotas", "/clusters", "/clusters/local", "/runs")]
        answers.append(http.post("/runs?dryRun=true", json={"command": ["true"], **CARD}))
    for answer in answers:
        assert answer.is_success
        assert not re.search(f"(?i)hush|{bob.name}|{bob.project}", answer.text), answer.url
    refused(404, ann.quotas, project=bob.project)
    refused(403, ann.set_project_quota, ann.project, "l40s", limit=None)
    refused(403, ann.remove_project_quota, ann.project, "l40s")
    refused(403, ann.set_cluster, "local", grace="1d")


def test_a_quota_is_changed_in_parts_and_one_that_cannot_hold_is_refused(served, people):
    admin, (ann, bob) = served.client, people
    admin.set_project_quota(ann.project, "h100", guarantee=1.5)
    quota = admin.set_project_quota(ann.project, " H100 ", limit="1.5")
    assert (quota.flavor, quota.guarantee, quota.limit) == ("NVIDIA-H100-80GB-HBM3", 1.5, 1.5)
    for project, flavor, change, status, cause in [
        (ann.project, "h100", {"guarantee": 2}, 422, "above the limit of 1.5"),
        (bob.project, "h100", {"guarantee": 1}, 422, "add up to 2.5 cards, and the cluster has 2"),
        (bob.project, "nvidia", {"limit": 1}, 422, "matches several flavors"),
        (bob.project, "t4", {"limit": 1}, 404, "NVIDIA-L40S"),
        (bob.project, "l40s", {"limit": "nan"}, 422, "limit"),
        (bob.project, "l40s", {}, 422, "say what to change"),
    ]:
        assert cause in refused(status, admin.set_project_quota, project, flavor, **change)
    admin.set_project_quota(ann.project, "l40s", limit=0.5)
    assert "limit is 0.5" in refused(422, ann.run, FOREVER, **CARD)
    assert admin.set_project_quota(ann.project, "h100", limit="none").but(limit=1.5) == quota
    admin.remove_project(ann.project)
    assert admin.get_cluster("local").queue.quotas == {}


def test_an_owner_raises_a_priority_and_a_member_may_only_lower_their_own(served, people):
    (ann, outsider), owner, peer = people, served.person(), served.person()
    served.client.set_member(ann.project, owner.name, role="owner")
    served.client.set_member(ann.project, peer.name)
    holder = served.running(**CARD)
    first, second, third = (ann.run(FOREVER, **CARD).name for _ in range(3))
    assert "takes an owner" in refused(403, ann.set_priority, third, 1)
    refused(403, ann.run, FOREVER, priority=1)
    refused(403, ann.sweep, FOREVER, "0-1", priority=1)
    refused(403, peer.set_priority, first, -1)
    refused(404, outsider.set_priority, first, -1)
    refused(422, owner.set_priority, first, 1001)
    assert (ann.set_priority(first, -5).priority, owner.set_priority(third, 5).priority) == (-5, 5)
    assert [place.name for place in waiting(ann)] == [third, second, first]
    served.client.stop(holder.name)
    eventually(lambda: ann.get_run(third).phase == "Running")
    ann.wait(ann.stop(third).name)
    assert "has ended" in refused(409, owner.set_priority, third, 1)
    assert ann.rerun(third).priority == 0


def test_an_instance_beyond_the_guarantee_is_warned_and_then_stopped(served, people):
    ann, bob = people
    served.client.set_project_quota(ann.project, "l40s", guarantee=1)
    served.client.set_cluster("local", grace="1s")
    name = bob.add_instance(unique("mine"), **CARD).name
    assert bob.wait_instance(name).phase == "Ready"
    run = served.reaches(ann.run(FOREVER, **CARD), "Running")
    stopped = bob.wait_instance(name)
    assert (stopped.phase, "preempted" in stopped.reason) == ("Stopped", True)
    [notice] = bob.notices()
    assert (notice.kind, notice.subject) == ("instance.preempted", name)
    assert re.search(r"will be stopped at \d\d:\d\d:\d\d UTC, and keeps its files", notice.message)
    assert run.started_at - run.created_at >= timedelta(seconds=1)
    assert not re.search(f"{ann.name}|{ann.project}|{run.name}", notice.message + stopped.reason)


def test_a_preempted_job_is_told_once_and_goes_on_from_its_outputs(served, people):
    ann, bob = people
    served.client.set_project_quota(ann.project, "l40s", guarantee=1)
    served.client.set_cluster("local", grace="1m")
    script = """cd "$RUNRIG_OUTPUT"; cat saved && exit
        trap 'echo checkpoint > saved; exit' TERM; echo ready; sleep 600 & wait"""
    job = bob.run(["sh", "-c", script], **CARD)
    eventually(lambda: "ready" in served.log(job))
    assert ann.wait(ann.run(["true"], **CARD).name).phase == "Succeeded"
    ended = bob.wait(job.name)
    assert (ended.phase, [each.interruption for each in ended.attempts]) == ("Succeeded", ["preempted", None])
    assert served.log(job).endswith("checkpoint\n")
    assert [notice.kind for notice in bob.notices()] == ["run.succeeded", "run.preempted"]
    steps = [event.kind for event in bob.events(job.name) if event.kind != "note"]
    assert steps == ["submitted", "placed", "started", "placed", "started", "ended"]


def test_a_sweep_is_made_whole_or_not_at_all_and_is_told_of_once(served, people):
    (ann, bob), name = people, unique("sweep")
    ann.wait(ann.run(["true"], name=f"{name}-3").name)
    ann.read_notices()
    assert f"{name}-3" in refused(409, ann.sweep, ["true"], "0-4", name=name)
    for array, cause in [("5-1", "is empty"), ("0-10000", "at most 10,000"), ("1%0", "%10"), ("a", "0-99")]:
        assert cause in refused(422, ann.sweep, ["true"], array)
    assert len(ann.runs(all=True)) == 1

    script = 'echo "$RUNRIG_ARRAY $RUNRIG_ARRAY_INDEX $RUNRIG_ARRAY_COUNT"; [ $RUNRIG_ARRAY_INDEX != 2 ]'
    runs = ann.sweep(["sh", "-c", script], "4, 0-2:2", name=name)
    assert {run.name: run.phase for run in ann.watch_sweep(name)} == {
        f"{name}-0": "Succeeded",
        f"{name}-2": "Failed",
        f"{name}-4": "Succeeded",
    }
    assert [served.log(run) for run in runs] == [f"{name} {index} 3\n" for index in (0, 2, 4)]
    [notice] = ann.notices(unread=True)
    assert (notice.kind, notice.message) == ("sweep.failed", f"sweep {name} has ended: 2 succeeded, 1 failed")
    refused(404, bob.get_sweep, name)


def test_stopping_a_sweep_starts_none_of_those_that_waited(served, people):
    (ann, _), peer, name = people, served.person(), unique("sweep")
    served.client.set_member(ann.project, peer.name)
    served.reaches(ann.sweep(FOREVER, "1-60%1", name=name)[0], "Running")
    refused(403, peer.stop_sweep, name)
    refused(403, ann.set_sweep_priority, name, 1)
    state = ann.set_sweep_priority(name, -1)
    assert (state.count, state.most, state.waiting, state.running) == (60, 1, 59, 1)
    assert {run.priority for run in ann.runs(sweep=name)} == {-1}
    ann.stop_sweep(name)
    assert [run.name for run in ann.watch_sweep(name) if run.attempts] == [f"{name}-1"]
    assert ann.notices() == []
