import json
from functools import reduce
from pathlib import Path

import pytest
from jsonschema import validate
from ruamel.yaml import YAML

from runrig.kube.definitions import definitions
from runrig.model.custom_resources import PolicySpec
from runrig.model.gpu_operator import CHART_DEFAULTS
from tests.rig import refusal
from tests.shared_data import shared_data
from tests.test_chart import template

VALUES = """USER-SUPPLIED VALUES:
mig: {strategy: mixed}
migManager:
  config:
    create: true
    name: custom
    default: "on"
    data: {config.yaml: "version: v1"}
driver:
  version: 570.172.08
  repository: mirror.example/nvidia
  imagePullSecrets: [pull]
  secretEnv: proxy
  rdma: {enabled: true}
  env: [{name: HTTPS_PROXY, value: secret}]
toolkit: {enabled: false, version: v1.17.8-ubuntu20.04}
devicePlugin: {config: {name: slicing, default: any}}
gds: {enabled: false, version: 2.27.3}
cdi: {enabled: false}
"""


def policy_from(rig, helm, file):
    """The Policy that the chart makes of what `migrate` prints, and all that it renders."""
    (rig.folder / "ours.yaml").write_text(rig.ok("migrate", file))
    result = template(helm, {"image.repository": "runrig"}, f"--values={rig.folder / 'ours.yaml'}")
    assert result.returncode == 0, result.stderr
    made = {
        (each["kind"], each["metadata"]["name"]): each
        for each in YAML(typ="safe").load_all(result.stdout)
        if each
    }
    spec, schema = made["Policy", "runrig"]["spec"], definitions()[0]["spec"]["versions"][0]["schema"]
    validate({"spec": spec}, schema["openAPIV3Schema"])
    return PolicySpec.model_validate(spec), made


def test_the_sample_cluster_policy(rig, helm):
    sample = shared_data("nvidia/operator/clusterpolicy-sample.yaml")
    policy, _ = policy_from(rig, helm, sample)
    assert (policy.driver.enabled, policy.driver.version, policy.toolkit.enabled) == (True, "580.126", True)
    assert (policy.mig_manager.enabled, policy.mig_manager.strategy) == (True, "single")
    told = rig.json("migrate", sample)
    left = {each["key"] for each in told["unmapped"]}
    assert {"vgpuManager.enabled", "driver.upgradePolicy.maxParallelUpgrades"} <= left
    assert not any(key.startswith(("gds", "kata", "gfd", "mig", "dcgm")) for key in left)
    assert not any("spel" in each["reason"] for each in told["unmapped"])
    (rig.folder / "list.json").write_text(
        json.dumps({"kind": "List", "items": [YAML(typ="safe").load(sample)]})
    )
    assert rig.json("migrate", "list.json") == told


def test_helm_values(rig, helm):
    (rig.folder / "theirs.yaml").write_text(VALUES)
    policy, made = policy_from(rig, helm, "theirs.yaml")
    assert (policy.driver.version, policy.driver.secret_env, policy.toolkit.enabled) == (
        "570.172.08",
        "proxy",
        False,
    )
    assert (policy.mig_manager.strategy, policy.mig_manager.config.default) == ("mixed", "on")
    assert made["ConfigMap", policy.mig_manager.config.name]["data"] == {"config.yaml": "version: v1"}
    arguments = made["Deployment", "gpu-operator"]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert "--driver-image=mirror.example/nvidia/driver" in arguments
    told = rig.json("migrate", "theirs.yaml")
    assert [each["key"] for each in told["unmapped"]] == [
        "driver.rdma.enabled",
        "driver.env",
        "cdi.enabled",
        "toolkit.version",
    ]
    assert all(name in " ".join(told["steps"]) for name in ("slicing", "proxy", "pull"))


def migrated(rig, text):
    (rig.folder / "theirs.yaml").write_text(text)
    return rig.json("migrate", "theirs.yaml")


def at(values, key):
    return reduce(dict.get, key.split("."), values)


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("driver: {version: 570.10}", "driver.version", "570.10"),
        ("driver: {version: 580.126.20-ubuntu22.04}", "driver.version", "580.126.20"),
        ("toolkit: {version: v1.18.1-ubi8}", "toolkit.version", "v1.18.1"),
        ("driver: false", "driver.enabled", False),
        ("driver: {useOpenKernelModules: true, kernelModuleType: auto}", "driver.kernelModuleType", "open"),
        ("driver: {useOpenKernelModules: false}", "driver", {"enabled": True}),
        ("mig: {strategy: Mixed}", "migManager.strategy", "mixed"),
        ("mig: {strategy: none}", "migManager", {"enabled": False}),
        ("USER-SUPPLIED VALUES:\nnull\n", "driver", {"enabled": True}),
        ("null\n", "driver", {"enabled": True}),
        ("dcgmExporter: {enabled: false}", "metrics.enabled", False),
        ("dcgmExporter: {config: {name: mine}}", "metrics.counters.name", "mine"),
    ],
)
def test_settings_as_people_write_them(rig, text, key, value):
    told = migrated(rig, text)
    assert (at(told["values"], key), told["unmapped"]) == (value, [])
    assert YAML(typ="safe").load(rig.ok("migrate", "theirs.yaml")) == told["values"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("drivr: {enabled: false}", "did you mean driver.enabled?"),
        ("driver: {enable: false}", "did you mean driver.enabled?"),
        ("Driver: false", "check its spelling"),
        ("driver: perhaps", "driver.enabled stays true"),
        ("driver: {version: latest}", 'driver.version stays "580.126": give a version such as'),
        ("toolkit: {version: v1.17.8-ubuntu20.04}", "give v1.18.0 or newer"),
        ("driver: {secretEnv: [a]}", "driver.secretEnv stays unset"),
        ("dcgmExporter: {version: 4.4.2-4.7.0}", "the chart's dcgm values"),
    ],
)
def test_what_is_not_understood_is_listed(rig, text, words):
    [left] = migrated(rig, f"mig: {{strategy: single}}\n{text}")["unmapped"]
    assert words in left["reason"]


def test_the_defaults_that_it_names_are_the_charts():
    chart = YAML(typ="safe").load(Path(__file__).parents[2] / "deploy/chart/values.yaml")
    for key, default in CHART_DEFAULTS.items():
        value = at(chart, key)
        assert ([each["key"] for each in value] if isinstance(value, list) else value) == default


def test_the_exporters_settings(rig, helm):
    told = migrated(
        rig,
        """dcgm: {enabled: true}
dcgmExporter:
  config: {name: mine, create: true, data: "DCGM_FI_DEV_GPU_TEMP, gauge, Heat"}
  serviceMonitor: {enabled: true, interval: 15s, honorLabels: true, additionalLabels: {release: kube}}
""",
    )
    assert (told["values"]["dcgm"], told["unmapped"]) == ({"enabled": True}, [])
    assert told["values"]["metrics"] == {
        "counters": {"text": "DCGM_FI_DEV_GPU_TEMP, gauge, Heat"},
        "serviceMonitor": {
            "enabled": True,
            "interval": "15s",
            "honorLabels": True,
            "labels": {"release": "kube"},
        },
    }
    policy_from(rig, helm, "theirs.yaml")


BOMB = "driver: &a0 {x: 1}\n" + "".join(
    f"k{n}: &a{n} {{{', '.join(f'k{m}: *a{n - 1}' for m in range(9))}}}\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("kind: Pod\nspec: {}", "no ClusterPolicy"),
        ("kind: List\nitems: []", "lists 0 objects"),
        ("replicas: 3", "none of the GPU Operator's settings"),
        ("driver: [", "not valid YAML"),
        ("", "is not a ClusterPolicy"),
        (BOMB, "too large"),
        (
            "k: [&a0 1, " + "".join(f"&a{n + 1} {{x: *a{n}}}, " for n in range(2000)) + "]\ndriver: *a2000",
            "too large",
        ),
        (
            f"mig: {{a: &a {dict.fromkeys(range(80))}, b: {{{', '.join(f'{n}: *a' for n in range(80))}}}}}",
            "over 5000 settings",
        ),
        (f"driver: {{{'x' * 400}: 1}}", "too deep"),
    ],
    ids=range(9),
)
def test_another_file_is_refused(rig, text, words):
    (rig.folder / "other.yaml").write_text(text)
    assert words in refusal(rig.cli("migrate", "other.yaml"))
