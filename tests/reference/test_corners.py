"""Valid programs of shapes that people seldom write."""

import pytest

from polynb.reference import Input
from tests.reference.programs import findings, machine, offered


def handling(params, body, declarations="", members=""):
    return machine(f"""{declarations}
        machine M {{ state {{ n: 0..9 = 9 }} action A({params}) on A {{ {body} }} {members} }}""")


@pytest.mark.parametrize(
    ("declarations", "body", "value"),
    [
        ("", "n' = none.count", 0),
        ("", "let x = none  n' = x.count", 0),
        ("enum none { count, other }", "match none.count { count => n' = 1  other => n' = 2 }", 1),
        ("type R = { x: 0..3 } type U = P { r: R }", "match P { r: { x: 2 } } { P { r: r } => n' = r.x }", 2),
        ("type U = P { x: 0..3 }", "let u = P { x: 1 }  if [[u]] == [[P { x: 1 }]] { n' = 1 } else { n' = 2 }", 1),
        ("enum E { a, _ }", "match E.a { E._ => n' = 1  _ => n' = 2 }", 2),
        ("enum E { a, _ } type U = P { e: E }", "match P { e: a } { P { e: E._ } => n' = 1  P { e: _ } => n' = 2 }", 2),
    ],
)
def test_odd_names(declarations, body, value):
    subject = handling("", body, declarations)
    assert subject.step(subject.initial, Input("A", {})).post == {"n": value}


def test_a_list_of_variables_gives_its_type_to_a_list_of_literals():
    subject = handling("r: R", """require [[r]] == [[{ x: 1 }]] else reject "no"  n' = 0""", "type R = { x: 0..1 }")
    assert [subject.step(subject.initial, subject.input(i)).result for i in (0, 1)] == ["rejected", "accepted"]


@pytest.mark.parametrize(
    ("index", "numbers"),
    [
        ("7 % 5", [2]),
        ("(i + 11) % 7", [4, 5]),
        ("(i + 2) % 3", [0, 1, 2]),
        ("(-i - 11) % 7", [-5, -4]),
        ("[[1, 2], [0, 3]][i][i]", [0, 1, 2, 3]),
    ],
)
def test_a_tag_has_each_key_of_its_index(index, numbers):
    subject = handling("i: 0..1, to: Ref<M>", f"spawn detached M as k[{index}]")
    assert offered(subject, "to") == [None, "M#1", "self", *sorted(f"self/k{number}" for number in numbers)]


def test_an_escaped_index_takes_the_nearest_key():
    body = "match P { i: x } { P { i: i } => cancel t[i] }"
    subject = handling("x: -1..2", body, "type U = P { i: 0..1 }")
    keys = [subject.step(subject.initial, subject.input(i)).intents[0]["key"] for i in range(4)]
    assert keys == ["t0", "t0", "t1", "t1"]


def test_a_loop_of_no_copies_uses_nothing():
    subject = handling("x: 0..5, to: Ref<M>", "n' = 0  for i in 1..0 { spawn detached M as k -> A(x, to) }")
    assert (offered(subject, "x"), offered(subject, "to")) == ([0], [None, "M#1", "self"])


@pytest.mark.parametrize(("tag", "receivers"), [("k[1]", ["Narrow.Go"]), ("k2", []), ("k[7]", ["Narrow.Go"])])
def test_a_signal_goes_to_the_machine_under_its_key(tag, receivers):
    children = """machine Narrow { state { } action Go(v: 0..1) }  machine Wide { state { } action Go(v: 0..2) }"""
    later = "action B() on B { spawn Narrow as k[1]  spawn Wide as k[2] }"
    subject = handling("x: 0..2", f"signal {tag} -> Go(x)", children, later)
    assert [name for code, name, _ in findings(subject) if code == "PL5408"] == receivers


@pytest.mark.parametrize(
    ("condition", "vacuous"),
    [("post.n == 0", ()), ("x == 7", ("p",)), ("action == B && x == 7", ()), ("x == 1 && post.n == 0", ("p",))],
)
def test_only_an_action_whose_parameter_is_read_can_meet_a_condition(condition, vacuous):
    others = f"action B(x: 7..7) on B {{ n' = 0 }} step property p: action == A && ({condition} implies true)"
    assert handling("x: 1..3", "n' = 1", members=others).check().vacuous == vacuous


@pytest.mark.parametrize(("test", "values"), [("< alias", [0, 600]), ("in { 0.5, least }", [0, 500, 600])])
def test_a_policy_cuts_confidence_through_constants_and_lists(test, values):
    subject = machine(f"""machine M {{ state {{ b: bool = false }} action Got(yes: bool, c: Conf) action Lost()
          decision d() -> bool {{ provider "p" timeout 1s ok(r) -> Got(r.answer, r.conf) failed -> Lost() }}
          on Got {{ b' = yes }} on Lost {{ b' = false }} }}
        policy p {{ scope "m" var least: Conf = 0.6  var alias: Conf = least
          obligation sure "Sure." invariant {{ decision("d").conf {test} }} }}""")
    assert offered(subject, "c") == values
