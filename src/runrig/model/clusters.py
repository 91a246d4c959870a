"""A cluster's settings."""

from runrig.model.base import Input, Resource


class Policy(Resource):
    """The settings of one cluster, which is named by `name`."""

    derive: bool = True


class PolicyChange(Input):
    derive: bool | None = None
