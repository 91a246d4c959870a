import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import runrig.server.serving  # noqa: F401  It brings in every table.
from runrig.model.errors import Unavailable
from runrig.server.clusters.records import credentials, policies
from runrig.server.database import Database, metadata


def test_the_migrations_make_the_tables_that_the_code_uses(tmp_path):
    with closing(Database(tmp_path / "odd %name?.db")) as database, database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_records_of_a_newer_version_are_left_alone(tmp_path):
    Database(tmp_path / "db").close()
    with closing(sqlite3.connect(tmp_path / "db")) as raw, raw:
        raw.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer runrig"):
        Database(tmp_path / "db")


def test_a_broken_file_is_named_and_kept(tmp_path):
    (tmp_path / "db").write_text("not a database" * 100)
    with pytest.raises(Unavailable, match="restore it from a backup"):
        Database(tmp_path / "db")
    assert (tmp_path / "db").read_text() == "not a database" * 100


def test_records_of_the_first_schema_open_whole(tmp_path):
    Database(tmp_path / "db").close()
    with closing(sqlite3.connect(tmp_path / "db")) as raw, raw:
        raw.execute("DROP TABLE cluster_credentials")
        raw.execute("UPDATE alembic_version SET version_num = '0001'")
        raw.execute(
            """INSERT INTO clusters VALUES ('local', 'local', '{"name": "local", "derive": false}')"""
        )
    with closing(Database(tmp_path / "db")) as database, database.engine.connect() as connection:
        assert not policies.get(connection, "local", "local").derive
        assert connection.execute(credentials.select()).all() == []
