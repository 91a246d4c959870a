"""`runrig tokens`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from cyclopts import App, Parameter

from runrig.cli.terminal import Json, Yes, confirm, moment, print_json, print_table, say, show
from runrig.client import Client
from runrig.model.errors import Conflict, NotFound
from runrig.model.people import Token

Whose = Annotated[str | None, Parameter(help="Another user, for an administrator.")]

app = App(name="tokens", help="Make, list and revoke API tokens.")


def _print(tokens: Sequence[Token]) -> None:
    print_table(
        [
            {
                "ID": token.id,
                "NAME": token.name,
                "EXPIRES": moment(token.expires_at) + " (expired)" * (token.expires_at < datetime.now(UTC)),
                "LAST USED": moment(token.used_at) if token.used_at else "never",
            }
            for token in tokens
        ]
    )


@app.default
@app.command(name="list")
def list_tokens(*, user: Whose = None, json: Json = False) -> None:
    """List your tokens."""
    with Client() as client:
        show(
            client.tokens(user=user),
            json,
            _print,
            "There are no tokens: make one with `runrig tokens add NAME`.",
        )


@app.command
def add(name: str = "token", /, *, expires: str = "90d", user: Whose = None, json: Json = False) -> None:
    """Make a token, and print it. It has its user's rights, and cannot be shown again.

    Parameters
    ----------
    name
        What it is for.
    expires
        How long it lasts, up to 366d.
    """
    with Client() as client:
        token = client.add_token(name, expires=expires, user=user)
    if json:
        print_json(token)
    else:
        say(f"Token {token.id} of {token.user} lasts until {moment(token.expires_at)}. Set RUNRIG_TOKEN to:")
        print(token.token, flush=True)


@app.command(name=["revoke", "remove"])
def revoke(token: str, /, *, user: Whose = None, yes: Yes = False) -> None:
    """Revoke a token, by its ID or its name."""
    with Client() as client:
        found = [each for each in client.tokens(user=user) if token in (each.id, each.name)]
        if not found:
            raise NotFound(
                "there is no token with that ID or name: see `runrig tokens`, with --user for another's"
            )
        if len(found) > 1:
            raise Conflict(f"{len(found)} tokens have that name: give an ID from `runrig tokens`")
        confirm(f"Revoke {found[0].name} ({found[0].id})? Whatever uses it stops working.", yes)
        client.revoke_token(found[0].id)
    say(f"Token {found[0].id} is revoked.")
