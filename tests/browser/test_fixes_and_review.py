"""The one-click fix and the Review view, in a real JupyterLab."""

import json
import zlib

import nbformat
from playwright.sync_api import expect

from polynb import Program
from polynb.views.explorer.saved import MIME
from tests.support.admitted import Site
from tests.support.views import HOSTILE_TEXT, PAYOUT

TALL = {"width": 1300, "height": 4000}
HOST = f"\n%%poly\n{PAYOUT}"
MEMBER = "%%poly --into payout.Payout\n// 🙂 again\non Approve { approved' = !approved' }"
KEYED = '    idempotent header "Idempotency-Key" window 24h\n'


def fix(output, title):
    """Opens the entry that has it, if that is closed."""
    found = output.locator(".pn-fix", has_text=title)
    found.evaluate("fix => fix.closest('details')?.setAttribute('open', '')")
    return found


def test_a_click_edits_the_right_cell_of_a_pieced_module_and_runs_it_again(lab):
    lab.page.set_viewport_size(TALL)
    keyboard = lab.page.keyboard
    lab.new("%load_ext polynb", HOST, MEMBER)
    lab.run_all()
    host, member = lab.output(1), lab.output(2)

    expect(member.locator(".pn-added .pn-text")).to_have_text("on Approve { approved' = !approved }")
    member.get_by_role("button", name="Apply").click()
    expect(member.locator(".pn-badge")).to_have_text("FINDINGS")
    assert (lab.source(1), lab.source(2)) == (HOST, MEMBER.replace("!approved'", "!approved"))

    keyed = fix(member, "honours a key")
    lab.set_source(1, f"{HOST}// edited")
    keyed.get_by_label("window").fill("9d")
    keyboard.press("Enter")
    expect(keyed.get_by_role("status")).to_contain_text("to 7d")
    keyed.get_by_label("window").fill("24h")
    expect(keyed.locator(".pn-added .pn-text")).to_have_text(KEYED)
    keyboard.press("Enter")
    expect(keyed.get_by_role("status")).to_contain_text("PL0201")
    assert lab.source(1) == f"{HOST}// edited"

    lab.set_source(1, HOST)
    keyboard.press("Enter")
    for output in (host, member):
        expect(output.locator(".pn-verdict")).to_contain_text("retry-safe")
        expect(output.locator(".pn-fix")).to_have_count(0)
    assert lab.source(1) == HOST.replace("false)\n  }", f"false)\n{KEYED}  }}")
    cursor = lab.page.evaluate("window.jupyterapp.shell.currentWidget.content.activeCell.editor.getCursorPosition()")
    assert lab.source(1).splitlines(keepends=True)[cursor["line"]] == KEYED
    keyboard.press("ControlOrMeta+z")
    assert lab.source(1) == HOST

    # With a fresh kernel, or none, a click edits the cell and keeps its output.
    lab.run(1)
    once = fix(host, "at most once")
    for ending in ("restartKernel", "shutdown"):
        lab.page.evaluate(f"window.jupyterapp.shell.currentWidget.sessionContext.{ending}()")
        once.get_by_role("button", name="Apply").dblclick()
        expect(once.get_by_role("status")).to_contain_text("No kernel has loaded polynb")
        assert lab.source(1) == HOST.replace("false)\n  }", "false)\n    retry { attempts 1 }\n  }")
        lab.set_source(1, HOST)
        once.get_by_role("status").evaluate("said => said.replaceChildren()")

    # An untrusted output edits the cell, and runs nothing.
    lab.reopen(trusted=False)
    fix(host, "at most once").get_by_role("button", name="Apply").click()
    expect(once.get_by_role("status")).to_contain_text("run the cell yourself")
    assert "retry { attempts 1 }" in lab.source(1)


def test_a_fix_reaches_neither_a_python_cell_nor_a_magic_line(lab):
    sources = ["total = 1", "%%poly\nmodule a", "  %%poly\n  module b"]
    lines = [(1, "total = 1"), (1, "%%poly"), (2, "  module b")]
    fixes = [
        {
            "id": "fix",
            "title": "A fix",
            "cells": [zlib.crc32(source.encode())],
            "hunks": [{"place": "cell a", "line": line, "removed": [old], "added": ["total = 2"], "cell": 0}],
        }
        for source, (line, old) in zip(sources, lines, strict=True)
    ]
    view = json.dumps({"entries": [{"title": "PL0001", "severity": "error", "fixes": fixes}]})
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].outputs = [nbformat.v4.new_output("display_data", {MIME: {"version": 1, "view": view}})]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), lab.folder / "received.ipynb")
    lab.open(lab.folder / "received.ipynb")
    for number in range(3):
        each = lab.output(0).locator(".pn-fix").nth(number)
        each.get_by_role("button").click()
        expect(each.get_by_role("status")).to_contain_text("nothing was edited")
    assert [lab.source(number) for number in range(3)] == sources


def test_notes_are_saved_in_the_notebook_and_an_acceptance_is_signed_and_lapses(lab):
    lab.page.set_viewport_size(TALL)
    keyboard = lab.page.keyboard
    site = Site(lab.folder, {"payout.poly": PAYOUT})
    of_project = f"polynb.Program.from_path('project').report.review(anchor={str(site.anchor)!r})"
    lab.new("%load_ext polynb\nimport polynb", f"%%poly --quiet\n{PAYOUT}", "payout.report.review()", of_project)
    lab.run_all()
    away, home = lab.output(2), lab.output(3)

    def states(output):
        return expect(output.locator(".pn-review-row .pn-status"))

    states(away).to_have_text(["open", "open"])
    expect(away).to_contain_text("An acceptance is signed in a project")
    away.get_by_role("listbox").focus()
    keyboard.press("End")
    expect(away.locator(".pn-review-evidence .pn-heading")).to_contain_text("UNGUARDED_RETRY")
    keyboard.press("ArrowUp")
    expect(away.locator(".pn-review-evidence .pn-heading")).to_contain_text("approved-first")
    away.get_by_role("button", name="Previous step").click()
    away.get_by_label("Note", exact=True).fill("long " * 4001)
    keyboard.press("Shift+Enter")
    expect(away.locator(".pn-review > .pn-said")).to_contain_text("at most 20,000 characters")
    away.get_by_label("Note", exact=True).fill(HOSTILE_TEXT)
    keyboard.press("Tab")
    keyboard.type("reviewer")
    keyboard.press("Shift+Tab")
    keyboard.press("Shift+Enter")
    states(away).to_have_text(["noted", "open"])
    expect(away.locator(".pn-position")).to_have_text("Step 1 of 2")
    (note,) = lab.save().metadata.polynb.review.notes
    assert (note.text, note.by, note.module) == (HOSTILE_TEXT, "reviewer", "payout")

    expect(home.locator(".pn-review-live")).to_be_visible()
    expect(home.locator(".pn-review-pane .pn-facts")).to_contain_text(note.finding)
    home.get_by_role("button", name="Sign acceptance").press("Enter")
    states(home).to_have_text(["accepted", "open"])
    expect(home.locator(".pn-review-standing")).to_contain_text("Signed by ada")
    expect(home.get_by_role("listbox")).to_be_focused()
    assert Program.from_path(site.root).report.review(anchor=site.anchor)[0].status == "accepted"
    home.get_by_role("button", name="Show the test").click()
    assert "def test_" in home.get_by_label("The test").input_value()

    home.locator(".pn-review-row").last.click()
    fix(home, "at most once").get_by_role("button", name="Apply").click()
    states(home).to_have_text(["sign again"])
    expect(home.locator(".pn-review-standing")).to_contain_text("has lapsed")
    assert "retry { attempts 1 }" in (site.root / "payout.poly").read_text(encoding="utf-8")

    lab.reopen(trusted=False, theme="dark")
    states(home).to_have_text(["sign again"])
    home.get_by_role("button", name="Sign acceptance").click()
    expect(home.locator(".pn-review > .pn-said")).to_contain_text("needs a kernel")
    away.locator(".pn-review-row").last.click()
    away.get_by_role("button", name="Recommend accepting").click()
    expect(away.get_by_label("Your name")).to_be_focused()
    keyboard.type("second")
    keyboard.press("Enter")
    expect(away.locator(".pn-review-progress")).to_have_text("1 of 2 recommended or accepted")
    lab.page.set_viewport_size(TALL | {"width": 520})
    assert away.locator(".pn-review-title").first.bounding_box()["width"] > 300

    lab.run_all()
    expect(away.locator(".pn-review-live")).to_be_visible()
    states(away).to_have_text(["noted", "recommended"])
    expect(away.get_by_label("Your name")).to_have_value("second")
    away.get_by_role("button", name="Show the test").click()
    expect(away.get_by_label("The test")).to_be_visible()
    saved = lab.save()
    assert [each.by for each in saved.metadata.polynb.review.notes] == ["reviewer", "second"]
    assert "second recommends accepting" in saved.cells[2].outputs[0].data["text/html"]
    assert lab.page.evaluate("window.hit") is None
