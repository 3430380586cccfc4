"""The first tutorial in a real JupyterLab."""

from pathlib import Path

from playwright.sync_api import expect

TUTORIAL = Path(__file__).parents[2] / "notebooks" / "01-a-first-machine.ipynb"
# Tall enough for the whole notebook, since JupyterLab draws only the cells in view.
TALL = {"width": 1300, "height": 7000}


def assert_the_turnstile_is_shown(page):
    deadlock = page.locator(".pn").first
    expect(deadlock).to_contain_text("PL3201 DEADLOCK")
    expect(deadlock.locator(".pn-row")).to_have_count(5)
    expect(deadlock.locator(".pn-row").last).to_be_visible()
    expect(deadlock.locator(".pn-node")).to_have_count(7)
    expect(page.locator(".pn-verdict.pn-clean").first).to_contain_text("7 states")


def test_saved_outputs_are_drawn(lab):
    lab.page.set_viewport_size(TALL)
    lab.open(TUTORIAL)
    assert_the_turnstile_is_shown(lab.page)


def test_run_all_in_the_dark_theme(lab):
    lab.page.set_viewport_size(TALL)
    lab.open(TUTORIAL, theme="dark")
    lab.command("notebook:clear-all-cell-outputs")
    expect(lab.page.locator(".pn")).to_have_count(0)
    lab.run_all()
    assert_the_turnstile_is_shown(lab.page)
    expect(lab.page.locator(".pn").first).to_have_css("color", "rgb(228, 232, 236)")
