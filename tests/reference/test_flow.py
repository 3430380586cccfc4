"""The flow search. Each count and witness here is worked out from the rules, not taken from a run."""

import pytest

from polynb.reference import Finding, Input
from polynb.reference.flow_rules import Arrival
from tests.reference import programs, systems
from tests.support.known_answers import CASES

SOURCES = """
audience { public < member < staff }
source hr: records { adapter "postgres" audience staff }
source wiki: documents { adapter "opensearch" audience public }
source orders: records { adapter "postgres" audience member owned }
source notes: memory { audience member owned }
source board: memory { audience member }
source vault: memory { audience staff }
claims Caller { user: Principal, role: Audience }
claims Pair { user: Principal, other: Principal, role: Audience }
"""
WRITE = """
decision write(rows: Items) -> Content { provider "p" timeout 1s ok(r) -> Written(r.answer) failed -> Lost() }
"""


def reader(retrieve, on_got, members="", state="", by=""):
    """A machine that retrieves once for `who`, and then runs `on_got` once."""
    return f"""
    machine M {{
      state {{ n: 0..3 = 0  asker: Principal = none {state} }}
      action Go(who: Principal)  action Got(rows: Items)
      effect look(who: Principal) {{ retrieve {retrieve} limit 1  ok(r) -> Got(r.items) }}
      on Go {{ require n == 0 else reject "no"  n' = 1  asker' = who  emit look(who) }}
      on Got {by} {{ require n == 1 else reject "no"  {on_got}  n' = 2 }}
      {members}
    }}"""


def writer(retrieve, on_written, members):
    """A reader that has a model write a body from the rows, and then runs `on_written` once."""
    handlers = f"""
      action Written(text: Content)  action Lost()
      on Written {{ require n == 2 else reject "no"  {on_written}  n' = 3 }}
      on Lost {{ require n == 2 else reject "no"  n' = 3 }}"""
    return reader(retrieve, "decide write(rows)", WRITE + handlers + members)


def alone(text, *others):
    return programs.machine(SOURCES + text, *others)


def findings(subject):
    """Each finding as its code, subject and actions, once it has been replayed."""
    found = subject.flow().findings
    assert [subject.replay_flow(finding) for finding in found] == [None] * len(found)
    return [(f.code, f.subject, " ".join(step.action for step in f.inputs)) for f in found]


def codes(subject):
    return [code for code, _, _ in findings(subject)]


def case(name):
    [machine] = programs.machines((CASES / "effects" / f"{name}.poly").read_text(encoding="utf-8")).values()
    return machine


def test_a_letter_goes_to_another_patient():
    letter = case("cross-account-leak")
    summary = letter.flow()
    # Idle, then Fetching, Posted and Dropped for 3 addressees, and Writing for 3 addressees with 3 owners' taints.
    assert (summary.states, summary.transitions) == (19, 19 * 15)
    assert programs.spell(summary.findings[0].inputs) == "Begin(p1) Fetched({'count': 0}) Switch(p2) Worded(c1)"
    assert findings(letter) == [("PL6831", "mail", "Begin Fetched Switch Worded")]
    assert {key: (top.audience, top.tainted, len(top.inputs)) for key, top in summary.highest.items()} == {
        ("emit", "fetch"): ("public", False, 1),
        ("decide", "word"): ("patient", True, 2),
        ("emit", "mail"): ("patient", True, 3),
    }


def test_staff_records_are_made_public():
    assert findings(case("items-made-public")) == [("PL6831", "post", "Go Got")]


@pytest.mark.parametrize(
    ("retrieve", "lines", "leaks"),
    [
        ("hr", "", False),  # Left to the handler.
        ("hr", "labels { egress:public } class none", True),
        ("hr", "audience member", True),
        ("hr", "audience staff", False),
        ("wiki", "audience public", False),
        ("orders where owner == who", "to who", False),
        ("orders where owner == who", "audience member", True),
        ("orders where owner == who", "audience staff", False),
        ("orders", "to who audience member", True),
        ("orders", "to who audience staff", False),
    ],
)
def test_who_may_read_items(retrieve, lines, leaks):
    text = reader(retrieve, "emit post(asker, rows)", f"effect post(who: Principal, rows: Items) {{ {lines} }}")
    assert codes(alone(text)) == ["PL6831"] * leaks


@pytest.mark.parametrize(
    ("claims", "condition", "lines", "leaks"),
    [
        ("Caller", "c.role is staff", "", False),
        ("Caller", "c.role is member", "", True),
        ("Caller", "c.role is staff && c.user == asker", "to who", False),
        ("Caller", "c.role is staff && c.user != asker", "to who", True),
        ("Caller", "c.role is member && c.user != asker", "to who audience staff", False),
        ("Caller", "c.role is member && c.user == asker", "to who audience staff", True),
        ("Pair", "c.role is staff && c.user == asker", "to who", True),
    ],
)
def test_claims_give_the_class_of_the_claimant(claims, condition, lines, leaks):
    post = f"effect post(who: Principal, rows: Items) {{ labels {{ egress:public }} class none {lines} }}"
    text = reader("hr", f'require {condition} else reject "no"  emit post(asker, rows)', post, by=f"by c: {claims}")
    assert codes(alone(text)) == ["PL6831"] * leaks


@pytest.mark.parametrize(("clause", "leaks"), [("", False), ("audience member", False), ("audience public", True)])
def test_a_decision_may_limit_the_class_and_ignores_owners(clause, leaks):
    judge = f"""action Said(yes: bool)  on Said {{ n' = n }}
    decision judge(rows: Items) -> bool {{
      provider "p" {clause} timeout 1s  ok(r) -> Said(r.answer)  failed -> Said(false)
    }}"""
    machine = alone(reader("orders", "decide judge(rows)", judge))
    assert findings(machine) == [("PL6831", "judge", "Go Got")] * leaks
    # A finite answer leaves nothing pending: the start, then two stages for each of 3 askers.
    assert machine.flow().states == 7
    assert machine.flow().highest["decide", "judge"].audience == "member"


@pytest.mark.parametrize(
    ("retrieve", "memory", "widens"),
    [
        ("orders where owner == who", "notes", False),
        ("orders where owner == who", "board", True),
        ("orders where owner == who", "vault", False),
        ("orders", "notes", True),
        ("hr", "notes", True),
        ("hr", "vault", False),
        ("wiki", "board", False),
    ],
)
def test_remember_may_not_widen_an_audience(retrieve, memory, widens):
    keep = f"effect keep(who: Principal, text: Content) {{ remember {memory} as derived about who }}"
    machine = alone(writer(retrieve, "emit keep(asker, text)", keep))
    assert findings(machine) == [("PL6832", "keep", "Go Got Written")] * widens


def test_a_taint_passes_through_a_plain_effect_and_a_map():
    members = """
      effect shorten(rows: Items) { ok(r) -> Short(r.text) }
      effect post(texts: map<0..1, Content>) { }
      action Short(text: Content)  action Post()
      on Short { texts' = texts with [1] = text }
      on Post { emit post(texts) }"""
    text = reader("hr", "emit shorten(rows)", members, state="texts: map<0..1, Content> = [none, none]")
    assert findings(alone(text)) == [("PL6831", "post", "Go Got Short Post")]


def test_equality_ignores_taint():
    members = """
      action Seen(same: Items)
      effect post(rows: Items) { audience public }
      on Seen { require same == kept && kept in { same } && !(kept != same) else reject "no"  emit post(kept) }"""
    text = reader("hr", "kept' = rows", members, state="kept: Items = none")
    assert findings(alone(text)) == [("PL6831", "post", "Go Got Seen")]


ASKS = """
machine M {
  state { }
  action Staff()  action Wiki()  action Got(rows: Items)
  effect staff() { retrieve hr limit 1  ok(r) -> Got(r.items) }
  effect open() { retrieve wiki limit 1  ok(r) -> Got(r.items) }
  on Staff { emit staff() }
  on Wiki { emit open() }
  on Got { reject "no" }
}"""


def test_a_fourth_pending_taint_is_cut_and_each_pending_taint_is_a_branch():
    machine = alone(ASKS)
    # 0..3 pending for each effect. Each of Got's 2 inputs has two branches in the 9 states where both have some.
    assert machine.flow()[:2] == (16, 16 * 4 + 9 * 2)
    assert findings(machine) == [
        ("PL3901", "staff", "Staff Staff Staff Staff"),
        ("PL3901", "open", "Wiki Wiki Wiki Wiki"),
    ]


def test_an_effect_that_shares_an_outcome_with_items_may_answer_first():
    text = """machine M {
      state { n: 0..3 = 0 }
      action Go()  action Got(rows: Items)
      effect look() { retrieve hr limit 1  ok(r) -> Got(r.items) }
      effect fetch() { ok(r) -> Got(r.rows) }
      effect post(rows: Items) { audience public }
      on Go { require n == 0 else reject "no"  n' = 1  emit look()  emit fetch() }
      on Got { require n in { 1, 2 } else reject "no"  n' = n + 1  if n == 2 { emit post(rows) } }
    }"""
    assert findings(alone(text)) == [("PL6831", "post", "Go Got Got")]


def test_an_effect_that_shares_only_a_bare_failure_leaves_nothing_pending():
    members = "action Ping()  action Lost()  effect ping() { failed -> Lost() }  on Ping { emit ping() }"
    text = reader("hr", "", members + "  on Lost { n' = 3 }").replace("Got(r.items)", "Got(r.items)  failed -> Lost()")
    assert findings(alone(text)) == []


def test_a_rejected_outcome_removes_its_taint():
    text = reader("hr", 'require false else reject "no"')
    assert alone(text).flow().states == 1 + 3 * 2


LATER = """
  action Later(rows: Items)
  effect post(rows: Items) { audience public }
  on Later { require n == 2 else reject "no"  n' = 3  emit post(rows) }"""


def test_a_timer_keeps_its_taint_in_a_machine_alone():
    arm = "after 1s -> Later(rows) as t"
    assert findings(alone(reader("hr", arm, LATER))) == [("PL6831", "post", "Go Got Later")]
    assert findings(alone(reader("hr", f"{arm}  cancel t", LATER))) == []


@pytest.mark.parametrize(
    ("retrieve", "on_got", "listed"),
    [
        ("orders where owner == who", "if rows.count > 0 { seen' = true }", True),
        ("hr", "kept' = rows  seen' = kept.count > 0", True),
        ("hr", "kept' = rows", False),
        ("hr", "seen' = kept.count > 0", False),
    ],
)
def test_counts_that_are_read(retrieve, on_got, listed):
    text = reader(retrieve, on_got, "invariant few: kept.count < 2", state="seen: bool = false  kept: Items = none")
    assert alone(text).flow().counts_read == ("look",) * listed


def test_a_count_may_be_read_where_a_timer_brings_the_items():
    members = """
      effect other() { retrieve wiki limit 1  ok(r) -> Later(r.items) }
      action Later(rows: Items)
      on Later { seen' = rows.count > 0 }"""
    text = reader("hr", "after 1s -> Later(rows) as t", members, state="seen: bool = false")
    assert alone(text).flow().counts_read == ("look",)


def test_a_count_of_the_claimants_own_items_is_not_listed():
    text = reader("orders where owner == who", "seen' = rows.count > 0", state="seen: bool = false")
    own = text.replace("on Go { require n == 0", "on Go by c: Caller { require n == 0 && who == c.user")
    assert alone(own).flow().counts_read == ()


SINK = """
machine Sink {
  state { done: bool = false }
  action Take(rows: Items)
  effect post(rows: Items) { audience %s }
  on Take { done' = true  emit post(rows) }
}"""
PAIR = "configuration c { a: M { peer: b }  b: %s  inputs { a.Go %s }  bounds { transit 1 } }"


def sender(source, sink="Sink"):
    return reader(source, "send peer <- Take(rows)", state=f"peer: Ref<{sink}> = none")


def test_a_taint_may_not_leave_what_is_checked_together():
    assert findings(alone(sender("hr") + SINK % "staff")) == [("PL6838", "Sink.Take", "Go Got")]
    assert findings(alone(sender("wiki") + SINK % "staff")) == []
    assert findings(alone(sender("hr") + SINK % "staff" + PAIR % ("Sink", ""))) == []


@pytest.mark.parametrize(("listed", "via"), [("", "outcome"), (", a.Got", "input")])
def test_a_configuration_follows_messages_and_offers_a_pending_outcome(listed, via):
    pair = systems.configuration(SOURCES + sender("hr") + SINK % "member" + PAIR % ("Sink", listed))
    summary = pair.flow()
    assert findings(pair) == [("PL6831", "Sink.post", "Go Got Take")]
    assert [move.via for move in summary.findings[0].inputs] == ["input", via, "deliver"]
    # For each of 3 askers: asked, 2 counts in transit, and delivered. Go has 3 inputs and Got has 2.
    assert (summary.states, summary.transitions) == (13, 13 * 5 + 6 if listed else 13 * 3 + 3 * 2 + 6)


@pytest.mark.parametrize(
    ("classes", "audience", "leaks"),
    [
        ("audience { low < member < top }", "member", False),
        ("audience { low < middle < top }", "middle", True),
        ("audience { low < middle < top }", "top", False),
    ],
)
def test_a_class_crosses_to_another_module_by_name(classes, audience, leaks):
    source = 'source club: records { adapter "postgres" audience member }'
    text = f"use n {SOURCES} {source} {sender('club', 'n.Sink')} {PAIR % ('n.Sink', '')}"
    assert codes(systems.configuration(text, f"module n {classes} {SINK % audience}")) == ["PL6831"] * leaks


def test_a_taint_passes_to_an_attached_child():
    parent = reader("hr", "spawn Sink as k -> Take(rows)").replace("machine M", "machine P")
    assert findings(systems.family(SOURCES + parent + SINK % "member")) == [("PL6831", "Sink.post", "Go Got")]
    assert findings(systems.family(SOURCES + parent + SINK % "staff")) == []


DESK = """
claims Sender { principal: Principal }
channel chat: webhook {
  adapter "a"  thread "{source}"  starts M.Start  %s
  Message -> M.Heard  Delivered -> M.Fine  Rejected -> M.Barred  Failed -> M.Broke
}
service machine M {
  state { n: 0..4 = 0 }
  action Start()  action Heard(body: Content)  action Got(rows: Items)  action Written(text: Content)  action Lost()
  action Fine()  action Barred(reason: string check { "endpoint-disabled" })  action Broke()
  effect look(who: Principal) { retrieve orders where owner == who limit 1  ok(r) -> Got(r.items) }
  on Start { require n == 0 else reject "no"  n' = 1 }
  on Heard by s: Sender { require n == 1 else reject "no"  n' = 2  emit look(s.principal) }
  on Got { n' = 3  decide write(rows) }
  on Written { n' = 4  emit chat.reply(body: text) }
  on Lost { n' = 4 }  on Fine { n' = n }  on Barred { n' = n }  on Broke { n' = n }
"""


@pytest.mark.parametrize(
    ("lines", "leaks"), [("principal from principal", False), ("audience member", True), ("audience staff", False)]
)
def test_a_reply_is_judged_with_the_thread_and_the_channel(lines, leaks):
    desk = systems.configuration(SOURCES + DESK % lines + WRITE + "}", name="chat")
    leak = ("PL6831", "chat.Conversation.send", "Start Open Inbound Heard Got Written Reply")
    assert findings(desk) == [leak] * leaks
    assert desk.flow().highest["emit", "chat.Conversation.send"].audience == "member"


def test_replay_refuses_a_wrong_witness():
    letter = case("cross-account-leak")
    [leak] = letter.flow().findings
    unswitched = leak._replace(inputs=leak.inputs[:2] + leak.inputs[3:])
    assert letter.replay_flow(unswitched) == "its end does not show PL6831 for `mail`"
    assert "not offered" in letter.replay_flow(leak._replace(inputs=(Input("Begin", {"person": "p9"}),)))
    assert "is cut" in alone(ASKS).replay_flow(Finding("PL3901", "staff", (Input("Staff", {}),) * 5))


def test_the_path_of_a_highest_class_replays():
    letter = case("cross-account-leak")
    path = letter.flow().highest["decide", "word"].inputs
    assert letter.replay_flow(Finding("highest", Arrival("decide", "word", 1, "patient", True), path)) is None
    assert letter.replay_flow(Finding("highest", Arrival("decide", "word", 2, "doctor", True), path))
