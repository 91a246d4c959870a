"""The one setting, among the server's facts."""

from sqlalchemy import Connection

from runrig.model.retention import Retention
from runrig.server.replicas import fact, note

_FACT = "retention"


def get(connection: Connection) -> Retention:
    return Retention.model_validate_json(fact(connection, _FACT) or "{}")


def store(connection: Connection, retention: Retention) -> None:
    note(connection, _FACT, retention.model_dump_json())
