"""What the agent makes of the files and versions on its node."""

import pytest

from runrig.agent.runtimes import why_no_cdi
from runrig.agent.time_slicing import TimeSlicing, read_time_slicing
from runrig.model.errors import Invalid

CONFIG = "/etc/containerd/config.toml"
ON = '[plugins."io.containerd.grpc.v1.cri"]\nenable_cdi = true'
SLICED = """version: v1
flags: {migStrategy: none}
sharing:
  timeSlicing:
    renameByDefault: true
    failRequestsGreaterThanOne: true
    resources:
    - {name: nvidia.com/mig-1g.5gb, replicas: 2}
    - {name: nvidia.com/gpu, replicas: 4}
"""


@pytest.mark.parametrize(
    ("runtime", "config", "cure"),
    [
        ("containerd://2.1.4-k3s2", None, None),
        ("cri-o://1.29.1", None, None),
        ("containerd://1.7.2", ON, None),
        ("containerd://1.7.27", 'imports = ["conf.d/*.toml"]', None),
        ("containerd://1.7.27", None, "enable_cdi = true"),
        ("containerd://1.7.27", f'imports = ["other.toml"]\n{ON}', "last import"),
        ("containerd://1.7.1", ON, "upgrade it"),
        ("containerd://1.6.20", ON, "upgrade it"),
        (
            "containerd://2.0.0",
            '[plugins."io.containerd.cri.v1.runtime"]\nenable_cdi = false',
            "enable_cdi = true",
        ),
        ("containerd://1.7.27", "[plugins", "cannot read"),
        ("docker://26.1.0", None, "use containerd"),
    ],
)
def test_a_runtime_that_would_ignore_cdi_is_told_the_cure(tmp_path, runtime, config, cure):
    (tmp_path / "etc/containerd/conf.d").mkdir(parents=True)
    (tmp_path / "etc/containerd/conf.d/99.toml").write_text(f'imports = ["{CONFIG}"]\n{ON}')
    (tmp_path / "etc/containerd/other.toml").write_text(ON.replace("enable_cdi", "other"))
    if config:
        (tmp_path / CONFIG[1:]).write_text(config)
    why = why_no_cdi(runtime, tmp_path, CONFIG)
    assert cure in why if cure else why is None


def test_the_nodes_label_chooses_a_configuration_and_then_the_default_does(tmp_path):
    assert read_time_slicing(tmp_path, None, None) == TimeSlicing()
    (tmp_path / "four").write_text(SLICED)
    assert read_time_slicing(tmp_path, None, None).resource == "nvidia.com/gpu.shared"
    (tmp_path / "plain").write_text("version: v1")
    assert read_time_slicing(tmp_path, "four", "plain") == TimeSlicing(4, renamed=True, one_each=True)
    assert (
        read_time_slicing(tmp_path, None, "plain") == read_time_slicing(tmp_path, None, None) == TimeSlicing()
    )
    with pytest.raises(Invalid, match=r"no key '\.\./four'.*four, plain"):
        read_time_slicing(tmp_path, "../four", None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("replicas: 4", "replicas: 1", r"resources\[1\].replicas: should be greater"),
        ("timeSlicing", "mps", "MPS"),
        ("timeSlicing", "time-slicing", "no such field"),
        ("flags: {", "flags: {{", "not valid YAML"),
    ],
)
def test_a_bad_configuration_names_its_place(tmp_path, old, new, cause):
    (tmp_path / "any").write_text(SLICED.replace(old, new))
    with pytest.raises(Invalid, match=f"key any .*{cause}"):
        read_time_slicing(tmp_path, None, None)
