"""Every witness plays on the runtime, and reaches the checker's states."""

import pytest

from polynb import Program
from tests.generated.programs import program_from_seed
from tests.generated.tainted import tainted_program
from tests.generated.talking import talking_program
from tests.simulation.witnesses import play, runs_of
from tests.support.known_answers import CASES, read_header
from tests.support.turnstile import TURNSTILE

# One CLEAN case has a witness too, in a warning.
WITH_WITNESSES = [
    path
    for path in sorted(CASES.rglob("*.poly"))
    if (path.parent.name != "policies" and read_header(path).verdict in ("FINDINGS", "INCONCLUSIVE"))
    or path.stem == "awaited-outcome-was-never-asked"
]


def first_witness(text):
    return Program.from_source(text).report.findings[0].witness


@pytest.mark.parametrize("path", WITH_WITNESSES, ids=lambda path: path.stem)
def test_each_witness_of_a_case_plays(path):
    diagnostics = runs_of(Program.from_path(path).check(max_states=20_000))
    assert diagnostics or read_header(path).witness is None
    for diagnostic in diagnostics:
        play(diagnostic)


@pytest.mark.parametrize("generate", [program_from_seed, talking_program, tainted_program])
def test_witnesses_of_generated_programs_play(generate):
    reports = (Program.from_source(generate(seed).text).check(max_states=500) for seed in (211, 214, 234))
    assert [play(each) for report in reports for each in runs_of(report)[:3]]


def test_a_run_goes_on_from_any_step_of_a_witness():
    witness = first_witness(TURNSTILE)
    for steps, state in enumerate([witness[0].pre, *(step.post for step in witness)]):
        assert witness.simulate(steps).state("gate") == state
    assert witness.simulate(1).act("gate", "Push").step_kind == "accepted"
    with pytest.raises(ValueError, match="steps must be a whole number from 0 to 4"):
        witness.simulate(5)


ASKING = """module m machine M {
  state { asked : bool = false  done : bool = false }
  action Ask() action Done()
  effect work() { ok -> Done() }
  on Ask { require !asked else reject "asked"  asked' = true  emit work() }
  on Done { done' = true }
  invariant never-both: CONDITION
}"""


def test_only_an_outcome_that_nothing_asked_for_is_injected():
    unasked = first_witness(ASKING.replace("CONDITION", "!done")).simulate()
    assert [each.body["action"] for each in unasked.timeline() if each.injected] == ["Done"]
    assert "[injected]" in str(unasked)
    asked = first_witness(ASKING.replace("CONDITION", "!(done && asked)")).simulate()
    assert [each.body["via"] for each in asked.timeline() if each.kind == "step"] == ["host", "outcome"]


def test_a_step_that_no_real_family_takes_is_said_to_be_so():
    sim = first_witness("""module m
    machine Parent {
      state { n : 0..2 = 0 }
      terminal n == 2
      action Go()
      on Go { n' = n + 1  spawn Child as only }
      invariant once: n < 2
    }
    service machine Child { state { } }""").simulate()
    assert sim.state("parent") == {"n": 2}
    assert "without the instance's children" in str(sim)
    assert sim.replay().faults[0].code == "PL9001"


def test_a_machine_of_the_library_plays():
    sim = Program.from_path(CASES / "effects" / "route-and-budget.poly").simulate("ladder.Route")
    assert sim.act("ladder.Route", "Start").step_kind == "accepted"
    assert sim.fork().replay().verdict == "CLEAN"


def test_a_policys_witness_is_no_run():
    report = Program.from_path(CASES / "policies" / "unattributed-refund.poly").report
    with pytest.raises(ValueError, match="proposals to a policy's gate, and no run"):
        report.findings[0].witness.simulate()


def test_a_witness_from_an_overridden_start_has_no_addresses():
    program = Program.from_source("""module m
    service machine Idle { state { } }
    service machine Jar {
      state { coins : 0..2 = 0  open : bool = false  next : Ref<Idle> = none }
      action Add()
      on Add { require open else reject "shut"  coins' = coins + 1 }
    }
    configuration shelf { idle : Idle  jar : Jar { open: true, next: idle }
      inputs { jar.Add }  bounds { transit 1 } }""")
    [escape] = (each for each in program.report.findings if " as jar" in each.subject)
    assert [(each.machine, each.status) for each in play(escape).instances()] == [("m.Jar", "poisoned")]


@pytest.mark.parametrize("case", ["flow/owner-reads-the-memory", "flow/through-a-message"])
def test_a_retrieval_that_was_asked_for_is_settled_and_not_injected(case):
    sim = play(Program.from_path(CASES / f"{case}.poly").report.findings[0])
    got, *_ = (each for each in sim.timeline() if "rows" in each.body.get("data", ()) and each.kind == "step")
    assert got.body["via"] == "outcome"
