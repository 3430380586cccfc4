"""Generated programs of machines that talk: both checkers agree on them, and every report keeps the laws."""

import re

import pytest
from msgspec import structs

from tests.generated import soak
from tests.generated.comparison import compare, reached_in
from tests.generated.findings import Trial, witnessed
from tests.generated.laws import OTHER_OPTIONS, bound_faults, bounded, witness_faults
from tests.generated.programs import Sample
from tests.generated.symmetry import count_orbits, interchangeable
from tests.generated.talking import draft, talking_program
from tests.generated.talking.channels import KINDS
from tests.support.known_answers import CASES

# Together these reach every result. When the generator changes, the soak names a seed for each result that is lost.
COVERING = (211, 214, 234, 241, 265, 268, 280, 292, 307, 330, 336, 343, 348, 351)
SYMMETRIC = (233, 290, 305, 309, 321)
IN_A_FAMILY = {"PL5001", "PL5101", "PL5102", "PL5104", "PL5201"}
IN_A_CONFIGURATION = {"PL3001", "PL3002", "PL3003", "PL3102", "PL3301", "PL3901", "PL5101", "PL5102", "PL5301"}
IN_A_CONFIGURATION |= {"PL5302", "PL5401", "PL5402", "PL5404", "PL5406", "PL5407", "PL5408", "PL5409"}
CORNERS = {"clean configuration", "overridden state", "ruled out", "unlisted outcome", "vacuous", "deep witness"}
STEPS = {"input", "outcome", "timer", "deliver", "deny", "escalate"}


def case(name):
    text = (CASES / "compose" / f"{name}.poly").read_text(encoding="utf-8")
    return Sample(0, re.sub(r"^module \w+", "module sample", text, flags=re.MULTILINE))


def test_every_program_compiles():
    samples = [draft(seed) for seed in range(200)]
    assert [sample.seed for sample in samples if Trial(sample).compilation.model is None] == []
    assert {kind for sample in samples for kind in re.findall(r"channel \w+: (\w+)", sample.text)} == set(KINDS)
    assert talking_program(7) == talking_program(7)


def test_checkers_agree_on_programs_that_reach_every_result():
    missing = CORNERS | {f"via {step}" for step in STEPS} | {f"{code} in a family" for code in IN_A_FAMILY}
    missing |= {f"{code} in a configuration" for code in IN_A_CONFIGURATION}
    for seed in COVERING:
        comparison = compare(talking_program(seed))
        assert comparison.differences == (), f"seed {seed}"
        missing -= comparison.reached
    assert missing == set()


@pytest.mark.parametrize("seed", SYMMETRIC)
def test_symmetry_searches_less_and_says_the_same(seed):
    sample = talking_program(seed)
    assert compare(sample).differences == ()
    instance = Trial(sample).check(symmetry=True).searches[-1].instance
    assert instance.arrangements < instance.states


@pytest.mark.parametrize(
    ("code", "make", "which"),
    [
        ("PL3901", talking_program, 348),
        ("PL5301", talking_program, 243),
        ("PL5301", case, "transit-bound"),
        ("PL5302", case, "instance-bound"),
    ],
)
def test_a_bound_that_is_hit_is_never_clean(code, make, which):
    trial = Trial(make(which))
    file = trial.check(reference="full")
    assert f"{code} in a configuration" in reached_in(file)
    assert bounded(file)
    assert list(bound_faults(trial, file, OTHER_OPTIONS)) == []


def test_many_configurations_have_members_that_are_alike():
    texts = [text for seed in range(200) if "configuration world" in (text := draft(seed).text)]
    alike = [sum(len(indices) > 1 for indices in interchangeable(text, "world")[0].values()) for text in texts]
    assert sum(groups > 0 for groups in alike) > len(texts) / 4
    assert max(alike) == 2


def test_orbits_are_counted_rightly():
    trial = Trial(case("symmetry-of-addresses"))
    world = trial.reference("configuration", "ball")
    states = [world.state(index) for index in range(world.check().states)]
    assert interchangeable(trial.sample.text, "ball") == ({"dancer": [0, 1, 2, 3]}, {})
    assert (count_orbits(states, {}), count_orbits(states, {"dancer": range(4)})) == (625, 45)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"property": "wakes-by-the-clock"}, "fair"),
        ({"cycle": 0}, "does not close"),
        ({"cycle": 0, "trace": ()}, "does not close"),
    ],
)
def test_a_wrong_lasso_is_caught(change, fault):
    trial = Trial(case("timer-is-fair-only-if-listed"))
    file = trial.check()
    [(search, entry)] = witnessed(file)
    if "property" not in change:
        change = {"witness": structs.replace(entry.witness, **change)}
    search = structs.replace(search, diagnostics=(structs.replace(entry, **change),))
    assert fault in " ".join(witness_faults(trial, structs.replace(file, searches=(search,))))


def test_soak_takes_these_programs(tmp_path, capsys):
    assert soak.main(["1", "--talking", "--start", "1", "--failures", str(tmp_path)]) == 0
    assert "1 programs, 0 failed" in capsys.readouterr().out
