"""Each limit admits its own size and refuses the next."""

import pytest

from tests.support.compiling import diagnostics_of, marked, model_of


def program(fields="x: bool = false", members="", types=""):
    return f"module m {types} machine M {{ state {{ {fields} }} {members} }}"


def handler(parameters, body):
    return program(members=f"action Go({parameters}) effect e(n: int) {{}} on Go {{ {body} }}")


def test_slots():
    full = f"m: map<0..2047, Pair> = [{', '.join(['{ a: true, b: true }'] * 2048)}]"
    types = "type Pair = { a: bool, b: bool }"
    model_of(program(full, types=types))
    assert marked(program(f"{full}  x: «bool» = true  y: bool = true", types=types)).code == "PL0902"


@pytest.mark.parametrize(
    "text",
    [
        program("m: «map<0..9007199254740990, map<0..9007199254740990, bool>>» = [[true]]"),
        program(members="action Go(m: «map<0..999999999999, 0..0>»)"),
        handler("n: 0..999999999999", "cancel t[«n»]"),
        handler("n: 0..999999999999", "for i in «0..n» { emit e(i) }"),
        handler("", "for i in «0..4096» { emit e(i) }"),
        handler("", "for i in 0..63 { for j in «0..64» { for k in 0..99999999 { emit e(i) } } }"),
        handler("n: 0..99999999", "emit e(«n * n»)"),
        handler("n: int check { -9007199254740991 }", "emit e(«n - 1 + 1»)"),
    ],
)
def test_past_a_limit(text):
    assert marked(text).code == "PL0902"


@pytest.mark.parametrize(
    "text",
    [
        handler("", "for i in 0..63 { for j in 0..63 { emit e(i * j) } }"),
        handler("n: int check { 94906265 }", "emit e(n * n)"),
        handler("n: 0..9007199254740991, m: 0..99999999", "x' = n > 40  emit e(m)"),
        handler("a: 1..4000, b: 1..4000", "x' = a == b"),
    ],
)
def test_at_a_limit(text):
    model_of(text)


@pytest.mark.parametrize(
    "parameters",
    ["a: 1..4000, b: 0..4000", "a: 0..9007199254740991, b: 0..0", "a: map<0..4000, 0..99999>, b: map<0..4000, 0..9>"],
)
def test_too_many_inputs(parameters):
    assert marked(handler(parameters, "x' = a == b").replace("machine M", "machine «M»")).code == "PL0902"


@pytest.mark.parametrize("fields", ["a: T{}", "a: T{0}, b: T{0}"])
def test_a_long_chain_of_types_is_refused(fields):
    types = " ".join(f"type T{number} = {{ {fields.format(number + 1)} }}" for number in range(2000))
    assert {found.code for found in diagnostics_of(program(types=f"{types} enum T2000 {{ A }}"))} == {"PL0902"}


@pytest.mark.parametrize(
    "wrap", ["x == ({})", "x && ({})", "x implies {}", "!{}", "x in {{ {} }}", "[{}] == [x]", "({}) != x"]
)
def test_the_deepest_expression_that_parses_compiles(wrap):
    condition, codes = "x", []
    while not codes:
        condition = wrap.format(condition)
        codes = [found.code for found in diagnostics_of(program(members=f"step property p: {condition}"))]
    assert codes == ["PL0902"]


@pytest.mark.parametrize("wrap", ["if x {{ x' = x }} else {{ {} }}", "match A {{ _ => {} }}"])
def test_the_deepest_statement_that_parses_compiles(wrap):
    body, codes = "x' = x", []
    while not codes:
        body = wrap.format(body)
        text = program(members=f"action Go() on Go {{ {body} }}", types="enum E { A }")
        codes = [found.code for found in diagnostics_of(text)]
    assert codes == ["PL0902"]
