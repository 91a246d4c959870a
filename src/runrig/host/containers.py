"""Turn a launch into one of podman or docker. The engine runs as the run's owner, with their rights alone."""

import os
import secrets
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from runrig.host import kit
from runrig.host.launch import Launch
from runrig.lifecycle.variables import ROOT, WORKSPACE
from runrig.model.errors import Invalid
from runrig.model.quantities import MIB
from runrig.model.workloads import Handover

_SMALLEST_MEMORY = 16 * MIB  # Engines refuse much less.
_IMAGES_SHELL = 'SHELL=$(command -v bash || command -v sh); export SHELL; exec "$SHELL" "$@"'


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    env: dict[str, str]
    milli_cpu: int
    memory: int
    files: Path  # The run's own folder. What is put beside it is for the engine alone.
    handover: Handover
    workspace: str | None = None
    device: str | None = None  # A CDI name.
    confined: bool = False  # Its owner is not the engine's, and may not steer the engine.
    volumes: tuple[str, ...] = ()  # Each as an engine takes it.
    on_host_network: bool = False  # So that a gang's members reach each other.


def find_engine() -> Path:
    chosen = os.environ.get("RUNRIG_ENGINE")
    for name in [chosen] if chosen else ["podman", "docker"]:
        if path := shutil.which(name):
            return Path(path).absolute()
    wanted = f"{chosen} (from RUNRIG_ENGINE)" if chosen else "podman or docker"
    raise Invalid(f"--image needs {wanted} on the server's PATH: install it, or leave out --image")


def check_workspace(directory: str | None) -> None:
    if directory and ":" in directory:
        raise Invalid(
            f"container engines cannot mount {directory}, which has a colon: run from another folder"
        )


def in_container(launch: Launch, container: Container, engine: Path) -> Launch:
    """`launch.env` goes to the engine, and `container.env` to the command."""
    docker = "docker" in engine.name
    memory = max(container.memory, _SMALLEST_MEMORY)
    options = [f"--name={container.name}", f"--memory={memory}", f"--shm-size={memory // 2}"]
    # Rootless podman usually has no CPU controller, and would refuse to start.
    if docker or (launch.account.uid if launch.account else os.geteuid()) == 0:
        options.append(f"--cpus={min(container.milli_cpu / 1000, os.cpu_count() or 1):g}")
    # With no init, the command is process 1, to which signals do nothing by default.
    if docker or shutil.which("catatonit"):
        options.append("--init")
    if container.device:
        options.append(f"--device={container.device}")
    if container.workspace and container.workspace != "/":
        options += [f"--volume={container.workspace}:{WORKSPACE}", f"--workdir={WORKSPACE}"]
    options += [f"--volume={each}" for each in (f"{container.files}:{ROOT}", *container.volumes)]

    if container.on_host_network:
        options.append("--network=host")
    if container.confined:
        options.append("--security-opt=no-new-privileges")

    # Anyone can read a command line, so values travel in the engine's environment where they can. There,
    # one such as LD_PRELOAD would act with the engine's rights.
    env = dict(launch.env)
    for name, value in container.env.items():
        unseen = not container.confined and env.setdefault(name, value) == value
        options.append(f"--env={name}" if unseen else f"--env={name}={value}")
    lines = []
    for name, value in container.handover.variables.items():
        if not container.confined and env.setdefault(name, value) == value:
            options.append(f"--env={name}")
        elif value.splitlines() in ([], [value]):
            lines.append(f"{name}={value}\n")
        else:
            raise Invalid(f"the engine cannot be given {name}, which has several lines: keep it in base64")
    if lines:
        (listing := container.files.with_name("variables")).write_text("".join(lines))
        options.append(f"--env-file={listing}")
    if container.handover.login:
        (login := container.files.with_name("config.json")).write_text(container.handover.login)
        env |= {"DOCKER_CONFIG": str(login.parent)} if docker else {"REGISTRY_AUTH_FILE": str(login)}
    program, *arguments = launch.argv
    return replace(
        launch,
        argv=[str(engine), "run", "--rm", *options, f"--entrypoint={program}", container.image, *arguments],
        env=env,
        remove=[str(engine), "rm", "--force", *([] if docker else ["--time=0"]), container.name],
        identify=[str(engine), "image", "inspect", "--format={{index .RepoDigests 0}}", container.image],
    )


@dataclass(frozen=True)
class Inside:
    """The container of a launch that `in_container` made."""

    launch: Launch
    with_kit: bool

    def entering(
        self, argv: list[str], line: str | None, env: dict[str, str], terminal: bool
    ) -> tuple[list[str], list[str] | None]:
        """The engine's command that runs `argv`, or else the shell, and the one that hangs up on that."""
        options = ["--interactive", *["--tty"] * terminal, *(f"--env={k}={v}" for k, v in env.items())]
        if argv and not self.with_kit:  # The image may have no shell, so nothing comes between.
            return self._exec(options, argv), None
        if not argv:
            words = [] if line is None else ["-c", line]
            argv = kit.shell(line) if self.with_kit else self._script(_IMAGES_SHELL, "runrig", *words)
        note = f"{ROOT}/.session-{secrets.token_hex(8)}"
        noted = self._script('{ echo $$ >"$0"; } 2>&-; exec "$@"', note, *argv)
        return self._exec(options, noted), self._exec([], self._script('read p <"$0" && kill -HUP $p', note))

    def _script(self, text: str, *arguments: str) -> list[str]:
        return kit.script(text, *arguments) if self.with_kit else ["sh", "-c", text, *arguments]

    def _exec(self, options: list[str], argv: list[str]) -> list[str]:
        assert self.launch.remove
        engine, *_, name = self.launch.remove
        # By default an engine keeps Ctrl-P for itself. docker cannot be told to keep no keys.
        keys = "ctrl-^,ctrl-],ctrl-^,ctrl-]" if "docker" in Path(engine).name else ""
        return [engine, "exec", f"--detach-keys={keys}", *options, name, *argv]
