"""Global steps, and the safety findings of a configuration."""

import pytest

from polynb import reference, syntax
from polynb.syntax import tree
from tests.reference.systems import after, configuration, findings, judge, offered, program, replayed, walk
from tests.support.known_answers import CASES, read_header

COMPOSED = [path for path in sorted((CASES / "compose").glob("*.poly")) if not read_header(path).options]


def talk(receiver, sender="", scope="", lines="", sent="Ping(2)"):
    """`a` sends one message to `b`."""
    return configuration(f"""
        claims Who {{ admin: bool }}
        service machine A {{ state {{ to: Ref<B> = none  done: bool = false }}  action Go()  {sender}
          on Go {{ require !done else reject "done"  done' = true  send to <- {sent} }} }}
        service machine B {{ state {{ n: 0..2 = 0 }}  {receiver} }}
        configuration c {{ a: A {{ to: b }}  b: B {scope}  inputs {{ a.Go }}  bounds {{ transit 1 }}  {lines} }}""")


PING = "action Ping(k: 0..2)  on Ping { n' = k }"


def systems(module):
    """The module's configurations by name, and its families under None."""
    whole = reference.Program([module])
    for node in module.declarations:
        if isinstance(node, tree.Configuration):
            yield node.name.text, whole.configuration(module.name.text, node.name.text)
        elif any(isinstance(part, tree.Spawn) and not part.detached for part in tree.walk(node)):
            yield None, whole.family(module.name.text, node.name.text)


@pytest.mark.parametrize("path", COMPOSED, ids=lambda path: path.stem)
def test_known_answers(path):
    header, codes = read_header(path), set()
    for name, system in systems(syntax.parse(path.read_text(encoding="utf-8"))):
        summary = system.check()
        codes |= {code for code, _, _ in replayed(system, summary)}
        assert header.states.get(name, summary.states) == summary.states
        assert int(header.notes.get("transitions", summary.transitions)) == summary.transitions
        assert header.notes.get("vacuous", "") == " ".join(summary.vacuous)
        assert not summary.findings or header.witness in (None, len(summary.findings[0].inputs))
        for index in range(min(summary.states, 200)):
            posts = [None if target < 0 else system.state(target) for target in system.targets(index)]
            assert posts == [step.post for step in system.steps(system.state(index))]
    # The header's other codes may come from a machine alone.
    assert {code for code in header.codes if code.startswith("PL5")} <= codes <= set(header.codes)


@pytest.mark.parametrize(
    ("receiver", "expected"),
    [
        (PING, []),
        ("action Ping(k: 0..2)", [("PL5102", "B.Ping")]),
        ("action Ping(k: 0..2 check 0..1)  on Ping { n' = k }", [("PL5408", "B.Ping")]),
        ("action Ping(k: 0..2 check 0..1 disclosed)  on Ping { n' = k }", []),
        ("action Ping(k: 0..1)", [("PL5408", "B.Ping")]),
        ("action Ping(k: 0..2)  on Ping { n' = k + 1 }", [("PL3102", "B.n")]),
        (f"{PING}  invariant low: n < 2", [("PL3001", "b.low")]),
        (f"{PING}  step property slow: post.n <= n + 1", [("PL3002", "b.slow")]),
        (
            """action Ping(k: 0..2)  on Ping by w: Who { n' = k }
               reject property heard: !rejected("claims-unverified")""",
            [("PL3003", "b.heard")],
        ),
    ],
)
def test_what_a_delivery_shows(receiver, expected):
    assert findings(talk(receiver)) == [(*fault, "Go@a deliver:Ping(2)@b") for fault in expected]


def test_a_crossing_message_is_delivered_denied_or_escalated():
    system = talk(PING, scope='scope "far"')
    message = {"to": "b", "action": "Ping", "data": {"k": 2}, "from": "a"}
    assert after(system, "Go@a")["(transit)"] == [message]
    assert offered(system, after(system, "Go@a")) == [
        "Go@a",
        "deliver:Ping(2)@b",
        "deny:Ping(2)@b",
        "escalate:Ping(2)@b",
    ]
    marked = after(system, "Go@a escalate:Ping(2)@b")
    assert marked["(transit)"] == [message | {"escalated": True}]
    assert offered(system, marked) == ["Go@a", "deliver:Ping(2)@b", "deny:Ping(2)@b"]
    assert after(system, "Go@a escalate:Ping(2)@b deny:Ping(2)@b")["(transit)"] == [
        {"to": "a", "action": "SendDenied", "data": {"to": "b", "action": "Ping", "reason": "escalation-timeout"}}
    ]
    assert findings(system) == []


@pytest.mark.parametrize(
    ("params", "data", "result"),
    [
        ("", {}, "accepted"),
        ('reason: string check { "denied", "escalation-timeout" }', {"reason": "denied"}, "accepted"),
        ('who: string check { "b" }, reason: string check { "Ping" }', {"who": "b", "reason": "Ping"}, "accepted"),
        ("to: bool, action: bool, reason: bool", {"to": "b", "action": "Ping", "reason": "denied"}, "rejected"),
    ],
)
def test_a_denial_fills_the_parameters_that_the_sender_declares(params, data, result):
    system = talk(PING, f"action SendDenied({params})  on SendDenied {{ done' = false }}", 'scope "far"')
    last = system.steps(after(system, "Go@a deny:Ping(2)@b"))[-1]
    assert (last.move.data, last.result, findings(system)) == (data, result, [])


def test_an_origin_follows_messages_and_not_timers():
    system = configuration("""
        claims Who { admin: bool }
        service machine A { state { n: 0..1 = 0  me: Ref<A> = none }
          action Go()  action Hop()  action Ring()  action End()
          on Go by w: Who { require n == 0 && w.admin else reject "no"  n' = 1  send me <- Hop() }
          on Hop { send me <- End()  after 1s -> Ring() as t }
          on Ring { send me <- End() }  on End { n' = n } }
        configuration c { a: A { me: a }  inputs { a.Go }  bounds { transit 2 } }""")
    state = system.steps(system.initial)[1].post
    state = system.steps(state)[-1].post
    assert state["(timers)"] == {"a": {"t": {"action": "Ring", "data": {}}}}
    fired = system.steps(state)[2]
    assert (fired.move.via, fired.move.timer) == ("timer", "t")
    origin = {"action": "m.A.Go", "claims": {"admin": True}}
    end = {"to": "a", "action": "End", "data": {}}
    assert fired.post == {"a": {"n": 1, "me": "a"}, "(transit)": [end, end | {"origin": origin}]}


def test_a_rejected_timer_is_used_up_and_does_not_prevent_being_stuck():
    system = configuration("""
        machine A { state { n: 0..2 = 0 }  terminal n == 2  action Go()  action Ring()
          on Go { require n == 0 else reject "no"  n' = 1  after 1s -> Ring() as t }
          on Ring { require n == 0 else reject "late"  n' = 2 } }
        configuration c { a: A  inputs { a.Go }  bounds { transit 1 } }""")
    last = walk(system, "Go@a timer:Ring@a")[-1]
    assert (last.result, last.post) == ("rejected", {"a": {"n": 1}, "(transit)": []})
    assert findings(system) == [("PL5402", "", "Go@a")]


SPAWNING = """
    service machine A {{ state {{ n: 0..1 = 0 }}  action Make(i: 0..1)  action Poke(to: Ref<K>)
      on Make {{ spawn detached K as k[i] -> Wake() }}  on Poke {{ send to <- Nudge() }} }}
    service machine K {{ state {{ up: bool = false }}  action Wake()  action Nudge()
      on Wake {{ up' = true }}  on Nudge {{ up' = up }} }}
    configuration c {{ a: A  inputs {{ K[*].Nudge, a.Make, a.Poke, a.Make }}  bounds {{ {bounds} }}  {lines} }}"""


def test_a_new_instance_takes_its_creation_message_first():
    system = configuration(SPAWNING.format(bounds="transit 2, instances 3", lines=""))
    inputs = ["Make(0)@a", "Make(1)@a", "Poke(None)@a", "Poke(a/k1)@a"]
    assert offered(system, after(system, "Make(1)@a Poke(a/k1)@a")) == [*inputs, "deliver:Wake@a/k1"]
    born = after(system, "Make(1)@a Poke(a/k1)@a deliver:Wake@a/k1")
    assert offered(system, born) == ["Nudge@a/k1", *inputs, "deliver:Nudge@a/k1"]
    assert list(after(system, "Make(1)@a Make(0)@a")) == ["a", "a/k0", "a/k1", "(transit)"]


def test_collisions_bounds_and_lost_messages():
    assert findings(configuration(SPAWNING.format(bounds="transit 1, instances 2", lines=""))) == [
        ("PL5101", "k0", "Make(0)@a Make(0)@a"),
        ("PL5101", "k1", "Make(1)@a Make(1)@a"),
        ("PL5301", "", "Make(0)@a Make(1)@a"),
        ("PL5302", "", "Make(0)@a Make(1)@a"),
        ("PL5404", "A.Poke", "Poke(None)@a"),
    ]


@pytest.mark.parametrize(
    ("body", "witness"),
    [
        ("count(K[*].up) < 1", "Make(0)@a deliver:Wake@a/k0"),
        ("forall i in K: i == 0", "Make(0)@a Make(1)@a"),
        ("forall i in K: K[i].up == init(K[i].up)", "Make(0)@a deliver:Wake@a/k0"),
        ("init(count(!K[*].up)) == 0 && all(K[*].up || a.n == 0)", None),
        ("exists i in K: true", ""),
    ],
)
def test_properties_of_a_spawned_group(body, witness):
    system = configuration(SPAWNING.format(bounds="transit 2, instances 3", lines=f"invariant it: {body}"))
    assert next((found for code, _, found in findings(system) if code == "PL5401"), None) == witness


def test_declared_groups_overrides_and_vacuity():
    system = configuration("""
        enum Mode { Off, On }  type Box = { size: 0..2 }
        service machine A { state { mode: Mode = Off  box: Box = { size: 0 }  peers: map<0..1, Ref<A>> = [none, none] }
          action Go()  on Go { mode' = On } }
        configuration c { g[2]: A { box: { size: 1 }, peers: [g[1], x] }  x: A  inputs { g[1].Go }  bounds { transit 1 }
          invariant sizes: sum(g[*].box.size) + x.box.size == 2
          invariant same: g[0].mode == g[1].mode
          invariant tested: forall i in g: g[i] is On implies i == 1
          invariant idle: forall i in g: g[i] is On implies x is On implies false }""")
    assert system.initial["g[0]"] == {"mode": "Off", "box": {"size": 1}, "peers": ["g[1]", "x"]}
    assert findings(system) == [("PL5401", "same", "Go@g[1]")]
    assert system.check().vacuous == ("idle",)


def test_a_machine_can_start_from_another_state():
    text = "service machine M { state { n: 0..3 = 0 }  action Up()  on Up { n' = n % 2 + 2 }  invariant it: n != 1 }"
    summary = program(text).machine("m", "M", initial={"n": 1}).check()
    assert (summary.states, summary.findings) == (2, (reference.Finding("PL3001", "it", ()),))


def test_forged_witnesses_are_refused():
    system = talk(PING, lines="invariant it: b.n == 0")
    assert judge(system, "PL5401", "it", "Go@a deliver:Ping(2)@b") is None
    assert "does not show" in judge(system, "PL5401", "it", "Go@a")
    assert "does not show" in judge(system, "PL5402", "", "Go@a deliver:Ping(2)@b")
    [finding] = system.check().findings
    states = [step.post for step in walk(system, "Go@a deliver:Ping(2)@b")]
    assert "not offered" in system.replay(finding._replace(inputs=finding.inputs[1:]), states[1:])
    assert "leads to" in system.replay(finding, [states[0], states[0]])
    assert "2 steps and 1 states" in system.replay(finding, states[:1])
    assert "no witness" in system.replay(finding._replace(inputs=None), [])


def test_nothing_follows_a_cut_step():
    system = talk("action Ping(k: 0..2)  on Ping { n' = k + 1 }")
    [finding] = system.check().findings
    sent = after(system, "Go@a")
    assert system.replay(finding, [sent, {"anything": 1}]) is None
    assert "is cut" in system.replay(finding._replace(inputs=(*finding.inputs, finding.inputs[1])), [sent] * 3)
