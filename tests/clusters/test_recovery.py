"""Nothing is lost, and nothing is done twice, whenever the server dies."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from runrig import Client, RunrigError
from tests.rig import H100, L40S, eventually


def gated(gate, status=0):
    return ["sh", "-c", f"echo begun; until [ -e {gate} ]; do sleep 0.02; done; echo done; exit {status}"]


def test_runs_outlive_a_killed_server_and_are_adopted(rig):
    rig.up()
    ends_unseen = rig.running(gated("one", 3), type="l40s")
    goes_on = rig.running(gated("two", 4), partition="3g.40gb")
    waits = rig.run(gated("two"), type="l40s")
    rig.kill()
    assert "no server is running" in rig.cli("ps").stderr
    (rig.folder / "one").touch()
    eventually(lambda: any("ended_at" in path.read_text() for path in rig.home.glob("runs/*/state.json")))

    rig.up()
    assert rig.cli("wait", ends_unseen.name).returncode == 3
    rig.reaches(waits, "Running")
    assert rig.client.get_run(goes_on.name).devices == goes_on.devices
    assert (rig.views(L40S), rig.views(H100)) == ("0/0 0/0 0/0 0/0", "1/1 10/10 100/100 1/4")
    (rig.folder / "two").touch()
    assert [rig.client.wait(run.name).exit_code for run in (goes_on, waits)] == [4, 0]
    assert [rig.log(run) for run in (ends_unseen, goes_on, waits)] == ["begun\ndone\n"] * 3
    assert rig.views(H100) == "1/1 10/10 100/100 1/7"


def test_adopted_runs_keep_their_cards_and_cores(rig):
    rig.up()
    held = [rig.running(type="l40s"), rig.running(type="h100", slice=80), rig.running(cpus=3)]
    waiting = rig.run(type="l40s")
    before = [kind.capacity for kind in rig.client.types()]
    rig.kill()

    rig.up()
    assert [kind.capacity for kind in rig.client.types()] == before
    assert [rig.client.get_run(waiting.name).phase, rig.run(type="h100", slice=80).phase] == ["Queued"] * 2
    rig.client.stop(held[0].name)
    assert rig.reaches(waiting, "Running").devices == held[0].devices


def test_the_types_of_a_trial_fleet_go_with_it(rig):
    rig.up().ok("down")
    assert [kind.name for kind in rig.up(fleet=None).client.types() if kind.simulated] == []


def test_kills_at_random_moments_start_every_accepted_run_once(rig):
    chance, accepted = random.Random(2), []
    sizes = [{}, {"type": "l40s", "slice": 40}, {"partition": "1g.10gb"}]
    for _ in range(5):
        rig.up()
        killer = threading.Timer(chance.uniform(0.1, 0.5), rig.kill)
        killer.start()
        with suppress(RunrigError):
            while killer.is_alive():
                accepted.append(
                    rig.run(["sh", "-c", "echo $RUNRIG_RUN >> started"], **chance.choice(sizes)).name
                )
                time.sleep(0.02)
        killer.join()
    rig.up()
    eventually(lambda: not rig.client.runs(), 90)
    known = {run.name: run.phase for run in rig.client.runs(all=True)}
    assert set(accepted) <= set(known)
    assert set(known.values()) == {"Succeeded"}
    assert sorted((rig.folder / "started").read_text().split()) == sorted(known)
    assert all(card.partitions == () for node in rig.client.nodes() for card in node.cards)


def test_an_attached_run_reads_on_through_a_restart(rig):
    rig.up()
    with rig.start("run", "--", *gated("gate", 5)) as attached:
        assert attached.stdout.readline() == "begun\n"
        rig.kill()
        rig.up()
        assert "1 unfinished run" in rig.cli("down").stderr
        (rig.folder / "gate").touch()
        rig.up()
        assert (attached.communicate()[0], attached.returncode) == ("done\n", 5)


def test_racing_requests_never_overbook(rig):
    rig.up()
    # A second holder of the card would find the folder there.
    script = ["sh", "-c", "mkdir held && sleep 0.05 && rmdir held"]

    def submit(number):
        with Client(rig.address["url"], rig.address["token"]) as client:
            if number % 2:
                return client.run(script, type="l40s", directory=rig.folder)
            return client.run(["sleep", "600"], type="h100", slice=30)

    with ThreadPoolExecutor(24) as pool:
        runs = list(pool.map(submit, range(24)))
    assert [rig.client.wait(run.name).phase for run in runs[1::2]] == ["Succeeded"] * 12
    assert sum(run.phase != "Queued" for run in rig.client.runs()) == 3


def test_types_and_settings_survive_and_a_unit_does_not_move(rig):
    rig.up(fleet="nodes: [{name: a, cpu: 4, memory: 30Gi, cards: {model: L40S}}]")
    rig.client.add_type("mine", flavor="L40S", cpu=2, memory="8Gi", display_name="Mine")
    rig.client.deactivate_type(L40S)
    rig.client.set_cluster("local", derive=False)
    before = {kind.name: (kind.unit, kind.state, kind.display_name) for kind in rig.client.types()}
    rig.kill()
    rig.up()
    assert {kind.name: (kind.unit, kind.state, kind.display_name) for kind in rig.client.types()} == before
    assert before[L40S][0].cpu == 4
