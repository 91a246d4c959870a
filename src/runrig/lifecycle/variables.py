"""What a run is told through its environment, as a process and as a pod alike."""

from collections.abc import Callable

from runrig.model.quantities import MIB
from runrig.model.workloads import Mode, Workload
from runrig.model.workspaces import Workspace

# In a run's own folder, which a container finds at ROOT, with its code at WORKSPACE too.
CODE, INPUT, OUTPUT, MODELS, EVENT = "code", "input", "output", "models", "event.json"
ROOT, WORKSPACE = "/runrig", "/workspace"


def defaults(threads: int) -> dict[str, str]:
    """These give way to the caller's own."""
    return {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": str(threads)}


def of_place(workload: Workload, rank: int = 0) -> dict[str, str]:
    """These win over the caller's own."""
    assert workload.attempt
    demand, member = workload.state.demand, workload.attempt.members[rank]
    variables = {
        "RUNRIG_RUN": workload.name,
        "RUNRIG_ATTEMPT": str(workload.attempt.number),
        "RUNRIG_NODES": str(len(workload.attempt.members)),
        "RUNRIG_RANK": str(rank),
        "RUNRIG_NODE": member.node,
        "RUNRIG_CARDS": ",".join(grant.device for grant in member.grants),
        "RUNRIG_CPUS": str(max(1, demand.milli_cpu // 1000)),
        "RUNRIG_MEMORY_MIB": str(demand.memory // MIB),
    }
    if demand.ask.mode is Mode.SLICED:
        variables["RUNRIG_SLICE_PERCENT"] = str(demand.ask.amount)
        variables["RUNRIG_SLICE_MEMORY_MIB"] = str(member.grants[0].memory_mib)
        variables["RUNRIG_SLICE_COMPUTE_PERCENT"] = str(demand.ask.compute)
    if sweep := workload.spec.sweep:
        variables["RUNRIG_ARRAY"] = sweep.name
        variables["RUNRIG_ARRAY_INDEX"] = str(sweep.index)
        variables["RUNRIG_ARRAY_COUNT"] = str(sweep.count)
    return variables


def of_gang(workload: Workload, rank: int, address: str, port: int) -> dict[str, str]:
    """How members find the first, which listens at `address`. Nothing for a run on one node.

    They are the defaults of torchrun's flags, and what `init_process_group` reads in a script that is run
    directly. Those that the run sets with `--env` are left out.
    """
    assert workload.attempt
    members = workload.attempt.members
    if len(members) == 1:
        return {}
    processes = max(1, len(members[rank].grants))
    variables = {
        "MASTER_ADDR": address,
        "MASTER_PORT": port,
        "WORLD_SIZE": len(members),
        "RANK": rank,
        "NODE_RANK": rank,
        "PET_MASTER_ADDR": address,
        "PET_MASTER_PORT": port,
        "PET_NNODES": len(members),
        "PET_NODE_RANK": rank,
        "PET_NPROC_PER_NODE": processes,
    }
    if processes == 1:  # With more cards, Lightning would take this to mean that it need start no processes.
        variables["LOCAL_RANK"] = 0
    return {name: str(value) for name, value in variables.items() if name not in workload.spec.env}


def of_files(workload: Workload, root: str) -> dict[str, str]:
    provenance = workload.spec.provenance
    variables = {"RUNRIG_OUTPUT": f"{root}/{OUTPUT}"}
    for source in provenance.inputs:
        if source.model:
            variables[f"RUNRIG_MODEL_{source.model.upper().replace('-', '_')}"] = f"{root}/{source.folder}"
        else:
            variables["RUNRIG_INPUT"] = f"{root}/{INPUT}"
    return variables | ({"RUNRIG_EVENT_FILE": f"{root}/{EVENT}"} if provenance.pipeline else {})


def with_requirements(command: tuple[str, ...], root: str) -> tuple[str, ...]:
    """For code that comes with no image and no shell. Its packages go in an environment of the run's own."""
    script = (
        'if [ -f requirements.txt ]; then echo "runrig: installing requirements.txt" >&2; '
        'python3 -m venv --system-site-packages "$0/python"; . "$0/python/bin/activate"; '
        'pip install --quiet --disable-pip-version-check -r requirements.txt; fi; exec "$@"'
    )
    return "sh", "-ec", script, root, *command


def of_workspace(workspace: Workspace, folder: Callable[[str], str] | None = None) -> dict[str, str]:
    """`folder` finds a disk for a bare process, which has no mounts."""
    variables = {
        "RUNRIG_INSTANCE": workspace.instance,
        "RUNRIG_WORKSPACE": folder(workspace.disk) if folder else WORKSPACE,
    }
    for mount in workspace.mounts:
        name = f"RUNRIG_VOLUME_{mount.volume.upper().replace('-', '_')}"
        variables[name] = folder(mount.disk) if folder else mount.path
    for declared, given in workspace.ports.items():
        variables.setdefault("RUNRIG_PORT", str(given))
        variables[f"RUNRIG_PORT_{declared}"] = str(given)
    return variables
