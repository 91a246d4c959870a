import io

import pytest
from sqlalchemy import text

from runrig.cli.retention import retention
from runrig.clusters.interface import Changes
from runrig.model.errors import Invalid
from runrig.model.retention import RetentionChange
from runrig.server.backups.restoring import restore
from runrig.server.runs import recording, records
from tests.compatibility import group
from tests.rig import eventually, refused

VERSION = "0012"
# To this server, a day is a moment and anything longer is for ever. It looks when a file asks it to.
HURRIED = (
    "-c",
    """import runpy; from datetime import timedelta; from runrig.server.retention import expiring
expiring.LOOK_SECONDS, expiring.AT_ONCE, expire = 0.1, 2, expiring.expire
expiring.span_of = lambda kept: {"1d": timedelta(microseconds=1), "forever": None}.get(kept, timedelta(36500))
async def when_asked(services):
    if (asked := services.settings.home / "look").exists():
        await expire(services)
        asked.unlink()
expiring.expire = when_asked
runpy.run_module('runrig', run_name='__main__')""",
)


def test_what_is_old_goes_and_usage_and_models_stay(rig, monkeypatch, capsys):
    backup = group.lay_backup(VERSION, rig.folder / "backup.tar")
    restore(backup, rig.home, rig.database, system=False, take_over=True, new_key=False)
    admin = rig.up(fleet=group.FLEET, launcher=HURRIED).client
    ann, asked = rig.client_with(group.facts_of(VERSION)["token"]), rig.home / "look"

    def keep(**change):
        admin.set_retention(**change)
        asked.touch()
        eventually(lambda: not asked.exists())

    def logs():
        return {run.name: rig.log(run) for run in ann.runs(all=True)}

    assert [admin.wait(name).phase for name in ("busy", "waiting")] == ["Stopped", "Succeeded"]
    live = ann.run(["sh", "-c", "echo live; exec sleep 600"], name="live", **group.SHELL)
    eventually(lambda: rig.log(live))
    trained, desk, usage, before = ann.models()[0].run, ann.get_instance("desk").run, ann.usage(), logs()
    with rig.records() as connection:
        busy = records.find(connection, "busy").workload
    assert dict(ann.retention()) == {
        "logs": "forever",
        "runs": "forever",
        "audit": "forever",
        "notices": "90d",
    }
    refused(403, ann.set_retention, logs="1d")

    keep(logs="50y", runs="50y", audit="50y")
    assert (logs(), ann.retention().runs, admin.audit(limit=1)[0].action) == (
        before,
        "18250d",
        "retention.change",
    )

    keep(logs="1d")
    assert {name for name, log in logs().items() if log == before[name]} == {trained, desk, "live"}
    assert "removed for its age" in logs()["fit"]
    assert len([*rig.home.glob("runs/*/log")]) == 3

    keep(runs="1d", audit="1d", notices="1d")
    assert logs().keys() == {trained, desk, "live", "fit"}  # The last has outputs.
    assert (admin.audit(), ann.notices(), len(ann.pipelines())) == ([], [], 1)
    with rig.http(rig.address["token"]) as http:
        assert http.get("/runs?all=true").json()["total"] == 4
    assert ann.fetch_model("crops@production", rig.folder / "model")
    assert "exists already" in refused(409, ann.run, ["true"], name="busy", **group.SHELL)

    ann.remove_model("crops")
    ann.clean("0.001s")
    keep()
    assert (logs().keys(), ann.pipelines(), ann.usage()) == ({desk, "live"}, [], usage)
    with rig.records() as connection:  # As when its cluster still has it, and tells of it again.
        recording.record(connection, "local", Changes(0, [busy]))
        assert not records.find(connection, "busy")
        recording.record(connection, "local", Changes(0, [busy.but(uid="another")]))
        assert records.find(connection, "busy")
        assert not connection.scalar(text("SELECT count(*) FROM expired_runs WHERE name = 'busy'"))

    admin.set_retention(logs="forever")
    monkeypatch.setenv("RUNRIG_URL", rig.address["url"])
    monkeypatch.setenv("RUNRIG_TOKEN", rig.address["token"])
    monkeypatch.setattr("sys.stdin", io.StringIO("n"))
    refused(422, retention, logs="2 Weeks")
    assert ("logs older than 14d" in capsys.readouterr().err, ann.retention().logs) == (True, "forever")
    retention(logs="2w", yes=True)
    assert "logs     14d" in capsys.readouterr().out


@pytest.mark.parametrize("typed", ["", "0d", "90", "6m", "-1d", "1.5d", "101y", "never", 5])
def test_a_time_that_could_be_misread_is_refused(typed):
    with pytest.raises(Invalid, match="as in 90d, or forever"):
        RetentionChange.checked(logs=typed)
