"""The scripts of `runrig completion`, in real shells. None of these shells can find runrig itself."""

import os
import shutil

import pexpect
import pytest

from runrig.cli import commands
from tests.shared_data import lacking

CASES = {
    "runrig topo": "runrig topology",
    "runrig clusters kubec": "runrig clusters kubeconfig",
    "runrig up --no-l": "runrig up --no-local",
    "runrig completion fi": "runrig completion fish",
    "runrig up --fleet my": "runrig up --fleet my-fleet.yaml",
}
# Each starts with no settings of the user's, and its `runrig` shows the line that was entered.
SHOW = 'runrig() { echo "<runrig $*>"; }'
SHELLS = {
    "bash": ("--norc --noprofile", f"source ./_cyclopts_runrig; {SHOW}"),
    "zsh": ("--no-rcs", f"fpath=($PWD $fpath); autoload -U compinit; compinit -u -D; {SHOW}"),
    "fish": ("--no-config", 'source ./_cyclopts_runrig; function runrig; echo "<runrig $argv>"; end'),
}


@pytest.fixture(scope="module")
def app():
    return commands()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_choices_and_files(shell, app, tmp_path):
    if not shutil.which(shell):
        lacking(shell)
    options, setup = SHELLS[shell]
    (tmp_path / "_cyclopts_runrig").write_text(app.generate_completion(shell=shell))
    (tmp_path / "my-fleet.yaml").touch()
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "TERM": "dumb", "LANG": "C.UTF-8"}
    with pexpect.spawn(f"{shutil.which(shell)} {options}", cwd=tmp_path, env=env, timeout=60) as terminal:
        terminal.sendline(f"{setup}; runrig ready")
        terminal.expect_exact("<runrig ready>")
        for typed, whole in CASES.items():
            terminal.sendline(f"{typed}\t")
            terminal.expect(r"<(runrig [^>$]*)>")
            assert terminal.match[1].decode() == whole
