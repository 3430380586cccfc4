"""A check with a memory searches less, and says just what a check without one says."""

import signal

import pytest

from polynb import checker
from polynb.checker import agreement, comparisons
from polynb.checker.memory import Memory
from polynb.checker.options import Options
from polynb.checker.refinement import Mismatch
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Verdict
from polynb.engine.search import Search
from tests.generated.programs import program_from_seed
from tests.generated.tainted import tainted_program
from tests.generated.talking import talking_program
from tests.support.known_answers import ROOT

DIAL = """module dial
machine Dial {
  state { n: 0..{top} = 0 }
  action Up()
  action Reset()
  on Up { require n < {top} else reject "top"  n' = n + 1 }
  on Reset { n' = 0 }
  invariant low: n < {bound}
}
"""
LAMP = """module lamp
use dial
machine Lamp {
  state { lit: bool = false }
  action Flip()
  on Flip { lit' = !lit }
}
"""


def dial(top=3, bound=9):
    return DIAL.replace("{top}", str(top)).replace("{bound}", str(bound))


def check(*texts, **options):
    sources = [Source(f"{number}.poly", text, ROOT / "examples") for number, text in enumerate(texts)]
    return checker.check(compile_sources(sources), Options(**options)).report


@pytest.fixture
def work(monkeypatch):
    """Checks, and gives the number of searches made and the machines that were compared."""
    searches, compared, run, compare = [], [], Search.run, agreement._compare_machine
    monkeypatch.setattr(Search, "run", lambda self, *rest: searches.append(1) or run(self, *rest))
    monkeypatch.setattr(
        agreement, "_compare_machine", lambda its, theirs: compared.append(its.machine.name) or compare(its, theirs)
    )
    memory = Memory()

    def count(*texts, **options):
        del searches[:], compared[:]
        assert check(*texts, **{"memory": memory} | options).verdict is not Verdict.REFUSED
        return len(searches), sorted(compared)

    return count


def test_only_what_changed_is_searched_again(work):
    assert work(dial()) == (1, ["Dial"])
    assert work(dial()) == (0, [])
    assert work("// moved\n\n" + dial().replace("  ", "\t")) == (0, [])
    assert work(LAMP, dial()) == (1, ["Lamp"])
    assert work(LAMP.replace("false", "true"), dial()) == (1, ["Lamp"])
    assert work(LAMP, dial(top=4)) == (1, ["Dial", "Lamp"])
    assert work(dial(), reference="full") == (0, ["Dial"])
    assert work(dial(), memory=None) == (1, ["Dial"])


def test_a_search_that_was_cut_short_is_not_reused(work):
    assert work(dial(), max_states=2) == work(dial(), max_states=2) == (1, ["Dial"])
    assert work(dial()) == (1, ["Dial"])
    assert work(dial(), max_states=2) == (1, ["Dial"])


def test_an_interrupted_comparison_is_not_reused(work):
    def interrupt(progress):
        if progress.provisional:
            signal.raise_signal(signal.SIGINT)

    memory, large = Memory(), dial(6000, 7000)
    assert check(large, memory=memory, progress=interrupt).verdict is Verdict.INCONCLUSIVE
    assert work(large, memory=memory) == (0, ["Dial"])


def test_the_memory_is_bounded(work):
    memory = Memory(20 * 2**20)
    for top in range(2, 14):
        work(dial(top), memory=memory)
        assert 0 < memory.used_bytes <= memory.most_bytes
    assert work(dial(13), memory=memory) == (0, [])
    assert work(dial(2), memory=memory) == (1, ["Dial"])


def edits(text):
    """Moved, without one line or another, and as it was."""
    lines = text.splitlines(keepends=True)
    removable = [at for at, line in enumerate(lines) if line.lstrip().startswith(("require", "emit", "send", "never"))]
    yield from (text, "// moved\n\n" + "".join(f"  {line}" for line in lines))
    yield from ("".join(lines[:at] + lines[at + 1 :]) for at in removable[:2])
    yield text


@pytest.mark.parametrize("generate", [program_from_seed, talking_program, tainted_program])
@pytest.mark.parametrize("seed", [1])
def test_reports_are_equal_through_a_sequence_of_edits(generate, seed, monkeypatch):
    monkeypatch.setattr(comparisons, "SLOW_TRANSITIONS", 1)
    sample, memory = generate(seed), Memory()
    options = {"representatives": sample.representatives, "max_states": sample.max_states}
    for text in edits(sample.text):
        assert check(text, memory=memory, progress=lambda _: None, **options) == check(text, **options)


def test_a_policy_is_judged_again_when_it_changes_or_moves():
    text, memory = (ROOT / "examples" / "garden.poly").read_text(encoding="utf-8"), Memory()
    assert check(text).files[0].policies
    for each in (text, text, f"// moved\n{text}", text[: text.index("\npolicy")]):
        assert check(each, memory=memory) == check(each)


@pytest.mark.parametrize(("bound", "verdict"), [(9, Verdict.CLEAN), (2, Verdict.FINDINGS)])
def test_the_provisional_verdict_is_of_the_whole_program_and_costs_no_search(work, monkeypatch, bound, verdict):
    monkeypatch.setattr(comparisons, "SLOW_TRANSITIONS", 1)
    shown = []
    assert work(LAMP, dial(bound=bound), progress=shown.append) == (2, ["Dial", "Lamp"])
    assert next(each.provisional for each in shown if each.provisional) is verdict


def test_the_reference_overrules_a_provisional_clean_each_time(monkeypatch):
    def disagree(run, program):
        raise Mismatch("seeded")

    monkeypatch.setattr(agreement, "_compare_machine", disagree)
    memory = Memory()
    for _ in range(2):
        shown = []
        assert check(dial(6000, 7000), memory=memory, progress=shown.append).verdict is Verdict.REFUSED
        assert shown[-1].provisional is Verdict.CLEAN
