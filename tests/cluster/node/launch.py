"""From a container's spec to its process."""

from pathlib import Path

from tests.cluster.node import edits, variables
from tests.cluster.node.containers import Attempt
from tests.cluster.node.resources import Rejected, Waiting
from tests.cluster.node.volumes import rewrite


def _image(pod, container):
    name = container["image"]
    if image := pod.node.settings.images.get(name):
        return image
    if container["imagePullPolicy"] == "Never":
        raise Waiting(
            "ErrImageNeverPull", f'Container image "{name}" is not present with pull policy of Never'
        )
    if container["name"] in pod.waiting:
        raise Waiting("ImagePullBackOff", f'Back-off pulling image "{name}"')
    raise Waiting("ErrImagePull", f'failed to pull and unpack image "{name}": not found')


def _directory(wanted, mounts, scratch):
    """A folder that is neither in a volume nor on this machine is made in the container's scratch."""
    directory = Path(rewrite(wanted, mounts))
    if directory == Path(wanted) and not (directory.is_absolute() and directory.is_dir()):
        directory = scratch / wanted.lstrip("/")
    directory.mkdir(parents=True, exist_ok=True)
    return str(directory)


async def launch(pod, container, number):
    """Start a container for the `number`th time, or raise `Waiting`."""
    image = _image(pod, container)
    declared = await variables.declared(pod, container)
    try:
        replies = await pod.node.devices.prepare(pod, container["name"])
    except Rejected as error:
        raise Waiting("CreateContainerConfigError", str(error)) from None
    given = edits.resolve(pod.node.settings, replies)
    # A pod can override a plugin's variables, but not CDI's, which the runtime adds after expansion.
    known = given["pluginEnv"] | declared
    command, arguments = (
        [variables.expand(word, known) for word in container.get(key, [])] for key in ("command", "args")
    )
    words = (
        command + arguments if command else image.get("entrypoint", []) + (arguments or image.get("cmd", []))
    )
    if not words:
        raise Waiting("CreateContainerError", "no command specified")

    folder, mounts = (
        pod.folder / "containers" / container["name"] / str(number),
        pod.volumes.mounts(container),
    )
    Attempt.clear(folder)
    env = {
        "PATH": image["path"],
        "HOME": str(folder / "home"),
        "HOSTNAME": pod.spec.get("hostname", pod.name),
    }
    if kubeconfig := pod.volumes.kubeconfig(mounts):
        env["KUBECONFIG"] = kubeconfig
    env |= {name: rewrite(value, mounts) for name, value in (known | given["env"]).items()}
    directory = _directory(container.get("workingDir", ""), mounts, folder / "work")
    return Attempt.start(folder, [rewrite(word, mounts) for word in words], env, directory, given)
