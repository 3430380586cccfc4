"""The diffs of typed fixes, and the answers to the Review view's buttons."""

import json
import zlib
from pathlib import Path

import pytest

from polynb import Program
from polynb.fixes import applied
from polynb.program.review.view import respond
from polynb.project.cell_line import read_cell_line
from polynb.project.cells import Notebook
from polynb.views.explorer.fixes import HOLE
from polynb.views.explorer.saved import MIME
from tests.support.admitted import Site
from tests.support.views import HOSTILE_TEXT, PAYOUT

VALUES = {"window": "24h", "class": "irreversible"}
PROGRAMS = {
    "retry": PAYOUT,
    "class": PAYOUT.replace("    class irreversible\n", ""),
    "primed": PAYOUT.replace("approved' = true", "approved' = !approved'"),
    "one line": PAYOUT.replace("  // über 🏦", "").replace("\n", " ").strip(),
    "tabs": PAYOUT.replace("  ", "\t"),
}


def report_of(*cells):
    notebook = Notebook(Path())
    for typed in cells:
        magic, body = typed.split("\n", 1)
        cell = notebook.read(read_cell_line(magic.strip().removeprefix("%%poly")), body, typed=typed)
        notebook.keep(cell)
    return Program(notebook.project_of(cell)).report


def saved_fixes(report):
    view = json.loads(report._repr_mimebundle_()[MIME]["view"])
    return [fix for entry in view["entries"] for fix in entry.get("fixes", ())]


def patched(text, fix):
    lines = text.split("\n")
    for hunk in reversed(fix["hunks"]):
        start, removed = hunk["line"] - 1, hunk.get("removed", [])
        assert lines[start : start + len(removed)] == removed
        lines[start : start + len(removed)] = hunk.get("added", [])
    return "\n".join(lines).replace(HOLE, VALUES.get(fix.get("needs"), HOLE))


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_a_diff_does_to_a_cell_what_its_fix_does_to_the_module(source):
    typed = f"%%poly\n{source}"
    report = report_of(typed)
    fixes = [fix for each in report.diagnostics for fix in each._entry.fixes]
    assert fixes
    for fix, saved in zip(fixes, saved_fixes(report), strict=True):
        assert saved["cells"] == [zlib.crc32(typed.encode())]
        assert patched(typed, saved) == "%%poly\n" + applied(source, fix, VALUES.get(fix.needs))


def test_of_two_cells_with_one_name_the_diff_is_of_the_one_that_has_the_line():
    into = "%%poly --into payout.Payout\n"
    cells = [f"%%poly\n{PAYOUT}", into + "on Approve { approved' = !approved' }", into + "invariant fine: true"]
    (fix,) = saved_fixes(report_of(*cells))
    stamps = [zlib.crc32(cell.encode()) for cell in cells]
    assert sorted(fix["cells"]) == sorted(stamps)
    assert fix["cells"][fix["hunks"][0]["cell"]] == stamps[1]
    assert patched(cells[1], fix) == into + "on Approve { approved' = !approved }"


def test_an_indented_magic_and_a_file_get_a_diff_and_no_button(tmp_path):
    (tmp_path / "payout.poly").write_bytes(b"\xef\xbb\xbf" + PAYOUT.replace("\n", "\r\n").encode())
    reports = {
        "by hand": report_of(f" %%poly\n{PAYOUT}"),
        "poly fix": Program.from_path(tmp_path / "payout.poly").report,
    }
    for remark, report in reports.items():
        fix = saved_fixes(report)[0]
        assert "cells" not in fix
        assert remark in fix["remark"]
        assert fix["hunks"][0]["added"] == ["    retry { attempts 1 }"]


def test_the_html_form_has_the_diffs_and_keeps_notes_as_text():
    review = Program.from_source(PAYOUT).report.review()
    review.note(0, HOSTILE_TEXT, by="<i>")
    for shown in (review.report, review):
        html = shown._repr_mimebundle_()["text/html"]
        assert "+     retry { attempts 1 }" in html
        assert "window &lt;window&gt;" in html
    assert "&lt;i&gt; notes" in html
    assert HOSTILE_TEXT not in html


def test_a_button_does_nothing_to_a_module_that_the_view_did_not_show(tmp_path):
    site = Site(tmp_path, {"payout.poly": PAYOUT})
    review = site.program.report.review(anchor=site.anchor)
    shown = {"item": review[0].id, "digest": review[0].digest}
    review.fix(1, "set-at-most-once")
    reply = json.loads(respond(review, {"method": "sign", **shown}))
    assert reply["failed"]
    assert review[0].status == "open"

    assert "failed" not in json.loads(respond(review, {"method": "note", "text": "late", "by": "reviewer", **shown}))
    assert [note.text for note in site.program.report.review(anchor=site.anchor)[0].notes] == ["late"]
    assert json.loads(respond(review, {"method": "sign", "item": "no such id"}))["failed"]
