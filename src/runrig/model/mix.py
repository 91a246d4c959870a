"""The mix of requests that a scheduler has learnt from past arrivals, as it is stored."""

from runrig.model.base import Model


class Mix(Model):
    arrivals: int = 0
