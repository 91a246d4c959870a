"""The record of each cluster's settings and nodes."""

from runrig.model.clusters import Policy
from runrig.model.hardware import Node
from runrig.server.records import Mirror

policies = Mirror("clusters", Policy)
nodes = Mirror("nodes", Node)
