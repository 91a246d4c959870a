"""Settle what a run is made of as it is submitted, so that it can be made of just the same again."""

from sqlalchemy import Connection

from runrig.lifecycle.variables import INPUT, MODELS
from runrig.model.errors import Invalid
from runrig.model.keeping import Provenance, Source
from runrig.model.runs import NewRun
from runrig.server.accounts.callers import Caller
from runrig.server.keeping import models, vault
from runrig.server.keeping.secrets import sealed_values
from runrig.server.runs.records import Recorded


def settled(
    connection: Connection, caller: Caller, project: str, new: NewRun, known: Provenance
) -> Provenance:
    """Add the code, the secrets and the inputs that are asked for. Aliases become versions."""
    sources = list(known.inputs)
    for name in dict.fromkeys(new.inputs):
        models.ended_run(connection, caller, project, name)
        sources.append(Source(folder=f"{INPUT}/{name}", run=name))
    for reference in dict.fromkeys(new.models):
        found = models.resolve(connection, project, reference)
        if any(source.model == found.model for source in sources):
            raise Invalid(f"models: a run takes one version of {found.model}; leave out the other")
        named = found.model_dump(include={"run", "path", "model", "version"})
        sources.append(Source(folder=f"{MODELS}/{found.model}", **named))
    if both := sorted(set(new.secrets) & new.env.keys()):
        raise Invalid(f"{both[0]} is both a secret and a variable: give it once")
    provenance = known.but(
        code=new.code, commit=known.commit or new.commit, inputs=tuple(sources), secrets=new.secrets
    )
    check_kept(connection, project, provenance)
    return provenance


def check_kept(connection: Connection, project: str, provenance: Provenance) -> None:
    if provenance.secrets:
        sealed_values(connection, project, provenance.secrets)
    if provenance.code:
        vault.kept(connection, project, "code", provenance.code)
    for source in provenance.inputs:
        vault.kept(connection, project, "outputs", source.run)


def repeating(found: Recorded) -> NewRun:
    """The request for a run like this one. Its inputs are in its provenance."""
    workload = found.workload
    spec, ask = workload.spec, workload.state.demand.ask
    return NewRun.model_validate(
        ask.options
        | {
            "command": spec.command,
            "type": workload.state.demand.type,
            "image": workload.pinned_image or spec.image,
            "env": spec.env,
            "nodes": spec.nodes,
            "priority": spec.priority,
            "retries": spec.retries,
            "cluster": found.cluster,
            "code": spec.provenance.code,
            "secrets": spec.provenance.secrets,
            "directory": spec.origin.directory,
            "umask": spec.origin.umask,
        }
    ).but(time=spec.time, project=found.project)
