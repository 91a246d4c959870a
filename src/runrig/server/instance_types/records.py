"""The record of each cluster's instance types, with their live capacity."""

from runrig.model.instance_types import InstanceType
from runrig.server.records import Mirror

instance_types = Mirror("instance_types", InstanceType)
