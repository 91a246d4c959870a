"""The form that starts a run."""

from fastapi import APIRouter
from starlette.responses import Response

from runrig.model.errors import Invalid, RunrigError
from runrig.model.runs import NewRun
from runrig.model.sweeps import NewSweep
from runrig.server.accounts.callers import AnyCaller, Caller
from runrig.server.console.visits import FORM, Visit, Visiting
from runrig.server.runs.fields import check_size, choices_of, read_command, read_variables
from runrig.server.runs.submitting import submit
from runrig.server.sweeps import making

router = APIRouter()


@router.api_route("/runs/-/new", methods=FORM)
async def start_run(visit: Visiting, caller: AnyCaller) -> Response:
    form, preview = visit.form, None
    if visit.sent:
        with visit.attempt():
            check_size(form)
            if form.get("directory", "").strip()[:1] not in ("", "/"):
                raise Invalid("directory: give the whole path, starting with /")
            typed = {
                "command": read_command(form.get("command", "")),
                "env": read_variables(form.get("env", "")),
            }
            new = visit.parsed(NewSweep if form.get("array", "").strip() else NewRun, False, **typed)
            if not isinstance(new, NewSweep):
                preview = await submit(visit.services, caller, new, dry_run="check" in form)
                if "check" not in form:
                    return visit.go(f"/runs/{preview.name}")
            elif "check" in form:
                _, preview = await making.rehearse(visit.services, caller, new)
            else:
                return await _start_sweep(visit, caller, new)
    return await visit.page("runs/new.html", choices=await choices_of(visit, caller), preview=preview)


async def _start_sweep(visit: Visit, caller: Caller, new: NewSweep) -> Response:
    made, problem = [], None
    try:
        async for run in await making.begin(visit.services, caller, new):
            made.append(run.sweep)
    except RunrigError as error:
        if not made:
            raise
        problem = visit.gettext("Only %(count)s of its runs were made: %(why)s", count=len(made), why=error)
    assert made[0]
    return visit.go(f"/runs?sweep={made[0].name}", problem)
