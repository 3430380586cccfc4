import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from polynb import PermanentError, Refusal, RefusedDispatch
from polynb.runtime.channels.protocol import Inbound
from polynb.runtime.journal import replay, trusting
from polynb.runtime.sources.erasure import forget_subject
from polynb.trust import records
from tests.channels.desks import PHONE, WORDS, Line, Own, desk
from tests.support.databases import kept_in
from tests.support.running import PERSON, Rig
from tests.support.stores import on_both

pytestmark = on_both


@pytest.mark.parametrize("kind, reply", [("sms", None), ("email", "Direct"), ("webhook", None)])
def test_a_hosts_own_adapter_holds_a_conversation(kind, reply):
    line = Line(kind)
    received = line.receive_webhook("chat", b"\xff raw", {"ID": "m1", "From": PHONE})
    assert line.run_until_idle() == []
    [arrival] = received.arrivals
    assert (received.status, arrival.action_id, arrival.outcome) == (200, "chat:m1", "accepted")
    assert line.own.sent == [(PHONE, b"\xff raw", reply)]
    assert [step["action"] for step in line.events("step", arrival.instance)] == ["Start", "Heard", "Arrived"]


@pytest.mark.parametrize(
    "kind, events, reason", [("sms", ["Reported"], "opted-out"), ("email", ["Bounce", "Bounce"], "suppressed")]
)
def test_an_event_reaches_the_conversation(kind, events, reason):
    line = Line(kind)
    for event in events:
        line.talk(None, event=event)
    line.talk()
    assert (line.own.sent, line.steps("Barred")[0]["data"]) == ([], {"reason": reason})


def test_a_thread_is_named_by_a_digest_that_only_its_store_can_make():
    line = Line("sms")
    first, again, other = (line.talk(address=each).instance for each in (PHONE, PHONE, "2"))
    assert first == again != other and first.startswith("chat:")
    assert Line("sms").hear().instance != first


def test_a_thread_keeps_its_first_address():
    line = Line("sms", thread="all")
    assert line.talk("a", "1").instance == line.talk("b", "2").instance
    assert [sent[:2] for sent in line.own.sent] == [("1", "a"), ("1", "b")]


def test_a_message_for_no_thread_is_refused_for_good():
    line = Line("sms", starts="")
    assert line.hear(id="early")[2:] == ("refused", "unknown-thread", False)
    assert (line.instances(), line.rows("bodies")) == ([], [])
    application = line.start_thread("chat", PHONE)
    assert line.start_thread("chat", PHONE) == application
    assert line.hear(id="early")[2:] == ("refused", "unknown-thread", True)
    assert line.talk()[1:3] == (application, "accepted")
    assert (line.refusals(), len(line.steps("Start"))) == ([("refused", "unknown-thread")], 1)


def test_the_host_speaks_first():
    line = Line("email", starts="")
    line.dispatch(line.start_thread("chat", "ana@example.org"), "Greet", {"body": line.put_content("news")})
    line.run_until_idle()
    assert line.own.sent == [("ana@example.org", "news", "Bulk")]


def test_a_send_from_before_the_address_was_given_goes_nowhere():
    line = Line("sms", starts="")
    del line.kernel.performers["channel.chat.send"]
    line.dispatch(line.create("Desk", id="mine").id, "Start")
    line.dispatch("mine", "Greet", {"body": line.put_content("early")})
    line.run_until_idle()
    assert line.start_thread("chat", PHONE, instance="mine") == "mine"
    line.connect_channel("chat", line.own)
    line.run_until_idle()
    assert line.talk("later").instance == "mine"
    assert (line.own.sent, len(line.steps("Lost"))) == ([(PHONE, "later", None)], 1)
    line.create("Desk", id="other")
    for address, instance, reason in [
        ("2", "mine", "thread-taken"),
        (PHONE, "other", "thread-taken"),
        ("2", "nobody", "unknown-instance"),
    ]:
        with pytest.raises(RefusedDispatch) as refusal:
            line.start_thread("chat", address, instance=instance)
        assert refusal.value.reason == reason


def test_a_rejected_start_refuses_each_later_message():
    line = Line("sms", start="Start by caller: Caller", guard="caller.verified is Verified")
    assert [line.talk(verified=each).reason for each in (False, True)] == ["thread-not-started"] * 2
    assert [step["reason"] for step in line.events("step")] == ["started"]
    assert line.talk(address="2").outcome == "accepted"
    with pytest.raises(RefusedDispatch, match="rejected `Start` as 'claims-unverified'"):
        line.start_thread("chat", "3")


def test_only_a_verified_sender_is_mapped_and_the_first_principal_stays():
    line = Line("sms", lines="principal from principal", principals={PHONE: "ana"})
    line.talk()
    assert line.steps("Heard")[0]["claims"] == {"principal": "ana", "verified": "Verified"}
    assert line.talk(verified=False).reason == "principal-mismatch"
    line.talk(address="2")
    inbound = next(step for step in line.steps("Inbound") if step["actionId"] == "chat:m3")
    assert inbound["claims"]["principal"] == inbound["data"]["from"] != "2"
    assert line.refusals() == [("refused", "principal-mismatch")]


def test_a_message_that_finds_no_room_keeps_its_action_id_and_an_opt_out_needs_none():
    line = Line("sms")
    assert [line.hear(each, id=each).outcome for each in "abc"] == ["accepted", "accepted", "deferred"]
    assert (line.refusals(), len(line.rows("bodies"))) == ([("deferred", "backlog")], 3)
    line.run_until_idle()
    assert line.talk("c", id="c")[2:] == ("accepted", None, False)
    assert [sent[1] for sent in line.own.sent] == ["a", "b", "c"]
    assert [line.hear(event=each).outcome for each in ("Plain", "Help", "OptOut")] == ["accepted"] * 3


def test_an_ended_application_has_no_retries_asked_for():
    ending = (
        desk("sms").replace("service machine", "machine").replace("action Start()", "terminal open  action Start()")
    )
    rig = Rig(ending)
    rig.connect_channel("chat", Own("sms"))
    arrivals = [rig.receive_message("chat", Inbound(each, PHONE)) for each in "abc"]
    assert arrivals[-1][2:4] == ("rejected", "backlog")


def test_the_host_enables_an_endpoint_that_failed_three_times():
    line = Line("webhook")
    line.own.fails = PermanentError
    for _ in range(4):
        line.talk()
    assert [step["data"] for step in line.steps("Barred")] == [{"reason": "endpoint-disabled"}]
    assert [line.enable_endpoint("chat", PHONE) for _ in range(2)] == [True, False]
    line.own.fails = None
    line.talk("again")
    assert line.own.sent == [(PHONE, "again", None)]
    with pytest.raises(RefusedDispatch, match="no thread"):
        line.enable_endpoint("chat", "2")
    with pytest.raises(ValueError, match="only a `webhook`"):
        Line("sms").enable_endpoint("chat", PHONE)


def test_an_application_answers_on_a_second_channel():
    text = (Path(__file__).parents[1] / "cases/channels/answer-on-another-channel.poly").read_text()
    rig = Rig(text.replace("on Heard {", "on Heard(body) {").replace("template(body: none)", "template(body: body)"))
    first, second = rig.kernel.build.written[0].channels
    adapters = {each.name: Own(each.kind) for each in (first, second)}
    for name, adapter in adapters.items():
        rig.connect_channel(name, adapter)
    rig.start_thread(second.name, "ops", instance=rig.start_thread(first.name, PHONE))
    rig.receive_message(first.name, Inbound("m", PHONE, WORDS))
    rig.run_until_idle()
    assert [sent[:2] for sent in adapters[second.name].sent] == [("ops", WORDS)]


def test_one_message_from_many_threads_at_once_takes_one_step():
    line = Line("sms")
    with ThreadPoolExecutor(8) as pool:
        arrivals = list(pool.map(lambda _: line.hear(id="same"), range(16)))
    assert sum(not each.repeated for each in arrivals) == len(line.steps("Inbound")) == len(line.steps("Start")) == 1


def test_a_crash_before_the_commit_leaves_nothing():
    line = Line("sms")
    line.kernel.at_point = lambda point: 1 / 0
    assert line.receive_webhook("chat", b"x", {"id": "m", "from": PHONE}).status == 500
    assert line.rows("events") == line.rows("bodies") == line.instances() == []


@pytest.mark.parametrize("error, end, sends", [(PermanentError, "failed", 0), (TimeoutError, "exhausted", 1)])
def test_a_send_is_tried_once_and_its_error_is_not_quoted(error, end, sends, caplog):
    line = Line("sms")
    line.own.fails = error
    line.talk(WORDS)
    line.clock.advance(3_600_000)
    assert line.run_until_idle() == []
    assert ([each["end"] for each in line.events("outcome")], len(line.own.sent)) == ([end], sends)
    told = json.dumps(line.events()) + caplog.text
    assert len(line.steps("Lost")) == 1 and PHONE not in told and WORDS not in told


@pytest.mark.parametrize("subject", ["ana", PHONE])
def test_a_forgotten_address_leaves_the_disk_and_a_send_to_it_fails(subject, address):
    line = Line("sms", principals={PHONE: "ana"}, store=address)
    application = line.talk(WORDS).instance
    line.forget(records.sign("forget", forget_subject(None, subject), PERSON, "today"))
    left = kept_in(address)
    assert PHONE.encode() not in left and WORDS.encode() not in left
    line.dispatch(application, "Greet", {"body": line.put_content("news")})
    line.run_until_idle()
    assert (line.events("outcome")[-1]["reason"], len(line.own.sent)) == ("address-erased", 1)
    line.talk("back")
    assert line.own.sent[-1] == (PHONE, "back", None)
    line.close()


@pytest.mark.parametrize("moves", [0, 1])
def test_a_forget_that_overtakes_a_message_or_its_reply_leaves_the_thread_open(moves):
    line = Line("sms", principals={PHONE: "ana"})
    application = line.talk("first").instance
    for round_ in range(3):
        line.receive_message("chat", Inbound(f"late-{round_}", PHONE, WORDS, verified=True))
        line.run_until_idle(max_moves=moves)
        line.forget(records.sign("forget", forget_subject(None, "ana"), PERSON, str(round_)))
        assert line.run_until_idle() == []
    assert line.state(f"{application}/chat")["pending"] == 0
    line.talk("back")
    assert [body for _, body, _ in line.own.sent] == ["first", "back"]
    assert replay(line.kernel.store, trusting(line.kernel.build, rings=line.kernel.rings)).faults == ()


def test_a_policy_reads_the_recipient_and_the_kind_of_message():
    policy = """module rules
    policy quiet {
      scope "chat_desk"
      obligation direct "No bulk mail." rule {
        when effect.channel.messageKind == "Bulk"
        require effect.channel.recipient == "nobody" else deny
      }
    }"""
    line = Line("email", policy)
    line.dispatch(line.talk().instance, "Greet", {"body": line.put_content("news")})
    line.run_until_idle()
    digest = line.steps("Inbound")[0]["data"]["from"]
    facts = [each["hearings"][0]["facts"] for each in line.events("verdict")]
    assert [(each["effect.channel.messageKind"], each["effect.channel.recipient"]) for each in facts] == [
        ("Direct", digest),
        ("Bulk", digest),
    ]
    assert (len(line.own.sent), len(line.steps("Lost"))) == (1, 1)


class Named(Own):
    name = "other"


class Asynchronous(Own):
    async def send(self, message):
        pass


@pytest.mark.parametrize("adapter", [Own("email"), Own, object(), None, Named("sms"), Asynchronous("sms")])
def test_an_adapter_of_the_wrong_kind_is_refused(adapter):
    rig = Rig(desk("sms", lines='adapter "twilio"'))
    with pytest.raises(Refusal) as refusal:
        rig.connect_channel("chat", adapter)
    assert refusal.value.code == "PL6408"
    with pytest.raises(ValueError, match="has no adapter"):
        rig.receive_webhook("chat", b"", {})


@pytest.mark.parametrize(
    "message, fault",
    [
        (Inbound("", PHONE), "id is a string"),
        (Inbound("m", PHONE + "\0"), "an address is"),
        (Inbound("m", PHONE, "\ud800"), "valid Unicode"),
        (Inbound("m", PHONE, event="Stop"), "one of Plain, OptOut"),
        (Inbound("m", PHONE, verified="no"), "True or False"),
        (Inbound("m", "everyone", verified=True), "`principals` must give"),
        ({"id": "m"}, "not a dict"),
    ],
)
def test_an_ill_formed_message_takes_no_step(message, fault):
    line = Line("sms", principals={"everyone": "*"})
    with pytest.raises(ValueError, match=fault) as error:
        line.receive_message("chat", message)
    assert line.rows("events") == [] and PHONE not in str(error.value)
