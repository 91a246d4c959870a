"""What routes work with."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from runrig.model.base import shorten
from runrig.model.errors import NotFound
from runrig.server.clusters.following import Follower
from runrig.server.database import Database


@dataclass
class Services:
    database: Database
    followers: dict[str, Follower]
    names_being_taken: set[str] = field(default_factory=set)

    def follower(self, cluster: str) -> Follower:
        if cluster not in self.followers:
            raise NotFound(f"there is no cluster {shorten(cluster)}: choose from {', '.join(self.followers)}")
        return self.followers[cluster]


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Using = Annotated[Services, Depends(_services)]
