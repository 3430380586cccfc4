"""The joint search of a parent and its attached children."""

import pytest

from tests.reference.systems import after, family, findings, judge, offered

CHILD = """
    machine K { state { n: 0..2 = 0 }  terminal n == 2  action Up()  action Stop()  action Mute()
      on Up { n' = n + 1 }  on Stop { n' = 2 } }"""


def parent(go, more="", done="ended' = true"):
    return family(f"""{CHILD}  type Mirror = {{ n: 0..2 }}
        machine P {{ state {{ phase: 0..2 = 0  ended: bool = false }}  terminal phase == 2
          action Go()  action Quit()  action Done(childKey: string, childState: Mirror)
          on Go {{ require phase == 0 else reject "gone"  phase' = 1  {go} }}
          on Quit {{ phase' = 2 }}  on Done {{ {done} }}  {more} }}""")


def test_a_completion_is_never_offered_and_arrives_in_the_cascade():
    system = parent("spawn K as k -> Up() on complete -> Done", done='ended\' = childState.n == 2 && childKey == "k"')
    assert offered(system, after(system, "Go@parent")) == ["Go@parent", "Quit@parent", "Up@k", "Stop@k", "Mute@k"]
    ended = after(system, "Go@parent Up@k")
    assert ended == {"parent": {"phase": 1, "ended": True}, "k": {"n": 2}}
    assert offered(system, ended) == ["Go@parent", "Quit@parent"]


def test_a_terminal_parent_cancels_the_children_that_are_wired_for_it():
    system = parent("spawn K as b on complete -> Done on parent terminal -> Stop  spawn K as a")
    assert list(after(system, "Go@parent Quit@parent").items()) == [
        ("parent", {"phase": 2, "ended": False}),
        ("a", {"n": 0}),
        ("b", {"n": 2}),
    ]


def test_a_key_with_two_wirings_shows_which_it_has():
    other = """action Other()  on Other { require phase == 0 else reject "gone"  phase' = 1  spawn K as k }"""
    system = parent("spawn K as k on complete -> Done", other)
    assert after(system, "Go@parent")["(wiring)"] == {"k": ["Done", None]}
    assert [after(system, f"{first}@parent Stop@k")["parent"]["ended"] for first in ("Go", "Other")] == [True, False]


@pytest.mark.parametrize(
    ("go", "more", "expected"),
    [
        ("spawn K as k", "action Again()  on Again { spawn K as k }", ("PL5101", "k", "Go@parent Again@parent")),
        ("spawn K as k -> Mute()", "", ("PL5102", "k", "Go@parent")),
        ("spawn K as k", "action Poke()  on Poke { signal k -> Up() }", ("PL5104", "k", "Poke@parent")),
    ],
)
def test_a_broken_cascade_is_cut(go, more, expected):
    system = parent(f"{go} on complete -> Done", more)
    assert findings(system) == [expected]
    assert after(system, expected[2]) is None


@pytest.mark.parametrize(("last", "expected"), [(3, []), (4, [("PL5201", "k4", "Go@parent")])])
def test_a_cascade_may_be_eight_deep(last, expected):
    system = family(f"""{CHILD}
        service machine P {{ state {{ next: 0..4 = 0 }}  action Go()  action Done()
          on Go {{ require next == 0 else reject "gone"  next' = 1  spawn K as k[next] -> Stop() on complete -> Done }}
          on Done {{ require next <= {last} else reject "enough"
            if next < 4 {{ next' = next + 1 }}  spawn K as k[next] -> Stop() on complete -> Done }} }}""")
    assert findings(system) == expected


def test_a_child_that_starts_terminal_completes_once():
    system = family("""machine K { state { over: bool = true }  terminal over  action Hi()  on Hi { over' = true } }
        service machine P { state { ends: 0..2 = 0 }  action Go()  action Done()  on Done { ends' = ends + 1 }
          on Go { require ends == 0 else reject "gone"  spawn K as k -> Hi() on complete -> Done } }""")
    assert after(system, "Go@parent")["parent"] == {"ends": 1}


@pytest.mark.parametrize(
    ("body", "witness"),
    [
        ("parent.phase == 1 implies (forall i in k: k[i] spawned)", None),
        ("forall i in k: k[i] spawned", ""),
        ("count(children.k[*].n == 0) == 0", None),
        ("sum(children.k[*].n) < 3", "Go@parent Up@k0"),
        ("k[1] spawned implies children.k[1].n == 1", "Go@parent Up@k1"),
    ],
)
def test_compose_invariants_hold_between_cascades(body, witness):
    system = parent("for i in 0..1 { spawn K as k[i] -> Up() on complete -> Done }", f"compose invariant it: {body}")
    assert findings(system) == ([] if witness is None else [("PL5001", "it", witness)])


def test_own_properties_vacuity_and_forgeries():
    more = """step property alone: action != Done  invariant open: !ended
              compose invariant idle: (parent.phase == 0 && k spawned) implies false"""
    system = parent("spawn K as k on complete -> Done", more)
    assert findings(system) == [
        ("PL3001", "parent.open", "Go@parent Stop@k"),
        ("PL3002", "parent.alone", "Go@parent Stop@k"),
    ]
    assert system.check().vacuous == ("idle",)
    assert "does not show" in judge(system, "PL3002", "parent.alone", "Go@parent Up@k")


@pytest.mark.parametrize(
    ("body", "witness"),
    [
        ("k spawned implies children.k.n == count(children.k[*].n == 2)", "Go@parent Up@k"),
        ("k spawned implies (forall i in k: k[i] spawned)", "Go@parent"),
    ],
)
def test_a_family_spans_its_gaps_and_may_share_its_name_with_a_key(body, witness):
    system = parent(
        "spawn K as k  spawn K as k[0]  spawn K as k[2] on complete -> Done", f"compose invariant it: {body}"
    )
    assert findings(system) == [("PL5001", "it", witness)]
