"""`runrig ssh` and `exec`, and the WebSockets under them, with bare processes on a real server."""

import asyncio
import json
import os
import re
import signal
import ssl
import sys
import termios
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.cookiejar import CookieJar

import httpx2
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from runrig import Client, RunrigError
from runrig.host.sessions import MAX_SESSIONS
from runrig.model.sessions import WINDOW, Screen
from tests.interposer.bench import build_driver
from tests.rig import alive, certificate, eventually, refusal, refused, unique
from tests.slices.test_local import TAKE


def ready(client, **options):
    instance = client.wait_instance(client.add_instance(unique("box"), **{"type": "cpu"} | options).name)
    assert instance.phase == "Ready", instance.reason
    return instance


def finished(client, name, command, input=b"", **options):
    with client.enter_instance(name, command, **options) as session:
        return session.finish(input)


def first_words(session):
    return next(session.chunks()).data.split()


def address(rig, path):
    return rig.address["url"].replace("http", "ws") + path


@contextmanager
def socket_to(rig, box):
    token = {"Authorization": f"Bearer {rig.address['token']}"}
    with connect(address(rig, f"/api/v1/instances/{box.name}/exec"), additional_headers=token) as socket:
        yield socket


@pytest.fixture(scope="module")
def box(shared_rig):
    return ready(shared_rig.client, env={"OWN": "mine"})


def test_words_stay_words_and_one_word_is_a_line(shared_rig, box):
    words = shared_rig.cli("ssh", box.name, "--", "sh", "-c", 'echo "$0"; echo no >&2; exit 3', "$a  b")
    assert (words.returncode, words.stdout, words.stderr) == (3, "$a  b\n", "no\n")
    line = 'test "$PWD" = "$RUNRIG_WORKSPACE" && echo $OWN | tr a-z A-Z'
    assert shared_rig.ok("ssh", box.name, "--", line) == "MINE\n"


def test_pipes_carry_any_bytes_past_both_windows(shared_rig, box):
    data = os.urandom(12 << 20)
    assert shared_rig.ok("ssh", box.name, "--", "cat", typed=data, text=False) == data


def test_statuses_are_a_shells(shared_rig, box):
    client = shared_rig.client
    assert finished(client, box.name, (), b"exit 7\n").status == 7
    assert finished(client, box.name, "kill -KILL $$").status == 137
    assert finished(client, box.name, "exec <&-; echo deaf", bytes(3 * WINDOW)) == (0, b"deaf\n", b"")
    missing = finished(client, box.name, ["no-such"])
    assert (missing.status, b"no such program" in missing.errors) == (127, True)


def test_a_terminal_is_raw_follows_its_size_and_is_put_back(shared_rig, box):
    master, slave = os.openpty()
    os.set_blocking(master, False)
    termios.tcsetwinsize(slave, (31, 101))
    before, shown = termios.tcgetattr(slave), bytearray()

    def shows(text, typing=b""):
        os.write(master, typing)
        with suppress(BlockingIOError):
            shown.extend(os.read(master, 4096))
        return text in shown

    line = "trap 'stty size' WINCH; trap 'exit 9' INT; stty size </dev/tty; while :; do sleep 0.05; done"
    with shared_rig.start("ssh", box.name, "--", line, stdin=slave, stdout=slave, stderr=slave) as process:
        try:
            eventually(lambda: shows(b"31 101"))
            termios.tcsetwinsize(slave, (40, 120))
            process.send_signal(signal.SIGWINCH)
            eventually(lambda: shows(b"40 120"))
            os.write(master, b"\x03")
            assert process.wait(30) == 9
        finally:
            process.kill()
    assert termios.tcgetattr(slave) == before
    os.close(master)
    os.close(slave)


def test_a_terminal_ends_with_its_command_and_loses_no_output(shared_rig, box):
    line = "trap '' HUP; sleep 600 & seq 20000"
    assert finished(shared_rig.client, box.name, line, terminal=Screen()).output.split()[-1] == b"20000"


def test_leaving_hangs_up_even_while_input_waits(shared_rig, box):
    with shared_rig.client.enter_instance(box.name, "echo $$; exec sleep 600") as session:
        [pid] = first_words(session)
        session.write(bytes(WINDOW))
    eventually(lambda: not alive(pid))


def test_what_is_detached_outlives_its_session_and_the_server_but_not_the_instance(rig):
    name = ready(rig.up().client).name
    line = "nohup sleep 600 >/dev/null 2>&1 & sleep 0.2; echo $$ $!; wait"
    with rig.client.enter_instance(name, line, terminal=Screen()) as session:
        shell, detached = first_words(session)
        rig.kill()
        assert "was lost" in refused(503, session.finish)
    eventually(lambda: not alive(shell))
    with rig.up().client.enter_instance(name, terminal=Screen()) as session:
        assert alive(detached)
        session.write(b"echo $((6 * 7))\n")
        assert any(b"42\r\n" in chunk.data for chunk in session.chunks())
        rig.client.stop_instance(name)
        assert session.finish().status in (128 + signal.SIGHUP, 0)
    rig.client.wait_instance(name)
    assert not alive(detached)
    assert f"instances start {name}" in refused(409, finished, rig.client, name, "true")


def test_a_slices_limit_holds_in_a_later_shell(shared_rig, tmp_path):
    build_driver(tmp_path)
    (tmp_path / "card").touch()
    env = {"LD_LIBRARY_PATH": str(tmp_path), "CARD": str(tmp_path / "card")}
    name = ready(shared_rig.client, type="l40s", slice=6, env=env).name
    # 6% is 2.7 GiB, and 2 is CUDA's out-of-memory.
    assert shared_rig.ok("ssh", name, "--", sys.executable, "-c", TAKE).split() == ["0", "0", "2"]
    elsewhere = {"RUNRIG_SLICE_FOLDER": str(tmp_path)}
    taken = finished(shared_rig.client, name, [sys.executable, "-c", TAKE], terminal=Screen(), env=elsewhere)
    assert taken.output.split() == [b"0", b"0", b"2"]


def test_exec_joins_a_run_and_stays_out_of_its_log(shared_rig):
    run = shared_rig.running(type="h100", gpus=1, env={"OWN": "job"})
    told = shared_rig.ok("exec", run.name, "--", "echo $OWN $RUNRIG_CARDS $PWD")
    assert told.split() == ["job", *run.devices, str(shared_rig.folder)]
    assert shared_rig.log(run) == ""
    shared_rig.client.wait(shared_rig.client.stop(run.name).name)
    assert "only a running one" in refusal(shared_rig.cli("exec", run.name))


def test_a_run_whose_supervisor_has_no_door_is_refused(shared_rig):
    instance = ready(shared_rig.client)
    attempt = finished(shared_rig.client, instance.name, "printf $RUNRIG_MARKER").output.decode()
    (shared_rig.home / "runs" / attempt / "door").unlink()
    assert "start it again" in refused(409, finished, shared_rig.client, instance.name, "true")


def test_sessions_are_limited(shared_rig):
    name = ready(shared_rig.client).name
    with ExitStack() as stack:
        for _ in range(MAX_SESSIONS):
            session = stack.enter_context(shared_rig.client.enter_instance(name, ["cat"]))
        assert "close some" in refused(429, finished, shared_rig.client, name, ["true"])
        session.finish()
        assert finished(shared_rig.client, name, ["true"]).status == 0


def test_access_ends_with_sharing_and_with_membership_but_outlasts_new_rights(shared_rig):
    admin, ann, bob = shared_rig.client, shared_rig.person("ann"), shared_rig.person("bob")
    project = shared_rig.project(member=[ann, bob])
    name = ready(ann, project=project, shared=True).name
    with ann.enter_instance(name, "echo $$; exec cat") as own, bob.enter_instance(name, ["cat"]) as guest:
        [pid] = first_words(own)
        shared_rig.project(member=[ann])
        ann.set_instance(name, shared=False)
        assert f"only {ann.name} may get into" in refused(403, list, guest.chunks())
        own.write(b"still")
        assert first_words(own) == [b"still"]
        admin.remove_member(project, ann.name)
        assert "rights have changed" in refused(403, list, own.chunks())
        eventually(lambda: not alive(pid))
    refused(404, finished, ann, name, "true")
    assert {e.user for e in admin.audit(project=project) if e.action == "instance.enter"} == {
        ann.name,
        bob.name,
    }


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"ls", "as text"),
        ("ls", "JSON"),
        ('{"argv": ["ls"], "line": "ls"}', "give one"),
        ('{"line": "a\\u0000"}', "NUL"),
        ('{"env": {"a=b": ""}}', "no variable's name"),
        ('{"terminal": {"rows": -1}}', "terminal.rows"),
        pytest.param(json.dumps({"line": "x" * 200_000}), "128 KiB", id="long"),
    ],
)
def test_a_bad_start_is_refused_in_words(shared_rig, box, message, cause):
    with socket_to(shared_rig, box) as socket:
        socket.send(message)
        assert cause in json.loads(socket.recv(30))["refusal"]


def test_output_waits_for_its_window(shared_rig, box):
    with socket_to(shared_rig, box) as socket:
        socket.send(json.dumps({"line": "printf a; read; printf b >&2", "window": 1}))
        assert (json.loads(socket.recv(30)), socket.recv(30)) == ({"started": True}, b"\x01a")
        socket.send(b"\n")
        assert json.loads(socket.recv(30)) == {"took": 1}
        with pytest.raises(TimeoutError):
            socket.recv(0.2)
        socket.send('{"took": 1}')
        assert (socket.recv(30), json.loads(socket.recv(30))) == (b"\x02b", {"status": 0})


def test_the_api_takes_no_cookie_and_pages_no_other_origin(shared_rig, box):
    def turned_away(path, **options):
        with pytest.raises(InvalidStatus) as caught, connect(address(shared_rig, path), **options):
            pass
        return caught.value.response.status_code, bytes(caught.value.response.body).decode()

    url, jar = shared_rig.address["url"], CookieJar()
    with httpx2.Client(cookies=jar, trust_env=False, follow_redirects=True) as browser:
        link = shared_rig.client.console_link().url
        browser.post(link, data={"csrf": re.search(r'name="csrf" value="(\w+)', browser.get(link).text)[1]})
    cookie = {"Cookie": "; ".join(f"{each.name}={each.value}" for each in jar)}
    assert "session" in cookie["Cookie"]
    status, body = turned_away(f"/api/v1/instances/{box.name}/exec", origin=url, additional_headers=cookie)
    assert (status, "wants a token" in body) == (401, True)
    for origin in (None, "null", "http://127.0.0.1:1", f"{url}.example.org"):
        assert "own pages" in turned_away("/nothing", origin=origin, additional_headers=cookie)[1]
    assert turned_away("/nothing", origin=url)[0] == 401
    assert turned_away("/nothing", origin=url, additional_headers=cookie) == (403, "")  # The router's own.
    assert turned_away("/static/nothing")[0] == 404


@contextmanager
def behind_tls(port, files):
    """The port of a proxy that ends TLS and passes the rest on."""

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        inner = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, inner[1]), copy(inner[0], writer))

    tls, stop = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), threading.Event()
    tls.load_cert_chain(*files)
    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls))
        thread = threading.Thread(target=runner.run, args=[asyncio.to_thread(stop.wait)])
        thread.start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            stop.set()
            thread.join()
            server.close()


def test_tls_is_checked_as_for_requests(shared_rig, box, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    files = certificate(tmp_path)
    with (
        behind_tls(httpx2.URL(shared_rig.address["url"]).port, files) as port,
        Client(f"https://localhost:{port}", shared_rig.address["token"]) as client,
    ):
        assert "SSL_CERT_FILE" in refused(503, finished, client, box.name, "true")
        monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
        assert finished(client, box.name, ["cat"], b"secret").output == b"secret"
    with pytest.raises(RunrigError, match="not a server's URL"):
        finished(Client("localhost", "token"), box.name, "true")
