"""What a person can do to a simulation, by the methods that its buttons call."""

from datetime import timedelta

import pytest

import polynb
from polynb import Program
from polynb.program.program import Refused
from tests.simulation.shop import DESK, stage, to_payment
from tests.support.known_answers import CASES
from tests.support.turnstile import TURNSTILE


def names(sim):
    return [each.name for each in sim.pending()]


def test_it_starts_with_the_one_machine_or_a_wired_configuration(shop):
    assert [each.id for each in Program.from_source(TURNSTILE).simulate().instances()] == ["gate"]
    assert {each.id: each.state.get("bell") for each in shop.simulate().instances()} == {"bell": None, "order": "bell"}
    assert [each.machine for each in shop.simulate("Bell").instances()] == ["shop.Bell"]
    assert shop.simulate(empty=True).instances() == []
    with pytest.raises(ValueError, match="one of Order, Bell, counter"):
        shop.simulate("Ordr")


def test_a_program_with_findings_is_not_admitted_and_a_refused_one_does_not_run():
    program = Program.from_source(TURNSTILE)
    assert program.report.verdict == "FINDINGS"
    assert "not admitted. Its check has findings." in str(program.simulate())
    with pytest.raises(Refused, match="PL"):
        Program.from_source("module m machine M { state { n : Nope = 0 } }").simulate()
    with pytest.raises(ValueError, match="no machine"):
        Program.from_source("module m enum E { A }").simulate()


def test_the_runtimes_own_calls_work(sim):
    made = sim.create("Order")
    note = sim.put_content("a note")
    first = sim.dispatch(made.id, "Place", {"note": note, "large": False}, action_id="once")
    assert (made.id, first.step_kind, first.seq) == ("order-2", "accepted", 1)
    assert sim.dispatch(made.id, "Place", {"note": note, "large": True}, action_id="once") == first
    assert sim.state(made.id, 0)["stage"] == "Open"
    with pytest.raises(polynb.RefusedDispatch, match="only the runtime"):
        sim.dispatch(made.id, "Screened", {"fine": True, "conf": 1000})
    assert sim.dispatch(made.id, "Cancel").reject_reason == "claims-unverified"
    assert sim.act(made.id, "Cancel", claims={"role": "Guest", "id": "bo"}).reject_reason == "staff-only"
    assert sim.dispatch(made.id, "Cancel", credentials={"role": "Staff", "id": "al"}).step_kind == "accepted"


def test_a_lost_answer_is_tried_again_with_the_same_key(sim):
    to_payment(sim)
    first, _ = sim.pending()
    sim.lose("pay")
    again, _ = sim.pending()
    assert (again.id, again.gate, again.attempt, again.due) == (first.id, "allowed", 2, 1000)
    assert f"attempt 2 of 3, a retry due in 1s; key {first.id[7:15]}" in str(sim)
    sim.settle("pay", {"receipt": "no. 7"})
    assert sim.state("order")["note"] == sim.put_content("no. 7")
    assert names(sim) == ["order: Ring"]


@pytest.mark.parametrize(
    ("moves", "end"),
    [("settle", "Paid"), ("fail", "Refused"), ("lose fail", "Unclear"), ("lose lose lose", "Unclear")],
)
def test_the_three_outcomes(sim, moves, end):
    to_payment(sim)
    for move in moves.split():
        getattr(sim, move)("pay")
    assert stage(sim) == end
    assert sim.replay().verdict == sim.verify().verdict == "CLEAN"


def test_what_comes_twice_takes_one_step(sim):
    to_payment(sim)
    sim.settle(twice=True)
    sim.deliver(twice=True)
    assert {each.id: each.seq for each in sim.instances()} == {"order": 3, "bell": 1}
    assert [each.body["taken"] for each in sim.timeline() if each.body.get("what") == "duplicate"] == [False, False]
    assert sim.replay().verdict == "CLEAN"


def test_a_model_answers_with_its_confidence(sim):
    sim.act("order", "Place", {"note": "x", "large": False})
    sim.answer("screen", True, conf=799)
    assert stage(sim) == "Refused"


def test_a_retrieval_gives_items():
    sim = Program.from_source(DESK).simulate()
    sim.act("desk", "Ask", {"pick": "Nothing"})
    sim.settle("look", {"items": ["ada", "bo"]})
    assert sim.state("desk")["rows"]["count"] == 2


def test_an_escalation_waits_for_a_person(sim):
    to_payment(sim, large=True)
    denied, late = sim.fork(), sim.fork()
    with pytest.raises(ValueError, match="approve or deny it first"):
        sim.settle()
    sim.approve()
    sim.settle()
    denied.deny()
    late.advance(86_400_000 - 1)
    assert stage(late) == "Paying"
    late.advance("1ms")
    assert list(map(stage, (sim, denied, late))) == ["Paid", "Refused", "Refused"]
    assert {each.verify().verdict for each in (sim, denied, late)} == {"CLEAN"}


def test_the_clock_fires_a_timer_at_its_time(sim):
    sim.act("order", "Place", {"note": None, "large": False})
    sim.advance(timedelta(hours=100))
    [fired] = (each for each in sim.timeline() if each.body.get("via") == "timer")
    assert (fired.at, sim.clock(), stage(sim)) == (72 * 3_600_000, 100 * 3_600_000, "Refused")


def test_a_bound_handler_is_retried_and_a_fork_does_not_call_it_again(sim):
    calls = []

    def pay(payload, caps, ctx):
        calls.append((ctx.intent_id, caps.content.read(payload["note"])))
        if ctx.attempt == 1:
            raise TimeoutError
        return {"receipt": b"\xff", "unread": object()}

    sim.handle("pay", pay)
    to_payment(sim)
    assert [each.why for each in sim.run_until_idle()] == ["retry", "timer"]
    sim.advance("1s")
    assert sim.run_until_idle() == []
    assert sim.fork().instances() == sim.instances()
    assert (stage(sim), sim.state("bell"), calls) == ("Paid", {"rings": 1}, [calls[0]] * 2)
    assert calls[0][1] == "two pears"


def test_a_person_writes_in_to_a_channel():
    sim = Program.from_path(CASES / "channels" / "sms.poly").simulate()
    [app] = sim.instances()
    [start] = (each for each in sim._view().actors[0].actions if each.label == "Start")
    sim.act(*start.args)
    sim.run_until_idle()
    [thread] = (each.id for each in sim.instances() if each != app and "/" in each.id)
    sender = {"verified": "Verified", "principal": "ada"}
    assert sim.act(thread, "Inbound", {"from": "sms-1", "body": "hi", "keyword": "Plain"}, claims=sender).seq == 2
    assert [(each.to, each.sort) for each in sim.pending()] == [(app.id, "message")]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda sim: sim.settle("py"), "no pending effect or retrieval is called 'py'; name one of 'order: pay'"),
        (lambda sim: sim.deliver(), "no message is pending"),
        (lambda sim: sim.approve(), "no escalation is pending"),
        (lambda sim: sim.advance("soon"), "duration must be"),
        (lambda sim: sim.advance(-1), "duration must be"),
        (lambda sim: sim.fork(99), "from 0 to"),
        (lambda sim: sim.handle("py", print), "the kind of an effect"),
        (lambda sim: sim.act("nobody", "Place"), "no instance 'nobody'"),
        (lambda sim: sim.inject("order", "Done", {"receipt": 5}), "`receipt` of `Done` must be"),
        (lambda sim: sim.act("order", "Cancel", claims="al"), "must be a dict"),
        (lambda sim: sim.start_workers(), "run_until_idle"),
    ],
)
def test_misuse_is_named_and_changes_nothing(sim, call, words):
    to_payment(sim)
    before = str(sim)
    with pytest.raises((ValueError, TypeError, RuntimeError, polynb.RefusedDispatch), match=words):
        call(sim)
    assert str(sim) == str(sim.fork()) == before
