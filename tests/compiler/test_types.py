"""Type definitions, fields, parameters and check domains."""

import pytest

from polynb.diagnostics import Severity
from polynb.model.types import Check, Range
from tests.support.compiling import diagnostics_of, machine_of, marked, model_of


def program(types="", fields="", members=""):
    return f"module m\nenum E {{ A, B }}\n{types}\nmachine M {{\nstate {{ {fields} }}\n{members}\n}}"


@pytest.mark.parametrize(
    "types",
    [
        "type R = { later: Later }  type Later = { e: E, m: map<E, map<0..1, bool>> }",
        "type U = | X | Y { n: 0..1 } | Z { n: 0..1, who: Principal, at: Ref<M> }",
        "enum F { A, C }",
        "enum Content { Text }  type R = { c: Content }",
        "enum Tri { Yes }  claims C { t: Tri }",
        "type Plain = X | Y  type R = { m: map<Plain, Tri> }",
        "audience { public < staff }  claims C { e: E, n: 0..3 who: Principal, a: Audience }",
        "type R = { s: string, n: int }",
        "type R = { e: m.E }",
    ],
)
def test_definitions_are_accepted(types):
    model_of(program(types))


@pytest.mark.parametrize(
    ("code", "types"),
    [
        ("PL1002", "enum «E» { C }"),
        ("PL1002", "enum F { C, «C» }"),
        ("PL1002", "type R = { a: bool, «a»: bool }"),
        ("PL1002", "type U = X | «X» { a: bool }"),
        ("PL1002", "audience { a }  «audience { b }»"),
        ("PL1002", "audience { a < «a» }"),
        ("PL1001", "type R = { a: «Missing» }"),
        ("PL1001", "type R = { a: Ref<«Missing»> }"),
        ("PL1201", "type R = { a: Ref<«E»> }"),
        ("PL1201", "type R = { a: «M» }"),
        ("PL1201", "type R = { a: «3..1» }"),
        ("PL1201", "type R = { a: «R» }"),
        ("PL1201", "type R = { a: S }  type S = X | Y { b: map<E, «R»> }"),
        ("PL1601", "type U = X { n: 0..1 } | Y { «n: 0..2» }"),
        ("PL1602", "type R = { m: map<«1..3», bool> }"),
        ("PL1602", "type R = { m: map<«bool», bool> }"),
        ("PL1206", "type R = { m: map<«Principal», bool> }"),
        ("PL1209", "type R = { m: map<«Key», bool> }"),
        ("PL1209", "type R = { c: «Content» }"),
        ("PL1209", "type U = X { c: «map<E, Items>» }"),
        ("PL1205", "type R = { c: «Conf» }"),
        ("PL1101", "claims C { n: «int» }"),
        ("PL1101", "claims C { s: «string» }"),
        ("PL1203", "claims C { t: «Tri» }"),
        ("PL1201", "claims C { m: «map<E, E>» }"),
        ("PL6833", "claims C { a: «Audience» }"),
        ("PL1208", "enum «$claims» { C }"),
    ],
)
def test_definitions_are_refused(code, types):
    assert marked(program(types)).code == code


def test_a_machine_and_a_type_share_a_space():
    assert marked("module m enum M { A } machine «M» { state {} }").code == "PL1002"


@pytest.mark.parametrize(
    ("field", "initial"),
    [
        ("x: -3..3 = -3", -3),
        ("x: 0..9 = 7 / -2 + 9 % -4 * 5", 2),
        ('x: string check { "a", "b" } = "b"', "b"),
        ("x: int check 0..3 disclosed = 0 internal", 0),
        ("x: E check { E.B } = B", "B"),
        ("x: bool check { true } = true", True),
        ("A: E = A", "A"),
        ("x: Items = none", None),
        ("x: map<E, Ref<M>> = { B: none, E.A: none }", {"A": None, "B": None}),
        ("x: map<0..1, map<0..0, E>> = { 1: [A], 0: { 0: B } }", [["B"], ["A"]]),
        ("x: U = Y { r: { on: true, e: A } }", {"$": "Y", "r": {"e": "A", "on": True}}),
    ],
)
def test_initial_values(field, initial):
    [lowered] = machine_of(program("type R = { e: E, on: bool }  type U = X | Y { r: R }", field)).fields
    assert repr(lowered.initial) == repr(initial)


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("PL1002", "x: bool = true  «x»: E = A"),
        ("PL1208", "«$content»: bool = true"),
        ("PL1101", "x: «int» = 0"),
        ("PL1101", 'x: «string» = ""'),
        ("PL1101", "x: «map<E, int>» check 0..1 = { A: 0, B: 0 }"),
        ("PL1205", "x: «Conf» = 0"),
        ("PL1201", "x: 0..3 = «4»"),
        ("PL1201", "x: map<0..1, 0..3> = «[0, 4]»"),
        ("PL1201", "x: int check 1..3 = «0»"),
        ("PL1201", "x: 0..3 = 0  y: 0..3 = «x»"),
        ("PL1201", "x: bool = «1 < 2»"),
        ("PL1201", "x: bool = «none»"),
        ("PL1201", "x: 0..3 check «0..4» = 0"),
        ("PL1201", "x: 0..3 check { 0, «4» } = 0"),
        ("PL1201", 'x: int check { 0, «"a"» } = 0'),
        ("PL1201", "x: E check «0..1» = A"),
        ("PL1001", "x: E check { A, «C» } = A"),
        ("PL1206", 'x: Principal = «"ann"»'),
        ("PL1206", "x: Principal «check { none }» = none"),
        ("PL1209", 'x: Content «check { "a" }» = none'),
        ("PL1502", "x: map<E, bool> = «{ A: true }»"),
        ("PL1502", "x: map<E, bool> = { A: true, B: true, «A»: true }"),
        ("PL1502", "x: map<0..2, bool> = «[true, true]»"),
        ("PL1201", "x: map<0..0, bool> = { «1»: true }"),
        ("PL1201", "x: map<E, bool> = «[true, true]»"),
    ],
)
def test_fields_are_refused(code, fields):
    assert marked(program(fields=fields)).code == code


def test_check_domains_keep_their_order_and_mode():
    action = "action Go(a: int check { 3, 1, 3 }, b: 0..9 check 2..4 disclosed, c: E check { B } strict)"
    machine = machine_of(program(fields="x: bool = true", members=f"{action} on Go {{ x' = x }}"))
    checks = [parameter.check for parameter in machine.actions[0].parameters]
    assert checks == [Check((3, 1)), Check(Range(2, 4), strict=False), Check(("B",))]


@pytest.mark.parametrize(
    ("code", "members"),
    [
        ("PL1002", "action Go()  action «Go»()"),
        ("PL1002", "action Go(a: E, «a»: E)"),
        ("PL1002", "effect e() {}  effect «e»() {}"),
        ("PL1101", "action Go(n: «int»)"),
        ("PL1101", "action Go(childKey: «string»)"),
        ("PL1302", "action Go(n: int «check 0..1 strict»)"),
        ("PL1205", "action Go(c: Conf «check { 1 }»)"),
        ("PL1205", "effect e(c: «Conf») {}"),
    ],
)
def test_signatures_are_refused(code, members):
    assert marked(program(members=members)).code == code


def test_unhandled_actions_and_effects_need_less():
    model_of(program(members="action Go(n: int check 0..1)  effect Go(n: int, s: string) {}"))


def test_a_parameter_that_hides_a_field_earns_a_warning():
    text = program(fields="x: bool = true", members="action Go(«x»: E)")
    assert marked(text, severity=Severity.WARNING).hint == "`pre.x` reads the field"
    assert diagnostics_of(program(fields="x: bool = true", members="action Go(y: E)")) == []
