"""What a user may count on from any cluster. Each test runs on the local one and on Kubernetes."""

import shlex
import signal
from contextlib import contextmanager

import pytest

from runrig import RunrigError
from tests.cluster.driver import WAIT
from tests.kubernetes.lab import FLEET
from tests.kubernetes.served import joined
from tests.rig import Rig, eventually, refusal


class Target:
    """A server, and the cluster of it that runs go to."""

    def __init__(self, rig, cluster, kind, cards, image=None):
        self.rig, self.cluster, self.type, self.cards, self.made = rig, cluster, kind, cards, []
        self._options = {"cluster": cluster} | ({"image": image} if image else {})

    def run(self, script=WAIT, **options):
        command = ["sh", "-c", script] if isinstance(script, str) else script
        run = self.rig.run(command, **self._options | options)
        self.made += [] if options.get("dry_run") else [run.name]
        return run

    def arguments(self, line):
        return ["run", *(f"--{name}={value}" for name, value in self._options.items()), *shlex.split(line)]

    def capacity(self):
        return self.rig.client.get_type(self.type, cluster=self.cluster).capacity


@contextmanager
def made_target(request, rig):
    if request.param == "local":
        yield Target(rig.up(fleet=FLEET), "local", "nvidia-l40s-linux-amd64", 2)
    else:
        lab = request.getfixturevalue("shared_lab")
        pool = lab.pool()
        yield Target(joined(rig, lab), "lab", pool.type, len(pool.cards), lab.image)


@pytest.fixture(scope="module", params=["local", pytest.param("kubernetes", marks=pytest.mark.cluster)])
def shared_target(request, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as rig, made_target(request, rig) as made:
        yield made


@pytest.fixture
def target(shared_target):
    idle = shared_target.capacity()
    yield shared_target
    for step in ("stop", "wait"):
        for name in reversed(shared_target.made):
            getattr(shared_target.rig.client, step)(name)
    shared_target.made.clear()
    eventually(lambda: shared_target.capacity() == idle)


def test_run_streams_both_outputs_and_exits_with_the_status(target):
    result = target.rig.cli(*target.arguments("-- sh -c 'echo one; sleep 0.3; printf two >&2; exit 7'"))
    assert (result.returncode, result.stdout) == (7, "one\ntwo")


def test_arguments_and_variables_arrive_as_they_were_typed(target):
    words = ["$(RUNRIG_RUN)", "$$", "a b", "é\n"]
    script = ["sh", "-c", 'printf "%s|" "$@" "$ODD"', "sh", *words]
    run = target.rig.client.wait(target.run(script, env={"ODD": "$(RUNRIG_NODE) $$"}).name)
    assert target.rig.log(run) == "|".join([*words, "$(RUNRIG_NODE) $$", ""])


@pytest.mark.parametrize(
    "size", [{"gpus": 1}, {"shares": 3}, {"slice": 30, "compute": 50}, {"partition": "1g.10gb"}, {}]
)
def test_a_run_is_told_its_devices_in_every_mode(target, size):
    kind = {"type": target.type} if size and "partition" not in size else {}
    if "partition" in size and not any("1g.10gb" in each.profiles for each in target.rig.client.types()):
        pytest.skip("needs a card in MIG mode with the profile 1g.10gb")
    run = target.run(
        f'echo "$RUNRIG_CARDS|$RUNRIG_RUN|$RUNRIG_SLICE_COMPUTE_PERCENT"; {WAIT}', **kind, **size
    )
    told = eventually(lambda: target.rig.log(run), 90).strip().split("|")
    assert (bool(told[0]), told[1:]) == (bool(size), [run.name, str(size.get("compute", ""))])
    assert eventually(lambda: ",".join(target.rig.client.get_run(run.name).devices) == told[0])


def test_what_does_not_fit_waits_with_its_reason_and_starts_when_a_card_is_free(target):
    rig = target.rig
    holding = [rig.reaches(target.run(type=target.type), "Running") for _ in range(target.cards)]
    assert "no card is free" in target.run(type=target.type, dry_run=True).reason
    waits, withdrawn = target.run("echo at last", type=target.type), target.run(type=target.type)
    assert (waits.phase, "no card is free" in waits.reason) == ("Queued", True)
    assert eventually(lambda: target.capacity().exclusive.remaining == 0)
    rig.ok("stop", withdrawn.name)
    assert "before it started" in rig.client.get_run(withdrawn.name).reason
    rig.ok("stop", holding[0].name)
    assert rig.ok("logs", "--follow", waits.name) == "at last\n"


def test_a_stopped_run_keeps_its_last_words(target):
    run = target.run("trap 'echo bye; exit 0' TERM; echo hello; sleep 900 & wait")
    eventually(lambda: target.rig.log(run))
    target.rig.ok("stop", run.name)
    assert (target.rig.cli("wait", run.name).returncode, target.rig.log(run)) == (143, "hello\nbye\n")
    assert target.rig.client.get_run(run.name).phase == "Stopped"


def test_a_run_that_is_stopped_at_once_ends(target):
    for size in ({}, {"type": target.type, "slice": 10}):
        assert target.rig.client.wait(target.rig.client.stop(target.run(**size).name).name).phase == "Stopped"


def test_ctrl_c_stops_the_run(target):
    with target.rig.start(*target.arguments(f"-- sh -c 'echo $RUNRIG_RUN; {WAIT}'")) as process:
        name = process.stdout.readline().strip()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert target.rig.client.get_run(name).phase == "Stopped"


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [("--time 1s -- sleep 60", 124, "time limit of 1s"), ("-- no-such-program", 127, "could not start")],
)
def test_a_run_that_fails_says_how(target, line, status, cause):
    result = target.rig.cli(*target.arguments(line))
    assert (result.returncode, cause in result.stderr) == (status, True)


def test_what_can_never_fit_is_refused_at_once(target):
    assert "can never fit" in refusal(
        target.rig.cli(*target.arguments(f"--type {target.type} --gpus 999 -- true"))
    )


def test_a_custom_type_lives_and_dies(target):
    client, where = target.rig.client, {"cluster": target.cluster}
    like = client.get_type(target.type, **where)
    unit = {"flavor": like.flavor, "arch": like.arch, "cpu": 1, "memory": "1Gi"}
    assert client.add_type("contract", display_name="Ünï", **unit, **where).capacity == target.capacity()
    try:
        with pytest.raises(RunrigError, match="exists already"):
            client.add_type("contract", **unit, **where)
        run = target.rig.reaches(target.run(type="contract"), "Running")
        assert client.deactivate_type("contract").display_name == "Ünï"
        with pytest.raises(RunrigError, match="inactive"):
            target.run(type="contract")
        with pytest.raises(RunrigError, match=f"clusters set {target.cluster} --derive off"):
            client.delete_type(target.type, **where)
    finally:
        client.delete_type("contract")
    assert "contract" not in [kind.name for kind in client.types()]
    assert client.get_run(run.name).phase == "Running"


def test_a_log_is_whole_across_a_killed_server(target):
    rig = target.rig
    run = target.run(
        "for n in $(seq 40); do echo line $n; echo same; sleep 0.1; done; exit 3", type=target.type
    )
    eventually(lambda: rig.log(run))
    rig.kill()
    rig.up(fleet=FLEET if target.cluster == "local" else None)
    assert rig.client.wait(run.name).exit_code == 3
    assert rig.log(run) == "".join(f"line {n}\nsame\n" for n in range(1, 41))
