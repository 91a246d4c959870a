"""`runrig keys`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App

from runrig.cli.terminal import Json, Yes, confirm, moment, print_json, print_table, say, show
from runrig.cli.tokens import Whose
from runrig.client import Client
from runrig.model.errors import Conflict, Invalid, NotFound
from runrig.model.ssh import MAX_KEY_LENGTH, SshKey

app = App(name="keys", help="Add, list and remove your public keys for SSH.")


def _print(keys: Sequence[SshKey]) -> None:
    print_table(
        [
            {
                "ID": k.id,
                "NAME": k.name,
                "TYPE": k.type,
                "FINGERPRINT": k.fingerprint,
                "ADDED": moment(k.created_at),
            }
            for k in keys
        ]
    )


def key_text(file: Path | None) -> str:
    """The name is not quoted, since a key may have been pasted in its place."""
    try:
        with Path(os.path.expanduser(file)).open("rb") if file else sys.stdin.buffer as source:  # noqa: PTH111
            data = source.read(4 * MAX_KEY_LENGTH + 4)
    except OSError as error:
        raise Invalid(
            f"cannot read that file ({error.strerror}): give one such as ~/.ssh/id_ed25519.pub"
        ) from None
    marked = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell's > saves it.
    return data.decode("utf-16" if marked else "utf-8-sig", errors="replace")


@app.default
@app.command(name="list")
def list_keys(*, user: Whose = None, json: Json = False) -> None:
    """List your keys."""
    with Client() as client:
        show(client.ssh_keys(user=user), json, _print, "There are no keys: `runrig ssh-config` sets one up.")


@app.command
def add(
    file: Path | None = None, /, *, name: str | None = None, user: Whose = None, json: Json = False
) -> None:
    """Add a public key. Whoever has its private half can get into your instances.

    Parameters
    ----------
    file
        Such as ~/.ssh/id_ed25519.pub. With none, pipe the key in.
    name
        By default the key's comment.
    """
    if not file and sys.stdin.isatty():
        raise Invalid("give a public key's file, such as ~/.ssh/id_ed25519.pub")
    with Client() as client:
        key = client.add_ssh_key(key_text(file), name=name, user=user)
    if json:
        print_json(key)
    else:
        say(f"{key.user} has the key {key.name} ({key.type} {key.fingerprint}).")


@app.command
def remove(key: str, /, *, user: Whose = None, yes: Yes = False) -> None:
    """Remove a key, by its ID, its name or its fingerprint. Its connections end at once."""
    with Client() as client:
        found = [each for each in client.ssh_keys(user=user) if key in (each.id, each.name, each.fingerprint)]
        if not found:
            raise NotFound("there is no such key: see `runrig keys`, with --user for another's")
        if len(found) > 1:
            raise Conflict(f"{len(found)} keys have that name: give an ID from `runrig keys`")
        confirm(f"Remove {found[0].name} ({found[0].fingerprint})? Its connections end.", yes)
        client.remove_ssh_key(found[0].id, user=user)
    say(f"The key {found[0].name} is removed.")
