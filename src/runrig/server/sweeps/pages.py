"""The console lists a sweep among the runs, and stops it here."""

from fastapi import APIRouter
from starlette.responses import Response

from runrig.server.accounts.callers import AnyCaller
from runrig.server.console.visits import FORM, Visiting
from runrig.server.sweeps import routes

router = APIRouter(prefix="/sweeps")


@router.api_route("/{name}/stop", methods=FORM)
async def stop_sweep(visit: Visiting, caller: AnyCaller, sweep: routes.Found) -> Response:
    back = f"/runs?sweep={sweep.name}"
    if visit.sent:
        with visit.attempt():
            await routes.stop_sweep(visit.services, caller, sweep)
            return visit.go(back)
    return await visit.confirm(
        visit.gettext("Stop sweep %(name)s of %(user)s?", name=sweep.name, user=sweep.user),
        visit.gettext("All its runs that wait or run are stopped. Their logs stay."),
        visit.gettext("Stop"),
        back,
    )
