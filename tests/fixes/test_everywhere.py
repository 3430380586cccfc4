"""Each fix that is offered removes its diagnostic: on the repository's programs, and on generated ones."""

import re
from pathlib import Path

from polynb import Program
from tests.fixes.support import assert_removes
from tests.generated.programs import program_from_seed

ROOT = Path(__file__).parents[2]
FIXABLE = re.compile(r"PL(1005|1202|1501|1504|2101|3102|4003|6304)")


def applied_all(program, **limits):
    report = program.check(**limits)
    for diagnostic in report.diagnostics:
        for fix in diagnostic.fixes:
            assert_removes(report, diagnostic, fix, **limits)
            yield fix.name


def test_the_programs_of_the_repository():
    paths = [path for folder in ("tests", "examples") for path in sorted((ROOT / folder).rglob("*.poly"))]
    # Each such program names the code that it is there to give.
    paths = [path for path in paths if FIXABLE.search(path.read_text(errors="replace"))]
    names = {name for path in paths for name in applied_all(Program.from_path(path))}
    assert names >= {"add-require", "widen-range", "move-require", "set-at-most-once", "declare-idempotent"}


def fixes_of_seed(seed):
    sample = program_from_seed(seed)
    limits = {"representatives": sample.representatives, "max_states": sample.max_states}
    return list(applied_all(Program.from_source(sample.text), **limits))


def test_generated_programs():
    names = {name for seed in range(12) for name in fixes_of_seed(seed)}
    assert names >= {"add-require", "widen-range"}
