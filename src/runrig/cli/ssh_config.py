"""`runrig ssh-config`."""

import hashlib
import os
import re
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from runrig.cli.keys import key_text
from runrig.cli.ssh_files import hosts_beside, include, own_folder, quoted, ssh_folder, write
from runrig.cli.terminal import say
from runrig.client import Client
from runrig.model.errors import Conflict, Invalid, RunrigError
from runrig.model.ssh import SshGateway

_NAME = re.compile(r"[a-z][a-z0-9.-]{0,62}")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADING = "# `runrig ssh-config` writes this anew. Put settings of your own in ~/.ssh/config.\n"
_HOSTS = "\n# Your instances.\n"
_SETTINGS = re.compile(r"^Host .*\n((?:    .*\n)+)", re.MULTILINE)


def ssh_config(*, install: bool = False, key: Path | None = None, alias: str = "runrig") -> None:
    """Make plain `ssh NAME`, scp, sftp, rsync and VS Code reach your instances, and print the configuration.

    It uses a key in ~/.ssh that the server has, or else makes one in ~/.ssh/runrig and adds it.

    Parameters
    ----------
    install
        Save the configuration in ~/.ssh/runrig, and put an Include of it at the top of ~/.ssh/config.
    key
        Add and use this key, such as ~/.ssh/id_ed25519.pub.
    alias
        `ssh NAME@ALIAS` reaches any instance, even a later one or another's. Give each server its own.
    """
    if not _NAME.fullmatch(alias):
        raise Invalid("an alias has lowercase letters, digits, dots and hyphens, such as gpu-lab")
    own = own_folder() / f"{alias}.conf"
    try:
        if install and alias in hosts_beside(own):
            raise Conflict(f"your ssh configuration has a host named {alias}: choose another with --alias")
        with Client() as client:
            gateway, server = client.ssh_gateway(), client.status()
            for folder in (ssh_folder(), own_folder()):
                folder.mkdir(mode=0o700, exist_ok=True)
            label = _label(gateway, server.user)
            identity = (
                _given_key(client, key) if key else _some_key(client, own, own_folder() / f"{label}.key")
            )
            write(known := own_folder() / f"{label}.known_hosts", f"{label} {gateway.host_key}\n".encode())
            settings = _settings(gateway, label, identity, known)
            names, taken = _names(client, server.user, own)
        text = f"{_HEADING}Host {alias}\n{settings}{_hosts(names, settings)}"
        if install:
            write(own, text.encode())
            if include(own):
                say(f"{ssh_folder() / 'config'} now includes {own}.")
    except OSError as error:
        raise Invalid(f"cannot use {error.filename or own} ({error.strerror}): check its folder") from None
    if gateway.host in _LOOPBACK and urlsplit(server.url).hostname not in _LOOPBACK:
        say("Warning: the gateway serves its own machine alone. `runrig up --ssh-host 0.0.0.0` opens it.")
    for name in taken:
        say(f"{name} means another host to your ssh, so that instance is `ssh {name}@{alias}`.")
    if install:
        example = f"`ssh {names[0]}` now works, and " if names else ""
        say(f"{example}`ssh NAME@{alias}` reaches any instance, even a later one.")
    else:
        print(text, end="", flush=True)
        say("Add --install to have ssh use this.")


def refresh(client: Client) -> None:
    """Bring the instances in an installed configuration up to date. It never fails."""
    with suppress(OSError, ValueError, RunrigError):
        for own in own_folder().glob("*.conf"):
            text, user = own.read_text(), client.status().user
            if (found := _SETTINGS.search(text)) and _label(client.ssh_gateway(), user) in found[1]:
                write(
                    own, (text.partition(_HOSTS)[0] + _hosts(_names(client, user, own)[0], found[1])).encode()
                )


def _label(gateway: SshGateway, user: str) -> str:
    """It tells apart each user of each server."""
    return "runrig-" + hashlib.sha256(f"{gateway.host_key} {user}".encode()).hexdigest()[:12]


def _names(client: Client, user: str, own: Path) -> tuple[list[str], list[str]]:
    """Those that are free, and those that are not. Another's instance must not capture `ssh NAME`."""
    names = {each.name for each in client.instances() if each.user == user and _NAME.fullmatch(each.name)}
    taken = hosts_beside(own) | {own.stem}
    return sorted(names - taken), sorted(names & taken)


def _settings(gateway: SshGateway, label: str, identity: Path, known: Path) -> str:
    settings = {
        "HostName": gateway.host,
        "Port": gateway.port,
        "IdentityFile": quoted(identity).replace("%", "%%"),
        "IdentitiesOnly": "yes",
        "HostKeyAlias": label,
        "UserKnownHostsFile": quoted(known).replace("%", "%%"),
        "StrictHostKeyChecking": "yes",
        "CheckHostIP": "no",
        "Ciphers": "aes128-gcm@openssh.com",
        "ServerAliveInterval": 30,
    }
    return "".join(f"    {name} {value}\n" for name, value in settings.items())


def _hosts(names: list[str], settings: str) -> str:
    return _HOSTS + "\n".join(f"Host {name}\n    User {name}\n{settings}" for name in names)


def _bare(text: str) -> str:
    return " ".join(text.split()[:2])


def _private_half(public: Path) -> Path:
    """Given the public one alone, ssh asks its agent."""
    private = public.with_suffix("")
    return private if public.suffix == ".pub" and private.is_file() else public


def _given_key(client: Client, given: Path) -> Path:
    given = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111
    public = beside if (beside := Path(f"{given}.pub")).is_file() else given
    if _bare(text := key_text(public)) not in {each.key for each in client.ssh_keys()}:
        say(f"Added the key {client.add_ssh_key(text).name}.")
    return _private_half(public)


def _some_key(client: Client, own: Path, made: Path) -> Path:
    """One that was removed is not added again: it may have been stolen."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
    )

    registered = {each.key for each in client.ssh_keys()}
    last = re.search(
        r'IdentityFile "(.*?)(?:\.pub)?"', own.read_text(errors="replace") if own.exists() else ""
    )
    chosen = [Path(last[1].replace("%%", "%") + ".pub")] if last else []
    for public in (*chosen, Path(f"{made}.pub"), *sorted(ssh_folder().glob("*.pub"))):
        with suppress(Invalid):
            if _bare(key_text(public)) in registered and (
                public in chosen or _private_half(public) != public
            ):
                return _private_half(public)
    key = Ed25519PrivateKey.generate()
    line = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    write(made, key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    write(Path(f"{made}.pub"), line + b"\n")
    client.add_ssh_key(line.decode(), name=f"ssh-config on {socket.gethostname()}"[:64])
    say(f"Made the key {made}, with no passphrase, and added it.")
    return made
