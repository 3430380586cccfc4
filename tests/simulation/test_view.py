"""The view's three forms, and its buttons as Python hears them."""

import json
from random import Random

import pytest

from polynb import Program
from polynb.program.simulation.console import Console
from polynb.views.explorer.saved import MIME
from tests.simulation.pressing import press_at_random
from tests.simulation.shop import DESK, stage, to_payment
from tests.support.known_answers import CASES
from tests.support.views import HOSTILE_PROGRAM


def offered(sim, id_):
    [actor] = (each for each in sim._view().actors if each.id == id_)
    return {each.label: each.refusal for each in actor.actions}


def press(console, sim, method, *args, **options):
    question = {"moment": sim._moment, "method": method, "args": args, "options": options}
    return json.loads(console.answer(json.loads(json.dumps(question))))


def test_accepted_actions_are_offered_and_refused_ones_give_their_reason(sim):
    assert offered(sim, "order") == {"Place": "", "Cancel": "not-screening"}
    sim.act("order", "Place", {"note": "x", "large": False})
    assert offered(sim, "order") == {"Place": "placed", "Cancel": ""}
    [claims] = sim._view().actors[1].actions[1].controls
    assert [(each.name, each.value) for each in claims.parts] == [("role", "Staff"), ("id", "p1")]


def test_an_input_that_must_equal_a_stored_body_is_found():
    sim = Program.from_source("""module m machine M {
      state { kept : Content = none }
      action Keep(body: Content) action Match(body: Content)
      on Keep { kept' = body }
      on Match { require kept != none && body == kept else reject "other"  kept' = none }
    }""").simulate()
    sim.act("m", "Keep", {"body": "my words"})
    match = sim._view().actors[0].actions[1]
    assert (match.refusal, match.controls[0].parts[0].value) == ("", "my words")


def test_the_same_moves_give_the_same_forms(shop):
    forms = []
    for sim in (shop.simulate(), shop.simulate()):
        to_payment(sim, large=True)
        sim.approve()
        sim.lose()
        forms.append(sim._repr_mimebundle_())
    assert forms[0] == forms[1]
    assert forms[0].keys() == {MIME, "text/html", "text/plain"}


def test_the_text_form(sim, snapshot):
    to_payment(sim, large=True)
    sim.approve()
    sim.lose()
    assert str(sim).partition("\n")[2] == snapshot


def test_users_text_stays_text_in_html():
    sim = Program.from_source(HOSTILE_PROGRAM).report.findings[0].witness.simulate()
    sim.create("M", id="<img src=y>\x1b")
    forms = sim._repr_mimebundle_()
    assert "&lt;script&gt;" in forms["text/html"]
    assert not any(each in forms["text/html"] for each in ("<script", "<img", "\x1b"))
    assert "\x1b" not in forms["text/plain"]


def test_a_long_run_has_a_small_output():
    sim = Program.from_source(DESK).simulate()
    for _ in range(60):
        sim.act("desk", "Ask", {"pick": "Nothing"})
        sim.settle()
    assert len(json.dumps(sim._repr_mimebundle_())) < 100_000


def test_a_button_calls_only_a_public_move_and_only_on_the_run_that_it_was_drawn_for(sim):
    console = Console(sim)
    assert press(console, sim, "close")["failed"]
    assert "lacks `note`" in press(console, sim, "act", "order", "Place")["message"]
    drawn = sim._moment
    to_payment(sim)
    stale = json.loads(console.answer({"moment": drawn, "method": "fail"}))
    assert "has moved on" in stale["message"]
    assert "ends failed" in press(console, sim, "fail")["forms"]["text/plain"]
    assert stage(sim) == "Refused"


@pytest.mark.parametrize(
    "case",
    ["union-match", "effects/budget-alone", "channels/email", "compose/attached-children", "flow/through-a-timer"],
)
def test_buttons_pressed_at_random_do_what_they_say(case):
    sim = Program.from_path(CASES / f"{case}.poly").simulate()
    press_at_random(sim, Random(0), 15)
    assert sim.replay().verdict == "CLEAN"
