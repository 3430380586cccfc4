"""The ASGI app, under uvicorn."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn

from polynb.adapters.channels.webhooks import webhook_app
from polynb.runtime.capabilities import http
from tests.channels.desks import PHONE, WORDS
from tests.support.databases import held_by_a_writer


@pytest.fixture
def url(office):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        app = webhook_app(office.rt, max_body_bytes=10_000)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="debug"))
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        try:
            url = f"http://127.0.0.1:{listening.getsockname()[1]}"
            office.whatsapp.subscribe(f"{url}/chat")
            office.slack.subscribe(f"{url}/team_desk.team")
            yield url
        finally:
            server.should_exit = True
            thread.join()


def test_a_conversation_over_http_with_workers(office, service, url, caplog):
    assert office.say(service).status == 200
    assert office.events("step", "action") == ["Start", "Open", "Inbound"]  # as another connection sees the store
    assert (service.deliver_again().status, service.deliver(b"{}", headers={}).status) == (200, 401)
    office.rt.start_workers()
    give_up = time.monotonic() + 60
    while "Ack" not in office.events("step", "action") and time.monotonic() < give_up:
        time.sleep(0.02)
    assert [each.text for each in service.sent] == [WORDS]
    # The fixture searches this log for the verify token.
    assert any("GET /chat" in record.getMessage() for record in caplog.get_records("setup"))


def test_what_is_no_webhook_is_turned_away(office, url):
    def status(method, path, body=b""):
        return http.send(http.Request(method, url + path, {}, body)).status

    assert status("GET", "/chat?hub.mode=subscribe&hub.verify_token=%ff&hub.challenge=1") == 401
    assert [status("GET", "/team"), status("PUT", "/chat"), status("POST", "/nothing")] == [401, 405, 404]
    assert [status("POST", "/chat", b" " * size) for size in (10_000, 10_001)] == [401, 413]
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as hasty:
        hasty.sendall(b"POST /chat HTTP/1.1\r\nHost: x\r\nContent-Length: 50\r\n\r\n{")
    assert status("POST", "/chat/") == 401
    assert office.query("select * from poly_events") == []
    with pytest.raises(ValueError, match=r"only to http://127\.0\.0\.1"):
        office.slack.subscribe(url.replace("http:", "ftp:"))


def test_a_busy_store_asks_for_a_retry(office, url):
    office.rt._kernel.store._patience = 0.05
    with held_by_a_writer(office.address):
        assert office.whatsapp.say(PHONE, WORDS)[:2] == (503, "unavailable")
    assert office.whatsapp.deliver_again().status == 200
    assert office.events("step", "action") == ["Start", "Open", "Inbound"]


def test_a_slow_webhook_holds_up_no_other(office, url):
    entered, release = threading.Event(), threading.Event()

    def slow(sender):
        entered.set()
        assert release.wait(20)

    office.rt.connect_channel("chat", office.whatsapp.adapter(), principals=slow)
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(office.say, office.whatsapp)
        assert entered.wait(20) and office.say(office.slack).status == 200 and not held.done()
        release.set()
        assert held.result().status == 200
