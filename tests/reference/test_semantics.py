"""Single steps: names, evaluation, the order of refusals, and intents."""

import pytest

from polynb.reference import Input, Step
from tests.reference.programs import machine


def post(subject, action, **data):
    return subject.step(subject.initial, Input(action, data)).post


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-7 / 2", -3),
        ("7 / -2", -3),
        ("-7 % 2", -1),
        ("7 % -2", 1),
        ("10 - 3 - 2", 5),
        ("2 + 3 * 4 % 5", 4),
        ("9007199254740991 / 3 - 3002399751580330", 0),
        (" + ".join(["1"] * 3000) + " - 2999", 1),
        ("-(" * 40 + "6" + ")" * 40, 6),
    ],
    ids=lambda value: str(value)[:30],
)
def test_arithmetic(expression, value):
    subject = machine(f"machine M {{ state {{ n: -9..9 = 0 }} action A() on A {{ n' = {expression} }} }}")
    assert post(subject, "A") == {"n": value}


def test_long_chains_cost_no_stack():
    either = " || ".join(f"n == {value}" for value in range(3000))
    both = " && ".join(f"(n == {value} implies n >= 0)" for value in range(3000))
    subject = machine(f"""service machine M {{ state {{ n: 0..1 = 0 }} action A(k: 0..9999)
        on A {{ require {either.replace("n ==", "k ==")} else reject "no"  n' = 1 }}
        invariant a: {either}  invariant b: {both} }}""")
    summary = subject.check()
    assert (summary.transitions, summary.findings, summary.vacuous) == (2 * 3001, (), ("b",))


def test_a_name_is_a_local_then_a_parameter_then_a_field_then_a_constructor():
    subject = machine("""
        enum Door { Open, Shut }  enum Shop { Shut, Open, none }
        machine M {
          state { door: Door = Open  Open: Door = Shut  shop: Shop = Open  n: 0..9 = 1 }
          action Field()  action Qualified()  action Hidden(n: 0..9)  action Local(n: 0..9)
          on Field { door' = Open  shop' = none }
          on Qualified { require door is Open else reject "shut"  Open' = Door.Open }
          on Hidden { n' = n + pre.n }
          on Local { if true { let n = 0  door' = Shut }  let n = n + 1  n' = n }
        }""")
    assert subject.initial == {"door": "Open", "Open": "Shut", "shop": "Open", "n": 1}
    assert post(subject, "Field") == subject.initial | {"door": "Shut", "shop": "none"}
    assert post(subject, "Qualified")["Open"] == "Open"
    assert post(subject, "Hidden", n=4)["n"] == 5
    assert post(subject, "Local", n=6)["n"] == 7


def test_compound_values_are_in_declared_order_however_they_are_written():
    subject = machine("""
        enum Side { L, R }  type Key = { a: bool, b: 0..3 }  type U = Nil | Two { x: 0..3, y: Side }
        machine M { state {
          r: Key = { b: 2, a: true }  u: U = Two { y: R, x: 1 }
          e: map<Side, 0..3> = { R: 1, Side.L: 0 }  l: map<0..1, Key> = { 1: { a: true, b: 1 }, 0: { b: 0, a: false } }
        } }""")
    assert repr(subject.initial) == repr(
        {
            "r": {"a": True, "b": 2},
            "u": {"$": "Two", "x": 1, "y": "R"},
            "e": {"L": 0, "R": 1},
            "l": [{"a": False, "b": 0}, {"a": True, "b": 1}],
        }
    )


def test_a_pattern_part_is_a_constructor_of_its_own_type_or_else_a_binder():
    subject = machine("""
        enum Size { small, large }  type P = Nil | Box { size: Size, n: 0..3 }
        machine M { state { n: 0..9 = 9 } action A(p: P)
          on A { match p {
            Box { size: small, n: 0 } => n' = 4
            Box { size: small, n: n } => n' = n
            Box { size: other } => if other == large { n' = 5 } else { n' = 6 }
            _ => n' = 7
          } } }""")
    boxes = [{"$": "Box", "size": size, "n": n} for size, n in (("small", 0), ("small", 2), ("large", 0))]
    assert [post(subject, "A", p=p)["n"] for p in (*boxes, "Nil")] == [4, 2, 5, 7]


def test_evaluation_is_total_on_escaped_values():
    subject = machine("""
        type P = Box { n: 0..1 }
        machine M { state { n: 0..1 = 1  xs: map<0..1, 0..9> = [3, 4]  out: 0..9 = 0 } action A()
          on A { match Box { n: n + 5 } { Box { n: 0 } => out' = 1  Box { n: k } => out' = xs[k] } } }""")
    assert post(subject, "A")["out"] == 4


def test_refusals_come_in_the_order_of_the_specification():
    subject = machine("""
        claims Who { level: 0..1, id: Principal }
        machine M { state { done: bool = false } terminal done
          action A(n: int check 0..3, body: Content)  action Idle(n: int check 0..3)
          guard all when action == A && n == 1 reject "first"
          guard all when action != A || true && pre.done reject "unseen"
          guard all when action == A && n <= 2 reject "second"
          on A by who: Who { require body != none else reject "empty"  done' = true } }""")
    who = {"level": 0, "id": "p1"}

    def reason(n, body, claims, state=subject.initial):
        return subject.step(state, Input("A", {"n": n, "body": body}, claims), stored={"c1"}).reason

    assert reason(9, "c2", None, {"done": True}) == "terminal"
    assert reason(9, "c2", None) == "outside-check-domain"
    assert {reason(1, "c2", bad) for bad in (None, {}, who | {"level": 2}, who | {"id": None})} == {"claims-unverified"}
    assert reason(1, "c2", who) == "content-missing"
    assert [reason(n, None, who) for n in (1, 2, 3)] == ["first", "second", "empty"]
    assert reason(3, "c1", who) is None
    assert subject.step(subject.initial, Input("Idle", {"n": 0})) == Step("unhandled", None, subject.initial, ())
    assert subject.step(subject.initial, Input("Idle", {"n": 4})).reason == "outside-check-domain"


def test_parameters_of_two_known_actions_are_both_visible():
    subject = machine("""machine M { state { b: bool = false } action A(p: bool) action B(q: bool)
        guard all when action == A && (action == B && p && q) reject "never"  on A { b' = p } }""")
    assert post(subject, "A", p=True) == {"b": True}


def test_intents_come_in_statement_order_and_self_is_any_address():
    subject = machine(
        """use far.away
        machine Kid { state { b: bool = false } action Poke(n: 0..3) action Stop() }
        machine M { state { n: 0..2 = 1  seen: map<0..2, bool> = [false, false, false] }
          action Go()  action Ring(n: 0..2)  action Done()
          effect log(a: int, b: far.away.Tone) { labels { write:store } }
          on Go {
            emit log(b: Low, a: 7)
            for i in 0..n { seen' = seen with [i] = true  after 1s -> Ring(i) as t[i] }
            cancel t[2]
            spawn Kid as kid on complete -> Done on parent terminal -> Stop
            signal kid -> Poke(2)
            spawn detached far.away.Bell as bell -> Hang(far.away.Tone.High)
            send bell <- Hang(tone: Low)
          } }""",
        "module far.away enum Tone { Low, High } machine Bell { state { t: Tone = Low } action Hang(tone: Tone) }",
    )
    step = subject.step(subject.initial, Input("Go", {}), address="desk")
    spawn = {"op": "spawn", "onComplete": None, "onParentTerminal": None}
    assert (step.post["seen"], subject.initial["seen"]) == ([True, True, False], [False] * 3)
    assert step.intents == (
        {"op": "emit", "effect": "log", "data": {"a": 7, "b": "Low"}},
        {"op": "after", "key": "t0", "ms": 1000, "action": "Ring", "data": {"n": 0}},
        {"op": "after", "key": "t1", "ms": 1000, "action": "Ring", "data": {"n": 1}},
        {"op": "cancel", "key": "t2"},
        spawn
        | {"machine": "m.Kid", "key": "kid", "detached": False, "action": None, "data": {}}
        | {"onComplete": "Done", "onParentTerminal": "Stop"},
        {"op": "signal", "key": "kid", "action": "Poke", "data": {"n": 2}},
        spawn
        | {"machine": "far.away.Bell", "key": "bell", "detached": True, "action": "Hang", "data": {"tone": "High"}},
        {"op": "send", "to": "desk/bell", "action": "Hang", "data": {"tone": "Low"}},
    )


def test_properties_are_judged_in_source_order():
    subject = machine("""machine M { state { n: 0..2 check 0..1 = 0  xs: map<0..0, 0..1> = [0] } action Up() action No()
        effect e() { labels { exec } }
        on Up { n' = n + 1  emit e() }
        liveness l: n == 0 leads to n == 1 under fair { Up }
        reject property r: rejected("no")
        invariant i: n == 0
        never v: emit e while n == 1
        step property s: post.n < n }""")

    def judge(action):
        given = Input(action, {})
        return subject.judge_step(subject.initial, given, subject.step(subject.initial, given))

    assert subject.judge_state(subject.initial) == (False, True, False, True)
    assert (judge("Up"), judge("No")) == ((False, True, False), (False, True, True))
    assert subject.outside({"n": 2, "xs": [2]}) == (("n", "PL3901"), ("xs", "PL3102"))


def test_a_view_holds_each_field_that_the_guards_and_the_handler_read_and_no_other():
    subject = machine("""
    machine Child { state { n: 0..1 = 0 }  action Tell(n: 0..1)  on Tell(n) { } }
    machine M {
      state { guarded: 0..1 = 0  plain: 0..1 = 0  former: 0..1 = 0  told: 0..1 = 0  written: 0..1 = 0
              entries: map<0..1, bool> = [false, false] }
      action Read()  action Enter()  action Signal()  action Unhandled()
      guard all when guarded == 1 reject "closed"
      on Read { written' = plain * pre.former }
      on Signal { signal child -> Tell(told) }
      on Enter { entries' = entries with [0] = true  spawn Child as child }
      invariant reads-too: written == 0
    }""")

    def seen_by(action):
        changed = {name: subject.initial | {name: [False, True] if name == "entries" else 1} for name in subject.fields}
        return {
            name
            for name, state in changed.items()
            if subject.view(state, action) != subject.view(subject.initial, action)
        }

    assert seen_by("Read") == {"guarded", "plain", "former"}
    assert seen_by("Enter") == {"guarded", "entries"}
    assert seen_by("Signal") == {"guarded", "told"}
    assert seen_by("Unhandled") == {"guarded"}
