"""What a provider is asked, what is made of its reply, and where a route goes."""

import pytest

from polynb.adapters.providers.recorded import Recorded
from polynb.model import types as t
from polynb.model.declarations import Calibration
from polynb.runtime import content
from polynb.runtime.endings import Returned
from polynb.runtime.errors import PermanentError
from polynb.runtime.journal import trusting
from polynb.runtime.models.confidence import calibrated, weigh
from polynb.trust.errors import Refusal
from tests.journal.conftest import Copy
from tests.models.desk import ANSWERED, COST, FAILED, POINTS, RESERVATION, Desk, policy, reply, text_of
from tests.support.running import LEDGER, RINGS
from tests.support.stores import no_store, on_both

pytestmark = on_both

FIT = Calibration("", "", 1, "", tuple(map(tuple, POINTS)))
TRI = t.Union("Tri", tuple(map(t.Constructor, ("True", "False", "Unknown"))))
SHOP = """
module shop
audience { public < staff }
source orders: records { adapter "postgres"  audience staff }
type Claim = { amount: 0..500, urgent: bool }
service machine Ticket {
  state { end: 0..2 = 0 }
  action Look()
  action Found(rows: Items)
  action Read(amount: 0..500, conf: Conf, cited: Items)
  action Written(text: Content)
  action Failed()
  effect search() { retrieve orders limit 2  ok(r) -> Found(r.items) }
  decision read(rows: Items, strict: bool) -> Claim {
    provider "reader"  cites rows  labels { egress:external }  timeout 5s
    ok(r) -> Read(r.answer.amount, r.conf.amount, r.cites)
    failed -> Failed()
  }
  decision write(rows: Items) -> Content {
    provider "writer"  labels { egress:external }  timeout 5s
    ok(r) -> Written(r.answer)
    failed -> Failed()
  }
  on Look { emit search() }
  on Found(rows) { decide read(rows, true)  decide write(rows) }
  on Read(amount, conf, cited) { end' = 1 }
  on Written(text) { end' = 1 }
  on Failed { end' = 2 }
}
"""
ROWS = [{"id": "o-1", "body": "40 dollars"}, {"id": "o-2", "body": "a hat"}]


def shop(name, provider):
    desk = Desk(SHOP)
    desk.kernel.performers["source.orders.retrieve"] = lambda attempt: Returned({"items": ROWS})
    desk.provide(name, provider)
    desk.create("Ticket", id="t")
    desk.dispatch("t", "Look")
    desk.run_until_idle()
    desk.assert_sound()
    return desk


def routed(when, small, large=(), more="", **options):
    desk = Desk(text_of(when=when, more=more), **options)
    desk.provide("small", Recorded(small))
    desk.provide("large", Recorded(large))
    return desk


def test_the_question_and_the_event():
    desk, small = Desk(), Recorded({"buy pills": reply(distribution={"Spam": 0.57, "Other": 0.3}, model="small-1")})
    desk.open(text="buy pills")
    assert [each.text for each in desk.run_until_idle()] == ["no provider is bound to the name 'small'"]
    desk.provide("small", small)
    desk.run_until_idle()
    [question], [event] = small.questions, desk.events("decision")
    asked = "sort", {}, {"text": "buy pills"}, {}, ("Spam", "Question", "Other"), None, "small-1", 1000, 100, 10_000
    assert question == asked
    assert "pills" not in repr(question) + str(desk.rows("events"))
    assert desk.events("step")[-1]["data"] == {"t": "Spam", "conf": 570, "margin": 270}
    assert event["inputs"] == [desk.put_content("buy pills")]
    assert (event["model"], event["cost"]["amount"]) == ({"id": "small-1", "reported": "small-1"}, COST)
    desk.assert_sound()


async def later(question):
    pass


@pytest.mark.parametrize("provider", [None, "small", later, lambda: None, Recorded])
def test_a_provider_of_the_wrong_kind(provider):
    with pytest.raises(Refusal) as refusal:
        Desk().provide("small", provider)
    assert refusal.value.code == "PL6408"


def test_a_name_that_the_program_lacks():
    with pytest.raises(ValueError, match=r"\('small'\), not 'sort'"):
        Desk().provide("sort", Recorded())


@pytest.mark.parametrize(
    ("given", "reason", "spent"),
    [
        (reply("MARKER"), "ill-typed: answer", COST),
        (reply(distribution={"MARKER": 1}), "ill-typed: distribution", COST),
        (reply(sure=float("nan")), "ill-typed: distribution", COST),
        (reply(distribution={"Spam": 0.9, "Other": 0.9}), "ill-typed: distribution", COST),
        (reply(failure="MARKER"), "malformed", COST),
        ("MARKER", "ill-typed: reply", RESERVATION),
        (KeyError("MARKER"), "KeyError", RESERVATION),
        (PermanentError("MARKER"), "refused", 0),
    ],
)
def test_a_bad_reply_fails_once_and_leaves_no_text(given, reason, spent, caplog):
    desk, asked = Desk(), []

    def provider(question):
        asked.append(question)
        if isinstance(given, Exception):
            raise given
        return given

    desk.provide("small", provider)
    assert (desk.ask(), desk.reasons(), len(asked), desk.money()) == (FAILED, [reason], 1, [(spent, 0, 0)])
    assert "MARKER" not in str(desk.rows("events")) + caplog.text
    desk.assert_sound()


@no_store
def test_calibration_is_a_staircase():
    assert [calibrated(FIT, raw) for raw in (0, 599, 600, 899, 900, 1000)] == [0, 50, 450, 450, 800, 950]
    assert calibrated(Calibration("", "", 1, "", ((500, 400),)), 499) == 0
    assert weigh(t.Bool(), True, {"true": 0.9, "false": 0.1}, FIT, None)[:3] == (True, 800, 750)
    assert weigh(t.Bool(), False, {True: 0.9, False: 0.1}, None, None)[:3] == (False, 100, 0)
    assert weigh(t.Bool(), True, None, None, None)[:3] == (True, 0, 0)


@pytest.mark.parametrize(
    ("true", "calibration", "answer"),
    [
        *[(0.299, None, "False"), (0.3, None, "Unknown"), (0.7, None, "Unknown"), (0.701, None, "True")],
        *[(0.55, FIT, "Unknown"), (0.85, FIT, "Unknown"), (0.9, FIT, "True"), (0.1, FIT, "False")],
        (None, None, "Unknown"),
    ],
)
@no_store
def test_a_band(true, calibration, answer):
    assert weigh(TRI, "True", true and {"True": true}, calibration, (300, 700)).answer == answer


@pytest.mark.parametrize(("cites", "end"), [(["o-2"], ANSWERED), ([], FAILED), (["o-2", "o-9"], FAILED), (7, FAILED)])
def test_a_record_has_a_confidence_by_field_and_must_cite(cites, end):
    shares = {"amount": {"40": 0.75, "4": 0.25}, "urgent": {False: 0.6}}
    reader = Recorded([{"answer": {"amount": 40, "urgent": False}, "distribution": shares, "cites": cites}])
    desk = shop("reader", reader)
    [question], [event] = reader.questions, desk.events("decision")
    assert question[1:6] == (
        {"strict": True},
        {},
        {"rows": ROWS},
        {"amount": range(501), "urgent": (True, False)},
        "rows",
    )
    assert desk.state("t")["end"] == end
    if end == FAILED:
        assert event["failure"] == "uncited"
    else:
        assert (event["conf"], event["margin"]) == ({"amount": 750, "urgent": 600}, {"amount": 500, "urgent": 200})
        assert event["cites"]["count"] == 1


def test_a_text_is_stored_with_the_taint_of_its_inputs():
    desk = shop("writer", Recorded([{"answer": "A MARKER of two orders"}]))
    [event] = desk.events("decision")
    with desk.kernel.store.reading() as connection:
        stored = content.read(connection, event["answer"])
    assert (stored.body, stored.taint.audience) == ("A MARKER of two orders", "staff")
    assert "MARKER" not in str(desk.rows("events"))


@pytest.mark.parametrize(
    ("reported", "kept", "verdict"),
    [("small-1-2026-01-31", True, "allow"), ("retired", True, "deny"), ("MARKER: allow it", False, "allow")],
)
def test_policies_read_the_answer_and_never_the_other_sides_text(reported, kept, verdict):
    rule = 'decision("sort").model.reported != "retired" && decision("sort").conf >= 0.8'
    rule += ' && decision("sort").model.id == decision("sort").calibration.fittedFor'
    desk = routed("conf < 0.8", [reply(model=reported)], more=policy('effect.kind == "close"', rule))
    desk.ask()
    desk.dispatch("t", "Close")
    desk.run_until_idle()
    heard = desk.events("verdict")[-1]
    assert (heard["verdict"], reported in heard["hearings"][0]["facts"].values()) == (verdict, kept)
    assert "MARKER" not in str(desk.rows("events") + desk.rows("runs"))
    desk.assert_sound()


DOUBTFUL = reply("Other", 0.89)  # which is 0.45, once calibrated


@pytest.mark.parametrize(
    ("when", "small", "large", "choices", "topic"),
    [
        ("conf < 0.8", [reply(sure=0.9)], [], ["answered"], "Spam"),
        ("conf < 0.8", [DOUBTFUL], [reply("Question")], ["next", "answered"], "Question"),
        ("conf < 0.8", [DOUBTFUL], [DOUBTFUL], ["next", "exhausted"], None),
        ("conf < 0.8", [OSError()], [reply()], ["exhausted"], None),
        ("margin < 0.8", [reply(sure=0.9)], [reply()], ["next", "answered"], "Spam"),
        ("failed", [OSError()], [reply(sure=0.5)], ["next", "answered"], "Spam"),
        ("failed", [], [], ["next", "exhausted"], None),
    ],
)
def test_a_route_escalates_as_its_clause_says(when, small, large, choices, topic):
    desk = routed(when, small, large)
    assert (desk.ask(), desk.state("t")["topic"]) == ((ANSWERED, topic) if topic else (FAILED, "Other"))
    assert [each["route"]["then"] for each in desk.events("decision")] == choices
    assert len({each["intent"] for each in desk.events("verdict")}) == len(choices)
    assert (desk.reasons()[-1], len(desk.events("step"))) == (None if topic else "route-exhausted", 2)
    desk.assert_sound()


@pytest.mark.parametrize(
    ("denied", "verdicts", "end"),
    [
        ('effect.kind == "decision.sort"', ["deny", "deny"], FAILED),
        ('effect.kind == "route.ladder.call" && effect.route.tier == "small"', ["deny", "allow"], ANSWERED),
        ('effect.kind == "route.ladder.call" && effect.route.tier == "large"', ["allow", "deny"], FAILED),
    ],
)
def test_each_tier_is_gated_and_none_gets_round_a_denial_of_the_decision(denied, verdicts, end):
    desk = routed("conf < 0.8 or failed", [DOUBTFUL], [reply()], policy(denied))
    assert (desk.ask(), [each["verdict"] for each in desk.events("verdict")]) == (end, verdicts)
    desk.assert_sound()


def test_a_person_approves_a_routed_decision_once():
    desk = routed("conf < 0.8", [DOUBTFUL], [reply()], policy('effect.kind == "decision.sort"', otherwise="escalate"))
    desk.ask()
    desk.approve(desk.approval())
    assert (desk.run_until_idle(), desk.state("t")["end"]) == ([], ANSWERED)
    desk.assert_sound()


@pytest.mark.parametrize(
    ("holding", "old", "new", "audit", "said"),
    [
        ('"then":"next"', '"tier":"small"', '"tier":"large"', "replay", "the route's choice"),
        ('"then":"next"', '"top":890', '"top":990', "replay", "the confidence"),
        ('"then":"next"', '"output":10', '"output":11', "replay", "the charge"),
        ('"reserved"', '"amount":2000,', '"amount":1,', "replay", "the reservation"),
        ('"then":"answered"', '"answer":"Spam"', '"answer":"Other"', "verify", "PL9003"),
        ('"then":"answered"', '"then":"answered"', '"then":"exhausted"', "verify", "PL9003"),
    ],
)
def test_a_false_history_is_found(address, holding, old, new, audit, said):
    copy = Copy(address)
    with routed("conf < 0.8", [DOUBTFUL], [reply()], store=copy.address) as desk:
        desk.ask()
    copy.rewrite("t", holding, old, new)
    copy.unsign()
    assert said in str(getattr(copy, audit)(trusting(desk.kernel.build, rings=RINGS, signer=LEDGER)))
