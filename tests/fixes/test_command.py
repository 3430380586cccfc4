"""`poly fix`, on files as people keep them."""

import json
import os
import re
from pathlib import Path

import nbformat
import pytest

from polynb.commands import Door, UsageError, run
from tests.support.edits import edited

GATE = """// Café 😀
module gate
service machine Gate {
\tstate { n: 0..3 = 0 } // ü
\taction Set(d: 0..4)
\ton Set {
\t\tn' = d
\t}
}
"""
GUARDED = edited(GATE, "\t\tn' = d", '\t\trequire d <= 3 else reject "n-out-of-range"\n\t\tn\' = d')
REFUND = (Path(__file__).parents[2] / "examples/refund.poly").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("poly.json", json.dumps({"poly": "1", "name": "p", "modules": ["*.poly"]}))


def poly(*arguments, agent=False):
    return run(list(map(str, arguments)), Door(agent=agent))


def saved(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def ids(outcome):
    return re.findall(r"[a-z-]+@\w+", outcome.text)


def test_a_fix_outlives_a_change_of_layout_and_keeps_that_layout():
    path = saved("my gate.poly", GATE)
    guard, _ = ids(poly("check"))
    for mark, end in [("", "\n"), ("\ufeff", "\r\n"), ("// new\r", "\r")]:
        saved(path, before := mark + GATE.replace("\n", end))
        assert "+\t\trequire d <= 3" in poly("fix", guard, "--dry-run").text
        assert path.read_bytes() == before.encode()
        assert json.loads(poly("fix", guard, "--json").text)["written"]
        assert path.read_bytes() == (mark + GUARDED.replace("\n", end)).encode()
    assert poly("check").exit_code == 0


@pytest.mark.parametrize("where", [[], ["gate.poly"]], ids=["from the report", "from a new check"])
def test_a_stale_fix_is_refused(where):
    path = saved("gate.poly", GATE)
    guard, _ = ids(poly("check"))
    for text in (GUARDED, edited(GATE, "0..4", "0..5"), edited(GATE, "module gate", "module door"), GATE + "{"):
        saved(path, text)
        outcome = poly("fix", guard, *where)
        assert (outcome.exit_code, "PL0201" in outcome.remark, path.read_bytes()) == (2, True, text.encode())


def test_an_outdated_or_partial_report_is_not_listed():
    saved("gate.poly", GUARDED)
    poly("check")
    assert poly("fix").text == "no fix is on offer; the verdict of `poly check` is CLEAN"
    saved("gate.poly", GATE + "{")
    assert json.loads(poly("fix", "--json").text) == {"verdict": "REFUSED", "offers": []}
    saved("gate.poly", GATE)
    assert poly("fix", ids(poly("fix"))[0]).exit_code == 0
    saved("refund.poly", REFUND)
    poly("check", "gate.poly")
    assert "set-at-most-once@" in poly("fix").text


def test_what_the_author_must_give():
    path = saved("refund.poly", REFUND)
    poly("check")
    for arguments, words in [
        (["declare"], "--window: declare-idempotent needs the window"),
        (["declare", "--window", "1s"], "must last"),
        (["set", "--window", "1h"], "takes no --window"),
        (["--window", "1h"], "give the id"),
        ([path, "declare"], "the id comes first"),
    ]:
        with pytest.raises(UsageError, match=words):
            poly("fix", *arguments)
    assert "on offer: set-at-most-once@" in poly("fix", "qualify").remark
    assert path.read_bytes() == REFUND.encode()
    poly("fix", "declare", "--window", "24h", "--header", "X-Key")
    assert 'idempotent header "X-Key" window 24h' in path.read_text(encoding="utf-8")
    assert poly("check").exit_code == 0


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path_factory):
    real = saved(tmp_path_factory.mktemp("elsewhere") / "gate.poly", GATE)
    real.chmod(0o640)
    Path("gate.poly").symlink_to(real)
    with pytest.raises(UsageError, match="outside the project"):
        poly("fix", "add-require", agent=True)
    assert real.read_bytes() == GATE.encode()
    poly("fix", "add-require")
    assert Path("gate.poly").is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (GUARDED.encode(), 0o640)


def test_a_read_only_file_is_left_alone(monkeypatch):
    path, out = saved("gate.poly", GATE), saved("trace.json", "mine")
    for each in (path, out):
        each.chmod(0o444)
    if os.geteuid() == 0:  # who may write anything
        monkeypatch.setattr(os, "access", lambda file, mode: mode != os.W_OK or os.stat(file).st_mode & 0o200)
    for command in (["fix", "widen"], ["fmt", "--write"], ["witness", "PL3102", path, "--trace", "--out", out]):
        outcome = poly(*command)
        assert (outcome.exit_code, "read-only" in (outcome.remark or outcome.text)) == (2, True)
    assert (path.read_bytes(), out.read_text()) == (GATE.encode(), "mine")


def test_only_the_cell_of_a_saved_notebook_changes():
    machine = "%%poly\n// é\nservice machine G { state { n: 0..3 = 0 } }"
    cells = ["n = 1", machine, "%%poly --into G\naction Set(d: 0..4)\non Set {\n  n' = d\n}"]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text='"source": half a pair \ud83d')]
    path = saved("n.ipynb", nbformat.writes(notebook, ensure_ascii=True))
    assert "n.ipynb:cell 3" in poly("fix", "add-require", path).text
    notebook.cells[2].source = edited(cells[2], "  n'", '  require d <= 3 else reject "n-out-of-range"\n  n\'')
    assert path.read_bytes().decode() == nbformat.writes(notebook, ensure_ascii=True)
