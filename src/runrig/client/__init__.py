"""The typed client of the REST API."""

from runrig.client.api import Client
from runrig.model.errors import RunrigError

__all__ = ["Client", "RunrigError"]
