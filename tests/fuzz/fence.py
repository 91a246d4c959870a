"""What keeps generated requests from running a command or reaching a host."""

import os
import socket
import subprocess
import sys

LEFT_OUT = {
    "POST /nodes/{name}/resume",
    "POST /clusters",
    "PUT /projects/{name}/bucket",
    "PUT /users/{name}/bucket",
    # These never end.
    *(f"GET /{noun}/{{name}}/watch" for noun in ("runs", "sweeps", "instances")),
}
_DROPPED = {"kubeconfig", "source", "files", "nfs", "image", "directory", "follow"}


def enter():
    """Start this program again where loopback is the only network."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def pinned(value, pins, top=True):
    """Each field that names a command, a host or a place on disk is one of `pins`, or is left out."""
    if isinstance(value, list):
        return [pinned(each, pins, False) for each in value]
    if not isinstance(value, dict):
        return value
    dropped = _DROPPED if top else {*_DROPPED, "path"}  # At the top, it is a name in a zip file.
    return {
        key: pins[key] if key in pins else pinned(each, pins, False)
        for key, each in value.items()
        if key not in dropped
    }
