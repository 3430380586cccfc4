"""`poly witness`, and the tests that it exports, run by a real pytest."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from shutil import copytree

import nbformat
import pytest

from polynb import Program
from polynb.commands import Door, UsageError, run
from polynb.project.cell_line import CellLine
from polynb.project.cells import Notebook
from polynb.syntax.formatting import formatted
from tests.support.edits import edited
from tests.support.exported import run_exported

EXAMPLES = Path(__file__).parents[1] / "examples"
HELLO, REFUND, SUMMARY, GARDEN = (
    (EXAMPLES / f"{name}.poly").read_text(encoding="utf-8") for name in ("hello", "refund", "summary", "garden")
)
ODD = "\\\"\\\"\\\" ''' {x} \\\\ \\n import os \u2028 é"


def counter(member):
    return f"""module counter
service machine Counter {{
  state {{ n: 0..3 = 0  }}
  action Up(said: string check {{ "{ODD}" }} disclosed)
  action Rest()
  effect ping() {{ labels {{ write:store }} class reversible }}
  on Up {{ require n < 2 else reject "full"  n' = n + 1  emit ping() }}
  on Rest {{ n' = n }}
  {member}
}}
"""


PAIR = """module pair
service machine Lamp {
  state { lit: bool = false }
  action Light()
  on Light { lit' = true }
}
configuration room {
  a: Lamp
  b: Lamp
  inputs { a.Light, b.Light }
  bounds { transit 1 }
  invariant one: !(a.lit && b.lit)
}
"""
FAMILY = """module family
machine Job {
  state { stage: 0..2 = 0 }
  terminal stage == 2
  action Start()
  action Ended()
  action Quit()
  on Start { require stage == 0 else reject "started"  stage' = 1  spawn Task as task on complete -> Ended }
  on Ended { stage' = 2 }
  on Quit { require stage == 1 else reject "idle"  stage' = 2 }
  compose invariant tidy: task spawned && parent.stage == 2 implies children.task.done
}
machine Task {
  state { done: bool = false }
  terminal done
  action Finish()
  on Finish { done' = true }
}
"""
INVARIANT = counter("invariant small: n < 2")
SOONER = ("require n < 2", "require n < 1")
EMPTIED = ("action Coin()", "action Coin()  action Empty()  on Empty { coins' = 0  mode' = Locked }")
# A program, the code of its finding, and the edit that fixes it.
KINDS = {
    "invariant": (INVARIANT, "PL3001", SOONER),
    "step": (counter("step property slow: post.n < 2"), "PL3002", SOONER),
    "deadlock": (HELLO, "PL3201", EMPTIED),
    "escape": (edited(counter(""), "n < 2", "n < 9"), "PL3102", ("n < 9", "n < 3")),
    "lasso": (
        edited(counter("liveness ends: eventually n == 2 under fair { Up }"), *SOONER),
        "PL3301",
        SOONER[::-1],
    ),
    "path": (counter('path property once: count("ping") <= 1'), "PL4001", SOONER),
    "retry": (REFUND, "PL4003", ("// idempotent", "idempotent")),
    "configuration": (PAIR, "PL5401", ("lit' = true", "lit' = false")),
    "joint": (FAMILY, "PL5001", ("stage == 1 else", "stage == 0 else")),
    "flow": (SUMMARY, "PL6832", ("memory { audience public", "memory { audience staff")),
    "policy": (GARDEN, "PL6503", ("else escalate", "else deny")),
}
# The edit that fixes each example that has findings.
MENDS = {
    "crossing.poly": ("cargo[load] == boat else", "cargo[load] == boat && !(load is Wolf) else"),
    "garden.poly": ("else escalate", "else deny"),
    "hello.poly": EMPTIED,
    "moderation.poly": ("if spam {", "if spam && conf >= 0.9 {"),
    "parcels.py": ('class_="irreversible"', 'class_="irreversible", idempotent_header="Key", window="24h"'),
    "projection-misleads.poly": ('require !sold else reject "sold-out"', ""),
    "refund.poly": ("// idempotent", "idempotent"),
    "review.poly": ("stage' = Submitted\n  }\n\n  liveness", "stage' = Published\n  }\n\n  liveness"),
    "summary.poly": ("memory { audience public", "memory { audience staff"),
}
# Edits after which the finding is not reported, or not as it was, and yet is not fixed. With what the test says.
DODGES = {
    "refused": (INVARIANT, ("n: 0..3", "n 0..3"), "refused"),
    "deleted": (INVARIANT, ("invariant small: n < 2", ""), "is gone"),
    "weakened": (INVARIANT, ("small: n < 2", "small: n < 3"), "edited"),
    "renamed": (INVARIANT, ("module counter", "module other"), "not in the program"),
    "vacuous": (counter("invariant i: n == 2 implies false"), SOONER, "vacuous"),
    "service": (HELLO, ("machine Gate", "service machine Gate"), "now a service"),
    "moved": (HELLO, ("mode is Unlocked else", "mode is Unlocked && coins < 3 else"), "1 new"),
    "never true": (GARDEN, ('"open" && !machine', '"open" && false && !machine'), "vacuous"),
    "never edited": (
        GARDEN,
        ("else escalate", "else deny", 'effect.kind == "open"', 'effect.class == "compensable"'),
        "edited",
    ),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)


def poly(*arguments):
    return run(list(map(str, arguments)), Door())


def saved(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(text, encoding="utf-8")
    return path


def first(path):
    return Program.from_path(path).report.findings[0]


def results(folder):
    """The outcome of each exported file, by the end of its name."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--tb=no", "-p", "no:cacheprovider", folder],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        check=False,
    )
    return dict(re.findall(r"test_(\w+)\.py::\w+ (PASSED|FAILED|ERROR)", done.stdout)) or done.stdout


def notebook(*sources):
    return nbformat.writes(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)]))


def test_each_kind_fails_before_its_fix_and_passes_after():
    for kind, (text, code, _) in KINDS.items():
        source = saved(f"old place/{kind}/it's.poly", text)
        finding = first(source)
        assert finding.code == code, kind
        assert poly("witness", finding.id[:8], source, "--test", "--out", f"old place/tests/test_{kind}.py").text
    saved("old place/cells.ipynb", notebook("%%poly\n" + HELLO))
    path = "old place/tests/test_cells.py"
    saved(path, first("old place/cells.ipynb").witness.to_test(path))
    saved("old place/tests/test_text.py", Program.from_source(HELLO).report.findings[0].witness.to_test())
    names = [*KINDS, "cells", "text"]

    Path("old place").rename("new")
    assert results("new/tests") == dict.fromkeys(names, "FAILED")
    for kind, (text, _, fix) in KINDS.items():
        saved(f"new/{kind}/it's.poly", "\n// Lines move.\n" + formatted(edited(text, *fix)))
    saved("new/cells.ipynb", notebook("%%poly\n" + edited(HELLO, *EMPTIED)))
    saved("new/tests/hello.poly", edited(HELLO, *EMPTIED))
    assert results("new/tests") == dict.fromkeys(names, "PASSED")


@pytest.mark.parametrize(
    "name", [path.name for path in sorted(EXAMPLES.glob("*.*")) if "FINDINGS:" in path.read_text("utf-8")[:20]]
)
def test_each_finding_of_an_example_fails_before_the_fix_and_passes_after(name):
    path = copytree(EXAMPLES, Path("examples")) / name
    tests = [finding.to_test() for finding in Program.from_path(path).report.findings]
    assert tests
    for exported in tests:
        with pytest.raises(pytest.fail.Exception, match="remains"):
            run_exported(exported)
    saved(path, edited(path.read_text(encoding="utf-8"), *MENDS[name]))
    for exported in tests:
        run_exported(exported)


@pytest.mark.parametrize("dodge", DODGES)
def test_it_does_not_pass_without_a_fix(dodge):
    text, edit, words = DODGES[dodge]
    exported = first(saved("a.poly", text)).to_test()
    with pytest.raises(pytest.fail.Exception, match="remains"):
        run_exported(exported)
    saved("a.poly", edited(text, *edit))
    with pytest.raises(pytest.fail.Exception, match=words):
        run_exported(exported)


def test_it_does_not_pass_when_the_check_is_cut_short_or_the_program_is_gone():
    exported = first(saved("a.poly", HELLO)).to_test()
    saved("a.poly", edited(HELLO, *EMPTIED))
    run_exported(exported)
    with pytest.raises(pytest.fail.Exception, match="cut short"):
        run_exported(edited(exported, "LIMITS = {}", "LIMITS = {'max_states': 2}"))
    Path("a.poly").unlink()
    with pytest.raises(pytest.fail.Exception, match="Save the program as"):
        run_exported(exported)


def test_each_deadlock_has_its_own_test():
    text = 'module m machine M { state { n: 0..2 = 0 } action A(to: 1..2) on A(to) { require n == 0 else reject "x" n\' = to } }'  # noqa: E501
    one, two = (each.witness.to_test() for each in Program.from_path(saved("m.poly", text)).report.findings)
    saved("m.poly", edited(text, "action A", "terminal n == 2 action A"))
    run_exported(two)
    with pytest.raises(pytest.fail.Exception, match="remains"):
        run_exported(one)


def project(text):
    saved("poly.json", json.dumps({"poly": "1", "name": "p", "modules": ["*.poly"]}))
    return first(saved("a.poly", text))


def test_the_forms_from_a_saved_report():
    finding = project(HELLO)
    assert "run `poly check` first" in poly("witness", finding.id).remark
    [listed] = json.loads(poly("check", "--json").text)["report"]["files"][0]["machines"][0]["diagnostics"]
    assert poly("witness", finding.id[:6].upper()).text == str(finding)
    assert poly("witness", "pl3201").text == str(finding)
    assert json.loads(poly("witness", finding.witness.id[:6], "--trace").text) == listed["witness"]["trace"]
    assert json.loads(poly("witness", finding.id, "--itf").text) == finding.witness.to_itf()
    answer = json.loads(poly("witness", finding.id, "--test", "--json").text)
    assert (answer["finding"], answer["witness"]) == (finding.id, listed["witness"])
    with pytest.raises(pytest.fail.Exception, match="remains"):
        run_exported(answer["text"])

    assert f"it has {finding.id[:12]} (PL3201 Gate)" in poly("witness", "zz").remark
    assert "is left as it is" in poly("witness", finding.id, "--test", "--out", "a.poly").remark
    with pytest.raises(UsageError, match="give one"):
        poly("witness", finding.id, "--test", "--itf")
    saved("a.poly", "// A comment is no change.\n" + HELLO)
    assert poly("witness", finding.id).exit_code == 0
    saved("a.poly", edited(HELLO, *EMPTIED))
    stale = poly("witness", finding.id)
    assert (stale.exit_code, "the module hello has changed" in stale.remark) == (2, True)


def test_ids_that_name_no_one_witness():
    assert "poly witness ID PATH" in poly("witness", "ab").remark
    many = counter("\n".join(f"invariant i{number}: n < 2" for number in range(17)))
    starts = [each.id[0] for each in Program.from_path(saved("a.poly", many)).report.findings]
    assert "several ids" in poly("witness", max(starts, key=starts.count), "a.poly").remark
    assert "several ids" in poly("witness", "PL3001", "a.poly").remark
    assert poly("witness", "ab", saved("b.poly", "module")).exit_code == 2


@pytest.mark.parametrize("limits", [["--max-states", "3"], ["--symmetry"], ["--representatives", "3"]], ids=str)
def test_a_saved_report_made_under_limits(limits):
    crowd = edited(PAIR, "a: Lamp\n  b: Lamp", "a[3]: Lamp", "a.Light, b.Light", "a[*].Light")
    notes = edited(INVARIANT, "n: 0..3 = 0", "n: 0..3 = 0  last: Content = none", "Rest()", "Rest(text: Content)")
    notes = edited(notes, "Rest { n' = n }", "Rest(text) { last' = text }", "small: n < 2", "empty: last == none")
    project(edited(crowd, "!(a.lit && b.lit)", "!all(a[*].lit)") if limits == ["--symmetry"] else notes)
    ids = re.findall(r'"id": "(\w{64})"', poly("check", "--json", *limits).text)
    with pytest.raises(pytest.fail.Exception, match="remains"):
        run_exported(json.loads(poly("witness", ids[-1], "--test", "--json").text)["text"])


def test_running_cells_are_read_from_their_notebook(monkeypatch):
    cells = Notebook(Path())
    cells.keep(cells.read(CellLine(), HELLO))
    monkeypatch.setenv("JPY_SESSION_NAME", str(saved("n.ipynb", notebook("%%poly\n" + HELLO)).absolute()))
    door = Door(cells=lambda: cells.project("n", []))
    exported = run(["witness", first("n.ipynb").id, "--test"], door).text
    with pytest.raises(pytest.fail.Exception, match="remains"):
        run_exported(exported)
    saved("n.ipynb", notebook("%%poly\n" + edited(HELLO, *EMPTIED)))
    run_exported(exported)


def test_a_notebook_with_a_policy_whose_program_is_not_written_yet():
    policy = """%%poly
policy p {
  scope "later"
  obligation o "No." rule { when effect.kind == "pay" require false else escalate }
  never n "Never.": allow when effect.kind == "pay"
}"""
    exported = first(saved("n.ipynb", notebook(policy, "%%poly\n" + HELLO))).to_test()
    with pytest.raises(pytest.fail.Exception, match="remains"):
        run_exported(exported)
    saved("n.ipynb", notebook(policy, "%%poly\n" + edited(HELLO, *EMPTIED)))
    run_exported(exported)
