import re

from tests.rig import eventually, refusal

CARD = {"type": "l40s", "gpus": 1}


def rows(table):
    return [re.split(r"  +", line.strip()) for line in table.splitlines()]


def test_a_member_learns_when_their_run_would_start_and_what_their_project_has(rig):
    ann = rig.up().person()
    project, as_ann = rig.project(member=[ann]), {"env": {"RUNRIG_TOKEN": ann.token}}
    rig.ok("quota", "set", project, "l40s", "--limit", "1")
    rig.running(name="theirs", time="2h", **CARD)
    dry_run = ("run", "--dry-run", "--type", "l40s", "--", "true")
    assert re.search(r"no card is free.*Position 1; estimated start: .* \(in (2h|1h5\dm)\)", rig.ok(*dry_run))
    for name in ("first", "second"):
        ann.run(["sleep", "600"], name=name, **CARD)
    assert "Position 3; no estimate, as work ahead of it has no time limit" in rig.ok(*dry_run, **as_ann)

    assert "takes an owner" in refusal(rig.cli("priority", "second", "1", **as_ann))
    rig.ok("priority", "first", "-1", **as_ann)
    _, second, first, _, _, held = rows(rig.ok("queue", **as_ann))
    assert (second[:2], second[-2].endswith("reserved")) == (["1", "second"], True)
    assert (first[:2], first[-3:-1]) == (
        ["2", "first"],
        ["-1", "unknown: work ahead of it has no time limit"],
    )
    assert (held[0], held[-2]) == ("(another's)", "c card 0 (simulated)")
    assert rows(rig.ok("quota", **as_ann))[1:] == [
        [project, "NVIDIA-L40S", "cards", "1", "0", "1", "0", "0", "2", "0"]
    ]


def test_a_sweep_keeps_its_cap_through_a_crash_and_exits_with_its_worst_status(rig):
    script = """mkdir "live/$RUNRIG_ARRAY_INDEX"; ls live | wc -l >> seen
        until [ -e go ]; do sleep 0.05; done; rmdir "live/$RUNRIG_ARRAY_INDEX"; exit $RUNRIG_ARRAY_INDEX"""
    (live := rig.folder / "live").mkdir()
    port = rig.up().address["url"].rpartition(":")[2]
    with rig.start("run", "--name", "s", "--array", "0-4%2", "--", "sh", "-c", script) as sweep:
        try:
            assert "has 5 runs" in sweep.stderr.readline()
            eventually(lambda: len([*live.iterdir()]) == 2)
            rig.kill()
            places = rig.up(port=port).client.queue()
            assert [place.name for place in places if place.position] == ["s-2", "s-3", "s-4"]
            assert "at most 2 at once" in places[0].reason
            (rig.folder / "go").touch()
            assert "s has ended: 4 failed, 1 succeeded" in sweep.communicate(timeout=60)[1]
        finally:
            sweep.kill()
    seen = [int(count) for count in (rig.folder / "seen").read_text().split()]
    assert (sweep.returncode, len(seen), max(seen)) == (4, 5, 2)
    assert "--sweep s" in refusal(rig.cli("events", "s"))
    assert "follows from the type" in refusal(rig.cli("run", "--mem", "4G", "--", "true"))
    assert "write 0-9" in rig.cli("run", "--array", "10", "--dry-run", "--", "true").stderr
