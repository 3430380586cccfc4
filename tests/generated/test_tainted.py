"""Generated programs that move a source's data: both flow searches agree on them."""

from tests.generated.comparison import compare
from tests.generated.findings import Trial
from tests.generated.tainted import tainted_program

# Together these reach every result. When the generator changes, the soak names a seed for each result that is lost.
COVERING = (3, 19, 20, 26, 48, 187)  # 187 also has witnesses under symmetry
RESULTS = {"PL6831", "PL6832", "PL6838", "PL3901", "tainted decision", "tainted timer", "count read"}
RESULTS |= {"PL6831 in a family", "PL6831 in a configuration", "via outcome"}


def test_every_program_compiles():
    assert [seed for seed in range(60) if Trial(tainted_program(seed)).compilation.model is None] == []


def test_checkers_agree_on_programs_that_reach_every_result():
    missing = set(RESULTS)
    for seed in COVERING:
        comparison = compare(tainted_program(seed))
        assert comparison.differences == (), f"seed {seed}"
        missing -= comparison.reached
    assert missing == set()
