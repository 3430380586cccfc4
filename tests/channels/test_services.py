"""WhatsApp and Slack, against their stand-ins, through an admitted project."""

import json

import pytest

from polynb import PermanentError
from polynb.adapters.channels.slack import SlackChannel
from polynb.adapters.standins import Slack, WhatsApp
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.channels.protocol import Outbound, RefusedWebhook, Webhook
from tests.channels.desks import MEMBER, PHONE, ROOM, WORDS

DAY = 86_400_000
FOREIGN = f"{WORDS} 返金 🙏 ça & <!everyone> &amp;\n\"'"


def test_a_whatsapp_conversation_with_its_window(office):
    whatsapp, rt = office.whatsapp, office.rt
    [arrival] = whatsapp.say(PHONE, FOREIGN).arrivals
    office.after()
    assert whatsapp.notify(statuses=[{"id": "wamid.1", "status": "read", "recipient_id": PHONE}]) == (200, "ok", [])
    office.after(DAY)
    assert rt.state(f"{arrival.instance}/chat")["window"] == "Closed"
    for body in ("hello_again", json.dumps({"name": "offer", "language": {"code": "fr"}}), WORDS):
        rt.dispatch(arrival.instance, "Greet", {"body": rt.put_content(body)})
        office.after()
    assert whatsapp.sent == [(PHONE, FOREIGN, False), (PHONE, "hello_again", True), (PHONE, "offer", True)]
    assert [each.json()["template"]["language"]["code"] for each in whatsapp.requests[1:]] == ["en_US", "fr"]
    assert office.heard_by_the_desk() == ["Heard", "Arrived", "Arrived", "Arrived", "Lost"]


def test_a_slack_conversation_with_its_pace_and_its_archive(office):
    slack = office.slack
    office.say(slack, FOREIGN)
    office.say(slack, "second")
    office.after()
    assert slack.echo() == (200, "ok", [])
    assert len(slack.sent) == 1 and "<!everyone>" not in slack.requests[0].json()["text"]
    office.after(1000)
    for change in (slack.archive, slack.unarchive):
        office.after(1000)
        change(ROOM, user=MEMBER)
        office.say(slack, change.__name__)
        office.after()
    assert [each.text for each in slack.sent] == [FOREIGN, "second", "unarchive"]
    assert office.heard_by_the_desk()[-4:] == ["Heard", "Barred", "Heard", "Arrived"]
    assert {who for what, who in office.events("step", "action", "claims.principal") if what == "Heard"} == {"ana"}


def test_a_forged_tampered_or_repeated_webhook_takes_no_step(office, service):
    office.say(service)
    office.after()
    body, before = service.webhooks[-1], office.query("select * from poly_events")
    fresh = body.replace(b"wamid.", b"wamid.2").replace(b'"Ev', b'"Ev2')
    with type(service)(clock=office.clock) as stranger:
        wrong = [{}, stranger.sign(fresh), service.sign(body), dict.fromkeys(service.sign(fresh), "é\ud800")]
    assert [service.deliver(fresh, headers=headers)[:2] for headers in wrong] == [(401, "forged")] * 4
    assert service.deliver(fresh + b" ", headers=service.sign(fresh)).status == 401
    again = service.deliver(body)
    office.after()
    assert (again.status, again.arrivals[0].repeated, len(service.sent)) == (200, True, 1)
    assert office.query("select * from poly_events") == before
    assert not service.deliver(fresh).arrivals[0].repeated


@pytest.mark.parametrize("skew, text", [(300, "ok"), (-300, "ok"), (301, "stale"), (-301, "stale")])
def test_slack_is_heard_within_five_minutes(office, skew, text):
    with Slack(clock=lambda: office.clock() + skew * 1000) as elsewhere:
        elsewhere.signing_secret = office.slack.signing_secret
        body = json.dumps({"type": "event_callback", "event_id": "E", "event": {"type": "message", "channel": ROOM}})
        headers = elsewhere.sign(body.encode())
    assert office.slack.deliver(body.encode(), headers=headers).text == text
    assert bool(office.events("step", "action")) == (text == "ok")


def test_slacks_published_signature_verifies():
    body = (
        b"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V"
        b"&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text="
        b"&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN"
        b"&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
    )
    signature = "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"
    headers = {"x-slack-request-timestamp": "1531420618", "x-slack-signature": signature}
    adapter = SlackChannel(
        bot_token="t", signing_secret="8f742231b10e8888abcd99yyyzzz85a5", base_url="http://127.0.0.1:1"
    )
    with pytest.raises(RefusedWebhook, match="malformed"):  # it is a slash command, so it is signed and is not JSON
        adapter.receive(Webhook("POST", headers, {}, body, 1531420618_000))


def test_an_answer_lost_after_sending_gives_failed_and_no_second_send(office, service):
    service.lose_answer()
    office.say(service)
    office.after()
    office.after(DAY)
    assert (office.heard_by_the_desk(), office.events("outcome", "end")) == (["Heard", "Lost"], ["exhausted"])
    assert len(service.sent) == len(service.requests) == 1


@pytest.mark.parametrize(
    "kind, status, body, error",
    [
        (WhatsApp, 400, {"error": {"code": 131047, "message": WORDS}}, PermanentError),
        (WhatsApp, 429, b"", PermanentError),
        (WhatsApp, 408, b"", TransportError),
        (WhatsApp, 500, {"error": {"code": 1}}, TransportError),
        (WhatsApp, 200, {"messages": []}, TransportError),
        (WhatsApp, 307, b"", TransportError),
        (Slack, 200, {"ok": False, "error": "is_archived"}, PermanentError),
        (Slack, 429, b"", PermanentError),
        (Slack, 200, {"ok": False, "error": "fatal_error"}, TransportError),
        (Slack, 200, {"ok": False, "error": WORDS}, TransportError),
        (Slack, 200, b"<html>", TransportError),
        (Slack, 503, {"ok": True}, TransportError),
        (Slack, 307, b"", TransportError),
    ],
)
def test_a_definite_refusal_is_told_from_an_unclear_end(kind, status, body, error, caplog):
    with kind() as service, pytest.raises(error) as raised:
        service.answer_with(status, body, {"Location": f"{service.url}/elsewhere"})
        service.adapter().send(Outbound("i", PHONE, WORDS, None, 5))
    assert len(service.requests) == 1 and WORDS not in str(raised.value) + caplog.text


@pytest.mark.parametrize("kind", [WhatsApp, Slack])
def test_a_stand_in_refuses_a_stranger_and_an_empty_secret_is_refused(kind):
    with kind() as service:
        with pytest.raises(PermanentError, match=r"131047|channel_not_found"):
            service.adapter().send(Outbound("i", PHONE, WORDS, None, 5))
        service.app_secret = service.signing_secret = ""
        with pytest.raises(ValueError, match="_secret must be"):
            service.adapter()


def test_three_messages_in_one_webhook_all_arrive_in_order_by_its_retry(office):
    first = office.whatsapp.say(PHONE, "1", "2", "3")
    assert (first.status, [each.outcome for each in first.arrivals]) == (503, ["accepted", "accepted", "deferred"])
    office.after()
    assert [each.repeated for each in office.whatsapp.deliver_again().arrivals] == [True, True, False]
    office.after()
    assert [each.text for each in office.whatsapp.sent] == ["1", "2", "3"]


def test_no_handler_takes_a_channels_send(office):
    with pytest.raises(ValueError, match="call `connect_channel`"):
        office.rt.handle("channel.chat.send", "handlers/any.py:send")


def test_odd_whatsapp_messages_do_not_hold_up_the_rest(office):
    contents = [
        ("image", {"id": "7", "caption": "a caption"}),
        ("interactive", {"type": "button_reply", "button_reply": {"id": "y", "title": "Yes"}}),
        ("text", {"body": "half \ud83d"}),
        ("audio", {"id": "7"}),
        ("text", None),
        ("reaction", {"emoji": "👍"}),
    ]
    messages = [{"id": f"m{n}", "from": f"{n}", "type": kind, kind: it} for n, (kind, it) in enumerate(contents)]
    odd = [None, 3, {}, {"id": "x", "from": 7, "type": "text"}, {"id": "\0", "from": PHONE, "type": "text"}]
    odd += [{"id": "x", "from": "\ud800", "type": "text", "\ud800": 1}, {"id": "x", "from": "1\n", "type": "text"}]
    received = office.whatsapp.notify(messages=odd + messages)
    assert (received.status, len(received.arrivals)) == (200, 5)
    assert office.whatsapp.notify(messages=messages[:1], metadata={"phone_number_id": "another"}).arrivals == []
    office.after()
    assert [each.json()["text"]["body"] for each in office.whatsapp.requests] == ["a caption", "Yes", "half \ufffd"]


def test_odd_payloads_take_no_step(office, service):
    for body in (b"", b"{", b"\xff\xfe\xfd", b"[" * 100_000, b"9" * 5000, [], None, {}, {"type": 1, "entry": 1}):
        assert service.deliver(body)[:2] == (400, "malformed")
    events = [{}, {"type": []}, {"type": "message"}, {"type": "message", "channel": {"id": ROOM}, "\ud800": 1}]
    events += [{"type": "message", "channel": ROOM, "subtype": each} for each in ("message_changed", [], {})]
    for event in events:
        entries = [None, {"changes": 1}, {"changes": [event, {"value": event}, {"value": {"messages": 1}}]}]
        both = {"object": "whatsapp_business_account", "entry": entries, "type": "event_callback", "event_id": "E"}
        assert service.deliver(both | {"event": event}) == (200, "ok", [])
    assert office.query("select * from poly_events") == []


def test_a_slip_of_the_host_is_not_blamed_on_the_service(office):
    with pytest.raises(ValueError, match="base_url must be an http"):
        SlackChannel(bot_token="a", signing_secret="b", base_url="127.0.0.1:80")
    for headers in ({b"x-slack-signature": b"v0=0"}, [("x-slack-signature", "v0=0")]):
        with pytest.raises(TypeError, match="headers must be"):
            office.rt.receive_webhook("chat", b"{}", headers)
