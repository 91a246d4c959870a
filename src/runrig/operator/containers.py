"""The containers that run runrig's own image in the operator's pods, with the least that each needs."""

from runrig.kube.api import Json

# Where NVIDIA's runtime is the default, it would give all cards to an image that asks for them.
NO_CARDS = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}


def own(name: str, image: str, command: list[str], *, as_root: tuple[str, ...] = (), **more: object) -> Json:
    """It runs as nobody on a read-only root, unless `as_root` names capabilities that it needs."""
    rights: Json = (
        {"runAsUser": 0, "capabilities": {"drop": ["ALL"], "add": list(as_root)}}
        if as_root
        else {"runAsUser": 65534, "capabilities": {"drop": ["ALL"]}, "readOnlyRootFilesystem": True}
    )
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",  # It is the agent's own.
        "command": command,
        "securityContext": {"allowPrivilegeEscalation": False, **rights},
        **more,
    }


def unreserved(memory: str) -> Json:
    """Resources that add nothing to the size of its pod."""
    return {"requests": {"cpu": "0", "memory": "0"}, "limits": {"memory": memory}}
