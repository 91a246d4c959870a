from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from runrig.model.places import Place
from runrig.server.queue.timeline import MOST_BARS, timeline
from tests.console.tools import agree, fill, follow, press, problem_at
from tests.rig import CPU, FOREVER, eventually

CARD = {"type": "l40s", "gpus": 1}


def test_the_timeline_follows_a_change_of_priority_and_names_only_ones_own(served, visit):
    ann = served.person()
    served.project(owner=[ann])
    theirs, page = served.running(time="1h", **CARD), visit(ann)
    ann.run(FOREVER, name="timed", time="2h", **CARD), ann.run(FOREVER, name="endless", **CARD)
    page.goto("/queue")
    expect(page.locator(".axis span")).to_have_text(["now", "+1h", "+2h", "+3h", "+4h"])
    places = (
        "all => all.map(r => [r.x, r.width].map(l => Math.round(l.baseVal.valueInSpecifiedUnits / 5) * 5))"
    )
    assert page.locator("#timeline rect").evaluate_all(places) == [[0, 25], [25, 50], [75, 25]]
    expect(page.locator("#timeline li").nth(1)).to_contain_text("Someone else's")
    assert theirs.name not in page.content()

    follow(page, "Priority endless")
    page.get_by_role("dialog").get_by_label("Priority").fill("5")
    agree(page, "Save")
    waiting = page.locator("#waiting tbody tr")
    expect(waiting).to_contain_text(["endless", "timed"])
    expect(waiting).to_contain_text(["Reserved", "No estimatework ahead of it has no time limit"])
    ann.stop("endless")
    expect(waiting).to_have_count(1)
    follow(page, "timed")
    expect(page.locator("#facts .message")).to_contain_text("Position 1 · Starts in")


def test_an_administrator_sets_a_guarantee_and_the_borrower_sees_its_notice(served, visit):
    ann = served.person()
    project, page = served.project(member=[ann]), visit(served.client)
    page.goto("/clusters/local")
    fill(page, placement="spread", grace="soon")
    press(page, "Save")
    expect(problem_at(page, "grace")).to_contain_text("not a length of time")
    fill(page, grace="10m")
    press(page, "Save")
    expect(page.locator("#facts")).to_contain_text("Spread")
    page.goto(f"/queue/quota?project={project}&flavor=NVIDIA-L40S")
    fill(page, guarantee="2")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("the cluster has 1")
    fill(page, guarantee="1")
    press(page, "Save")
    expect(page.locator("#quotas tr", has_text=project).locator("td").first).to_have_text("1")

    saving = "trap 'until [ -e saved ]; do sleep .05; done; exit' TERM; echo ready; sleep 600 & wait"
    borrower = served.run(["sh", "-c", saving], **CARD)
    eventually(lambda: served.log(borrower))
    page.goto(f"/runs/{borrower.name}")
    ann.run(FOREVER, **CARD)
    expect(page.locator("#facts .message")).to_contain_text("to save its state, and is then queued again")
    (served.folder / "saved").touch()
    expect(page.locator("#facts .message")).to_contain_text("attempt 1: preempted")
    expect(page.locator("#facts")).to_contain_text("Attempts1")

    hers = visit(ann)
    hers.goto("/queue")
    expect(hers.locator("#quotas tbody th")).to_have_text([f"{project}NVIDIA-L40S"])
    assert hers.request.get("/queue/quota").status == 403
    page.goto("/queue")
    follow(page, f"Change {project} NVIDIA-L40S")
    press(page, "Remove")
    expect(page.locator("#quotas tr", has_text=project).locator("td").first).to_have_text("0")


def test_the_form_makes_a_sweep_of_gangs_that_is_changed_and_stopped_as_one(served, visit):
    page = visit(served.client)
    page.goto(f"/runs/-/new?type={CPU}")
    fill(page, command="sleep 600", name="wide", nodes="2", retries="3", priority="7", array="3-1")
    press(page, "Start")
    expect(problem_at(page, "array")).to_contain_text("count upwards")
    fill(page, array="1-3%1")
    press(page, "Would it start now?")
    expect(page.get_by_role("status")).to_contain_text("It would start now")
    press(page, "Start")
    expect(page.locator("#facts dd")).to_have_text(["2", "1", "0", "1"])
    assert {(run.nodes, run.retries, run.priority) for run in served.client.runs()} == {(2, 3, 7)}
    follow(page, "wide-2")
    follow(page, "Priority")
    page.get_by_role("dialog").get_by_label("Priority").fill("-2")
    page.get_by_role("dialog").get_by_label("For all of sweep wide").check()
    agree(page, "Save")
    expect(page.locator("#facts")).to_contain_text("Priority-2")
    assert [run.priority for run in served.client.runs()] == [-2] * 3
    follow(page, "wide")
    follow(page, "Stop")
    agree(page, "Stop")
    expect(page.locator("#facts dd")).to_have_text(["0", "0", "3", "1"])


def test_a_long_queue_is_cut_and_no_bar_leaves_the_scale():
    now = datetime.now(UTC)
    starts = [now + timedelta(days=days**2, seconds=-1) for days in range(MOST_BARS + 5)]
    places = [Place.model_construct(estimated_start=start, time=1) for start in [*reversed(starts), None]]
    drawn = timeline(places, now)
    assert ([bar.place.estimated_start for bar in drawn.bars], drawn.left_out) == (starts[:MOST_BARS], 5)
    assert all(0 <= bar.start < bar.start + bar.width <= 100 for bar in drawn.bars)
