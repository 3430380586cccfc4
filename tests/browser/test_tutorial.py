"""The first tutorial in a real JupyterLab."""

import re
from pathlib import Path

from playwright.sync_api import expect

TUTORIAL = Path(__file__).parents[2] / "notebooks" / "01-a-first-machine.ipynb"
# Tall enough for the whole notebook, since JupyterLab draws only the cells in view.
TALL = {"width": 1300, "height": 4200}


def assert_the_turnstile_is_shown(page):
    deadlock = page.locator(".polynb").first
    expect(deadlock).to_contain_text("PL3201 DEADLOCK")
    expect(deadlock.locator("tbody tr")).to_have_count(5)
    expect(deadlock.locator("tbody tr").last).to_be_visible()
    assert deadlock.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    expect(deadlock.locator("b").first).to_have_css("background-color", "rgb(184, 74, 0)")
    expect(page.locator(".polynb", has_text="✓ CLEAN")).to_contain_text("7 states")


def test_saved_outputs_survive_the_sanitiser(lab):
    lab.page.set_viewport_size(TALL)
    lab.open(TUTORIAL)
    assert_the_turnstile_is_shown(lab.page)


def test_run_all_in_the_dark_theme(lab):
    lab.page.set_viewport_size(TALL)
    lab.open(TUTORIAL, theme="dark")
    lab.command("notebook:clear-all-cell-outputs")
    expect(lab.page.locator(".polynb")).to_have_count(0)
    lab.run_all()
    assert_the_turnstile_is_shown(lab.page)
    expect(lab.page.locator(".polynb").first.locator("td").first).to_have_css("color", re.compile(r"\(255, 255, 255"))
