"""On the examples and on generated programs: a fix removes its diagnostic and keeps comments, unless it is stale."""

import random
import re
from pathlib import Path
from shutil import copytree

import pytest

from polynb import Program
from polynb.diagnostics import Code
from polynb.diagnostics.fix import FIXABLE
from polynb.syntax.formatting.concrete import comments
from polynb.syntax.source import Source
from polynb.trust.errors import Refusal
from tests.fixes.breaking import broken
from tests.fixes.support import assert_removes, choice_for
from tests.generated.programs import program_from_seed
from tests.support.edits import errors
from tests.support.exported import run_exported
from tests.support.scattering import scattered

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.poly"))
STATIC = {"qualify", "read-pre-state", "add-default-case", "ignore-binder", "move-require", "declare-class"}


def written(path, diagnostic, fix):
    """Refused while the module differs; then applied, with no comment lost. Gives the new text."""
    before = path.read_bytes()
    path.write_bytes(changed := before + b"\nenum Since { Then }")
    with pytest.raises(Refusal) as refusal:
        diagnostic.apply(fix, choice_for(fix), write=True)
    assert (refusal.value.code, path.read_bytes()) == (Code.STALE_FIX, changed)
    path.write_bytes(before)
    diagnostic.apply(fix, choice_for(fix), write=True)
    after = path.read_bytes().decode()
    assert sorted(comments(Source(after))) == sorted(comments(Source(before.decode())))
    return after


def static_fixes_applied(text, path, dice):
    for mistaken in broken(text, dice):
        odd = "\ufeff" + scattered(mistaken, dice, 0.1)
        if not (before := [each.code for each in errors(odd, folder=path.parent)]):
            continue
        path.write_bytes(odd.encode())
        for diagnostic in Program.from_path(path).check().diagnostics:
            for fix in diagnostic.fixes:
                after = [each.code for each in errors(written(path, diagnostic, fix), folder=path.parent)]
                assert after.count(diagnostic.code) < before.count(diagnostic.code), (fix, odd)
                assert set(after) <= set(before), (fix, odd)
                path.write_bytes(odd.encode())
                yield fix.name


def test_mistakes_in_every_example(tmp_path):
    folder, dice = copytree(ROOT / "examples", tmp_path / "examples"), random.Random(0)
    names = set()
    for path in EXAMPLES:
        applied = set(static_fixes_applied(path.read_text(encoding="utf-8"), folder / path.name, dice))
        assert applied, path
        names |= applied
    assert names >= STATIC - {"add-default-case", "ignore-binder"}  # which need a `match`


def test_mistakes_in_generated_programs(tmp_path):
    texts = {seed: program_from_seed(seed).text for seed in range(6, 10)}
    tried = (static_fixes_applied(text, tmp_path / "m.poly", random.Random(seed)) for seed, text in texts.items())
    assert {name for names in tried for name in names} == STATIC


def test_the_known_answers_that_have_a_fix():
    names = set()
    for path in (*EXAMPLES, *sorted((ROOT / "tests").rglob("*.poly"))):
        # Each such program names the code that it is there to give.
        if re.search("|".join(FIXABLE), path.read_text(encoding="utf-8", errors="replace")):
            report = Program.from_path(path).check()
            for diagnostic, fix in ((each, fix) for each in report.diagnostics for fix in each.fixes):
                assert_removes(report, diagnostic, fix)
                names.add(fix.name)
    assert names >= {"add-require", "widen-range", "move-require", "set-at-most-once", "declare-idempotent"}


def findings_fixed(seed, path):
    """The names of the fixes after which the exported test, which failed before, passes."""
    sample = program_from_seed(seed)
    path.write_bytes(sample.text.encode())
    limits = {"representatives": sample.representatives, "max_states": sample.max_states}
    report = Program.from_path(path).check(**limits)
    for finding in (each for each in report.findings if each.fixes):
        exported = finding.to_test()
        with pytest.raises(pytest.fail.Exception, match="remains"):
            run_exported(exported, path.parent)
        for fix in finding.fixes:
            written(path, finding, fix)
            after = Program.from_path(path).check(**limits)
            assert finding.id not in [each.id for each in after.findings], fix
            if any(each.finding.id == finding.id and each.status == "fixed" for each in after.compare(report).changes):
                run_exported(exported, path.parent)
                yield fix.name
            else:  # another step leaves the instance, and the finding might lie beyond it
                with pytest.raises(pytest.fail.Exception, match="did not follow a step"):
                    run_exported(exported, path.parent)
            path.write_bytes(sample.text.encode())


def test_findings_of_generated_programs(tmp_path):
    names = {name for seed in range(12) for name in findings_fixed(seed, tmp_path / "m.poly")}
    assert names >= {"add-require", "widen-range"}
