"""What is outside the subset is refused where it stands, and what is inside means what it does in Python."""

import textwrap

import pytest

import polynb
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Code
from polynb.embed.translation import translate

HEAD = """\
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated
from polynb.embed import *

class Mode(Enum):
    On = auto()
    Off = auto()

"""
MACHINE = """\
class M(Machine, service=True):
    n: Annotated[int, Range(0, 3)] = 0
    k: Annotated[int, Range(0, 3)] = 0
    mode: Mode = Mode.On
    m: dict[Annotated[int, Range(0, 1)], bool] = {0: False, 1: False}
"""
FULL = "    @property\n    def full(self) -> bool:\n        return self.n == 3"


def member(text):
    return HEAD + MACHINE + textwrap.indent(text, "    ")


def handler(body):
    return member("@action\ndef Go(self, p: bool) -> None:\n" + textwrap.indent(body, "    "))


def top(text):
    return HEAD + text + "\n" + MACHINE


def with_records(body):
    records = "".join(f"@dataclass\nclass {name}:\n    x: bool\n" for name in "PQ")
    return handler(body).replace("class M(", records + "class M(") + "\n    at: P = P(True)"


def checked(source, tmp_path):
    (tmp_path / "m.py").write_text(source, encoding="utf-8")
    return polynb.Program.from_path(tmp_path / "m.py").check()


def place_of(marked):
    above = marked.partition("§")[0].split("\n")
    return len(above), len(above[-1]) + 1


# § stands where the report must point.
OUTSIDE = [
    (handler("self.n = 1\nself.k = §self.n"), "read after line 17"),
    (handler("if p:\n    self.n = 1\nself.k = §self.n"), "read after"),
    (handler("self.n += 1\n§self.n += 1"), "read after"),
    (handler("self.m[self.n] = True\nif §self.m[0]:\n    self.k = 1"), "read after"),
    (handler("for i in range(2):\n    self.m[i] = §self.m[1 - i]"), "read after"),
    (handler("for i in range(2):\n    self.m[i] = §self.m[0]"), "read after"),
    (handler("for i in range(2):\n    self.m[i] = True\n    after('1s', 't', self.Go, §self.m[i])"), "read after"),
    (handler("old = §self.m\nself.m[0] = True"), "share one dict"),
    (handler("x = 1\nif p:\n    §x = 2\nself.n = x"), "already has a value"),
    (handler("if p:\n    x = 2\nself.n = §x"), "no value here"),
    (handler("§p = True"), "already has a value"),
    (handler("§n += 1"), "never changes"),
    (handler("self.k = §n"), "not a variable"),
    (handler("§true = p"), "another meaning"),
    (handler("self.n = §self.k / 2"), "no such operator"),
    (handler("self.n = §min(self.k, 1)"), "`min`"),
    (handler("self.n = 1\nreturn\n§self.k = 1"), "never run"),
    (handler("reject('no')\n§self.k = 1"), "never run"),
    (handler("for i in range(2):\n    §return"), "`return`"),
    (handler("if p:\n    if self.k == 1:\n        §return\nself.n = 1"), "`return`"),
    (handler("§return 1"), "`return`"),
    (handler("§while p:\n    pass"), "`while`"),
    (handler("§assert p"), "`assert`"),
    (handler("§print('é')"), "`print`"),
    (handler("require('é' == 'é', §f'{p}')"), "plain string"),
    (handler("reject(§'\\ud800')"), "surrogate"),
    (handler("require = p\n§require(p, 'no')"), "`require`"),
    (handler("§self.Go(p)"), "cannot call another"),
    (handler("§self.other = 1"), "not a field"),
    (handler("§self.n == 1"), "this statement"),
    (handler("require(self.n is §self.k, 'no')"), "`is` takes"),
    (handler("require(self.mode is §Mode.Of, 'no')"), "no member"),
    (handler("after(§'5s as x', 't', self.Go, p)"), "cannot stand here"),
    (handler("for i in §range(self.n):\n    self.m[i] = True"), "this range"),
    (handler("match self.mode:\n    case Mode.On if §p:\n        self.n = 1"), "guard"),
    (handler("match self.mode:\n    case §On:\n        self.n = 1"), "pattern"),
    (member("def §helper(self) -> None: ..."), "one decorator"),
    (member("@§staticmethod\ndef helper() -> None: ..."), "not a decorator"),
    (member("§n: bool = False"), "defined twice"),
    (member("§x = 1"), "needs a type"),
    (member("§x: bool"), "initial value"),
    (member("x: §float = 0.5"), "not a type"),
    (member("x: §Mode | None = None"), "can be `None`"),
    (member("guard: bool = False\n@§guard\ndef g(self) -> None: ..."), "member above"),
    (member("@action\ndef Go(self, p: bool = §True) -> None: ..."), "no defaults"),
    (member("§async def Go(self) -> None: ..."), "no poly form"),
    (member("@effect(§label=['exec'])\ndef e(self) -> None: ..."), "takes no `label`"),
    (member("@effect(§window='1h')\ndef e(self) -> None: ..."), "stand alone"),
    (member("@effect()\ndef e(self) -> None:\n    §print(1)"), "only names its outcomes"),
    (member("@invariant\ndef i(self) -> bool:\n    §x = 1\n    return True"), "single expression"),
    (handler("self.m = §d").replace("p: bool", "d: dict[Annotated[int, Range(0, 1)], bool]"), "share one dict"),
    (handler("self.m = {0: §self.m}"), "share one dict"),
    (handler("self.m = §self.m[0]"), "share one dict"),
    (member("@property\ndef same(self) -> dict[int, bool]:\n    return §self.m"), "share one dict"),
    (with_records("self.at = P(§self.m)"), "share one dict"),
    (with_records("self.at = §Q(True)"), "a `Q`, where a `P`"),
    (with_records("x = True\nself.at = §{x: True}"), "a `dict`, where a `P`"),
    (with_records("self.m = §P(True)"), "a `P`, where a `dict`"),
    (with_records("require(self.at == §Q(True), 'no')"), "a `Q`, where a `P`"),
    (with_records("require(§Q(True) != self.at, 'no')"), "a `Q`, where a `P`"),
    (with_records("require(self.at in (P(True), §Q(True)), 'no')"), "a `Q`, where a `P`"),
    (handler("self.n = 1\nself.m[0] = self.full") + "\n" + FULL.replace("self.n", "§self.n"), "read after"),
    (member("@property\ndef a(self) -> bool:\n    return §self.a"), "defined by itself"),
    (handler("self.m[0] = §self.full()") + "\n" + FULL, "a call of `self.full`"),
    (handler("self.m[0] = all(self.m[i] for i in range(§self.n))"), "whole number"),
    (handler("self.m[0] = §all(p for i in range(1_000_000_000))"), "too long"),
    (handler("self.m[0] = all(any(p for §i in range(2)) for i in range(2))"), "already has a value"),
    (member("def §__init__(self) -> None: ..."), "no `__init__`"),
    (top("A = 0\nB = §1 // A"), "divides by zero"),
    (top("A = 4_000_000_000\nB = A * A\nC = §B * B"), "too large"),
    (top("import §os"), "`os`"),
    (top("from shop import §require"), "defined twice"),
    (top("§action = 1"), "defined twice"),
    (top("§print('ran')"), "never be run"),
    (top("LIMIT = §int('3')"), "have to be run"),
    (top("class §Plain:\n    pass"), "kind of class"),
    (top("class Twice(Enum):\n    A = auto()\n    §B = 1"), "same member"),
    (top("@dataclass\nclass P:\n    §x: bool = True"), "only fields"),
    (top("declare('''\n§enum E { A }''')"), "`declare` takes"),
    ("§# coding: latin-1\n" + top(""), "only UTF-8"),
    ("§import polynb.embed", "declares no machine"),
]


@pytest.mark.parametrize(("marked", "words"), OUTSIDE, ids=[words for _, words in OUTSIDE])
def test_it_is_refused_at_its_place(marked, words):
    (fault,) = translate(marked.replace("§", ""), "m").faults
    assert (fault.code, (fault.span.line, fault.span.col)) == (Code.OUTSIDE_EMBEDDED_SUBSET, place_of(marked)), fault
    assert words in fault.message and fault.hint


def test_each_method_gets_its_own_report():
    source = member("@action\ndef A(self) -> None:\n    print(1)\n@action\ndef B(self) -> None:\n    print(2)")
    assert [fault.span.line for fault in translate(source, "m").faults] == [17, 20]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("class (", Code.SYNTAX),
        ("x = 1\0", Code.SYNTAX),
        (handler("self.n = " + "1 + " * 3000 + "1"), Code.LIMIT_EXCEEDED),
        (handler("self.n = " + "1 // (-1 - " * 40 + "1" + ")" * 40), Code.OUTSIDE_EMBEDDED_SUBSET),
    ],
    ids=["syntax", "null", "deep", "division"],
)
def test_what_cannot_be_read_is_a_diagnostic(source, code):
    assert [fault.code for fault in translate(source, "m").faults] == [code]


@pytest.mark.parametrize(
    ("marked", "code"),
    [
        (handler("if §self.n:\n    self.k = 1\nelse:\n    self.k = 0"), "PL1201"),
        (handler("self.n = 1\n§require(p, 'é')"), "PL2101"),
        (handler("require('é' == 'é' and §self.n, 'no')\nself.n = 1"), "PL1201"),
        (top("declare('''\nconfiguration c {\n  a: §Nobody\n  bounds { transit 1 } }''')"), "PL1001"),
        (top("declare('''\nbudget b { §cop }''')"), "PL0001"),
    ],
    ids=["truthiness", "late-require", "non-ascii", "declared", "declared-syntax"],
)
def test_the_compiler_points_at_the_python(marked, code, tmp_path):
    source = marked.replace("§", "")
    report = checked(source, tmp_path)
    (error,) = (each for each in report.diagnostics if each.code == code)
    assert (error.line, error._entry.span.col) == place_of(marked)
    assert source.split("\n")[error.line - 1].strip() in str(report)
    assert code != "PL2101" or "on line 17" in error.message


def test_a_constant_that_a_name_would_hide_is_spelt_in_full():
    assert "mode' = Mode.On" in translate(handler("On = Mode.Off\nself.mode = Mode.On"), "m").text
    assert "k' = pre.n" in translate(handler("n = 1\nself.k = self.n"), "m").text


@pytest.mark.parametrize(
    ("source", "poly"),
    [
        (handler("self.m[0] = not self.full") + "\n" + FULL, "= !(n == 3)"),
        (handler("n = 1\nself.m[n] = self.full") + "\n" + FULL, "= pre.n == 3"),
        (handler("self.m[0] = all(self.m[i] or p for i in range(2))"), "= (m[0] || p) && (m[1] || p)"),
        (handler("self.m[0] = any(self.m[i] for i in range(1, 2))"), "= m[1] || false"),
        (handler("self.m[0] = all(p for i in range(0))"), "= true"),
        (handler("self.m = self.m"), "m' = m"),
        (handler("self.m[0] = 0 < self.n <= self.k"), "= 0 < n && n <= k"),
        (handler("for i in range(N - 1):\n    self.m[i] = p") + "\nK = -7\nN = K // 2 + K % 8 * 7", "in 0..1"),
        (
            member("@effect()\ndef e(self) -> Outcomes:\n    return Outcomes(ok=lambda _: self.Go(True))\n")
            + "    @action\n    def Go(self, p: bool) -> None:\n        self.e()",
            "ok -> Go(true)",
        ),
    ],
    ids=lambda each: "" if "\n" in each else each,
)
def test_what_poly_lacks_is_written_out(source, poly):
    text = translate(source, "m").text
    assert poly in text
    assert compile_sources([Source("m", text)]).model


def test_properties_that_double_without_end_are_refused():
    chain = "".join(f"@property\ndef p{i}(self) -> int:\n    return self.p{i + 1} + self.p{i + 1}\n" for i in range(40))
    faults = translate(member(chain + "@property\ndef p40(self) -> int:\n    return 1"), "m").faults
    assert faults and all("too long" in each.message for each in faults)


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        (handler("if p:\n    self.n = 1"), "`self.f = self.f`"),
        (member("u: int = 0"), "Annotated[int, Range(0, 9)]"),
        (member("u: str = ''"), 'Check("a", "b")'),
        (handler("require(p, 'no')\nself.n = 1").replace("p: bool", "p: Tri"), "`is Tri.TRUE`"),
        (handler("self.e()") + "\n    @effect()\n    def e(self) -> None: ...", "`labels=["),
        (handler("self.e()") + "\n    @effect(class_='irreversible')\n    def e(self) -> None: ...", "`attempts=1`"),
    ],
    ids=lambda each: "" if "\n" in each else each,
)
def test_hints_are_in_python(source, hint, tmp_path):
    assert hint in str(checked(source, tmp_path))


def test_a_parameter_may_have_its_fields_name(tmp_path):
    report = checked(handler("self.mode = mode").replace("p: bool", "mode: Mode"), tmp_path)
    assert report.verdict == "CLEAN" and "hides" not in str(report)


@pytest.mark.parametrize("divisor", [(1, 3), (-3, -1)])
def test_division_and_remainder_are_pythons(divisor, tmp_path):
    """Python works out the table, and the checker compares it with the translation on every input."""
    pairs = [(a, b) for a in range(-4, 5) for b in range(divisor[0], divisor[1] + 1)]
    table = " and ".join(
        f"implies(self.a == {a} and self.b == {b}, self.a // self.b == {a // b} and self.a % self.b == {a % b})"
        for a, b in pairs
    )
    source = f"""{HEAD}
A = Annotated[int, Range(-4, 4)]
B = Annotated[int, Range{divisor}]
class M(Machine, service=True):
    a: A = 0
    b: B = {divisor[0]}
    @action
    def Set(self, x: A, y: B) -> None:
        self.a = x
        self.b = y
    @invariant
    def as_python(self) -> bool:
        return {table}
"""
    report = checked(source, tmp_path)
    assert report.verdict == "CLEAN", str(report)
