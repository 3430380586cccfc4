"""The default transports, against servers and programs of the test's own."""

import gzip
import socket
import ssl
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_address

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from polynb.adapters.standins import Stripe, transport
from polynb.handler import TransportError
from polynb.runtime.capabilities import http, programs
from polynb.runtime.capabilities.http import LARGEST_ANSWER, Request, send
from polynb.runtime.capabilities.transports import with_defaults


def test_the_client_takes_no_proxy_redirect_cookie_or_retry(stripe, monkeypatch):
    with Stripe() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.delenv("no_proxy", raising=False)
        stripe.answer_with(307, headers={"Location": other.url, "Set-Cookie": "a=b"})
        assert with_defaults(None)["http"](Request("POST", stripe.url)).status == 307
        stripe.lose_answer()
        with pytest.raises(TransportError) as raised:
            send(Request("POST", stripe.url))
    assert (raised.value.__context__, other.requests, len(stripe.requests)) == (None, [], 2)
    assert "cookie" not in stripe.requests[1].headers


def test_an_answer_is_whole_and_bounded(stripe):
    large = bytes(LARGEST_ANSWER + 1)
    for body, headers, words in [
        (large, {}, "longer than 10 MiB"),
        (gzip.compress(large), {"Content-Encoding": "gzip"}, "longer than 10 MiB"),
        (b"half", {"Content-Length": "8"}, "no whole answer"),
    ]:
        stripe.answer_with(200, body, headers)
        with pytest.raises(TransportError, match=words):
            send(Request("GET", stripe.url))


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nA: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["header", "body"])
def test_an_answer_that_drips_for_ever_is_cut_off(start):
    def drip():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(start)
            while True:
                connection.sendall(b"a")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(TransportError, match="timed out"):
        threading.Thread(target=drip, daemon=True).start()
        send(Request("GET", f"http://127.0.0.1:{listener.getsockname()[1]}/", timeout=0.3))


def test_https_needs_a_trusted_certificate(stripe, tmp_path, monkeypatch):
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2000, 1, 1), datetime(2999, 1, 1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (file := tmp_path / "own.pem").write_bytes(builder.sign(key, None).public_bytes(pem.Encoding.PEM) + private)
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving.load_cert_chain(file)
    trusting.load_verify_locations(file)
    stripe._server.socket = serving.wrap_socket(stripe._server.socket, server_side=True)
    request = Request("GET", stripe.url.replace("http", "https"))
    with pytest.raises(TransportError, match="ConnectError"):
        send(request)
    monkeypatch.setattr(http, "_tls", lambda: trusting)
    assert (send(request).status, len(stripe.requests)) == (401, 1)


def test_a_stand_in_gets_only_its_own_address(stripe):
    carry = transport({"https://pay.example": stripe})
    carry(Request("GET", "https://pay.example/v1/charges?limit=1"))
    with pytest.raises(TransportError, match="nothing stands in"):
        carry(Request("GET", stripe.url))
    [request] = stripe.requests
    assert (request.headers["host"], request.path, request.query) == ("pay.example", "/v1/charges", [("limit", "1")])


def python(code, *arguments, given=b"", timeout=60):
    return programs.run([sys.executable, "-S", "-c", code, *arguments], given, timeout)


def test_a_program_has_no_shell_and_none_of_the_hosts_keys(monkeypatch):
    monkeypatch.setenv("PAY_KEY", "k")
    assert with_defaults(None)["secrets"]("PAY_KEY") == "k"
    code = "import os, sys; print(sys.argv[1], 'PAY_KEY' in os.environ, len(sys.stdin.read())); sys.exit('no')"
    assert python(code, "$HOME; *", given=bytes(300_000)) == (1, b"$HOME; * False 300000\n", b"no\n")
    assert python("pass", given=bytes(300_000)).status == 0


def test_a_program_is_bounded(tmp_path):
    before = psutil.Process().children()
    with pytest.raises(TransportError, match="timed out"):
        python("import time; time.sleep(600)", timeout=0.2)
    with pytest.raises(TransportError, match="more than 10 MiB"):
        python("while True: print('a' * 99999)")
    with pytest.raises(TransportError, match="could not be started"):
        programs.run([str(tmp_path / "absent")], b"", 1)
    assert set(psutil.Process().children()) <= set(before)
