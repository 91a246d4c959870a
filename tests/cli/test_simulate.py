from xml.etree import ElementTree

from tests.rig import EXAMPLE_FLEET, refusal
from tests.shared_data import shared_data
from tests.simulation.traces import NODES, PODS, TIMED, check, written

FLEET = "nodes: [{name: a, cpu: 64, memory: 900Gi, cards: {model: %s, count: %d}}]"


def test_a_whole_real_trace_is_placed_in_file_order(rig):
    nodes = shared_data("traces/openb_node_list_gpu_node.csv")
    pods = shared_data("traces/openb_pod_list_gpuspec33.csv")
    check(nodes, pods, rig.json("simulate", "--nodes", nodes, "--pods", pods))


def test_pods_with_no_times_fill_the_nodes_and_cannot_be_replayed(rig):
    nodes = written(rig.folder / "nodes.csv", NODES, "a,8000,1024,2,T4")
    pods = written(rig.folder / "pods.csv", PODS, "x,1000,1,1,500,", "y,1000,1,1,500,K80")
    result = rig.cli("simulate", "--nodes", nodes, "--pods", pods)
    assert result.stdout.splitlines()[1].split() == ["1", "1", "2", "1.00", "0.50", "25.00%"]
    assert "K80" in result.stderr
    result = rig.cli("simulate", "--fleet", EXAMPLE_FLEET, "--pods", pods, "--timed")
    assert "creation_time" in refusal(result)


def test_a_trace_on_a_fleet_with_a_limit_and_a_plot(rig):
    fleet = written(rig.folder / "fleet.yaml", FLEET % ("NVIDIA L40S", 2))
    rows = "x,ice,ann,1000,1,1,1000,0,7200", "y,ice,bob,1000,1,1,1000,0,7200"
    command = "simulate", "--fleet", fleet, "--pods", written(rig.folder / "pods.csv", TIMED, *rows)
    table = [line.split() for line in rig.ok(*command, "--limit", "ice=1", "--plot", "out.svg").splitlines()]
    assert ["GPU", "2", "cards", "2", "50%", "60m"] in table
    assert ["bob", "1", "2h", "2h", "2h", "2h", "2.0", "50%"] in table
    assert "bob" in ElementTree.parse(rig.folder / "out.svg").getroot().itertext()
    assert "the cluster has 2" in refusal(rig.cli(*command, "--guarantee", "ice=3"))


def test_a_servers_history_on_its_own_cards_and_on_others(rig):
    rig.up(fleet=FLEET % ("NVIDIA L40S", 1))
    first, second = rig.working(type="l40s"), rig.run(["true"], type="l40s")
    rig.client.stop(rig.run(type="l40s").name)
    (rig.folder / f"{first.name}.done").touch()
    rig.client.wait(second.name)
    before = rig.client.runs(all=True)

    found = rig.json("simulate")
    one, two = found["jobs"]
    assert (one["name"], one["wait"], two["name"]) == (first.name, 0, second.name)
    assert two["started"] == max(one["ended"], two["arrived"])
    assert found["leftOut"] == {"it never ran, so its length is unknown": 1}

    other = written(rig.folder / "other.yaml", FLEET % ("NVIDIA H100 80GB HBM3", 2))
    assert "--move NVIDIA-L40S=" in rig.cli("simulate", "--fleet", other).stderr
    found = rig.json("simulate", "--fleet", other, "--move", "l40s=h100")
    assert [job["wait"] for job in found["jobs"]] == [0, 0]
    assert "no runs to replay since" in refusal(rig.cli("simulate", "--since", "2999-01-01"))
    assert rig.client.runs(all=True) == before
