"""Quotas as users see and change them. Amounts are in cards, or in cores for the flavor CPU-only."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from runrig.model.base import Input, Model
from runrig.model.errors import Invalid
from runrig.model.queueing import Amount, Quota


def _unlimited(value: Any) -> Any:
    return None if value == "none" else value


class QuotaChange(Input):
    """What is left out stays as it is. A `limit` of null or `none` lifts it."""

    guarantee: Amount | None = None
    limit: Annotated[
        Amount | None, BeforeValidator(_unlimited, json_schema_input_type=Amount | Literal["none"] | None)
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.guarantee is None and "limit" not in self.model_fields_set:
            raise Invalid("say what to change: --guarantee N, or --limit N")
        return self

    def applied_to(self, old: Quota) -> Quota:
        guarantee = old.guarantee if self.guarantee is None else self.guarantee
        limit = self.limit if "limit" in self.model_fields_set else old.limit
        if limit is not None and guarantee > limit:
            raise Invalid(f"a guarantee of {guarantee:g} is above the limit of {limit:g}: change one of them")
        return Quota(guarantee=guarantee, limit=limit)


class ProjectQuota(Model):
    """A project's part of one flavor, of which the cluster has `total`. `recentHours` is its decayed use.

    While the cluster is unreachable, only `guarantee` and `limit` are known.
    """

    project: str
    cluster: str
    flavor: str
    guarantee: float = 0
    limit: float | None = None
    total: float | None = None
    used: float | None = None
    borrowed: float | None = None
    waiting: float | None = None
    recent_hours: float | None = None
