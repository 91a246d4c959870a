import pytest

from runrig.model.errors import Invalid
from runrig.simulation.traces import read_nodes, read_trace
from tests.builders import cards, h100, node
from tests.simulation.traces import NODES, PODS, TIMED, written

CLEAN = f"{PODS}\nx,6000,12288,1,460,T4|A10\ny,250,0,0,0,\n"


def read(folder, text, nodes=None):
    (folder / "pods.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    nodes = nodes or read_nodes(
        written(folder / "nodes.csv", NODES, "a,8000,65536,2,T4", "b,8000,65536,1,A100")
    )
    return read_trace(folder / "pods.csv", nodes)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("460", "460,0"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("|", " | "),
        "Pods of March,,\n\n" + CLEAN.replace("\n", "\n,,,,,\n"),
        CLEAN.replace(PODS, PODS.replace("_", " ").title()).replace("T4", "t4").replace("6000", "6.0E+03"),
        "gpu_spec,note,gpu_milli,num_gpu,memory_mib,cpu_milli,name\n"
        '"T4|A10","a, b",460,1,12288,6000,x\n,,,0,0,250,y',
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    assert read(tmp_path, text).tasks == read(tmp_path, CLEAN).tasks


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column name"),
        (PODS, "lists no pod"),
        (CLEAN.replace("num_gpu", "gpus"), "no column num_gpu"),
        (CLEAN.replace("gpu_spec", "Name"), "line 1: two columns"),
        (CLEAN.replace("6000", '"6,000"'), "line 2: cpu_milli .* no thousands separator"),
        (CLEAN.replace("6000", "6,000"), "line 2: it has more cells"),
        (CLEAN.replace("250", ""), "line 3: cpu_milli is empty"),
        (CLEAN.replace("250", "n/a"), "line 3: cpu_milli is 'n/a': write a plain number$"),
        (CLEAN.replace("250", "-1"), "line 3: cpu_milli .* from 0"),
        (CLEAN.replace("460", "0.46"), "line 2: gpu_milli .* whole number"),
        (CLEAN.replace("1,460", "2,460"), "line 2: a part of a card fits on one card"),
        (CLEAN.replace("y,", '"y,'), "Check its quotes"),
        (CLEAN + "Total,6250,12288,1,460,", "line 4: 'Total' looks like a sum"),
        (CLEAN.encode("utf-16"), "save it as CSV in UTF-8"),
        (f"{TIMED}\nx,,,1,1,0,0,10,9", "line 2: deletion_time is before creation_time"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(Invalid, match=cause):
        read(tmp_path, text)


def test_nodes_need_names_of_their_own(tmp_path):
    with pytest.raises(Invalid, match="line 3: sn"):
        read_nodes(written(tmp_path / "nodes.csv", NODES, "a,1,1,1,T4", "a,1,1,1,T4"))


def test_a_model_is_matched_by_whole_words_and_a_mixed_node_only_if_all_its_cards_will_do(tmp_path):
    nodes = [node("a", cards()), node("b", h100()), node("c", cards() + h100())]
    lines = [f"x,1,1,1,1000,{spec}" for spec in ("", "l40s", "H100|L40S", "L4")]
    trace = read(tmp_path, "\n".join([PODS, *lines]), nodes)
    assert [task.job.only for task in trace.tasks] == [None, {"a"}, {"a", "b", "c"}, set()]
    assert trace.unknown == ["L4"]


def test_a_pod_takes_as_long_as_it_ran(tmp_path):
    trace = read(tmp_path, f"{TIMED},scheduled_time\nx,ice,ann,1,1,0,0,10,100,40\ny,,,1,1,0,0,20,100,")
    found = [(task.job.project, task.job.arrived, task.seconds) for task in trace.tasks]
    assert found == [("ice", 10, 60), ("default", 20, None)]
