"""The short way for range requests, and its giving way to the general one."""

import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from runrig.archive import ee
from runrig.archive._io import http, ranges
from runrig.archive._io.access import Access
from runrig.archive._io.files import File
from tests.archive.web import Web

CONTENT = bytes(range(256)) * 4000
SPANS = [(5, 700_000), (0, 1), (len(CONTENT) - 3, 10)]


def check(url):
    assert list(map(bytes, File(url, Access()).read_all(SPANS))) == [
        CONTENT[at : at + size] for at, size in SPANS
    ]


@pytest.fixture(autouse=True)
def content(tmp_path):
    for name in ("a.bin", "å b.bin"):
        (tmp_path / name).write_bytes(CONTENT)


def test_common_replies_need_no_general_client_and_share_connections(web, monkeypatch):
    monkeypatch.delattr(http, "send")
    for _ in range(3):
        check(f"{web.url}/a.bin")
    assert len(ranges._idle.value[web.url]) == len(SPANS)


def test_anything_else_goes_the_general_way(web):
    def chunked(request, reply):
        status, headers, body = reply
        return (
            status,
            {**headers, "Transfer-Encoding": "chunked"},
            b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body),
        )

    check(f"{web.url}/å b.bin")
    for tamper in (
        chunked,
        lambda request, reply: (reply[0], {"X-Padding": "x" * 20_000, **reply[1]}, reply[2]),
        lambda request, reply: (reply[0], {**reply[1], "Connection": "close"}, reply[2]),
    ):
        web.tamper = tamper
        check(f"{web.url}/a.bin")


def test_a_connection_that_the_server_dropped_is_replaced(web):
    check(f"{web.url}/a.bin")
    for line in ranges._idle.value[web.url]:
        line.socket.shutdown(0)
    check(f"{web.url}/a.bin")


def test_a_silent_server_times_out(web, monkeypatch):
    release = threading.Event()
    web.tamper = lambda request, reply: release.wait(60) and reply
    monkeypatch.setattr(http, "READ_SECONDS", 1)
    with pytest.raises(BlockingIOError):
        ranges.ask(f"{web.url}/a.bin", {}, 0, 9).answer(0, 9)
    release.set()


def test_a_line_break_cannot_start_a_header(web):
    assert ranges.ask(f"{web.url}/a.bin\r\nX: y", {}, 0, 1) is None
    assert ranges.ask(f"{web.url}/a.bin\n", {}, 0, 1) is None
    assert ranges.ask(f"{web.url}/a.bin", {"A": "b\r\nX: y"}, 0, 1) is None


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day, pem = datetime.now(UTC), timedelta(1), serialization.Encoding.PEM
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    return path


def test_tls_is_verified(tmp_path, monkeypatch):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(self_signed(tmp_path / "authority.pem"))
    web = Web(tmp_path)
    web.socket = context.wrap_socket(web.socket, server_side=True)
    with web:
        with pytest.raises(ee.EEException, match="certificate verify failed"):
            check(f"https://localhost:{web.server_port}/a.bin")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        ranges._tls.cache_clear()
        with pytest.raises(ee.EEException, match="mismatch"):
            check(f"https://127.0.0.1:{web.server_port}/a.bin")
        monkeypatch.delattr(http, "send")
        check(f"https://localhost:{web.server_port}/a.bin")
    ranges._tls.cache_clear()
