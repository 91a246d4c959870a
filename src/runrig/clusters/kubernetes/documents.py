"""What a server writes to Kubernetes for a run: its Workload, and the Secrets that go with that."""

from runrig.clusters.kubernetes.mirror import DEMAND_ANNOTATION, SERVER_LABEL
from runrig.kube import objects
from runrig.kube.api import SECRET, WORKLOAD, Json
from runrig.model.base import PROJECT_PREFIX
from runrig.model.quantities import format_duration
from runrig.model.workloads import Workload


def document_of(workload: Workload, server: str) -> Json:
    """The caller's folder and shell are of another machine, and are not sent."""
    spec, demand = workload.spec, workload.state.demand
    request = {
        "user": spec.user,
        "type": demand.type,
        **demand.ask.options,
        "command": spec.command,
        "image": spec.image,
        "env": spec.env,
        "time": spec.time and format_duration(spec.time),
        "nodes": spec.nodes if spec.nodes > 1 else None,
        "priority": spec.priority,
        "retries": spec.retries,
        "sweep": spec.sweep and objects.dump(spec.sweep),
    }
    metadata = {
        "namespace": PROJECT_PREFIX + workload.project,
        "name": workload.name,
        "labels": {SERVER_LABEL: server},
        "annotations": {
            objects.CREATED_ANNOTATION: workload.created_at.isoformat(timespec="microseconds"),
            DEMAND_ANNOTATION: demand.model_dump_json(),
            objects.SERVER_ANNOTATION: objects.FromServer(**dict(spec)).model_dump_json(
                exclude_defaults=True
            ),
        },
    }
    return WORKLOAD.new(metadata, spec={field: value for field, value in request.items() if value})


def secrets_of(workload: Workload, made: Json) -> list[Json]:
    """The Workload that was `made` owns them, so they go with it."""
    if not (handover := workload.handover):
        return []
    owner = objects.parse_workload(made)
    metadata = {"namespace": owner.key[0], "ownerReferences": [owner.reference]}

    def secret(name: str, kind: str, data: dict[str, str]) -> Json:
        return SECRET.new(metadata | {"name": name}, type=kind, immutable=True, stringData=data)

    secrets = [secret(objects.variables_secret(workload.name), "Opaque", handover.variables)]
    if handover.login:
        login = {".dockerconfigjson": handover.login}
        secrets.append(secret(objects.login_secret(workload.name), "kubernetes.io/dockerconfigjson", login))
    return secrets
