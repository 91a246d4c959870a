"""How a cluster is shared, what its scheduler remembers, and what it foresees.

Amounts are in cards, with parts as fractions. For the flavor CPU-only they are in cores.
"""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from runrig.model.base import Model, Resource
from runrig.model.errors import Invalid
from runrig.model.mix import Mix
from runrig.model.quantities import Duration

MAX_MEMBERS, MAX_RETRIES, MAX_SWEEP = 256, 10, 10_000

Amount = Annotated[float, Field(ge=0, le=10_000_000)]
Priority = Annotated[int, Field(ge=-1000, le=1000)]


class Quota(Model):
    """A project may take back its `guarantee` from those who borrow it, and never holds over its `limit`."""

    guarantee: Amount = 0
    limit: Amount | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.limit is not None and self.guarantee > self.limit:
            raise Invalid(f"a guarantee of {self.guarantee:g} is above the limit of {self.limit:g}: lower it")
        return self


class QueuePolicy(Model):
    """`quotas` are by project and then by flavor. Preempted work has `grace` to save its state.

    Past use counts half after each `halfLife`. A run that has been the oldest for `patience` goes first.
    """

    quotas: dict[str, dict[str, Quota]] = Field(default_factory=dict)
    placement: Literal["pack", "spread"] = "pack"
    grace: Duration = 60
    half_life: Duration = 7 * 86400
    patience: Duration = 86400


class Sweep(Model):
    """A run's place among the `count` of one `--array`, of which `most` may run at once."""

    name: str
    index: int
    count: int
    most: Annotated[int, Field(ge=1)] | None = None


class PastUse(Model):
    """The card-seconds of a user's ended attempts, as they had decayed by the Unix time `at`."""

    flavor: str
    project: str
    user: str
    seconds: float
    at: float


class Memory(Resource):
    """All that decisions depend on beyond the live workloads.

    `served` has, by flavor, the Unix time at which the oldest waiting run last started.
    """

    uses: tuple[PastUse, ...] = ()
    served: dict[str, float] = Field(default_factory=dict)
    mix: Mix = Field(default_factory=Mix)


class Outlook(Model):
    """`position` counts from 1 among one flavor's waiting runs. With no start, `noEstimate` says why."""

    position: int
    reason: str
    reserved: bool = False
    estimated_start: datetime | None = None
    no_estimate: str | None = None


class Standing(Model):
    """A project's part of one flavor, of which the cluster has `total`. `recentHours` is its decayed use."""

    project: str
    flavor: str
    total: float
    guarantee: float = 0
    limit: float | None = None
    used: float = 0
    borrowed: float = 0
    waiting: float = 0
    recent_hours: float = 0


class Forecast(Model):
    """`outlooks` are by the names of the runs that wait."""

    at: datetime
    outlooks: dict[str, Outlook] = Field(default_factory=dict)
    standings: tuple[Standing, ...] = ()
