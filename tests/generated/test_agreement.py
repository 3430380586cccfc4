"""The two checkers agree on generated programs, and those programs reach all that the checkers can say."""

from hypothesis import Phase, example, given, note, settings

from tests.generated import soak
from tests.generated.comparison import compare, reached_in
from tests.generated.findings import Trial
from tests.generated.laws import witness_faults
from tests.generated.programs import Sample, program_from_seed, well_typed_programs
from tests.generated.shrink import shrink

VERDICTS = {"CLEAN", "FINDINGS", "INCONCLUSIVE", "UNDERPOWERED"}
SEARCH_CODES = {"PL3001", "PL3002", "PL3003", "PL3102", "PL3201", "PL3301", "PL3901", "PL4001", "PL4002"}
EFFECT_CODES = {"PL1301", "PL4003", "PL4004", "PL4005", "PL5408", "PL6201", "PL6203", "PL6847"}
CORNERS = {"vacuous", "deep witness", "unconstrained", "not reached", "lasso only when constrained"}
# The seeds that first reach each result come first. The rest are tried only if a change to the generator loses one.
COVERING = (0, 1, 2, 3, 4, 6, 8, 10, 11, 13, 20, 24, 27, 33, 42, 145, 238)


# A smaller seed is no smaller a program. `python -m tests.generated.soak 1 --start SEED --shrink` cuts one down.
@settings(max_examples=50, phases=[Phase.generate])
@example(program_from_seed(20))  # a family that passes addresses, and confirms a doubtful `never`
@given(well_typed_programs())
def test_checkers_agree(sample):
    note(sample.text)
    assert compare(sample).differences == ()


def test_generated_programs_reach_every_result():
    missing = VERDICTS | SEARCH_CODES | EFFECT_CODES | CORNERS
    for seed in (*COVERING, *range(400)):
        trial = Trial(program_from_seed(seed))
        file = trial.check()
        reached = set(reached_in(file))
        assert "REFUSED" not in reached, f"seed {seed}"
        assert list(witness_faults(trial, file)) == [], f"seed {seed}"
        missing -= reached
        if not missing:
            break
    assert missing == set()


def test_a_seed_always_gives_the_same_program():
    assert program_from_seed(7) == program_from_seed(7)
    assert len({program_from_seed(seed).text.partition("module")[2] for seed in range(50)}) == 50


def test_shrinking_keeps_only_what_the_failure_needs():
    text = "on Go {\n  x' = 1\n  if a {\n    y' = 2\n  }\n}\ninvariant i: a\n"
    assert shrink(text, lambda text: "y' = 2" in text and "on Go" in text) == "on Go {\n    y' = 2\n}\n"


def broken_at_three(seed):
    return Sample(seed, program_from_seed(seed).text + "machine {" * (seed == 3))


def test_soak_saves_each_failing_program(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(soak, "program_from_seed", broken_at_three)
    assert soak.main(["2", "--start", "2", "--failures", str(tmp_path)]) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["seed-3.poly"]
    assert "FAILED: refused with PL0001" in capsys.readouterr().out
