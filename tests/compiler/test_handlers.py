"""Handlers: their heads, the path rules, `match`, loops and timers."""

import random
from itertools import product

import pytest

from polynb.diagnostics import Severity
from polynb.model.statements import After, Branch, Emit, Let, Write
from polynb.model.walk import find
from tests.support.compiling import diagnostics_of, machine_of, marked

PROGRAM = """module m
enum Size { Small, Large }
enum Other { Tiny }
type Parcel = Letter | Box { size: Size, days: 1..2, heavy: bool, who: Principal } | Crate { inner: Inner }
type Inner = Bare | Wrapped { layers: 0..1 }
claims Staff { principal: Principal, size: Size }
machine M {
  state { n: 0..3 = 0  flag: bool = false  m: map<0..3, 0..9> = [0, 0, 0, 0]
          by: map<Size, bool> = { Small: true, Large: true }  big: int check 0..1 = 0 }
  action Go(k: 0..3, size: Size, parcel: Parcel)
  action Tick(a: 0..3, b: bool)
  effect ping(a: 0..3, b: bool) { labels { exec } }
  %s
}"""


def handler(statements):
    return PROGRAM % f"on Go {{ {statements} }}"


@pytest.mark.parametrize(
    "text",
    [
        "on Go(k, size, parcel) { n' = k }",
        "on Go by caller: Staff { flag' = caller.size == size }",
        "on Go by n: Staff { n' = pre.n }",
    ],
)
def test_heads_are_accepted(text):
    machine_of(PROGRAM % text)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("PL1001", "on «Goo» { n' = k }"),
        ("PL1002", "on Go { n' = 0 }  on «Go» { n' = 1 }"),
        ("PL1201", "on Go(«size, k, parcel») { n' = k }"),
        ("PL1201", "on Tick(«x, y») { n' = x }"),
        ("PL1001", "on Go by c: «Staf» { flag' = c.size == size }"),
        ("PL1201", "on Go by c: «Size» { n' = 0 }"),
        ("PL1201", "on Go by «self»: Staff { n' = 0 }"),
        ("PL1001", "on Go { n' = «a» }"),
        ("PL2201", "on «Go» {}"),
        ("PL2201", 'on «Go» { require flag else reject "no"  let a = 1 }'),
        ("PL2201", "on «Go» { for i in 2..1 { emit ping(i, true) } }"),
    ],
)
def test_heads_are_refused(code, text):
    assert marked(PROGRAM % text).code == code


@pytest.mark.parametrize(
    "statements",
    [
        'reject "never"',
        "reject \"first\"  n' = 1  n' = 2",
        'emit ping(1, true)  require flag else reject "no"',
        'if flag { n\' = 1 } else { reject "no" }',
        'if flag { reject "no" }  require n > 0 else reject "zero"  n\' = 1',
        "if flag { n' = 1 } else if n > 0 { n' = 2 } else { cancel t }",
        "if flag { n' = 1 }  flag' = flag",
        "m' = m with [0] = 1  m' = pre.m with [1] = 1  by' = by with [Small] = true  by' = by with [Size.Large] = true",
        "if flag { m' = m with [k] = 1 } else { m' = [1, 1, 1, 1] }",
        "if flag { after 1s -> Tick(1, true) as t } else { after 2s -> Tick(b: true, a: 1) as t }  cancel t",
        "after 1s -> Tick(1, true) as t[0]  after 1s -> Tick(1, true) as t[1]  cancel t1  cancel t[k]",
        "for i in 0..3 { m' = m with [i] = m[3 - i]  after 1s -> Tick(i, true) as t[i]  emit ping(i, true) }",
        "n' = 0  let last = k  for i in 1..last { m' = m with [i - 1] = 9 / i }",
        "for i in 0..1 { for j in 0..1 { m' = m with [2 * i + j] = 0 } }",
    ],
)
def test_paths_are_accepted(statements):
    machine_of(handler(statements))


@pytest.mark.parametrize(
    ("code", "statements"),
    [
        ("PL2101", 'n\' = 1  «require flag else reject "no"»'),
        ("PL2101", "if flag { m' = m with [0] = 1 }  if !flag { «reject \"no\"» }  n' = 1"),
        ("PL2102", "n' = 1  «n' = 1»"),
        ("PL2102", "flag' = true  if flag { n' = 1 }  if !flag { «n' = 2» }"),
        ("PL2102", "m' = m with [0] = 1  «m' = m with [0] = 2»"),
        ("PL2102", "m' = m with [0] = 1  «m' = m with [k] = 2»"),
        ("PL2102", "m' = m with [k] = 1  «m' = m with [0] = 2»"),
        ("PL2102", "m' = m with [0] = 1  «m' = m»"),
        ("PL2102", "for i in 0..3 { «m' = m with [0] = i» }"),
        ("PL2201", "if «flag» { n' = 1 }"),
        ("PL2201", "match size { Small => n' = 1  «Large» => {} }"),
        ("PL2201", "for i in 0..«k» { emit ping(i, true) }"),
        ("PL2301", "after 1s -> Tick(1, true) as t  if flag { after 1s -> Tick(1, true) as «t» }"),
        ("PL2301", "after 1s -> Tick(1, true) as t1  after 1s -> Tick(1, true) as «t[1]»"),
        ("PL2301", "after 1s -> Tick(1, true) as t[k]  after 1s -> Tick(1, true) as «t[k]»"),
        ("PL2301", "for i in 0..3 { after 1s -> Tick(1, true) as «t» }"),
        ("PL1207", 'reject «"terminal"»'),
        ("PL1207", 'require flag else reject «"uncited"»  n\' = 1'),
        ("PL1001", "«nn'» = Small"),
        ("PL1201", "m' = «by» with [0] = 1"),
        ("PL1201", "«n'» = n with [0] = 1"),
        ("PL1001", "emit «pong»(1, Small)"),
        ("PL1001", "emit ping(a: 1, «c»: true)"),
        ("PL1201", "«emit ping(a: 1)»"),
        ("PL1201", "emit ping(1, «b: true»)"),
        ("PL1201", "emit ping(1, true, «2»)"),
        ("PL1201", "emit ping(a: 1, «a»: 1, b: true)"),
        ("PL1201", "emit ping(1, «1»)"),
        ("PL1001", "decide «ping»()"),
        ("PL1001", "adjudicate «d» as Correct"),
        ("PL1001", "after 1s -> «Tock»() as t"),
        ("PL1201", "after 1s -> Tick(1, true) as t[«size»]"),
        ("PL1201", "cancel t[«big»]"),
        ("PL1201", "for i in 0..3 { «n' = i» }"),
        ("PL1201", "for i in 0..3 { «if flag { emit ping(i, true) }» }"),
        ("PL1201", "for i in 0..«big» { emit ping(i, true) }"),
        ("PL1201", "for i in 0..«k + 1» { emit ping(i, true) }"),
        ("PL1201", "for i in 0..9 { m' = m with [«i»] = 0 }"),
        ("PL1204", "for i in 0..3 { m' = m with [i] = 9 / «i» }"),
        ("PL1001", "n' = 0  for i in 2..1 { emit ping(«j», true) }"),
    ],
)
def test_paths_are_refused(code, statements):
    assert marked(handler(statements)).code == code


def test_cancelling_a_timer_that_nothing_arms_earns_a_warning():
    text = handler("after 1s -> Tick(1, true) as timeout  cancel «timout»")
    assert marked(text, severity=Severity.WARNING).hint == "did you mean `timeout`?"


def test_many_branches_in_a_row_are_not_enumerated():
    statements = "if flag { emit ping(1, true) } else { cancel t }\n" * 500 + "after 1s -> Tick(1, true) as t"
    assert len(machine_of(handler(statements)).actions[0].handler.body) == 501


def random_block(rng, depth):
    """Statements as text, with each path through them as a list of what it does."""
    text, paths = "", [[]]
    for _ in range(rng.randrange(3)):
        if depth and rng.random() < 0.5:
            (then, then_paths), (otherwise, other_paths) = random_block(rng, depth - 1), random_block(rng, depth - 1)
            statement, ways = f"if flag {{ {then} }} else {{ {otherwise} }}", then_paths + other_paths
        else:
            statement = rng.choice(
                ["n' = 1", "flag' = true", 'reject "no"', 'require flag else reject "no"', "cancel t"]
            )
            ways = [[statement]]
        text += f" {statement} "
        paths = [path if 'reject "no"' in path else path + way for path in paths for way in ways]
    return text, paths


def test_the_path_rules_agree_with_listing_every_path():
    rng = random.Random(1)
    for _ in range(200):
        text, paths = random_block(rng, 3)
        expected = set()
        for path in paths:
            writes = [step for step in path if "'" in step]
            if len(writes) != len(set(writes)):
                expected.add("PL2102")
            if writes and any("reject" in step for step in path[path.index(writes[0]) :]):
                expected.add("PL2101")
            if all(step.startswith("require") for step in path):
                expected.add("PL2201")
        assert {found.code for found in diagnostics_of(handler(text))} - {None} == expected, text


def matching(*patterns):
    return handler("match parcel { " + " ".join(f"{pattern} => n' = 0" for pattern in patterns) + " }")


@pytest.mark.parametrize(
    "patterns",
    [
        ["_"],
        ["Letter", "Parcel.Box", "m.Parcel.Crate"],
        ["Box { days: 1 }", "Box { days: 2, who: _ }", "Letter", "Crate"],
        ["Box { size: Small, heavy: true }", "Box { heavy: false }", "Box { size: Size.Large }", "_"],
        ["Crate { inner: Wrapped }", "Crate { inner: Bare }", "Letter", "Box"],
    ],
)
def test_matches_are_accepted(patterns):
    machine_of(matching(*patterns))


@pytest.mark.parametrize(
    ("code", "patterns"),
    [
        ("PL1503", ["_", "«Letter»"]),
        ("PL1503", ["Letter", "Box", "Crate", "«_»"]),
        ("PL1503", ["Box { days: 1 }", "Box { days: 2 }", "«Box» { heavy: true }", "_"]),
        ("PL1504", ["Box { days: «d» }", "_"]),
        ("PL1504", ["Box { size: «Smal» }", "_"]),
        ("PL1201", ["Box { size: «Tiny» }", "Letter"]),
        ("PL1201", ["Box { days: «Small» }", "_"]),
        ("PL1201", ["Box { days: «3» }", "_"]),
        ("PL1201", ["Box { who: «none» }", "_"]),
        ("PL1206", ['Box { who: «"ann"» }', "_"]),
        ("PL1201", ["«Small»", "_"]),
        ("PL1001", ["«Bx» { days: d }", "Letter"]),
        ("PL1001", ["Box { «day»: 1 }", "_"]),
        ("PL1002", ["Box { days: 1, «days»: 2 }", "_"]),
    ],
)
def test_matches_are_refused(code, patterns):
    assert marked(matching(*patterns)).code == code


@pytest.mark.parametrize(
    ("code", "statements"),
    [
        ("PL1201", "match «flag» { _ => n' = 0 }"),
        ("PL1206", "match parcel { Box { who: w } => match «w» { _ => n' = 0 }  _ => n' = 1 }"),
        ("PL1504", "match parcel { Box { days: «d» } => { let d = 1  n' = d }  _ => n' = 1 }"),
        ("PL1001", "match parcel { Box { days: d } => n' = «abs»(d)  _ => n' = 1 }"),
        ("PL1001", "match parcel { Box { days: d } => n' = d  _ => n' = «d» }"),
    ],
)
def test_subjects_and_binders_are_refused(code, statements):
    assert marked(handler(statements)).code == code


def test_a_missing_case_is_named():
    found = marked(
        matching("Box { size: Small }", "Box { days: 1 }", "Crate").replace("match parcel", "match «parcel»")
    )
    assert found.code == "PL1501"
    assert found.message == "this `match` has no case for `Letter` and `Box { size: Large, days: 2 }`"


def test_coverage_agrees_with_listing_every_value():
    rng = random.Random(2)
    domains = {"size": ["Small", "Large"], "days": ["1", "2"], "heavy": ["true", "false"]}
    values = [dict(zip(domains, value, strict=True)) for value in product(*domains.values())]
    for _ in range(150):
        rows = [
            {name: rng.choice(domains[name]) for name in rng.sample(list(domains), rng.randint(1, 3))}
            for _ in range(rng.randint(1, 7))
        ]
        taken_by = {next((at for at, row in enumerate(rows) if row.items() <= value.items()), None) for value in values}
        expected = ["PL1501"] * (None in taken_by) + ["PL1503"] * (len(rows) - len(taken_by - {None}))
        cases = ["Box { " + ", ".join(f"{name}: {value}" for name, value in row.items()) + " }" for row in rows]
        assert [found.code for found in diagnostics_of(matching(*cases, "Letter", "Crate"))] == expected


def test_a_loop_unrolls_to_the_largest_bound():
    body = machine_of(handler("n' = 0  for i in 1..k { after 1s -> Tick(i, true) as t[i] }")).actions[0].handler.body
    assert [let.value.value for let in list(find(body, Let))[1:]] == [1, 2, 3]
    assert len(list(find(body, Branch))) == 3
    assert {(after.node, after.tag.keys) for after in find(body, After)} == {
        ("machine/M/on/Go/after/t/1", ("t1", "t2", "t3"))
    }


def test_arguments_come_in_declared_order():
    [emit] = find(machine_of(handler("emit ping(b: true, a: 2)")), Emit)
    assert [(name, value.value) for name, value in emit.arguments] == [("a", 2), ("b", True)]


def test_the_last_case_is_the_otherwise():
    _, branch = machine_of(handler("match size { Small => n' = 1  Large => n' = 2 }")).actions[0].handler.body
    assert len(branch.arms) == 1
    assert [write.value.value for write in find(branch.otherwise, Write)] == [2]


def test_a_loop_that_counts_down_earns_a_warning():
    text = handler("n' = 0  for i in «3..0» { m' = m with [i] = 0 }")
    assert "never runs" in marked(text, severity=Severity.WARNING).message
