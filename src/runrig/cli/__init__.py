"""The `runrig` command. A command's module loads only when it is called, so each pays for its own imports."""

import signal
import sys
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from runrig.model.errors import RunrigError

_COMMANDS = {
    "demo": ("demo:demo", "Show runrig at work, and leave nothing behind."),
    "up": ("server:up", "Start the server."),
    "down": ("server:down", "End the server. Runs go on."),
    "status": ("server:status", "Show the server that commands talk to."),
    "console": ("signing_in:console", "Print a link that signs a browser in to the console."),
    "login": ("signing_in:login", "Sign in to a server."),
    "logout": ("signing_in:logout", "Sign out."),
    "devices": ("hardware:devices", "List the cards of this machine, or of a capture."),
    "selftest": ("selftest:selftest", "Prove this machine's cards, and write a report."),
    "mig": ("mig:app", "Plan MIG layouts."),
    "doctor": ("doctor:doctor", "Explain what is wrong with a node or a cluster, and the cure."),
    "topology": ("topology:topology", "Draw how the cards of each node reach each other."),
    "nodes": ("nodes:app", "List nodes and their cards, drain them and resume them."),
    "types": ("instance_types:app", "List and change instance types."),
    "clusters": ("clusters:app", "Add clusters, list them and change their settings."),
    "run": ("submitting:run", "Run a command on cards or on CPU."),
    "ps": ("runs:ps", "List runs."),
    "logs": ("runs:logs", "Print a run's output."),
    "wait": ("runs:wait", "Wait for a run to end, and exit with its status."),
    "stop": ("runs:stop", "End runs, with all their processes."),
    "queue": ("queue:queue", "Show who waits, why and until when, and who holds which card."),
    "priority": ("queue:priority", "Change the priority of a run or a sweep."),
    "quota": ("quotas:app", "Show each project's guarantee, limit and use, and change them."),
    "exec": ("shells:exec_", "Open a shell beside a running run, to debug it."),
    "instances": ("instances:app", "Keep a workspace of your own on a card: add, start, stop and delete."),
    "open": ("web:open_port", "Print a link to an instance's web port, such as its JupyterLab."),
    "ssh": ("shells:ssh", "Open a shell in an instance, or run a command there."),
    "ssh-config": ("ssh_config:ssh_config", "Make plain ssh, scp, rsync and VS Code reach your instances."),
    "keys": ("keys:app", "Add, list and remove your public keys for SSH."),
    "templates": ("templates:app", "List what instances start from, and add your project's own."),
    "volumes": ("volumes:app", "Keep folders that a project's instances share."),
    "registries": ("registries:app", "Give a project logins to private registries."),
    "events": ("runs:events", "Show what has happened to a run."),
    "show": ("results:show_run", "Show what a run was made of."),
    "outputs": ("results:outputs", "Fetch what a run wrote to $RUNRIG_OUTPUT."),
    "rerun": ("submitting:rerun", "Repeat a run exactly."),
    "secrets": ("secrets:app", "Keep a project's secrets, to give to runs by name."),
    "models": ("models:app", "Keep versions of models, promote them and roll them back."),
    "clean": ("results:clean", "Remove the outputs, code and images of old runs."),
    "storage": ("storage:app", "Copy files to and from your buckets, and show their keys."),
    "repos": ("repositories:app", "Host Git repositories, or follow ones that are elsewhere."),
    "check": ("check:check", "Check a runrig.yaml."),
    "pipelines": ("pipelines:app", "List what pushes and triggers have started, and start jobs by hand."),
    "triggers": ("triggers:app", "List what starts each job, and pause it."),
    "rollback": ("triggers:rollback", "Pin a repository's scheduled and event jobs to an earlier commit."),
    "images": ("images:app", "List your projects' images, and remove them."),
    "top": ("monitoring:top", "Show who holds which cards, and how hard they use them."),
    "usage": ("monitoring:usage", "Show card-hours held and used, by project, user and month."),
    "simulate": ("simulate:simulate", "Replay work through the scheduler, with other cards or quotas."),
    "notices": ("notices:app", "Show your notices, and set up email and webhooks."),
    "users": ("users:app", "Add users, list them and change them."),
    "projects": ("projects:app", "Add projects, choose their members and grant them clusters."),
    "tokens": ("tokens:app", "Make, list and revoke API tokens."),
    "audit": ("audit:audit", "Show who changed what."),
    "retention": ("retention:retention", "Show and set how long logs and history are kept."),
    "backup": ("backups:backup", "Copy the records, repositories and keys into one file."),
    "restore": ("backups:restore", "Fill an empty home from a backup."),
    "migrate": ("migrate:migrate", "Turn the GPU Operator's settings into values for runrig's chart."),
    "completion": ("completion:completion", "Print a script that completes commands in bash, zsh or fish."),
    "agent": ("daemons:agent", "Serve a Kubernetes node's cards. The chart runs it."),
    "operator": ("daemons:operator", "Run a Kubernetes cluster's controllers. The chart runs it."),
    "courier": ("courier:courier", "Bring a pod its files, or take its outputs. The operator runs it."),
    "archive": ("archive:app", "Search, download and index satellite archives."),
    "archives": ("offered_archives:app", "Offer indexed imagery to projects, as a STAC API."),
}


def commands() -> App:
    app = App(
        name="runrig",
        help="Share a group's GPUs as a small cloud. Start with `runrig demo`.",
        version=lambda: version("runrig"),
        default_parameter=Parameter(negative=()),
    )
    for place, (name, (target, summary)) in enumerate(_COMMANDS.items()):
        # A summary lets the list of commands load none of them, but would hide the command's own help.
        shown = None if sys.argv[1:2] == [name] else summary
        app.command(f"runrig.cli.{target}", name=name, help=shown, sort_key=place)
    return app


def main() -> None:
    try:
        commands()(print_error=False, exit_on_error=False, verbose=False)
    except CycloptsError as error:
        command = " ".join(["runrig", *(error.command_chain or ())])
        runs_one = command in ("runrig run", "runrig ssh", "runrig exec")
        cure = "Put `--` before the command to run. See" if runs_one else "See"
        cause = " ".join(str(error).split())[:300]
        if command == "runrig run" and cause.startswith("Unknown option: --mem"):
            cause, cure = "RAM has no option, since it follows from the type and the size.", "See"
        print(f"runrig: {cause} {cure} `{command} --help`.", file=sys.stderr)
        sys.exit(2)
    except RunrigError as error:
        sys.exit(f"runrig: {error}")
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
