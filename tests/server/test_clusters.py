"""Kubeconfigs that the server must refuse, and that no cluster is needed to try."""

import socket

import pytest

from tests.git import one_database
from tests.rig import refusal

pytestmark = one_database

GOOD = """
current-context: lab
contexts:
  - {name: lab, context: {cluster: lab, user: me}}
  - {name: other, context: {cluster: lab, user: cloud}}
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:PORT"}}]
users: [{name: me, user: {token: hunter2}}, {name: cloud, user: {exec: {command: touch, args: [ran]}}}]
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("current-context: lab", "current-context: other", "names a program to run (exec)"),
        ("token: hunter2", "auth-provider: {name: gcp}", "names a program to run"),
        ("token: hunter2", "tokenFile: token", "names a file on the server (tokenFile)"),
        ("token: hunter2", "client-certificate: c, client-key: k", "names a file on the server"),
        ("{server:", "{certificate-authority: ca.crt, server:", "names a file on the server"),
        ("{server:", "{insecure-skip-tls-verify: true, server:", "whoever answers"),
        ("{server:", "{certificate-authority-data: bm8=, server:", "damaged"),
        ("https", "http", "not an https:// address"),
        ("token: hunter2", "token: ''", "neither a token"),
        ("user: me", "user: you", "no user named 'you'"),
        ("users: [", "users: hunter2\nrest: [", "users: should be a valid list"),
        ("users: [", "users: [[", "not valid YAML"),
    ],
)
def test_a_kubeconfig_is_refused_with_the_way_to_make_a_proper_one(served, old, new, cause):
    (served.folder / "config").write_text(GOOD.replace(old, new).replace("PORT", "1"))
    message = refusal(served.cli("clusters", "add", "lab", "--kubeconfig", "config"))
    assert cause in message
    assert "`runrig clusters kubeconfig > FILE`" in message
    assert "hunter2" not in message
    assert not (served.folder / "ran").exists()


def test_a_cluster_that_does_not_answer_is_not_added(served):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (served.folder / "config").write_text(GOOD.replace("PORT", str(closed.getsockname()[1])))
        assert "cluster lab does not answer" in refusal(
            served.cli("clusters", "add", "lab", "--kubeconfig", "config")
        )
    assert [cluster["name"] for cluster in served.json("clusters")] == ["local"]


def test_the_local_cluster_stays(served):
    assert "stays" in refusal(served.cli("clusters", "remove", "local"))
    assert "no cluster 'lab'" in refusal(served.cli("clusters", "remove", "lab"))
