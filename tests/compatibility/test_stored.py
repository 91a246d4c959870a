"""What earlier versions wrote still opens, whole. Nothing under `stored` is ever changed."""

import re
from contextlib import closing

import pytest
from jsonschema import Draft4Validator
from sqlalchemy import inspect

from runrig.server.backups.restoring import restore
from runrig.server.database import Database
from tests.compatibility import group, readings
from tests.compatibility.folders import STORED, VERSIONS, lost, pack, read, unpack
from tests.compatibility.surfaces import CHART


def each_with(file):
    return pytest.mark.parametrize("version", sorted(path.parent.name for path in STORED.glob(f"*/{file}")))


@pytest.mark.parametrize("version", VERSIONS[:-1])
def test_a_home_serves_its_people_as_it_did(rig, version):
    """tests/backups/test_moving.py does the same with the newest."""
    group.lay_home(version, rig.home)
    rig.up(fleet=group.FLEET)
    # Its machine went down under one run, with another waiting.
    assert [rig.client.wait(name).phase for name in ("busy", "waiting")] == ["Succeeded"] * 2
    logs = [rig.log(rig.client.get_run(name)) for name in ("busy", "waiting")]
    assert [log.count("began\n") for log in logs] == [2, 1]
    group.use(rig, group.facts_of(version))


@each_with("backup.tar.xz")
def test_a_backup_restores_to_the_home_that_it_was_of(version, tmp_path, monkeypatch):
    def rows(home):
        with closing(Database(home / "runrig.db")) as database, database.engine.connect() as connection:
            return {
                name: {*connection.exec_driver_sql(f"SELECT * FROM {name}")}
                for name in inspect(connection).get_table_names()
            }

    def files(home):
        kept = re.compile(r"(data/|work/\.disks/|runs/.*/log$|secret\.key|token|server\.id)(?!.*/turn$)")
        return {name: file["content"] for name, file in pack(home).items() if file and kept.match(name)}

    monkeypatch.delenv("RUNRIG_SECRET_KEY", raising=False)
    old, new, backup = tmp_path / "old", tmp_path / "new", group.lay_backup(version, tmp_path / "backup.tar")
    group.lay_home(version, old)
    restore(backup, new, None, system=False, take_over=True, new_key=False)
    assert files(new) == files(old)
    before, after = rows(old), rows(new)
    assert [(name, row[1]) for name in before for row in before[name] ^ after[name]] == [
        ("local_resources", "busy")  # It was running, and is now stopped.
    ] * 2


@each_with("resources.yaml")
def test_custom_resources_mean_the_same_and_fit_the_charts_definitions(version):
    definitions = [read(path)["spec"] for path in (CHART / "crds").glob("*.yaml")]
    schemas = {
        each["names"]["kind"]: each["versions"][0]["schema"]["openAPIV3Schema"] for each in definitions
    }
    stored = read(STORED / version / "resources.yaml")
    assert len({each["document"]["kind"] for each in stored}) >= 5
    for each in stored:
        assert lost(each["read"], readings.of_resource(each["document"])) == []
        Draft4Validator(schemas[each["document"]["kind"]]).validate(each["document"])


@each_with("typed.yaml")
def test_a_jobs_file_and_a_fleet_file_mean_the_same(version):
    assert lost(read(STORED / version / "typed.yaml"), readings.of_typed()) == []


@each_with("index.yaml")
def test_an_index_gives_the_same_scenes_and_pixels(version, tmp_path):
    stored = read(STORED / version / "index.yaml")
    unpack(stored["files"], tmp_path)
    assert readings.of_index(tmp_path) == stored["read"]


def test_a_loss_is_seen_and_an_addition_is_not():
    assert lost({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}], "d": 3}) == []
    assert lost({"a": [{"b": 1}], "c": [1]}, {"a": [{}], "c": []}) == [
        ".a[0].b: 1 is now None",
        ".c: [1] is now []",
    ]
