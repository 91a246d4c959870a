"""What a run is handed as it starts: its secrets, and ways into its project's bucket, archives and images."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from sqlalchemy import select

from runrig.host.masking import Mask
from runrig.model.archives import STAC
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.workloads import Carriage, Handover, Workload
from runrig.server.archives.records import readers
from runrig.server.images.building import LOGIN_VARIABLE
from runrig.server.images.registry import registry_of
from runrig.server.instances.entering import token_of
from runrig.server.instances.logins import auths_for
from runrig.server.keeping.records import masks
from runrig.server.keeping.secrets import values_of
from runrig.server.records import count, upsert
from runrig.server.runs.passes import pass_of
from runrig.server.runs.records import Recorded, runs
from runrig.server.sealing import Sealer
from runrig.server.services import Services
from runrig.server.storage.providing import variables_for

# Whoever sets one of these means another S3, and half of each setting would suit neither.
_OWN_S3 = {
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_NO_SIGN_REQUEST",
}


async def handover_for(services: Services, workload: Workload, cluster: str) -> Handover:
    """What the user chose is left alone. A container cannot reach the server's loopback."""
    spec, project, token = workload.spec, workload.project, pass_of(services, workload.name)
    bare = cluster == LOCAL_CLUSTER and not spec.image
    reaches = bare or bool(services.settings.url)
    secrets = await values_of(services, project, spec.provenance.secrets)
    shell = spec.origin.environment if bare else {}
    variables, masked, login = dict[str, str](), [*secrets.values(), token], None

    if not _OWN_S3 & {*spec.env, *secrets, *(() if "RUNRIG_BUCKET" in shell else shell)}:
        bucket = await variables_for(
            services, project, spec.provenance.writer, None if spec.provenance.job else spec.user
        )
        if reaches or bucket["AWS_ENDPOINT_URL"] != services.url:
            variables |= bucket
            masked.append(bucket["AWS_SECRET_ACCESS_KEY"])
    offered, stac = readers.select().filter_by(project=project), services.url + STAC
    chosen = spec.env.get("RUNRIG_ARCHIVE") or shell.get("RUNRIG_ARCHIVE")
    if (
        reaches
        and chosen in (None, "", stac)
        and await services.database.read(lambda c: count(c, offered) > 0)
    ):
        variables |= {"RUNRIG_ARCHIVE": stac, "RUNRIG_ARCHIVE_TOKEN": token}
    if (registry := registry_of(services)) and (spec.builds or registry.owns(spec.image or "")):
        auths = registry.login(token)
        login = json.dumps(auths)
        masked += [each["auth"] for each in auths["auths"].values()]
        variables |= {LOGIN_VARIABLE: login} if spec.builds else {}
    elif spec.image and (own := await auths_for(services, project, spec.image)):
        login = json.dumps({"auths": own})
    if spec.workspace:
        variables["RUNRIG_INSTANCE_TOKEN"] = token_of(services, spec.workspace.disk)
        masked.append(variables["RUNRIG_INSTANCE_TOKEN"])
    if reaches and cluster != LOCAL_CLUSTER:
        variables |= {"RUNRIG_COURIER_URL": services.url, "RUNRIG_COURIER_TOKEN": token}
    variables = {name: value for name, value in variables.items() if name not in spec.env}
    return Handover(variables=variables | secrets, masked=tuple(masked), login=login)


async def for_a_pod(services: Services, workload: Workload, cluster: str) -> Workload:
    """A pod starts without the server's help, so it is handed everything as it is submitted."""
    handover = await handover_for(services, workload, cluster)
    if not (handover.variables or handover.login):
        return workload
    row = {"run": workload.name, "sealed": Sealer(services.settings.home).seal(json.dumps(handover.masked))}
    await services.database.write(lambda connection: upsert(connection, masks, [row]))
    carriage = Carriage(
        files="RUNRIG_COURIER_URL" in handover.variables, variables=True, login=bool(handover.login)
    )
    return workload.but(spec=workload.spec.but(carriage=carriage), handover=handover)


async def _expired(offset: int) -> AsyncGenerator[bytes]:
    yield b"runrig: this log has been removed for its age: see `runrig retention`\n"[offset:]


async def log_of(services: Services, found: Recorded, offset: int, follow: bool) -> AsyncGenerator[bytes]:
    """A local run's log was masked as it was written."""
    expired = select(runs.c.log_expired).filter_by(name=found.workload.name)
    if found.workload.state.phase.ended and await services.database.read(lambda c: c.scalar(expired)):
        return _expired(offset)
    query = select(masks.c.sealed).filter_by(run=found.workload.name)
    sealed = found.cluster != LOCAL_CLUSTER and await services.database.read(lambda c: c.scalar(query))
    if not sealed:
        return services.clusters.logs(found.cluster, found.workload, offset, follow)
    mask = Mask(json.loads(Sealer(services.settings.home).unseal(sealed, "do without this log")))

    async def masked() -> AsyncGenerator[bytes]:
        """It reads from a little earlier, since a secret may lie across the offset."""
        start, skip = (
            (max(0, offset - mask.longest), min(offset, mask.longest)) if offset >= 0 else (offset, 0)
        )
        async with aclosing(services.clusters.logs(found.cluster, found.workload, start, follow)) as chunks:
            async for chunk in chunks:
                if offset < 0 and start:
                    start, skip = 0, mask.longest * (len(chunk) >= -offset)
                shown = mask.feed(chunk)
                yield shown[skip:]
                skip = max(0, skip - len(shown))
        yield mask.rest()[skip:]

    return masked()
