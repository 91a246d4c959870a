"""From a placed workload to the process or container that runs it."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runrig.devices import cdi
from runrig.devices.driver import Driver
from runrig.host import containers, kit
from runrig.host.attempts import MARKER
from runrig.host.disks import Disks
from runrig.host.launch import Account, Launch
from runrig.lifecycle import variables
from runrig.model.errors import Forbidden
from runrig.model.hardware import Card, Partition
from runrig.model.workloads import Handover, Mode, Workload

LOOPBACK = "127.0.0.1"
_STALE = ("RUNRIG_SLICE_", "RUNRIG_ARRAY")  # In the shell of a run that asks for another.


def attempt_id(workload: Workload, rank: int = 0) -> str:
    """The name of a member's folder, in the workload's last attempt."""
    return f"{workload.uid}-{len(workload.state.attempts)}" + (f"-{rank}" if rank else "")


def member_ids(workload: Workload) -> list[str]:
    return [attempt_id(workload, rank) for rank in range(len(workload.state.attempts[-1].members))]


def log_id(workload: Workload) -> str:
    """The folder that has the log of every member of every attempt."""
    return f"{workload.uid}-1"


def check_launchable(workload: Workload) -> None:
    """Refuse at once what would only fail after its wait."""
    if workload.spec.confined and not workload.spec.image:
        project, trust = workload.project, f"`runrig projects set {workload.project} --trusted on`"
        raise Forbidden(
            f"a job with no image is a bare process here, with the server's own rights: give it an image, or "
            f"ask an administrator to run {trust}"
            if workload.spec.provenance.job
            else "a bare process here would have the server's own rights: give an image, or ask an "
            f"administrator to link your Unix account or to trust project {project}"
        )
    if workload.spec.confined and workload.spec.nodes > 1:
        raise Forbidden(
            "containers on several nodes share this machine's network: leave out --nodes, or ask an "
            f"administrator to link your Unix account or to trust project {workload.project}"
        )
    if workload.spec.image:
        containers.find_engine()
        containers.check_workspace(None if workload.spec.provenance.code else workload.spec.origin.directory)
        if workload.state.demand.ask.mode is not Mode.CPU:
            cdi.writable_folder()


def plan_launch(
    workload: Workload,
    driver: Driver,
    devices: Sequence[tuple[Card, Partition | None]],
    files: Path,
    handover: Handover,
    of_slice: cdi.Edits,
    disks: Disks,
    rank: int = 0,
    port: int = 0,
) -> Launch:
    """`port` is where a gang meets. For a container with cards, this also writes its CDI spec."""
    spec, demand, member = workload.spec, workload.state.demand, attempt_id(workload, rank)
    owner = Account.of(os.geteuid() if spec.account is None else spec.account)
    gang = variables.of_gang(workload, rank, LOOPBACK, port)
    told = variables.of_place(workload, rank) | gang | {MARKER: member}
    told |= variables.of_files(workload, variables.ROOT if spec.image else str(files))
    told |= driver.visibility([each for each in told["RUNRIG_CARDS"].split(",") if each], bool(spec.image))
    defaults = variables.defaults(min(int(told["RUNRIG_CPUS"]), os.cpu_count() or 1))
    defaults |= {"GLOO_SOCKET_IFNAME": "lo"} if gang else {}  # All of a gang's nodes are this machine.
    shell = owner.environment | {k: v for k, v in spec.origin.environment.items() if not k.startswith(_STALE)}
    command, folder = spec.command, spec.origin.directory
    # What came with no shell finds the programs that the server would.
    servers_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if workspace := spec.workspace:
        folder = str(disks.folder(workspace.disk))
        told |= variables.of_workspace(
            workspace, None if spec.image else lambda disk: str(disks.folder(disk))
        )
        shell |= {} if spec.image else {"PATH": servers_path}
        if spec.account is not None:
            disks.hand_over(workspace.disk, owner)
    elif spec.provenance.code:
        folder = str(files / variables.CODE)
        if not (spec.image or spec.origin.directory):
            shell["PATH"] = servers_path
            own = files / f"member-{rank}" if rank else files  # Two cannot install into one environment.
            command = command if spec.builds else variables.with_requirements(command, str(own))
    launch = Launch(
        argv=list(command),
        env=shell if spec.image else defaults | shell | handover.variables | spec.env | told,
        # A service's account often has no home.
        directory=folder or (owner.home if Path(owner.home).is_dir() else "/"),
        masked=list(handover.masked),
        umask=spec.origin.umask,
        account=None if spec.account is None else owner,
        time_limit=spec.time,
        log_with=log_id(workload),
        label=f"[{rank}] " if gang else "",
    )
    if not spec.image:
        return replace(launch, env=_with_slice(launch.env, of_slice.env))

    edits = driver.container_edits(devices) | of_slice if devices else cdi.Edits()
    volumes = []
    if workspace:
        kit.assemble(tools := files.with_name("kit"))
        volumes = [f"{disks.folder(m.disk)}:{m.path}{':ro' * m.read_only}" for m in workspace.mounts]
        volumes.append(f"{tools}:{kit.ROOT}:ro")
    container = containers.Container(
        name=f"runrig-{member}",
        image=spec.image,
        env=defaults | spec.env | told | edits.env,
        milli_cpu=demand.milli_cpu,
        memory=demand.memory,
        files=files,
        handover=handover,
        workspace=folder,
        device=cdi.publish(f"run-{member}", edits) if devices else None,
        confined=spec.confined,
        volumes=tuple(volumes),
        on_host_network=bool(gang),
    )
    return containers.in_container(launch, container, containers.find_engine())


def _with_slice(env: dict[str, str], added: dict[str, str]) -> dict[str, str]:
    """The caller's own libraries stay. That of a slice in which the caller itself runs does not."""
    if "librunrig-slice" in (preloaded := env.get("LD_PRELOAD", "")):
        others = [each for each in re.split("[: ]", preloaded) if "librunrig-slice" not in each]
        env = env | {"LD_PRELOAD": ":".join(others)}
    joined = {
        name: f"{value}:{env[name]}" for name, value in added.items() if name[:3] == "LD_" and env.get(name)
    }
    return env | added | joined


def withdraw_devices(workload: Workload) -> None:
    for member in member_ids(workload) if workload.spec.image else ():
        cdi.withdraw(f"run-{member}")
