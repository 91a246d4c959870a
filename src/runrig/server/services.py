"""What routes work with."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from runrig.server.clusters.connecting import Clusters
from runrig.server.database import Database


@dataclass
class Services:
    database: Database
    clusters: Clusters
    names_being_taken: set[str] = field(default_factory=set)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Using = Annotated[Services, Depends(_services)]
