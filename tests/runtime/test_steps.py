"""Steps, timers, messages and children."""

import pytest

from polynb.runtime.claims import Verified
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.events import Event
from polynb.trust import records
from polynb.trust.digests import digest
from tests.support.running import AGENT, PERSON, Rig
from tests.support.stores import on_both

pytestmark = on_both

COUNTER = """
module tally
enum Role { Guest, Staff }
claims Who { role: Role, id: Principal }
service machine Counter {
  state { n : 0..3 = 0  note : Content = none  last : Principal = none }
  action Add(by: 1..2)
  action Idle()
  action Note(body: Content, text: string check { "a" } disclosed)
  action Reset()
  action Later()
  action Never()
  on Add(by) { n' = n + by }
  on Note(body, text) { note' = body }
  on Reset by who: Who { require who.role is Staff else reject "staff-only"  n' = 0  last' = who.id }
  on Later { after 5s -> Add(1) as t  after 6s -> Reset() as r }
  on Never { cancel t  cancel r }
}
"""
FAMILY = """
module home
machine Parent {
  state { over : bool = false  done : 0..2 = 0 }
  terminal over
  action Begin()
  action Poke()
  action Stop()
  action Finished()
  on Begin { spawn Child as a on complete -> Finished on parent terminal -> Quit
             spawn Child as b on complete -> Finished on parent terminal -> Quit }
  on Poke { signal a -> Quit() }
  on Stop { over' = true }
  on Finished { done' = done + 1 }
}
machine Child {
  state { over : bool = false }
  terminal over
  action Quit()
  on Quit { over' = true }
}
"""
POST = """
module post
service machine Office {
  state { peer : Ref<Clerk> = none  replies : 0..9 = 0  why : string check { "", "denied" } = "" }
  action Hire()
  action Write(to: Ref<Clerk>)
  action Reply()
  action SendDenied(reason: string check { "denied" })
  on Hire { spawn detached Clerk as c -> Start(self)  peer' = c }
  on Write(to) { send to <- Ping() }
  on Reply { replies' = replies + 1 }
  on SendDenied(reason) { why' = reason }
}
service machine Clerk {
  state { boss : Ref<Office> = none }
  action Start(boss: Ref<Office>)
  action Ping()
  on Start(boss) { boss' = boss }
  on Ping { send boss <- Reply() }
}
"""


@pytest.fixture
def rig():
    rig = Rig(COUNTER)
    rig.create("Counter", id="c")
    return rig


def test_each_result_is_journaled_and_any_past_state_can_be_read(rig):
    results = [rig.dispatch("c", *each) for each in (["Add", {"by": 2}], ["Idle"], ["Reset"])]
    assert [(each.step_kind, each.reject_reason, each.seq) for each in results] == [
        ("accepted", None, 1),
        ("unhandled", None, 2),
        ("rejected", "claims-unverified", 3),
    ]
    assert [rig.state("c", seq)["n"] for seq in range(4)] == [0, 2, 2, 2]


@pytest.mark.parametrize("text", ["", "naïve \U0001f600 \u2028", '"\\\b\f\n\r\t\x01\x1f\x7f</script>'])
def test_an_event_is_hashed_as_the_canonical_json_of_its_other_fields(rig, text):
    rig.dispatch("c", "Note", {"body": None, "text": text}, action_id=f"id {text}")
    for row in rig.rows("events"):
        event = Event(*row[1:-2])
        fields = event._asdict() | {"body": event.read()}
        assert fields.pop("hash") == digest(fields)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["nobody", "Idle"], "unknown-instance"),
        ([None, "Idle"], "unknown-instance"),
        (["c", "Ad"], "unknown-action"),
        (["c", "Add"], "ill-typed"),
        (["c", "Add", {"by": 3}], "ill-typed"),
        (["c", "Add", {"by": True}], "ill-typed"),
        (["c", "Add", {"by": 1.0}], "ill-typed"),
        (["c", "Add", {"by": 1, "more": 1}], "ill-typed"),
        (["c", "Add", [1]], "ill-typed"),
        (["c", "Note", {"body": None, "text": "\ud800"}], "ill-typed"),
    ],
)
def test_a_refused_dispatch_takes_no_step_and_is_audited(rig, arguments, reason):
    with pytest.raises(RefusedDispatch) as refusal:
        rig.dispatch(*arguments)
    assert [refusal.value.reason, *(row.reason for row in rig.rows("audit"))] == [reason, reason]
    assert rig.events("step") == []


def test_a_step_names_only_stored_bodies_and_the_journal_holds_none(rig):
    assert rig.dispatch("c", "Note", {"body": "dear diary", "text": "a"}).reject_reason == "content-missing"
    body = rig.put_content("a secret")
    assert rig.dispatch("c", "Note", {"body": body, "text": "a"}).state["note"] == body
    assert "a secret" not in str(rig.rows("events"))
    assert "dear diary" not in str(rig.rows("events"))


def test_a_host_reads_a_body_back_as_it_was_stored(rig):
    for body in ("naïve\r\n", b"\xff\x00", ""):
        assert rig.get_content(rig.put_content(body)) == body
    for unknown in ("sha256:" + "0" * 64, None):
        with pytest.raises(KeyError, match="no body is stored"):
            rig.get_content(unknown)


def test_an_escape_commits_nothing_and_poisons(rig):
    results = [rig.dispatch("c", "Add", {"by": by}) for by in (2, 2, 1)]
    assert [(each.reject_reason, each.state["n"]) for each in results] == [(None, 2), ("poisoned", 2), ("poisoned", 2)]
    assert rig.instances("Counter")[0].status == "poisoned"


def test_an_override_may_leave_a_principal_empty(rig):
    assert rig.create("Counter", overrides={"last": None}).state["last"] is None
    for overrides in (["last"], {"last": "ada"}):
        with pytest.raises(RefusedDispatch):
            rig.create("Counter", overrides=overrides)


def test_an_invocation_gives_one_dispatch_a_persons_claims(rig):
    def reset(action_id, signer=PERSON):
        record = records.sign("invocation", records.invocation_subject("c", "Reset", {}, "r1"), signer, "now")
        return rig.dispatch("c", "Reset", action_id=action_id, credentials=record.to_dict())

    assert [reset(None).reject_reason, reset("r2").reject_reason] == ["claims-unverified"] * 2
    assert reset("r1").state["last"] == "ada"
    record = records.sign("invocation", records.invocation_subject("c", "Reset", {}, "r3"), AGENT, "now")
    assert rig.dispatch("c", "Reset", action_id="r3", credentials=record).reject_reason == "claims-unverified"


def test_a_verifier_gives_the_claims():
    known = {"t1": Verified({"role": "Guest", "id": "u", "extra": 1.5}), "t2": {"role": "King", "id": "u"}}
    rig = Rig(COUNTER, verifier=lambda token, request: known.get(token))
    rig.create("Counter", id="c")
    reasons = [rig.dispatch("c", "Reset", credentials=token).reject_reason for token in ("t1", "t2", "t3")]
    assert reasons == ["staff-only", "claims-unverified", "claims-unverified"]


def test_a_timer_is_replaced_cancelled_or_fires_once_and_carries_no_claims(rig):
    for action in ("Later", "Never", "Later"):
        rig.dispatch("c", action)
    rig.clock.advance(4000)
    rig.dispatch("c", "Later")
    rig.clock.advance(4999)
    assert [each.why for each in rig.run_until_idle()] == ["timer", "timer"]
    rig.clock.advance(2000)
    assert rig.run_until_idle() == []
    fired = [(each["action"], each["reason"]) for each in rig.events("step") if each["via"] == "timer"]
    assert fired == [("Add", None), ("Reset", "claims-unverified")]


def test_a_cascade_commits_with_its_step_and_only_the_runtime_completes_a_child():
    rig = Rig(FAMILY)
    rig.create("Parent", id="p")
    rig.dispatch("p", "Begin")
    rig.dispatch("p", "Poke")
    assert rig.state("p")["done"] == 1
    with pytest.raises(RefusedDispatch, match="only the runtime"):
        rig.dispatch("p", "Finished")
    rig.dispatch("p", "Stop")
    assert {each.id: each.status for each in rig.instances()} == dict.fromkeys(["p", "p/a", "p/b"], "terminal")
    assert rig.events("step", "p")[-1]["reason"] == "terminal"


@pytest.mark.parametrize(("actions", "code"), [(["Poke"], "PL5104"), (["Begin", "Begin"], "PL5101")])
def test_a_step_that_the_checker_cuts_poisons(actions, code):
    rig = Rig(FAMILY)
    rig.create("Parent", id="p")
    assert [rig.dispatch("p", action) for action in actions][-1].reject_reason == "poisoned"
    assert rig.events("step")[-1]["fault"]["code"] == code


def test_nothing_overtakes_a_creation_action():
    rig = Rig(POST)
    rig.create("Office", id="o")
    rig.dispatch("o", "Hire")
    assert rig.dispatch("o/c", "Ping").state == {"boss": "o"}
    assert rig.run_until_idle() == []
    assert [(each["action"], each["actionId"]) for each in rig.events("step", "o/c")] == [
        ("Start", "o:1:0"),
        ("Ping", None),
    ]
    assert rig.state("o")["replies"] == 1


@pytest.mark.parametrize("address", [None, "gone"])
def test_a_message_to_nobody_is_dead_lettered(address):
    rig = Rig(POST)
    rig.create("Office", id="o")
    rig.dispatch("o", "Write", {"to": address})
    assert rig.run_until_idle() == []
    assert rig.events()[-1] == {"what": "dead-letter", "intent": "o:1:0", "to": address, "action": "Ping"}


def test_a_denied_message_to_another_scope_comes_back():
    apart = """
    configuration two { o: Office  c: Clerk { boss: o } scope "far"
      inputs { o.Write }  bounds { transit 2, instances 3 } }
    policy wall { scope "post" obligation none-out "No mail leaves."
      rule { require proposal.kind != "send" else deny } }
    """
    rig = Rig(POST + apart)
    rig.create("Office", id="o")
    with pytest.raises(RefusedDispatch, match="needs a `scope`"):
        rig.create("Clerk")
    rig.create("Clerk", id="c", scope="far", overrides={"boss": "o"})
    rig.dispatch("o", "Write", {"to": "c"})
    rig.dispatch("c", "Ping")
    assert rig.run_until_idle() == []
    assert rig.state("o") == {"peer": None, "replies": 1, "why": "denied"}
