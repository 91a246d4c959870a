"""A cluster's settings, and the server's description of itself."""

from runrig.model.base import Input, Model, Resource


class Policy(Resource):
    """The settings of one cluster, which is named by `name`."""

    derive: bool = True


class PolicyChange(Input):
    derive: bool | None = None


class ServerStatus(Model):
    """`token` and `home` are told to administrators alone."""

    url: str
    token: str | None = None
    pid: int
    home: str | None = None
    version: str
    system: bool
    simulated: bool
    user: str
    administrator: bool
