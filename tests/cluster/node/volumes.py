"""A pod's volumes, as folders. With no mounts, paths are rewritten to point into them."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from tests.cluster import credentials, processes
from tests.cluster.node.resources import Waiting
from tests.cluster.node.variables import downward

TOKEN_MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
HOST_PATH_TYPES = {
    "Directory": Path.is_dir,
    "File": Path.is_file,
    "Socket": Path.is_socket,
    "CharDevice": Path.is_char_device,
    "BlockDevice": Path.is_block_device,
}


def failed(message):
    return Waiting("FailedMount", f"MountVolume.SetUp failed: {message}")


def publish(folder, files):
    """Lay files out as the kubelet does: links through `..data`, which is swapped in one step."""
    folder.mkdir(parents=True, exist_ok=True)
    fresh, link = Path(tempfile.mkdtemp(prefix="..", dir=folder)), folder / "..data_tmp"
    for name, content in files.items():
        (fresh / name).parent.mkdir(parents=True, exist_ok=True)
        (fresh / name).write_bytes(content[0])
        (fresh / name).chmod(content[1])
    link.unlink(missing_ok=True)
    link.symlink_to(fresh.name)
    link.replace(folder / "..data")
    tops = {path.name for path in fresh.iterdir()}
    for path in list(folder.iterdir()):
        if path.name not in {*tops, fresh.name, "..data"}:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name in tops:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")


class Volumes:
    def __init__(self, pod):
        self.pod, self.api = pod, pod.node.api
        self.paths, self._published, self._tokens = {}, {}, {}
        self.ready = False

    async def refresh(self):
        for volume in self.pod.spec.get("volumes", []):
            name, (kind,) = volume["name"], volume.keys() - {"name"}
            folder, source = self.pod.folder / "volumes" / name, volume[kind]
            if kind == "hostPath":
                folder = self.paths.get(name) or self._host_path(source)
            elif kind == "emptyDir":
                folder.mkdir(parents=True, exist_ok=True)
            else:
                files = {}
                for part in source["sources"] if kind == "projected" else [{kind: source}]:
                    files |= await self._files(*next(iter(part.items())), source.get("defaultMode", 0o644))
                if files != self._published.get(name):
                    publish(folder, files)
                    self._published[name] = files
            self.paths[name] = folder
        self.ready = True

    def _host_path(self, source):
        path, kind = self.pod.node.settings.host_path(source["path"]), source.get("type", "")
        if not path.exists():
            # With no type the kubelet checks nothing, and the runtime makes a folder.
            if kind in ("", "DirectoryOrCreate"):
                path.mkdir(parents=True)
            elif kind == "FileOrCreate" and path.parent.is_dir():
                path.touch()
        kind = kind.removesuffix("OrCreate")
        if kind and not HOST_PATH_TYPES[kind](path):
            raise failed(f"hostPath type check failed: {source['path']} is not a {kind.lower()}")
        return path

    async def _files(self, kind, source, mode):
        """The content and mode of each file."""
        if kind == "serviceAccountToken":
            return {source["path"]: (await self._token(source), mode)}
        if kind == "downwardAPI":
            return {
                item["path"]: (downward(self.pod, item).encode(), item.get("mode", mode))
                for item in source.get("items", [])
            }
        if kind not in ("configMap", "secret"):
            raise failed(f"the stand-in node has no {kind} volumes")
        name = source.get("name") or source["secretName"]
        data = await self.api.data(kind, self.pod.namespace, name)
        if data is None and not source.get("optional"):
            raise failed(f'{kind.lower()} "{name}" not found')
        files = {}
        for item in source.get("items") or [{"key": key, "path": key} for key in data or {}]:
            if item["key"] in (data or {}):
                files[item["path"]] = data[item["key"]], item.get("mode", mode)
            elif not source.get("optional"):
                raise failed(f'{kind.lower()} "{name}" has no key {item["key"]}')
        return files

    async def _token(self, source):
        pod, audience, life = self.pod, source.get("audience"), source.get("expirationSeconds", 3600)
        token, renewal = self._tokens.get((audience, life), (None, 0))
        if time.time() > renewal:
            spec = {
                "audiences": [audience] if audience else [],
                "expirationSeconds": life,
                "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid},
            }
            path = (
                f"/api/v1/namespaces/{pod.namespace}/serviceaccounts/{pod.spec['serviceAccountName']}/token"
            )
            token = (await self.api.call("POST", path, {"spec": spec}))["status"]["token"].encode()
            self._tokens[audience, life] = token, time.time() + 0.8 * life
        return token

    def mounts(self, container):
        """The real path of each mount path, the deepest first."""
        mounts = {}
        for mount in container.get("volumeMounts", []):
            path = self.paths[mount["name"]] / mount.get("subPath", "")
            if not path.exists():
                path.mkdir(parents=True)
            mounts[os.path.normpath(mount["mountPath"])] = path
        return dict(sorted(mounts.items(), reverse=True))

    def kubeconfig(self, mounts):
        """A kubeconfig that does for a container what the in-cluster defaults would, or None."""
        if TOKEN_MOUNT not in mounts or not (mounts[TOKEN_MOUNT] / "token").exists():
            return None
        settings, path = self.pod.node.settings, self.pod.folder / "kubeconfig"
        user = {"token": (mounts[TOKEN_MOUNT] / "token").read_text()}
        config = credentials.kubeconfig(settings.server, Path(settings.authority), user, self.pod.namespace)
        processes.write(path, config)
        return str(path)


def rewrite(text, mounts):
    """`text`, or the value in `--flag=VALUE`, with a mount path at its start replaced by the real one."""
    flag, equals, value = text.partition("=") if text.startswith("-") else ("", "", text)
    for mount, real in mounts.items():
        if value == mount or value.startswith(f"{mount}/"):
            return f"{flag}{equals}{real}{value.removeprefix(mount)}"
    return text
