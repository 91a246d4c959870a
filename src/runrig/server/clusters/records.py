"""The record of each cluster's settings and nodes, and of how to reach it."""

from sqlalchemy import Column, String, Table, Text

from runrig.model.clusters import Policy
from runrig.model.hardware import Node
from runrig.server.database import metadata
from runrig.server.records import Mirror

policies = Mirror("clusters", Policy)
nodes = Mirror("nodes", Node)
credentials = Table(
    "cluster_credentials",
    metadata,
    Column("name", String, primary_key=True),
    Column("identity", String, nullable=False),  # Its Policy's uid, which keeps it from being added twice.
    Column("sealed", Text, nullable=False),
)
