"""Each benchmark and its Promela twin are the same system, shown here at a small size."""

import re

import pytest

from tests.bench.measuring import PROGRAMS, run_poly, run_spin
from tests.support.system import require_program


@pytest.mark.parametrize(
    ("name", "pattern", "smaller", "states"),
    [
        ("exchange", r"\b27\b", "5", 148_953),
        # 8 places for the first train, 3 values of `due`, and 3 phases for each train with a gap ahead of it.
        ("railway", "% 64", "% 8", 8 * 3 * (6 * 27 + 12 * 9 + 3 * 3)),
    ],
)
def test_twins_have_the_same_states(tmp_path, name, pattern, smaller, states):
    require_program("spin")
    require_program("gcc")
    for file in [f"{name}.poly", f"{name}.pml"]:
        (tmp_path / file).write_text(re.sub(pattern, smaller, (PROGRAMS / file).read_text()))
    assert run_spin(tmp_path / f"{name}.pml", table_bits=20).states == states
    assert run_poly(tmp_path / f"{name}.poly").states == states
