"""What the checker calls a leak is denied when it is run, and its clean twin is not."""

import re
from pathlib import Path

import pytest

from polynb.model.domains import Input
from polynb.model.flow import source_of
from polynb.runtime.cascade import Delivery
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Returned
from polynb.runtime.models.calls import all_calls, performer_key
from tests.sources.desk import Shelf, Watched, desk
from tests.support.edits import edited
from tests.support.stores import on_both

pytestmark = on_both

CASES = Path(__file__).parent.parent / "cases"
ASK, ASK_FOR_ANA = [("Ask", {})], [("Ask", {"who": "ana"})]
LEAKS = {
    "flow/every-principal-is-no-owner": ASK_FOR_ANA,
    "flow/items-left-to-the-handler": ASK,
    "flow/memory-widens-an-audience": ASK_FOR_ANA,
    "flow/model-above-its-audience": ASK,
    "flow/owner-reads-the-memory": ASK,
    "flow/shared-outcome": ASK,
    "flow/through-a-child": ASK,
    "flow/through-a-message": ASK,
    "flow/through-a-timer": ASK,
    "flow/through-an-effect-and-a-map": [*ASK, ("Publish", {})],
}


def texts(case):
    text = (CASES / f"{case}.poly").read_text()
    old, new = re.search(r"// clean with: (.*) => (.*)", text).groups()
    program = text[text.index("\nmodule") :]
    return program, edited(program, old, new)


def answering(answer):
    return lambda _: {"answer": answer}


def started(text):
    rig = Watched(text, verifier=lambda given, _: given)
    model = rig.kernel.build.model
    for machine in model.machines.values():
        for effect in machine.effects:
            if (source := source_of(model, machine, effect)) is None:
                rig.kernel.performers[effect.kind] = lambda _: Returned({"text": "words", "subject": "ana", "rows": []})
            elif source.kind != "memory":
                rig.connect_source(source.name, Shelf(rig.clock, [("1", "ana", "private")]))
    for decision, call in all_calls(rig.kernel.build):
        rig.provide(call.provider, answering(decision.name == "judge" or "words"))
    return rig


def denials(rig):
    rig.run_until_idle()
    rig.clock.advance(3_600_000)
    rig.run_until_idle()
    rig.audited()
    return [each["reason"] for each in rig.events("verdict") if each["verdict"] != "allow"]


def denials_of(text, dispatches):
    rig = started(text)
    board = {"board": rig.create("Board").id} if "configuration office" in text else None
    rig.create("Desk", id="d", overrides=board)
    for action, data in dispatches:
        assert rig.dispatch("d", action, data).step_kind == "accepted"
        # The leak of a shared outcome needs the plain effect to answer first.
        retrieve = rig.kernel.performers.pop("source.hr.retrieve", None)
        rig.run_until_idle()
        rig.kernel.performers |= {"source.hr.retrieve": retrieve} if retrieve else {}
        rig.run_until_idle()
    return denials(rig), len(rig.events("verdict"))


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_denied_and_its_clean_twin_is_not(case):
    leaky, clean = (denials_of(text, LEAKS[case]) for text in texts(case))
    assert (leaky[0], clean[0]) == (["audience"], [])
    assert leaky[1] == clean[1] > 1


@pytest.mark.parametrize(
    ("twin", "guess", "denied"), [(0, "words", ["audience"]), (1, "words", ["audience"]), (1, "no", [])]
)
def test_equal_bodies_are_one_body_with_both_taints(twin, guess, denied):
    rig = started(texts("flow/equal-bodies-differ-in-taint")[twin])
    rig.dispatch(rig.create("Desk", id="d").id, "Ask")
    rig.run_until_idle()
    rig.dispatch("d", "Guess", {"guess": rig.put_content(guess)})
    assert denials(rig) == denied


@pytest.mark.parametrize(("twin", "denied"), [(0, ["audience"]), (1, [])])
def test_only_the_principal_of_a_thread_gets_their_data_in_it(twin, denied):

    rig = started(texts("flow/desk-answers-a-stranger")[twin])
    rig.dispatch(rig.create("Desk", id="d").id, "Start")
    rig.run_until_idle()
    data = {"from": "wa-1", "body": rig.put_content("where is my order?")}
    with rig.kernel.commit(Commit.STEP) as work:
        inbound = Input("Inbound", data, {"verified": "Verified", "principal": "ana"})
        rig.kernel.steps.take(work, Delivery(work.known("d/chat"), inbound, "channel"), None)
    assert denials(rig) == denied
    assert rig.events("verdict", "d/chat")


@pytest.mark.parametrize(("addressee", "denied"), [("ana", []), ("bo", ["audience"])])
def test_one_patient_is_not_sent_anothers_results(addressee, denied):
    rig = started((CASES / "effects/cross-account-leak.poly").read_text())
    del rig.kernel.performers[performer_key("large")]
    rig.dispatch(rig.create("Letter", id="d").id, "Begin", {"person": "ana"})
    rig.run_until_idle()
    rig.dispatch("d", "Switch", {"person": addressee})
    rig.provide("large", answering("words"))
    assert (denials(rig), rig.last("verdict")["kind"]) == (denied, "letter.mail")


@pytest.mark.parametrize(("role", "reason"), [("member", "audience"), ("staff", "allow")])
def test_the_class_in_the_claims_comes_before_the_effects_own(role, reason):
    rig = desk()
    assert rig.do("Peek", {"user": "cy", "role": role}, rows=rig.get("Look", who="ana")) == reason


@pytest.mark.parametrize(("user", "reason"), [("cy", "allow"), ("di", "audience")])
def test_the_claims_class_counts_only_for_the_claimant(user, reason):
    rig = desk("on Show {", "on Show by caller: Caller {")
    assert rig.do("Show", {"user": user, "role": "staff"}, who="cy", rows=rig.get("Look", who="ana")) == reason


def test_nobody_is_the_only_owner_of_everyones_rows():
    rig = desk()
    assert rig.do("Show", who="*", rows=rig.get("LookAll")) == "audience"


def test_those_who_retrieve_the_same_rows_do_not_taint_each_other():
    rig = desk(rows=[("o1", "ana", "text")])
    sets = {who: rig.get("Look", who=who) for who in ("ana", "cy", "di")}
    rig.get("LookAll")
    assert [rig.do("Show", who=who, rows=rows) for who, rows in sets.items()] == ["allow"] * 3


def test_storing_a_body_again_does_not_lower_its_taint():
    rig = desk()
    rig.do("Render", rows=rig.get("Look", who="ana"))
    assert rig.do("Post", text=rig.put_content("Dear ana's order")) == "audience"
