"""Channel expansion, and a channel's configuration."""

import pytest

from polynb import reference, syntax
from tests.reference.systems import after, offered, program, replayed
from tests.support.known_answers import CASES

OPENED = "Start@app deliver:Open(app)@app/c"


def desk(kind="whatsapp", line="", heard="on Heard { emit c.reply(body: none) }", more=""):
    return program(f"""
        claims Who {{ principal: Principal }}
        channel c: {kind} {{ thread "t"  {line}  starts Desk.Start  Message -> Desk.Heard
          Delivered -> Desk.Went  Rejected -> Desk.Barred  Failed -> Desk.Lost }}
        service machine Desk {{ state {{ open: bool = false  last: Principal = none }}
          action Start()  action Heard(body: Content)  action Went()  action Lost()
          action Barred(reason: string check {{ "window-closed" }})
          on Start {{ require !open else reject "started"  open' = true }}
          on Went {{ }}  on Barred {{ }}  on Lost {{ }}  {heard} }}
        {more}""")


@pytest.mark.parametrize(
    ("kind", "states", "transitions", "with_principal"),
    [
        ("whatsapp", 342, 10_602, 16_074),
        ("slack", 666, 41_958, 73_926),
        ("sms", 342, 32_148, 59_508),
        ("email", 1_026, 63_612, 112_860),
        ("webhook", 603, 18_693, 28_341),
    ],
)
def test_a_conversation_alone_has_its_published_counts(kind, states, transitions, with_principal):
    summary = desk(kind).machine("m.c", "Conversation").check()
    assert (summary.states, summary.transitions) == (states, transitions)
    assert states * desk(kind, "principal from principal").machine("m.c", "Conversation").input_count == with_principal


def test_the_application_spawns_its_conversation_and_acknowledges_receipts():
    app = desk().machine("m", "Desk")
    [spawn] = app.step(app.initial, reference.Input("Start", {})).intents
    assert (spawn["machine"], spawn["key"], spawn["data"]) == ("m.c.Conversation", "c", {"app": "self"})
    ack = {"op": "send", "to": "self/c", "action": "Ack", "data": {}}
    assert app.step(app.initial, reference.Input("Lost", {})).intents == (ack,)


def test_the_first_inbound_fixes_the_principal_and_a_bound_handler_sees_it():
    whole = desk(line="principal from principal", heard="on Heard by who: Who { last' = who.principal }")
    system = whole.configuration("m", "c")
    assert offered(system, after(system, "Start@app")) == ["Start@app", "deliver:Open(app)@app/c"]
    steps = system.steps(after(system, OPENED))
    assert len(steps) == 1 + 32 + 2
    state = next(step.post for step in steps if step.move.claims == {"verified": "Verified", "principal": "p2"})
    assert state["(principals)"] == {"app/c": "p2"}
    assert state["(transit)"][0]["origin"]["action"] == "m.c.Conversation.Inbound"
    steps = system.steps(state)
    assert {step.move.claims["principal"] for step in steps if step.move.claims} == {"p2"}
    assert steps[-1].post["app"]["last"] == "p2"


def test_an_outcome_is_offered_only_while_it_is_pending():
    heard = """action Found()  effect look() { labels { read:store } ok -> Found() failed -> Found() }
               on Heard { emit look() }  on Found { reject "late" }"""
    system = desk(heard=heard).configuration("m", "c")
    asked = after(system, f"{OPENED} Inbound(wa-1,None)@app/c deliver:Heard(None)@app")
    assert asked["(pending)"] == {"look": 1}
    [outcome] = [step for step in system.steps(asked) if step.move.via == "outcome"]
    assert outcome.result == "rejected"
    assert "outcome:Found@app" not in offered(system, outcome.post)


def test_a_declared_configuration_makes_room_for_conversations():
    declared = "configuration two { d[2]: Desk  inputs { d[*].Start }  bounds { transit 2 } }"
    system = desk(more=declared).configuration("m", "two")
    state = after(system, "Start@d[0] Start@d[1] deliver:Open(d[1])@d[1]/c")
    assert {step.move.target for step in system.steps(state) if step.move.action == "Inbound"} == {"d[1]/c"}


def test_a_channel_and_a_configuration_may_share_a_name():
    whole = desk(more="configuration c { d: Desk  bounds { transit 2 } }")
    assert [next(iter(whole.configuration("m", name).initial)) for name in ("c", "channel c")] == ["d", "app"]


def case(name):
    module = syntax.parse((CASES / "channels" / f"{name}.poly").read_text(encoding="utf-8"))
    return reference.Program([module]), module.name.text


@pytest.mark.parametrize(
    ("name", "configuration", "expected"),
    [
        ("webhook", "chat", set()),
        ("outcome-rejected", "chat", {("PL5409", "Desk.Found")}),
        ("receipt-rejected", "chat", {("PL5406", "Desk.Lost")}),
        ("fourth-pending-intent", "chat", {("PL3901", "look")}),
        ("reply-before-start", "early", {("PL5404", "Desk.Nudge")}),
        ("reply-refused", "chat", {("PL5407", "chat.Conversation.Template")}),
    ],
)
def test_known_answers(name, configuration, expected):
    whole, module = case(name)
    system = whole.configuration(module, configuration)
    assert {found[:2] for found in replayed(system, system.check())} == expected


@pytest.mark.parametrize(("name", "live"), [("hook", ["app/hook"]), ("chat+hook", ["app/chat", "app/hook"])])
def test_only_the_named_channels_get_inputs(name, live):
    whole, module = case("two-channels")
    system = whole.configuration(module, name)
    state = after(system, "Start@app deliver:Open(app)@app/chat deliver:Open(app)@app/hook")
    targets = [step.move.target for step in system.steps(state)]
    assert list(dict.fromkeys(targets)) == ["app", *live]
    assert targets.count("app") == 1
