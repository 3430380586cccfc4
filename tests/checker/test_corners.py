"""Programs on which the two checkers once differed, or that only an odd text reaches."""

import pytest

from polynb.checker import check
from polynb.checker.options import Options
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Code

CHILD = "type S = { d: bool }  machine K { state { d: bool = false } terminal d  action Go()  on Go { d' = true } }"


def searched(text, **options):
    [file] = check(compile_sources([Source("m.poly", f"module m {text}")]), Options(**options)).report.files
    assert file.verdict != "REFUSED", [entry.message for entry in file.in_order()]
    return file.searches[-1]


@pytest.mark.parametrize(
    ("members", "states"),
    [
        (
            """action A()  action Done(childKey: string check { "z" }, childState: S)
               on A { n' = 1  spawn K as a on complete -> Done }  on Done { n' = 2 }""",
            2,
        ),
        (
            """action A()  action Done(childKey: string, childState: S)
               on A { n' = 1  for i in 1..0 { spawn K as k[i] on complete -> Done } }  on Done { n' = 2 }""",
            2,
        ),
        (
            """action A(x: 0..3)
               on A { match P { v: x } { P { v: 0 } => n' = 0  P { v: 1 } => n' = 1  Q { z: z } => n' = z } }""",
            3,
        ),
    ],
    ids=["a key outside its check", "a completion with no keys", "a payload that fits no case"],
)
def test_states_of_odd_programs(members, states):
    types = "type U = P { v: 0..1 } | Q { z: 2..3 }"
    text = f"{CHILD} {types} service machine M {{ state {{ n: 0..3 = 0 }} {members} }}"
    assert searched(text).instance.states == states


@pytest.mark.parametrize(("asks", "environment"), [("emit ask()", None), ("", "unconstrained")])
def test_a_witness_is_marked_truthfully_when_its_constrained_search_runs_out(asks, environment):
    text = f"""service machine M {{ state {{ n: 0..2 = 0 }}
      action X()  action Y()  action Start()  action Got()  action Pay()
      effect x() {{ ok -> X() }}  effect y() {{ ok -> Y() }}  effect ask() {{ ok -> Got() }}  effect pay() {{ }}
      on X {{ n' = n }}  on Y {{ n' = n }}
      on Start {{ n' = 1  emit x()  emit y()  {asks} }}
      on Got {{ require n == 1 else reject "no"  n' = 2 }}
      on Pay {{ require n == 2 else reject "no"  n' = 0  emit pay() }}
      never paid: emit pay }}"""
    [finding] = [each for each in searched(text, max_states=4).diagnostics if each.code == Code.STEP_PROPERTY]
    assert (finding.witness.length, finding.witness.environment) == (3, environment)


def test_undeliverable_data_names_the_argument():
    text = """service machine M { state { n: 0..1 = 0 } action A(x: 0..9) effect e(v: 0..4) { }
      on A { n' = 1 - n  emit e(x) } }"""
    [finding] = searched(text).diagnostics
    assert finding.message == "a step gives `e` the argument `v: 5`, which is outside 0..4"
