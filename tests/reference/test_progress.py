"""Liveness in a configuration."""

import pytest

from tests.reference.systems import configuration, findings, judge


def workers(liveness, inputs="w[*].Ask, w[*].Pick"):
    """Each worker asks itself to finish, by a message."""
    return configuration(f"""
        service machine W {{ state {{ step: 0..2 = 0  side: bool = false }}
          action Ask()  action Finish()  action Pick(to: bool)
          on Ask {{ require step == 0 else reject "asked"  step' = 1  spawn detached E as e -> Echo(self) }}
          on Finish {{ step' = 2 }}  on Pick {{ side' = to }} }}
        service machine E {{ state {{ heard: bool = false }}  action Echo(to: Ref<W>)
          on Echo {{ heard' = true  send to <- Finish() }} }}
        configuration c {{ w[2]: W  inputs {{ {inputs} }}  bounds {{ transit 2, instances 4 }}
          liveness it: {liveness} }}""")


@pytest.mark.parametrize(
    ("liveness", "holds"),
    [
        ("forall i in w: w[i].step == 1 leads to w[i].step == 2", True),
        ("forall i in w: eventually w[i].step == 2", False),
        ("forall i in w: eventually w[i].step == 2 under fair { w[*].Ask }", True),
        ("forall i in w: eventually w[i].step == 2 under fair { w[0].Ask }", False),
        ("exists i in w: eventually w[i].step == 2 under fair { w[1].Ask }", True),
        ("exists i in w: w[i].step == 0 leads to w[i].step == 2 under fair { w[1].Ask }", True),
        ("exists i in w: w[i].step == 0 leads to w[i].step == 2", False),
        ("eventually w[0].step == 2 under fair { w[0].Ask | w[1].Pick }", False),
        ("eventually w[0].side under fair { w[0].Pick }", False),
        ("eventually w[0].side under fair { w[*].Pick(*) }", True),
        ("forall i in E: !E[i].heard leads to E[i].heard", True),
        ("forall i in E: eventually E[i].heard under fair { w[0].Ask }", False),
        ("forall i in E: eventually E[i].heard under fair { w[*].Ask }", True),
    ],
)
def test_only_listed_inputs_and_deliveries_are_fair(liveness, holds):
    assert [code for code, _, _ in findings(workers(liveness))] == ([] if holds else ["PL3301"])


def test_the_lasso_is_that_of_the_first_member_that_fails():
    system = workers("forall i in w: eventually w[i].step == 2 under fair { w[0].Ask }", "w[*].Ask")
    assert findings(system) == [("PL3301", "it", "Ask@w[0] deliver:Echo(w[0])@w[0]/e deliver:Finish@w[0] | Ask@w[0]")]


def test_a_trigger_that_no_member_meets_is_vacuous():
    assert workers("forall i in w: w[i].side leads to w[i].step == 2", "w[*].Ask").check().vacuous == ("it",)
    assert workers("exists i in E: E[i].heard leads to false", "w[*].Pick").check().vacuous == ("it",)


def test_a_state_with_no_step_stutters():
    system = configuration("""service machine A { state { on: bool = false } }
        configuration c { a: A  bounds { transit 1 }  liveness it: eventually a.on }""")
    assert findings(system) == [("PL3301", "it", "| (stutter)@")]


def test_a_cut_step_leaves_the_property_unestablished():
    system = configuration("""service machine A { state { n: 0..1 = 0 }  action Up()  on Up { n' = n + 1 } }
        configuration c { a: A  inputs { a.Up }  bounds { transit 1 }
          liveness it: eventually a.n == 1 under fair { a.Up } }""")
    assert findings(system) == [("PL3102", "A.n", "Up@a Up@a"), ("PL3901", "it", None)]


@pytest.mark.parametrize(
    ("moves", "problem"),
    [
        ("| Pick(False)@w[0]", None),
        ("| Pick(True)@w[0]", "does not close"),
        ("Pick(False)@w[0] |", "does not close"),
        ("Ask@w[0] | Ask@w[0]", "not fair"),
        ("Ask@w[0] deliver:Echo(w[0])@w[0]/e deliver:Finish@w[0] | Ask@w[0]", "does not break"),
    ],
)
def test_a_lasso_must_close_be_fair_and_break_its_property(moves, problem):
    said = judge(workers("eventually w[0].step == 2"), "PL3301", "it", moves)
    assert said is None if problem is None else problem in said


def test_a_lasso_may_not_starve_a_listed_input():
    system = workers("eventually w[0].step == 2 under fair { w[*].Ask }")
    assert "not fair" in judge(system, "PL3301", "it", "| Pick(False)@w[0]")
    assert "no liveness property" in judge(system, "PL3301", "other", "| Pick(False)@w[0]")
