"""Instances, inputs, bounds and the properties of a configuration."""

import pytest

from polynb.model.expressions import Constant, Initially, Member, MemberRead
from polynb.model.machines import Offer
from polynb.model.types import Range
from polynb.model.walk import find
from tests.support.compiling import marked, model_of

PROGRAM = """module m
enum Stage { Idle, Busy }
enum Side { Left, Right }
machine Shop {
  state { stage: Stage = Idle  n: 0..3 check 0..2 = 0  a: Side = Left  b: Side = Left  peer: Ref<Shop> = none }
  action Go()  action Tick()  action Hear()
  on Go { after 1s -> Tick() as t }
}
machine Boss { state {}  action Hire()  on Hire { spawn detached Clerk as c } }
machine Clerk { state {}  action Hire()  on Hire { spawn detached Shop as s } }
machine Parent { state {}  action Go()  on Go { spawn Shop as s } }
configuration %s"""


def system(lines):
    return PROGRAM % f"c {{ x: Shop  g[2]: Shop  inputs {{ x.Go, g[*].Go }}  bounds {{ transit 2 }}\n{lines} }}"


def lowered(text):
    return model_of(text).modules[0].configurations[0]


@pytest.mark.parametrize(
    "lines",
    [
        "invariant p: x is Idle | Stage.Busy && g[1].n >= init(g[1].n) && x.a is Left",
        "invariant p: forall i in g: exists j in g: i != j implies g[i].n == g[j].n",
        "invariant p: sum(g[*].n) + count(g[*] is Idle && g[*].n > x.n) == init(sum(g[*].n))",
        "invariant p: any(all(g[*].n > 0) && g[*].n > 1)",
        "invariant p: x.peer in { none, x, g[1] }",
        "liveness p: eventually x is Busy",
        "liveness p: forall i in g: eventually g[i] is Busy under fair { g[*].Go, x.Tick | g[0].Go(*) }",
    ],
)
def test_configurations_are_accepted(lines):
    lowered(system(lines))


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("PL1002", "«x»: Shop"),
        ("PL1002", "«bounds { transit 1 }»"),
        ("PL1002", "invariant p: true  invariant «p»: true"),
        ("PL1001", "y: «Shoop» { n: 1 }  invariant p: y.n > 0 && y is Idle"),
        ("PL1201", "y[«0»]: Shop"),
        ("PL0901", "y: «Parent»"),
        ("PL0902", "«y[817]: Shop»"),
        ("PL0902", "«y[9007199254740991]: Shop»  invariant p: y[7].n > 0"),
        ("PL1001", "y: Shop { «m»: 1 }"),
        ("PL1002", "y: Shop { n: 1, «n»: 2 }"),
        ("PL1201", "y: Shop { n: «3» }"),
        ("PL1201", "y: Shop { n: «x.n» }"),
        ("PL1201", "y: Shop { n: «x» }"),
        ("PL1001", "y: Shop { peer: «z» }"),
        ("PL1201", "y: Shop { peer: «g» }"),
        ("PL1201", "y: Shop { peer: g[«2»] }"),
        ("PL1001", "invariant p: «n» > 0"),
        ("PL1001", "invariant p: x.«m» > 0"),
        ("PL1001", "invariant p: forall i in «h»: x.n > i"),
        ("PL1201", "invariant p: «x[0]».n > 0"),
        ("PL1201", "invariant p: «g».n > 0"),
        ("PL5403", "invariant p: «g[*]».n > 0"),
        ("PL5403", "invariant p: «g[*]» is Idle"),
        ("PL1201", "h[2]: Shop  invariant p: all(g[*].n == «h[*]».n)"),
        ("PL1201", "invariant p: sum(«g[*].stage») > 0"),
        ("PL1005", "invariant p: «x is Left»"),
        ("PL1005", "invariant p: «x is Gone»"),
        ("PL1201", "step property «p»: true"),
        ("PL1201", "liveness p: eventually x is Busy under fair { «Go» }"),
        ("PL1201", "liveness p: eventually x is Busy under fair { «x.Hear» }"),
        ("PL0901", "liveness p: forall i in g: «forall j in g:» g[i] is Idle leads to g[j] is Busy"),
    ],
)
def test_lines_are_refused(code, lines):
    assert marked(system(lines)).code == code


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("PL5303", "«c» { x: Shop }"),
        ("PL5303", "c { x: Boss  «bounds { transit 1 }» }"),
        ("PL1002", "c { bounds { transit 1 } }  configuration «c» { bounds { transit 1 } }"),
        ("PL1001", "c { x: Shop  inputs { «y».Go }  bounds { transit 1 } }"),
        ("PL1001", "c { x: Shop  inputs { x.«Stop» }  bounds { transit 1 } }"),
        ("PL1201", "c { x: Shop  inputs { x[«*»].Go }  bounds { transit 1 } }"),
        ("PL1201", "c { g[2]: Shop  inputs { «g[2].Go» }  bounds { transit 1 } }"),
    ],
)
def test_configurations_are_refused(code, text):
    assert marked(PROGRAM % text).code == code


def spawning(lines):
    return PROGRAM % f"c {{ b: Boss  g[3]: Shop  bounds {{ transit 1, instances 6 }}\n{lines} }}"


def test_a_spawned_group_takes_its_own_binder_or_a_star():
    lowered(spawning("invariant p: forall i in Shop: exists j in Shop: Shop[i].n == Shop[j].n + sum(Shop[*].n)"))
    lowered(spawning("inputs { Shop[*].Go }  liveness p: forall i in Shop: eventually Shop[i] is Busy"))


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("PL1201", "invariant p: Shop[«0»].n > 0"),
        ("PL1201", "invariant p: forall i in g: Shop[«i»].n > 0"),
        ("PL1201", "invariant p: forall i in Shop: forall i in Clerk: Shop[«i»].n > 0"),
        ("PL1201", "invariant p: forall i in Shop: Shop[«i / 2»].n > 0"),
        ("PL1001", "invariant p: Shop[«j»].n > 0"),
        ("PL1201", "inputs { Shop[«0»].Go }"),
        ("PL1201", "liveness p: eventually any(Shop[*] is Busy) under fair { Shop[«1»].Tick }"),
        ("PL1002", "«Clerk»: Shop"),
    ],
)
def test_spawned_groups_are_refused(code, lines):
    assert marked(spawning(lines)).code == code


def test_two_spawned_machines_cannot_share_a_bare_name():
    other = (
        "module o  machine Shop { state {} }  machine Mall { state {} action Go() on Go { spawn detached Shop as s } }"
    )
    text = (PROGRAM % "«c» { b: Boss  mall: o.Mall  bounds { transit 1, instances 5 } }") + " use o"
    assert marked(text, other).message == "`o.Shop` and `m.Shop` are both spawned here, as the group `Shop`"


def test_what_is_spawned_in_turn_forms_a_group():
    text = "c { b: Boss  inputs { Shop[*].Go }  bounds { transit 1, instances 3 }  invariant p: all(Shop[*] is Idle) }"
    assert lowered(PROGRAM % text).inputs == (Offer("Go", "Shop"),)


def test_overrides_hold_values_and_addresses():
    groups = lowered(system('y: Shop { peer: g[1], a: Right }  z: Shop { peer: y } scope "far"')).groups
    assert [(group.scope, group.size, group.overrides) for group in groups[1:]] == [
        ("m", 2, ()),
        ("m", None, (("peer", "g[1]"), ("a", "Right"))),
        ("far", None, (("peer", "y"),)),
    ]


def test_is_on_an_instance_reads_the_field_with_that_constructor():
    [invariant] = lowered(system("invariant p: init(g[1] is Busy)")).properties
    assert isinstance(invariant.body, Initially)
    assert list(find(invariant, MemberRead)) == [MemberRead(Member("g", Constant(1, Range(1, 1))), "stage")]
