"""The kernel assumptions that have no test elsewhere, and the outbox machine."""

import re

import pytest

from polynb.checker import check
from polynb.checker.options import Options
from polynb.checker.outboxes import outboxes
from polynb.runtime import outbox, pending
from polynb.runtime.endings import Answered, Returned
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.lifecycle import move
from polynb.trust.errors import Refusal
from tests.runtime.programs import WORKS, actions, assert_sound, desk, drain
from tests.runtime.test_effects import POLICY, paying
from tests.support.compiling import model_of
from tests.support.known_answers import ROOT
from tests.support.running import Rig
from tests.support.stores import no_store, on_both

pytestmark = on_both

JUDGE = """
module court
service machine Judge {
  state { guilty : bool = false  failures : bool = false }
  action Ask(file: Content)
  action Told(answer: bool)
  action Mute()
  decision rule(file: Content) -> bool {
    provider "small"  labels { egress:external }  timeout 5s
    ok(r) -> Told(r.answer)
    failed -> Mute()
  }
  on Ask(file) { decide rule(file) }
  on Told(answer) { guilty' = answer }
  on Mute { failures' = true }
}
"""


@no_store
def test_the_manual_names_real_tests_for_each_assumption():
    rows = re.findall(r"^\| (K\d+) \|.*\|(.*)\|$", (ROOT / "docs/runtime.md").read_text(encoding="utf-8"), re.MULTILINE)
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests/runtime").glob("test_*.py"))
    named = {id_: re.findall(r"`(test_\w+)`", tests) for id_, tests in rows}
    assert [id_ for id_, tests in named.items() if tests] == [f"K{number}" for number in range(1, 11)]
    assert [test for tests in named.values() for test in tests if f"def {test}(" not in sources] == []


@no_store
def test_the_outbox_machine_checks_clean():
    found = {}
    for attempts, compilation in outboxes(model_of(WORKS)).items():
        [file] = check(compilation, Options(reference="full")).report.files
        found[attempts] = file.verdict.name, file.searches[0].instance.states
    assert found == {1: ("CLEAN", 25), 3: ("CLEAN", 59)}


def intent_of(rig):
    with rig.kernel.store.reading() as connection:
        [intent] = pending.all_intents(connection)
    return intent


@pytest.mark.parametrize(
    "moves",
    [
        "Start",
        "Propose GateEscalate Propose",
        "Propose GateDeny Propose",
        "Propose GateAllow Start HandlerFailed Start",
    ],
)
def test_a_move_that_the_outbox_lacks_is_refused(moves):
    rig = desk()
    rig.dispatch("d", "Ring")
    intent, (*allowed, forbidden) = intent_of(rig), moves.split()
    move(rig.kernel.build, intent, *allowed)
    with pytest.raises(Refusal, match="PL2401"):
        move(rig.kernel.build, intent, forbidden)


def rally(deepest):
    """The parent signals the next child as each ends, so the deliveries nest one deeper each time."""
    spawns = " ".join(f"spawn Kid as k{each} on complete -> Next" for each in range(5))
    signals = " ".join(f"if n == {each} {{ signal k{each + 1} -> Quit() }}" for each in range(deepest // 2 - 1))
    last = f"if n == {deepest // 2 - 1} {{ signal k4 -> Quit() }}" * (deepest % 2)
    return f"""module rally
    service machine Parent {{
      state {{ n : 0..9 = 0 }}
      action Begin()  action Serve()  action Next()
      on Begin {{ {spawns} }}
      on Serve {{ signal k0 -> Quit() }}
      on Next {{ n' = n + 1  {signals} {last} }}
    }}
    machine Kid {{ state {{ over : bool = false }}  terminal over  action Quit()  on Quit {{ over' = true }} }}
    """


@pytest.mark.parametrize(("deepest", "reason", "ended"), [(8, None, 4), (9, "poisoned", 0)])
def test_a_cascade_is_at_most_eight_deep_and_a_deeper_one_leaves_nothing(deepest, reason, ended):
    rig = Rig(rally(deepest))
    rig.create("Parent", id="p")
    rig.dispatch("p", "Begin")
    assert rig.dispatch("p", "Serve").reject_reason == reason
    assert rig.state("p")["n"] == sum(each.state["over"] for each in rig.instances("Kid")) == ended
    assert_sound(rig)


def test_an_int_that_the_journal_cannot_hold_poisons():
    rig = Rig("""module sums service machine Sum { state { n : int check 0..3 = 0 }
        action Add(by: int check { 1 } disclosed)  on Add(by) { n' = n + by } }""")
    rig.create("Sum", id="s")
    assert [rig.dispatch("s", "Add", {"by": by}).reject_reason for by in (2**53 - 1, 1)] == [None, "poisoned"]


def test_the_backlog_gives_queue_age_and_timer_lag():
    rig = desk()
    assert rig.backlog() == (0, 0, 0, 0)
    for action in ("Pay", "Later", "Pay"):
        rig.dispatch("d", action)
        rig.clock.advance(3000)
    assert rig.backlog() == (2, 1, 9000, 1000)


def test_each_past_state_is_found_among_other_events():
    rig, states = desk(), []
    for action in ["Pay", "Count", "Count", "Ring", "Count"] * 4:
        states.append(rig.dispatch("d", action))
        drain(rig)
    assert [rig.state("d", each.seq) for each in states] == [each.state for each in states]


def test_a_verdict_follows_from_its_recorded_facts_alone():
    """Replay has no clock and no handler, and by then the service that the policy read has moved on."""
    rig = paying(OSError(), amount=400, policy=POLICY)
    rig.run_until_idle()
    rig.approve(rig.approval())
    rig.run_until_idle()
    rig.dispatch("switch", "Flip")
    drain(rig)
    rig.dispatch("switch", "Flip")
    verdicts = rig.events("verdict")
    assert [each["verdict"] for each in verdicts] == ["escalate", "allow", "deny"]
    assert [each["hearings"][0]["facts"]['machine("shop.Switch").live'] for each in verdicts] == [True, True, False]
    assert_sound(rig)


def test_a_message_takes_one_step_through_loss_and_duplication():
    rig = desk()
    rig.create("Desk", id="far")
    rig.dispatch("d", "Tell", {"to": "far"})
    message = intent_of(rig)

    def lose(point):
        if point == "before-message":
            raise ConnectionError

    rig.kernel.at_point = lose
    assert [each.why for each in rig.run_until_idle()] == ["blocked"]
    rig.kernel.at_point = lambda point: None
    for _ in range(2):
        drain(rig)
        with rig.kernel.store.transaction() as connection:
            pending.add_intent(connection, message)
    drain(rig)
    assert [(each["action"], each["actionId"]) for each in rig.events("step", "far")] == [("Count", "d:1:0")]
    assert_sound(rig)


def test_the_host_cannot_use_up_the_id_of_a_message():
    rig = desk()
    rig.dispatch("d", "Tell", {"to": "d"})
    rig.dispatch("d", "Note", {"body": None}, action_id="d:1:0")
    drain(rig)
    assert actions(rig) == ["Tell", "Note", "Count"]


def asking():
    rig = Rig(JUDGE)
    rig.create("Judge", id="d")
    rig.dispatch("d", "Ask", {"file": rig.put_content("the facts")})
    [intent] = rig.run_until_idle()
    return rig, outbox.advance(rig.kernel, intent.id, may_start=lambda kind: True)


def test_only_the_runtime_completes_a_decision_and_its_answer_is_final():
    rig, attempt = asking()
    for dispatch in (["Told", {"answer": False}], ["Mute"]):
        with pytest.raises(RefusedDispatch, match="only the runtime"):
            rig.dispatch("d", *dispatch)
    assert [outbox.finish(rig.kernel, attempt, Answered(answer)) for answer in (True, False)] == [True, False]
    assert [each["answer"] for each in rig.events("decision")] == [rig.state("d")["guilty"]] == [True]
    assert_sound(rig)


@pytest.mark.parametrize("ending", [None, Answered("perhaps"), Answered(True, conf=1001), Returned({"answer": True})])
def test_a_decision_with_no_sound_answer_fails_and_is_not_asked_again(ending):
    rig, attempt = asking()
    if ending is not None:
        outbox.finish(rig.kernel, attempt, ending)
    drain(rig)
    assert actions(rig) == ["Ask", "Mute"]
    assert_sound(rig)
