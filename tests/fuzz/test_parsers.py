"""Each reader gives a result or a short refusal."""

import base64
import hashlib
import io
import lzma
import shutil
import zipfile
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import asyncssh
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runrig.archive import ee
from runrig.archive._raster import tiff
from runrig.cli.migrate import migrate
from runrig.clusters.kubernetes.kubeconfig import essentials
from runrig.devices.captures import read_capture
from runrig.devices.files import YamlFile, read_limited
from runrig.devices.fleet import load_fleet
from runrig.devices.nvidia.links import read_matrix
from runrig.metrics.counters import read_counters
from runrig.model.errors import Invalid
from runrig.model.layouts import LayoutFile
from runrig.model.quantities import parse_duration, parse_size
from runrig.model.sweeps import parse_array
from runrig.model.triggers import OnCron
from runrig.parcels import packing
from runrig.server.backups.container import Reader
from runrig.server.pipelines.reading import read_jobs
from runrig.server.repositories.webhooks import is_signed
from runrig.server.ssh.public_keys import read_key
from runrig.simulation.traces import read_nodes, read_trace
from tests.archive import scenes
from tests.compatibility.folders import STORED
from tests.compatibility.group import KEY
from tests.fuzz.damage import TIMES, YAML, fault_of, of_bytes, of_yaml, survives
from tests.shared_data import shared_data

EXAMPLES = Path(__file__).parents[2] / "examples"
JOBS = b"""jobs:
  a: {on: {push: {branches: main}}, run: x, slice: 25, time: 1h, env: {A: b}, matrix: {n: [1, 2]}}
  b: {on: {cron: {schedule: 0 2 * * 1, timezone: Asia/Tokyo}}, run: x, secrets: [KEY]}
  c: {needs: a, run: [x, y], publish: {model: crops}}
"""
FLEET = b"""nodes:
  - name: a
    cpu: 16
    memory: 200Gi
    cards: {model: NVIDIA H100 80GB HBM3, count: 2, mig: true, partitions: [1g.10gb]}
    links: pairs
    faults: {0: hot}
    processes: [{card: 1, name: x, memory: 1Gi, slot: 0}]
  - {name: b, cpu: 8, memory: 64Gi, cards: {model: Own, vendor: amd, memory: 24Gi}}
"""
VALUES = b"""driver: {enabled: true, version: 570.10, imagePullSecrets: [a]}
mig: {strategy: mixed}
migManager: {config: {name: a, data: {config.yaml: b}}}
daemonsets: {tolerations: [{key: a}], labels: {a: b}}
"""
KUBECONFIG = b"""current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1', certificate-authority-data: ''}}]
users: [{name: a, user: {token: abc}}]
"""


@pytest.fixture
def saved(tmp_path_factory):
    """It makes a reader of bytes from a reader of a file."""
    path = tmp_path_factory.mktemp("f") / "sample"

    def reading(read, data):
        path.write_bytes(data)
        return read(path)

    return lambda read: partial(reading, read)


def first_lines(name, count):
    return b"".join(shared_data(name).read_bytes().splitlines(keepends=True)[:count])


def read_layouts(data):
    return YamlFile("sample", "mig-parted file", "", data).read(LayoutFile)


def read_kubeconfig(data):
    return essentials(data.decode(errors="replace"))


def test_files_of_jobs():
    survives(read_jobs, [JOBS, JOBS, (EXAMPLES / "farms" / "runrig.yaml").read_bytes()], 30, of_yaml)


def test_fleet_files(saved):
    survives(saved(load_fleet), [FLEET], 40, of_yaml)


def test_mig_configs():
    survives(read_layouts, [shared_data("nvidia/mig/example-config.yaml").read_bytes()], 30, of_yaml)


def test_gpu_operator_values(saved):
    policy = shared_data("nvidia/operator/clusterpolicy-sample.yaml").read_bytes()
    survives(saved(migrate), [VALUES, VALUES, policy], 20, of_yaml)


def test_kubeconfigs():
    survives(read_kubeconfig, [KUBECONFIG], 30, of_yaml)


def test_no_value_or_key_that_yaml_can_spell_escapes_a_reader(saved):
    places = [
        (read_jobs, "jobs: {a: {run: %s}}"),
        (read_jobs, "jobs: {%s : {run: a}}"),
        (saved(load_fleet), "nodes: [{name: a, cpu: 1, memory: 1Gi, capture: %s}]"),
        (saved(migrate), "driver: {version: %s}"),
        (saved(load_fleet), "nodes: [{name: a, cpu: 1, memory: 1Gi, cards: {model: L40S}, links: %s}]"),
        (read_kubeconfig, "users: %s"),
    ]
    faults = {text % each: fault_of(read, (text % each).encode()) for read, text in places for each in YAML}
    assert {text: fault for text, fault in faults.items() if fault} == {}


@pytest.mark.parametrize(("width", "depth"), [(9, 12), (1, 100)])
def test_aliases_that_make_a_file_huge_or_deep_are_refused(saved, width, depth):
    chain = [f"&a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(depth)]
    value = f"[&a0 x, {', '.join(chain)}]"
    for read, text in (
        (load_fleet, "nodes: [{name: a, cpu: 1, memory: %s}]"),
        (migrate, "driver: {version: %s}"),
    ):
        with pytest.raises(Invalid, match="too large once its aliases are filled in"):
            saved(read)((text % value).encode())


def test_a_file_past_a_small_limit_is_told_that_limit(saved):
    with pytest.raises(Invalid, match="is over 256Ki"):
        saved(lambda path: read_limited(path, 256 << 10, "file"))(bytes(257 << 10))


def test_a_name_that_starts_with_a_tilde_need_not_be_a_home():
    assert fault_of(lambda name: ee.Image(name).to_numpy(), "~$no-such-user.tif") is None


def test_captures(saved):
    """tests/vendors damages the other vendors'."""
    samples = [shared_data(f"nvidia/smi/{name}.xml").read_bytes() for name in ("qx-t4", "a100-sxm4-v12")]
    survives(saved(read_capture), samples, 50)
    survives(saved(read_matrix), [shared_data("nvidia/topo/8gpu-nv18-8nic.txt").read_bytes()], 150)


def test_counters_files(saved):
    survives(saved(read_counters), [first_lines("nvidia/dcgm/default-counters.csv", 14)], 200)


def test_traces(saved):
    listed = first_lines("traces/openb_node_list_gpu_node.csv", 4)
    survives(saved(read_nodes), [listed], 200)
    read = partial(read_trace, nodes=saved(read_nodes)(listed))
    survives(saved(read), [first_lines("traces/openb_pod_list_gpuspec33.csv", 12)], 200)


def test_ssh_keys():
    keys = [asyncssh.import_public_key(KEY), asyncssh.generate_private_key("ecdsa-sha2-nistp256")]
    forms = [key.export_public_key(form) for key in keys for form in ("openssh", "rfc4716")]
    survives(lambda data: read_key(data.decode(errors="replace")), forms, 300)

    def read_blob(blob):
        return read_key(f"ssh-ed25519 {base64.b64encode(blob).decode()}")

    survives(read_blob, [keys[0].public_data], 200, of_bytes)


def test_parcels(tmp_path):
    def parcel(compression):
        with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as made:
            for name, mode, text in (
                ("a/", 0o40755, ""),
                ("a/b", 0o100644, "ab" * 20),
                ("c", 0o120777, "a/b"),
            ):
                made.writestr(packing._entry(name.rstrip("/"), mode, 0), text, compression)
        return file.getvalue()

    def read(data):
        part = packing.Part(lambda: nullcontext(io.BytesIO(data)))
        shutil.rmtree(tmp_path / "into", ignore_errors=True)
        list(packing.merged([part, part._replace(only="c", under="d")]))
        packing.unpack(part, tmp_path / "into", 0o022)

    survives(read, [parcel(zipfile.ZIP_STORED), parcel(zipfile.ZIP_DEFLATED)], 300, of_bytes)


def test_backups():
    """Half have the sum of their damaged bytes, so that it is not what refuses them."""
    whole = lzma.decompress(min(STORED.glob("*/backup.tar.xz")).read_bytes())

    def damage(sample, dice):
        data = of_bytes(sample, dice, within=1536)[:-72]
        return data + b"sha256 %s\n" % hashlib.sha256(data * (dice.random() < 0.5)).hexdigest().encode()

    def read(data):
        reader = Reader(Path("sample"), io.BytesIO(data))
        reader.verify()
        reader.records().read()
        next(reader.entries())

    survives(read, [whole], 150, damage)
    cut = whole[:3000]
    with pytest.raises(Invalid, match="damaged or cut short"):
        read(cut + b"sha256 %s\n" % hashlib.sha256(cut).hexdigest().encode())


def test_tiff_headers(tmp_path):
    data = scenes.noise((2, 20, 20))
    small = {"blockxsize": 16, "blockysize": 16, "nodata": 0}
    kinds = [{"overviews": [2]}, {"bigtiff": "yes", "predictor": 2}]
    samples = [scenes.write(tmp_path / "a.tif", data, **small | each).read_bytes() for each in kinds]

    def read(data):
        return tiff.parse(lambda offset, length: data[offset : offset + length])

    assert all(map(read, samples))
    survives(read, samples, 2000, partial(of_bytes, within=600))


def test_expressions_and_filters(tmp_path):
    image = scenes.image(tmp_path / "a.tif", scenes.noise((2, 2, 2)))
    table = ee.FeatureCollection([ee.Feature(None, {"a": 1, "b": "x"})])
    expressions = [
        b"n = b(0) > 2.5 ? -x.b1 ** 2 : clamp(x[1], 0, 9) << 3 % int(Math.PI)",
        b"min(b('b1'), 7) / 2 && !x",
    ]
    survives(lambda text: image.expression(text.decode(), {"x": image}).to_numpy(), expressions, 60)
    filters = [b'a < 20 && !(b == "x") or 1.5 >= a and b != null']
    survives(lambda text: table.filter(text.decode()).size().getInfo(), filters, 300)


def _next_time(text):
    return OnCron.checked(schedule=text, timezone="Europe/Berlin").after(datetime(2096, 3, 1, tzinfo=UTC))


def _pieces(*pieces, most=8):
    return st.lists(st.sampled_from([*pieces, "0", "1", "29", "²", "٣", "9" * 30]), max_size=most).map(
        "".join
    )


_FIELD = st.just("*") | _pieces(*"*-/,#L", "2", "5", "mon", "feb", "LW", most=3)


@pytest.mark.parametrize(
    ("read", "texts"),
    [
        (parse_size, _pieces(*".e -", "Gi", "k", "PB", "İ")),
        (parse_duration, _pieces(*".:- dhms", "59", "hours")),
        (parse_array, _pieces(*"-,:% ", "999999999")),
        (_next_time, st.tuples(*[_FIELD] * 5).map(" ".join)),
    ],
    ids=["sizes", "durations", "arrays", "cron"],
)
def test_typed_values(read, texts):
    @settings(max_examples=int(60 * TIMES))
    @given(texts)
    def check(text):
        assert fault_of(read, text) is None

    check()


@settings(max_examples=int(50 * TIMES))
@given(
    st.dictionaries(
        st.sampled_from(["x-hub-signature-256", "x-gitea-signature", "x-gitlab-token", "webhook-signature"]),
        st.binary().map(lambda value: value.decode("latin-1")),
    ),
    st.sampled_from([b"", b"payload=%"]),
    st.binary(),
)
def test_no_webhook_is_signed_by_chance(headers, start, body):
    assert not is_signed("whsec_" + "AbCd" * 8, headers, start + body)
