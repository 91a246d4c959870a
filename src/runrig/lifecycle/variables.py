"""What a run is told through its environment, as a process and as a pod alike."""

from runrig.model.quantities import MIB
from runrig.model.workloads import Mode, Workload


def defaults(threads: int) -> dict[str, str]:
    """These give way to the caller's own."""
    return {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": str(threads)}


def of_place(workload: Workload) -> dict[str, str]:
    """These win over the caller's own."""
    assert workload.attempt
    demand, member = workload.state.demand, workload.attempt.members[0]
    variables = {
        "RUNRIG_RUN": workload.name,
        "RUNRIG_NODE": member.node,
        "RUNRIG_CARDS": ",".join(grant.device for grant in member.grants),
        "RUNRIG_CPUS": str(max(1, demand.milli_cpu // 1000)),
        "RUNRIG_MEMORY_MIB": str(demand.memory // MIB),
    }
    if demand.ask.mode is Mode.SLICED:
        variables["RUNRIG_SLICE_PERCENT"] = str(demand.ask.amount)
        variables["RUNRIG_SLICE_MEMORY_MIB"] = str(member.grants[0].memory_mib)
        variables["RUNRIG_SLICE_COMPUTE_PERCENT"] = str(demand.ask.compute)
    return variables
