import random
import re
from pathlib import Path

import pytest

from polynb.diagnostics import Code
from polynb.syntax import KEYWORDS, MAX_BYTES, decode, digest, parse, tree

TESTS = Path(__file__).parents[1]


def in_machine(members):
    return f"module m\nmachine M {{\n  state {{ x: 0..3 = 0 }}\n  {members}\n}}\n"


def in_handler(statements):
    return in_machine(f"on A {{ {statements} }}")


def underlined(text, span):
    return text.split("\n")[span.line - 1][span.col - 1 : span.end_col - 1]


@pytest.mark.parametrize(
    ("text", "at", "words"),
    [
        ("", "", "the source is empty"),
        ("// only this\n", "", "empty apart from comments"),
        ("machine M { }", "machine", "`module` line is missing"),
        ("modul m", "modul", "did you mean `module`?"),
        ("module my-shop", "-", "hyphens"),
        ("module m\nmachin M { }", "machin", "did you mean `machine`?"),
        ("```poly\nmodule m", "`", "Markdown"),
        ("module m\0", "\0", "NUL"),
        (in_machine("invarient a: x > 0"), "invarient", "did you mean `invariant`?"),
        ("module m configuration c { invarient a: x }", "a", "did you mean `invariant`?"),
        (in_machine("effect e() { class permanent }"), "permanent", "`compensable`, `irreversible`, `none` or `rev"),
        ("module m machine M { state { x: bool = true, y: bool = true } }", ",", "no commas"),
        ("module m machine M { state { x: bool  y: bool = true } }", "y", "initial value"),
        ("module m machine M { state { x: bool =  y: bool = true } }", ":", "lacks its initial value"),
        (in_machine("action A"), "}", "expected `(`, found `}`"),
        (in_handler("reject “no”"), "“", "curly quote"),
        (in_handler("x’ = 1"), "’", "curly quote"),  # noqa: RUF001
        (in_handler("reject 'no'"), "'", "double quotes"),
        (in_handler("x'\u00a0= 1"), "\u00a0", "non-breaking"),
        (in_handler("x'\u200b = 1"), "\u200b", "zero width space"),
        (in_handler("x' = 1;"), ";", "no semicolons"),
        (in_handler("# note"), "#", "starts with `//`"),
        (in_handler("x' = 1 /* note */"), "/*", "starts with `//`"),
        (in_handler("if x = 1 { }"), "=", "write `==`"),
        (in_handler("if x === 1 { }"), "=", "write `==`"),
        (in_handler("x' == 1"), "==", "write `=`"),
        (in_handler("if a and b { }"), "and", "write `&&`"),
        (in_handler("if a or b { }"), "or", "write `||`"),
        (in_handler("if a & b { }"), "&", "write `&&`"),
        (in_handler("if not a { }"), "a", "write `!`"),
        (in_handler("if x ≤ 1 { }"), "≤", "write `<=`"),
        (in_handler("x = 1"), "x", "needs a prime"),
        (in_handler("after = 1"), "=", "needs a prime"),
        (in_handler("x ' = 1"), "x", "directly after"),
        (in_handler("x[1] = 1"), "x", "with [key]"),
        (in_handler("x' += 1"), "+", "`x' = x + …`"),
        (in_handler('reject "no'), '"', "not closed"),
        (in_handler('reject "a\\qb"'), "\\q", "valid escape"),
        (in_handler('reject "a\\u12"'), "\\u", "valid escape"),
        (in_handler('reject "\\ud800"'), '"\\ud800"', "lone surrogate"),
        (in_handler('reject "\ud800"'), "\ud800", "lone surrogate"),
        (in_handler("if 0 < x < 3 { }"), "<", "do not chain"),
        (in_handler("if a == b == c { }"), "==", "do not chain"),
        (in_handler("if x<-1 { }"), "<-", "with a space"),
        (in_handler("if x > 0.1234 { }"), "0.1234", "three digits"),
        (in_handler("if a && forall i in g: b { }"), "forall", "parentheses"),
        (in_handler("if a { } elif b { }"), "elif", "`else if`"),
        (in_handler("after 5min -> A() as t"), "5", "its unit"),
        (in_handler("match x { A -> { } }"), "->", "write `=>`"),
        (in_handler("x' = f(1) { a: 1 }"), "f(1) { a: 1 }", "name of a constructor"),
        (in_machine("invariant a: b => c"), "=>", "`implies`"),
        (in_machine("on A { x' = 1"), "}", "the `{` on line 2 is not closed"),
        (in_machine("on A { x' = 1\n  on B { x' = 2 }"), "on", "the `{` on line 4 is not closed"),
        (in_machine("on A { x' = (1 + 2 }"), "}", "`)`"),
        (in_machine("on A { } }\n  on B { }"), "on", "more `}` than `{`"),
        (in_handler("x := 1"), "x", "needs a prime"),
        (in_handler("x' := 1"), ":", "in place of `:=`"),
        (in_handler("x++"), "x", "`x' = x + 1`"),
        (in_handler("self.x = 1"), "self", "no `self.`"),
        (in_handler("x' = 1 return"), "return", "no `return`"),
        (in_handler("require x > 0 x' = 1"), "x'", "ends with `else reject"),
        (in_handler("reject full"), "full", '`"full"`'),
        (in_handler("x' = a ? 1 : 0"), "?", "no conditional expression"),
        (in_handler("x' = if a { 1 } else { 0 }"), "a", "no conditional expression"),
        (in_handler("x' = Door::Free"), ":", "in place of `::`"),
        (in_handler("if x in 0..1 { }"), "0", "takes a list"),
        (in_handler("if x is 1 { }"), "1", "write `==`"),
        (in_machine("liveness a: always x > 0"), "x", "is an `invariant`"),
        (in_machine("property a: x > 0"), "property", "`step property`"),
        (in_machine("invariant x > 0"), ">", "its name and a colon"),
        (in_machine("action A action B()"), "action", "`A()`"),
        (in_machine("action A(n)"), ")", "`n` needs a type"),
        (in_machine("on A(n: 0..3) { }"), ":", "only the names"),
        (in_machine("enum E { A }"), "enum", "outside the machine"),
        ("module m invariant a: true", "invariant", "inside a machine"),
        ("module m machine M { action A() }", "action", "starts with its `state"),
        ("module m import other", "import", "write `use`"),
        ("module m world w { { }", "{", "never closed"),
    ],
)
def test_a_syntax_error_names_its_cause(text, at, words):
    [error] = parse(text)
    assert (error.code, underlined(text, error.span)) == (Code.SYNTAX, at)
    assert words in f"{error.message} {error.hint}"


def test_set_aside_forms_are_each_refused_by_name():
    errors = parse("""module m
        workflow a-b runs m.M { "}" // }
          { ; # } }
        world w { }
        machine M { version 2 from 1 { x' = 1 } state { } on A { send r <- B() as t } }""")
    assert {(error.code, error.module) for error in errors} == {(Code.NOT_IN_MILESTONE, "m")}
    for error, form in zip(errors, ["workflow", "world", "migration", "send"], strict=True):
        assert form in error.message


NESTINGS = [
    lambda n: in_handler("x' = " + "(" * n + "1" + ")" * n),
    lambda n: in_handler("x' = " + "(1 + " * n + "1" + ")" * n),
    lambda n: in_handler("x' = " + "!" * n + "a"),
    lambda n: in_handler("x' = a" + ".b" * n),
    lambda n: in_handler("x' = a" + "[0]" * n),
    lambda n: in_handler("x' = " + "a implies " * n + "a"),
    lambda n: in_handler("x' = " + "forall i in g: " * n + "a"),
    lambda n: in_handler("if a { " * n + "}" * n),
    lambda n: in_handler("if a { } else " * n + "{ }"),
    lambda n: in_handler("match a { A => " * n + "{ }" + "}" * n),
    lambda n: in_machine("action A(a: " + "map<K, " * n + "V" + ">" * n + ")"),
]


@pytest.mark.parametrize("nested", NESTINGS)
def test_nesting_is_bounded(nested):
    assert digest(parse(nested(97))).startswith("sha256:")
    for depth in (101, 50_000):
        [error] = parse(nested(depth))
        assert error.code is Code.LIMIT_EXCEEDED
        assert "100 levels" in error.message


@pytest.mark.parametrize(
    ("template", "largest"),
    [("x' = {}", 2**53 - 1), ("after {}s -> A() as t", 2**53 // 1000), ("x' = {}.0", 2**53 // 1000)],
)
def test_numbers_are_bounded(template, largest):
    assert isinstance(parse(in_handler(template.format("0" * 5000 + str(largest)))), tree.Module)
    for digits in (largest + 1, "9" * 1_000_000):
        [error] = parse(in_handler(template.format(digits)))
        assert error.code is Code.LIMIT_EXCEEDED


def test_size_is_bounded_in_bytes():
    largest = "module m //".ljust(MAX_BYTES)
    assert isinstance(parse(decode(largest.encode())), tree.Module)
    assert decode(largest.encode() + b" ").code is Code.LIMIT_EXCEEDED
    assert [error.code for error in parse(largest[:-1] + "é")] == [Code.LIMIT_EXCEEDED]


def test_other_encodings_are_named():
    latin = decode(b"\xef\xbb\xbfmodule m\r\n\r\n// caf\xe9\r\n")
    assert (latin.span.line, latin.span.col) == (3, 7)
    assert "line 3 has the byte 0xE9" in latin.message
    assert "UTF-16" in decode("module m".encode("utf-16")).message
    assert "UTF-16" in parse(decode("module m".encode("utf-16-le")))[0].message


def test_mutated_programs_give_a_tree_or_a_located_error():
    paths = [*sorted((TESTS / "cases").rglob("*.poly")), TESTS / "syntax" / "everything.poly"]
    programs = [re.findall(r"\w+|\s+|.", path.read_text(encoding="utf-8")) for path in paths]
    extras = [*sorted(KEYWORDS), *"{}()[]<>=!-+*/\\\"'.,:|\n\r\0é\ud800", "..", "->", "1.5", "9" * 20, "5s"]
    chance = random.Random(1)
    parsed = 0
    for _ in range(1500):
        pieces = list(chance.choice(programs))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(pieces))
            pieces[at : at + chance.randint(0, 2)] = chance.choice(
                [[], [chance.choice(extras)], [chance.choice(pieces)]]
            )
        text = "".join(pieces)
        result = parse(text)
        parsed += isinstance(result, tree.Module)
        for error in result if isinstance(result, tuple) else ():
            assert 1 <= error.span.line <= len(re.split("\r\n|\r|\n", text))
            assert f"{error.message} {error.hint}".isprintable()
    assert 0 < parsed < 1500
