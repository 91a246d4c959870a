"""`runrig repos`."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, Parameter

from runrig.cli.terminal import (
    Count,
    Json,
    Project,
    Yes,
    ask_secret,
    confirm,
    moment,
    print_json,
    print_table,
    say,
    show,
)
from runrig.client import Client
from runrig.client.locating import locate
from runrig.model.base import shorten
from runrig.model.errors import Invalid
from runrig.model.repositories import BRANCHES, AddedRepository, PushRecord, Repository

app = App(name="repos", help="Host Git repositories, or follow ones that are elsewhere.")

Credential = Annotated[
    bool, Parameter(help="Ask for a token, or USER:PASSWORD, that may read it. It may be piped in.")
]


def _print(repositories: Sequence[Repository]) -> None:
    print_table(
        [
            {
                "NAME": r.name,
                "PROJECT": r.project,
                "BRANCH": r.default_branch,
                "PUSHED": r.pushed_at and moment(r.pushed_at),
                "URL": r.url,
                "FROM": r.source,
                "PROBLEM": r.problem,
            }
            for r in repositories
        ]
    )


def _print_pushes(pushes: Sequence[PushRecord]) -> None:
    print_table(
        [
            {
                "AT": moment(p.at),
                "USER": p.user,
                "REF": p.ref.removeprefix(BRANCHES).removeprefix("refs/"),
                "COMMIT": p.commit[:12] if p.commit else "deleted",
                "RESULT": "waits" if p.lines is None else "; ".join(p.lines) or None,
            }
            for p in pushes
        ]
    )


def _connecting(repository: Repository) -> list[list[str]]:
    """The commands that make a repository the remote `runrig` of a Git folder. They can be repeated."""
    helper = f"credential.{repository.url.rpartition('/git/')[0]}.helper"
    return [
        # The empty value turns off other helpers for this server, which would keep a token that has changed.
        ["git", "config", "--local", "--replace-all", helper, ""],
        ["git", "config", "--local", "--add", helper, f"!{_own_command()} repos credential"],
        ["git", "config", "--local", "remote.runrig.url", repository.url],
        ["git", "config", "--local", "remote.runrig.fetch", "+refs/heads/*:refs/remotes/runrig/*"],
    ]


def _tell_how_to_push(repository: Repository) -> None:
    say("In your Git folder, run:")
    say(f"  runrig repos connect {repository.name} --project {repository.project}")
    say("  git push runrig HEAD")


def _own_command() -> str:
    """In full, so that git finds it from a shell or an editor that has no virtual environment on its path."""
    return shlex.join([sys.executable, "-P", "-m", "runrig"])


def _tell_of_webhook(repository: AddedRepository) -> None:
    say(f"On {repository.source}, add a webhook for pushes and tags. Its secret is shown only now.")
    print(f"URL     {repository.webhook_url}\nSecret  {repository.webhook_secret}")


@app.default
@app.command(name="list")
def list_repositories(*, project: str | None = None, json: Json = False) -> None:
    """List the repositories of your projects.

    Parameters
    ----------
    project
        Those of this project alone.
    """
    with Client() as client:
        found = client.repositories(project=project)
    show(found, json, _print, "You have no repository: add one with `runrig repos add NAME`.")


@app.command
def add(
    name: str,
    /,
    *,
    source: Annotated[str | None, Parameter(name="--from", metavar="URL")] = None,
    credential: Credential = False,
    project: Project = None,
    json: Json = False,
) -> None:
    """Make a repository to push to, or follow one on GitHub, Gitea or GitLab.

    Parameters
    ----------
    source
        The https:// address of a repository to follow.
    """
    if credential and source is None:
        raise Invalid("a credential is for a repository on another host: add --from URL")
    secret = ask_secret("Token, or USER:PASSWORD").strip() if credential else ""
    with Client() as client:
        added = client.add_repository(name, project=project, source=source, credential=secret)
    if json:
        print_json(added)
    elif added.source:
        _tell_of_webhook(added)
    else:
        print(added.url, flush=True)
        _tell_how_to_push(added)


@app.command
def connect(name: str, /, *, project: Project = None) -> None:
    """Make a repository the remote `runrig` of this Git folder, with your sign-in as its password."""
    with Client() as client:
        repository = client.get_repository(name, project=project)
    if not shutil.which("git"):
        raise Invalid("git is not on the PATH: install it")
    for command in _connecting(repository):
        if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            raise Invalid(
                f"git says {shorten(done.stderr.strip(), 120)}: run this in a folder from `git init`"
            )
    say(f"The remote runrig is {repository.url}. Push with `git push runrig HEAD`.")


@app.command(name="show")
def show_repository(name: str, /, *, project: Project = None, json: Json = False) -> None:
    """Show a repository, and how to push to it."""
    with Client() as client:
        repository = client.get_repository(name, project=project)
    show(repository, json, _print)
    if repository.source and not json:
        say(f"Its webhook is {repository.webhook_url}")
    elif not json:
        _tell_how_to_push(repository)


@app.command(name="set")
def set_repository(name: str, /, *, default_branch: str, project: Project = None, json: Json = False) -> None:
    """Choose a repository's default branch."""
    with Client() as client:
        show(
            client.set_repository(name, default_branch=default_branch, project=project),
            json,
            _print,
        )


@app.command
def pushes(name: str, /, *, limit: Count = "20", project: Project = None, json: Json = False) -> None:
    """List the latest changes of branches and tags, and what came of each."""
    if not (limit.isascii() and limit.isdigit() and len(limit) < 10):
        raise Invalid(f"--limit is the most to list: give a whole number, not {shorten(limit)}")
    with Client() as client:
        found = client.pushes(name, project=project, limit=int(limit))
    show(found, json, _print_pushes, f"Nothing has been pushed to {name} yet.")


@app.command
def fetch(name: str, /, *, project: Project = None) -> None:
    """Have a followed repository fetched now."""
    with Client() as client:
        client.fetch_repository(name, project=project)
    say(f"{name} is being fetched: see `runrig repos pushes {name}`.")


@app.command
def reconnect(
    name: str,
    /,
    *,
    credential: Credential = False,
    project: Project = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Give a followed repository a new webhook secret. Its pushes then count as yours."""
    with Client() as client:
        found = client.get_repository(name, project=project)
        if found.source:
            confirm(f"Replace the secret of {name}'s webhook? The present one stops working.", yes)
        secret = ask_secret("Token, or USER:PASSWORD").strip() if credential and found.source else None
        changed = client.reconnect_repository(name, project=found.project, credential=secret)
    if json:
        print_json(changed)
    else:
        _tell_of_webhook(changed)


@app.command
def remove(name: str, /, *, project: Project = None, yes: Yes = False) -> None:
    """Delete a repository, with its commits and its triggers. One on another host is left as it is there."""
    with Client() as client:
        found = client.get_repository(name, project=project)
        loss = "Its triggers end." if found.source else "Its commits are deleted for good."
        confirm(f"Remove {name} from {found.project}? {loss}", yes)
        client.remove_repository(name, project=found.project)
    say(f"{name} is removed.")


@app.command(name="credential")
def give_credential(action: str, /) -> None:
    """A credential helper for git. It gives your token to your runrig server, and to no other host."""
    if action != "get":
        return
    asked = dict(line.rstrip("\n").partition("=")[::2] for line in sys.stdin)
    wanted, endpoint = f"{asked.get('protocol')}://{asked.get('host')}", locate(None, None)
    if wanted != endpoint.url:
        with Client() as client:
            if wanted != client.status().url:
                return
    if not endpoint.token:
        raise Invalid("git needs a token: make one with `runrig tokens add`, and put it in RUNRIG_TOKEN")
    print(f"username=runrig\npassword={endpoint.token.strip()}")
