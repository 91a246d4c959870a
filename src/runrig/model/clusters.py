"""A cluster's settings."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from runrig.model.base import DEFAULT_PROJECT, Input, Name, Resource
from runrig.model.errors import Invalid
from runrig.model.quantities import Duration
from runrig.model.queueing import QueuePolicy

MAX_KUBECONFIG_BYTES = 1 << 20


def _check_size(text: str) -> str:
    if len(text) > MAX_KUBECONFIG_BYTES:
        raise Invalid("this is over 1 MiB, far more than a kubeconfig: check the file")
    return text


Kubeconfig = Annotated[str, AfterValidator(_check_size)]


class Policy(Resource):
    """The settings and the state of one cluster. `server` is its API server; the local cluster has none."""

    derive: bool = True
    drained: dict[str, str] = Field(default_factory=dict)  # By node, the reason.
    queue: QueuePolicy = Field(default_factory=QueuePolicy)
    server: str | None = None
    reachable: bool = True
    problem: str | None = None
    as_of: datetime | None = None  # While it is unreachable: when its records were last known to be right.


class NewCluster(Input):
    """It is granted to `projects`."""

    name: Name
    kubeconfig: Kubeconfig
    projects: Annotated[tuple[Name, ...], Field(max_length=1000)] = (DEFAULT_PROJECT,)


class PolicyChange(Input):
    derive: bool | None = None
    kubeconfig: Kubeconfig | None = None
    placement: Literal["pack", "spread"] | None = None
    grace: Duration | None = None
    half_life: Duration | None = None
    patience: Duration | None = None

    @property
    def of_queue(self) -> dict[str, Any]:
        return {key: value for key, value in self if key in QueuePolicy.model_fields and value is not None}
