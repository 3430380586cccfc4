"""What each kind of property may read, its premises, and disclosed inputs."""

import pytest

from polynb.compiler.spelling import spell
from polynb.diagnostics import Severity
from polynb.model.expressions import ActionIs, Argument, Logic, Quantified, Read
from polynb.model.machines import AtMost, Before, Offer
from polynb.model.walk import find
from polynb.syntax import digest, parse
from tests.support.compiling import diagnostics_of, machine_of, marked

PROGRAM = """module m
enum Stage { Idle, Busy }
machine M {
  state { stage: Stage = Idle  n: 0..3 = 0  flag: bool = false }
  action Go(size: 0..9, n: 0..1)
  action Stop(size: bool)
  effect pay(amount: 0..9, to: Principal) { kind "bank.pay" labels { exec } }
  effect left() { kind "twin" labels { exec } }
  effect right() { kind "twin" labels { exec } }
  on Go { require flag else reject "off"  spawn Kid as one  for i in 0..2 { spawn Kid as kids[i] } }
  %s
}
machine Kid { state { stage: Stage = Idle  age: 0..3 = 0 } }"""


def only(text):
    [lowered] = machine_of(PROGRAM % text).properties
    return lowered


@pytest.mark.parametrize(
    "text",
    [
        "terminal stage is Busy || stage == Idle",
        'guard all when action == Go && size > pre.n || Stop == action && size reject "no"',
        'guard all when action != Go && action in { Go, Stop } reject "no"',
        "step property p: (flag && action == Go) implies flag implies post.n == size",
        "step property p: emits(pay) || emits(pay, amount: 3, to: none)",
        'reject property p: action == Stop && size implies rejected("off") || rejected("terminal")',
        "never p: emit pay  never q: emit pay(amount: 1) while n > 1",
        "liveness p: eventually flag under fair { Go }",
        "compose invariant p: one spawned implies children.one.age <= parent.n",
        "compose invariant p: !(one spawned) || children.one is Idle",
        "compose invariant p: kids[1] spawned && children.kids1.age == children.kids[1].age",
        "compose invariant p: forall i in kids: kids[i] spawned implies children.kids[i].age >= i",
        "compose invariant p: sum(children.kids[*].age) <= count(kids[*] spawned) && all(children.kids[*].age < 3)",
    ],
)
def test_properties_are_accepted(text):
    machine_of(PROGRAM % text)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("PL1401", "terminal stage is Busy && «flag»"),
        ("PL1002", "terminal stage is Busy  «terminal stage is Idle»"),
        ("PL1002", "invariant p: flag  never «p»: emit pay"),
        ("PL1207", 'guard all when flag reject «"poisoned"»'),
        ("PL1201", 'guard all when «post».flag reject "no"'),
        ("PL1201", "invariant p: «action» == Go"),
        ("PL1001", "invariant p: «size» > 1"),
        ("PL1201", "step property p: «size» > 1 && action == Go"),
        ("PL1201", "step property p: action != Go || «size» > 1"),
        ("PL1201", "step property p: (action == Go || flag) implies «size» > 1"),
        ("PL1201", "step property p: (action == Go && flag) || «size» > 1"),
        ("PL1201", "step property p: action == «1»"),
        ("PL1201", "step property p: «action»"),
        ("PL1001", "step property p: action == «Og» implies size > 1"),
        ("PL1202", "step property p: «n'» >= n"),
        ("PL1201", 'step property p: «rejected("off")»'),
        ("PL1201", "reject property p: «emits(pay)»"),
        ("PL1201", "reject property p: «rejected(off)»"),
        ("PL1001", "step property p: emits(«bank.pay»)"),
        ("PL1001", "step property p: emits(pay, «sum»: 1)"),
        ("PL1201", "step property p: emits(pay, amount: «n»)"),
        ("PL1201", "never p: emit «left»"),
        ("PL1206", 'never p: emit pay(to: «"ann"»)'),
        ("PL1201", "never p: emit pay while «action» == Go"),
        ("PL1701", 'path property p: «count("twin") >= 1»'),
        ("PL1701", 'path property p: count("twin") <= 1 && «count("twin") <= n»'),
        ("PL1701", 'path property p: «count("twin") <= 1 || flag»'),
        ("PL1701", 'path property p: «before("twin")»'),
        ("PL1001", 'path property p: before("twin", «"pay"»)'),
        ("PL1201", "liveness «p»: eventually flag"),
        ("PL1001", "liveness p: eventually flag under fair { Go | «Halt» }"),
        ("PL1201", "liveness p: eventually flag under fair { «x.Go» }"),
        ("PL1201", "liveness p: «forall i in kids:» i > 0 leads to flag under fair { Go }"),
        ("PL5103", "compose invariant p: «children.one.age» > 0"),
        ("PL5103", "compose invariant p: one spawned || «children.one.age» > 0"),
        ("PL5103", "compose invariant p: kids[0] spawned && «children.kids[1].age» > 0"),
        ("PL5103", "compose invariant p: forall i in kids: «children.kids[i].age» > 0"),
        ("PL5403", "compose invariant p: «children.kids[*]».age > 0"),
        ("PL1001", "compose invariant p: «two» spawned implies children.one.age > 0"),
        ("PL1001", "compose invariant p: one spawned implies children.one.«n» > 0"),
        ("PL1201", "compose invariant p: «kids» spawned"),
        ("PL1201", "compose invariant p: kids[«3»] spawned"),
        ("PL1201", "compose invariant p: forall i in «one»: flag"),
        ("PL1201", "compose invariant p: «count(flag)» > 0"),
    ],
)
def test_properties_are_refused(code, text):
    assert marked(PROGRAM % text).code == code


def test_a_reason_that_nothing_gives_earns_a_warning():
    text = (PROGRAM % 'reject property p: rejected(«"of"»)').replace(", n: 0..1", "")
    assert marked(text, severity=Severity.WARNING).hint == "did you mean `off`?"


def test_a_name_is_the_parameter_only_after_its_action_is_known():
    body = only("step property p: n > 0 && action == Go && n > 0").body
    assert [operand.left for operand in body.operands[::2]] == [Read("n"), Argument("Go", "n")]


@pytest.mark.parametrize(
    ("body", "premises"),
    [
        ("flag", []),
        ("!(flag implies n > 0) || (flag implies flag)", []),
        ("flag implies n>0 // why\n implies flag", ["flag && n > 0"]),
        ("(flag || n == 1) implies (stage is Busy implies flag)", ["(flag || n == 1) && stage is Busy"]),
        ("(flag implies flag) && n < 3 && ((n == 1 implies flag) && flag)", ["flag", "n == 1"]),
        ("flag implies (flag && (n == 1 implies flag))", ["flag"]),
    ],
)
def test_premises(body, premises):
    assert [premise.text for premise in only(f"invariant p: {body}").premises] == premises


def test_a_premise_that_reads_a_parameter_keeps_its_action_test():
    [premise] = only("step property p: action == Stop && (size implies flag)").premises
    assert premise.condition == Logic("&&", (ActionIs("Stop"), Argument("Stop", "size")))


def test_a_quantified_premise_needs_one_member():
    [premise] = only("compose invariant p: forall i in kids: kids[i] spawned implies parent.flag").premises
    assert [(each.quantifier, each.group) for each in find(premise, Quantified)] == [("exists", "kids")]


def test_path_terms():
    lowered = only('path property p: count("twin") < 2 && (before("twin", "bank.pay") && count("bank.pay") <= 2)')
    assert lowered.terms == (AtMost("twin", 1), Before("twin", "bank.pay"), AtMost("bank.pay", 2))


def test_fairness_is_kept_as_written():
    lowered = only("liveness p: n > 0 leads to flag under fair { Go(*), Stop | Go }")
    assert lowered.fair == ((Offer("Go", each_input=True),), (Offer("Stop"), Offer("Go")))
    assert lowered.trigger.text == "n > 0"


@pytest.mark.parametrize(
    "text",
    [
        "(a implies b) implies !(c || d) && -(1 - (2 - x)) * 3 % y < 0.05",
        '(a == b) != (f(x, k: "é\\n") in {1, [2], { k: C.D { n: true } }})',
        "(forall i in g: g[i].f is A | T.B) && any(g[*] spawned) && (a + b).c",
    ],
)
def test_a_spelt_expression_parses_to_the_same_tree(text):
    def condition(source):
        return parse(f"module m machine M {{ state {{}} invariant p: {source} }}").declarations[0].members[0].condition

    assert digest(condition(spell(condition(text)))) == digest(condition(text))


DISCLOSED = """module m
machine M {
  state { kept: 0..9 = 0  copy: map<0..0, 0..9> = [0] }
  action Pay()  action Move()  action Set(euros: int check 0..3 %s)
  effect pay(amount: int) { labels { exec } class %s }
  on Pay { «emit pay(copy[0] + 1)» }
  on Move { copy' = copy with [0] = kept }
  on Set { let doubled = euros * 2  %s }
}"""


@pytest.mark.parametrize("risk", ["compensable", "irreversible"])
def test_a_disclosed_value_is_followed_through_locals_and_fields(risk):
    found = marked(DISCLOSED % ("disclosed", risk, "kept' = doubled"), severity=Severity.FINDING)
    assert (found.code, found.subject) == ("PL1301", "pay")


@pytest.mark.parametrize(
    "parts",
    [
        ("", "irreversible", "kept' = doubled"),
        ("disclosed", "reversible", "kept' = doubled"),
        ("disclosed", "irreversible", "if doubled > 2 { kept' = 1 } else { kept' = 0 }"),
    ],
)
def test_other_flows_are_no_finding(parts):
    assert diagnostics_of((DISCLOSED % parts).replace("«", "").replace("»", "")) == []
