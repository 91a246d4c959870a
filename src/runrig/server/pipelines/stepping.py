"""What one step of a pipeline does next. Each run has one name, so a repeated pass starts no other."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from urllib.parse import quote
from weakref import WeakValueDictionary

from sqlalchemy import Connection, select

from runrig.lifecycle.variables import INPUT
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Conflict, Forbidden, Invalid, NotFound, RunrigError, Unavailable
from runrig.model.keeping import NewVersion, Provenance, Source
from runrig.model.pipelines import Pipeline, Step
from runrig.model.runs import NewRun, Options, Provisions
from runrig.model.workloads import Phase
from runrig.server.accounts.callers import Caller
from runrig.server.accounts.identifying import caller_named
from runrig.server.images.building import build_of
from runrig.server.images.registry import Registry, registry_of
from runrig.server.keeping.models import add_model
from runrig.server.pipelines import sources
from runrig.server.pipelines.planning import Plan, digest
from runrig.server.projects import records as projects
from runrig.server.repositories.git import Git
from runrig.server.runs import naming
from runrig.server.runs import records as runs
from runrig.server.runs.routes import stop_run
from runrig.server.runs.submitting import Background, submit
from runrig.server.services import Services

BUILD_SECONDS = 2 * 3600
# For so long, a replica that has lost the lead may still be submitting what it claimed.
_HANDOVER = timedelta(seconds=45)

_turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


class Pass:
    """One look at a pipeline. `unsettled` says that a step could not go on, and should be tried again."""

    def __init__(
        self, services: Services, pipeline: Pipeline, plan: Plan, git: Git, stopped_by: str | None
    ) -> None:
        self.unsettled = False
        self._services, self._pipeline, self._plan, self._git = services, pipeline, plan, git
        self._stopped_by, self._project = stopped_by, pipeline.project

    async def steps(self) -> tuple[Step, ...]:
        done: dict[str, Step] = {}
        for number, step in enumerate(self._pipeline.steps):
            done[step.name] = step
            try:
                if not step.ended:
                    done[step.name], last = await self._services.database.read(
                        partial(self._tries, number, step)
                    )
                    done[step.name] = await self._next(number, done[step.name], last, done)
            except (Unavailable, Conflict) as error:
                self.unsettled, done[step.name] = True, done[step.name].but(reason=str(error))
            except RunrigError as error:
                done[step.name] = done[step.name].but(state="Failed", reason=str(error))
        return tuple(done.values())

    def _name(self, number: int, step: Step) -> str:
        """For its next try."""
        stem = step.job[:30].rstrip("-") + "-build" * step.builds
        return (
            f"{stem}-{self._pipeline.name[-12:]}"
            + f"-{number}" * bool(number)
            + (f"-try{len(step.runs) + 1}" if step.runs else "")
        )

    def _tries(self, number: int, step: Step, connection: Connection) -> tuple[Step, runs.Recorded | None]:
        """With any that a pass which was cut short had started; and the last."""
        while found := runs.find(connection, name := self._name(number, step)):
            if (found.project, found.run.provenance.pipeline) != (self._project, self._pipeline.name):
                raise Forbidden(f"another run has taken its name, {name}: start the job again")
            step = step.but(runs=(*step.runs, name))
        return step, runs.find(connection, step.runs[-1]) if step.runs else None

    async def _next(
        self, number: int, step: Step, last: runs.Recorded | None, done: Mapping[str, Step]
    ) -> Step:
        needs = [done[name] for name in step.needs]
        if last and not (run := last.run).phase.ended:
            if self._stopped_by and not last.workload.spec.stopped_by:
                await stop_run(self._services, Caller(self._stopped_by, administrator=True), last)
            return step.but(state=run.phase.value, reason=None)
        if last and run.phase is Phase.SUCCEEDED:
            return await self._finish(step)
        if last and (self._stopped_by or run.phase is Phase.STOPPED or self._retries(step) < run.retries):
            return step.but(state=run.phase.value, reason=run.reason)
        if self._stopped_by:
            return step.but(state="Stopped", reason=f"stopped by {self._stopped_by} before it started")
        if failed := [need for need in needs if need.ended and need.state != "Succeeded"]:
            return step.but(state="Skipped", reason=f"it needs {failed[0].name}, which did not succeed")
        if not all(need.ended for need in needs):
            return step
        return await (self._build(number, step) if step.builds else self._run(number, step, needs))

    def _retries(self, step: Step) -> int:
        """For its next run. A job's run retries by itself, with all that are left; a build is run anew."""
        return self._plan.jobs[step.job].retries - len(step.runs)

    async def _finish(self, step: Step) -> Step:
        publish = self._plan.jobs[step.job].publish
        if step.builds:
            if not (
                image := await self._registry().find(self._project, self._pipeline.repository, step.tag or "")
            ):
                raise NotFound("its image is not in the registry: start the job again")
            step = step.but(image=image)
        elif publish:
            caller = await self._caller()
            project = await self._services.database.read(
                partial(projects.get, caller=caller, name=self._project)
            )
            new = NewVersion(model=publish.model, run=step.runs[-1], path=publish.path)
            made = await add_model(self._services, caller, project, new)
            return step.but(state="Succeeded", reason=f"made {made.model}@{made.version}")
        return step.but(state="Succeeded", reason=None)

    async def _run(self, number: int, step: Step, needs: list[Step]) -> Step:
        job = self._plan.jobs[step.job]
        options = {name: getattr(job, name) for name in (*Options.model_fields, *Provisions.model_fields)}
        env = job.env | self._plan.variables | step.parameters | {"RUNRIG_JOB": step.job}
        image = self._plan.images.get(step.job) or (needs[0].image if job.build else job.image)
        given = options | {"command": job.command, "env": env, "image": image, "time": None}
        given["retries"] = self._retries(step)
        inputs = [Source(folder=_folder(need), run=need.runs[-1]) for need in needs if not need.builds]
        return await self._start(
            number, step.but(image=image), NewRun.checked(**given).but(time=job.time), inputs
        )

    async def _build(self, number: int, step: Step) -> Step:
        job, name = self._plan.jobs[step.job], self._pipeline.repository
        assert job.build
        if job.build.optional and not registry_of(self._services):
            return step.but(
                state="Succeeded", reason="left out: it is optional, and the server has no registry"
            )
        registry = self._registry()
        if image := self._plan.images.get(step.job):
            return step.but(state="Succeeded", reason="its image is pinned", image=image)
        dockerfile, tag = await sources.build_at(self._git, self._pipeline.commit, job.build)
        step = step.but(tag=tag)
        async with _turns.setdefault((self._project, tag), asyncio.Lock()):
            if other := await self._services.database.read(partial(self._building, tag=tag)):
                raise Conflict(f"waiting for {other}, which builds the same image")
            if image := await registry.find(self._project, name, tag):
                return step.but(state="Succeeded", reason="its image was built before", image=image)
            how = {"context": job.build.context, "dockerfile": dockerfile}
            build = build_of(
                registry, self._project, name, tag, arguments=job.build.args, target=job.build.target, **how
            )
            cluster = job.cluster or await self._cluster_for_builds()
            new = NewRun.checked(
                command=build.command,
                env=build.env,
                cluster=cluster,
                cpus=job.build.cpus,
                image=None if cluster == LOCAL_CLUSTER else build.image,
                time=f"{BUILD_SECONDS}s",
            )
            return await self._start(number, step, new, [])

    def _building(self, connection: Connection, tag: str) -> str | None:
        live = select(runs.runs.c.name).filter_by(project=self._project, ended=False)
        found: str | None = connection.scalar(
            live.where(runs.runs.c.document.contains(f"/{self._pipeline.repository}:{tag}"))
        )
        return found

    async def _cluster_for_builds(self) -> str | None:
        """A pod keeps a build from the server's machine."""
        caller = await self._caller()
        project = await self._services.database.read(partial(projects.get, caller=caller, name=self._project))
        return min(project.clusters, key=lambda name: name == LOCAL_CLUSTER, default=None)

    async def _start(self, number: int, step: Step, new: NewRun, inputs: list[Source]) -> Step:
        services, pipeline, name = self._services, self._pipeline, self._name(number, step)
        caller = await self._caller()
        async with _turns.setdefault((self._project, pipeline.commit), asyncio.Lock()):
            code = await sources.code_at(services, self._git, self._project, pipeline.commit)
        provenance = Provenance(
            repository=pipeline.repository,
            commit=pipeline.commit,
            pipeline=pipeline.name,
            job=step.job,
            writer=self._plan.writer,
            parameters=step.parameters,
            inputs=tuple(inputs),
        )
        cluster = await services.database.read(partial(naming.claimed_for, name=name)) or new.cluster
        new = new.but(name=name, project=self._project, code=code, cluster=cluster)
        wait = _HANDOVER if services.database.shared and not services.settings.local else timedelta()
        run = await submit(services, caller, new, False, Background(provenance, step.builds, wait))
        return step.but(
            state="Queued" if run.phase is Phase.QUEUED else "Starting", reason=None, runs=(*step.runs, name)
        )

    async def _caller(self) -> Caller:
        user = self._pipeline.user
        try:
            caller = await self._services.database.read(partial(caller_named, name=user, address=None))
        except Unavailable:
            raise
        except RunrigError:
            caller = Caller(user)
        if not caller.works_in(self._project):
            raise Forbidden(
                f"it runs as {user.lstrip('-')}, who no longer works in {self._project}: push again"
            )
        return caller

    def _registry(self) -> Registry:
        if registry := registry_of(self._services):
            return registry
        raise Invalid(
            "`build` needs a registry: ask an administrator to set RUNRIG_REGISTRY, use `image`, "
            "or give the build `optional: true`"
        )


def _folder(step: Step) -> str:
    inner = quote(",".join(map("=".join, step.parameters.items())), safe="=,")
    return f"{INPUT}/{step.job}" + f"/{inner if len(inner) < 200 else digest(inner)[:12]}" * bool(inner)
