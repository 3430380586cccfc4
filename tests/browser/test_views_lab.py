"""The views in a real JupyterLab, with a kernel and without."""

import subprocess
import sys

import nbformat
from playwright.sync_api import expect

from tests.support.known_answers import CASES
from tests.support.turnstile import TURNSTILE
from tests.support.views import HOSTILE_PROGRAM, HOSTILE_TEXT, SHOP

TALL = {"width": 1300, "height": 3200}


def node(output, words):
    return output.locator(".pn-node", has_text=words)


def step_the_turnstile(lab, output):
    position = output.locator(".pn-position")
    output.locator(".pn-row").nth(1).click()
    expect(position).to_have_text("Step 1 of 4")
    for key, step in [("ArrowDown", 2), ("ArrowRight", 3), ("ArrowUp", 2), ("End", 4), ("Home", 0), ("d", 0), ("d", 0)]:
        lab.page.keyboard.press(key)
        expect(position).to_have_text(f"Step {step} of 4")
    output.get_by_role("slider").fill("2")
    lab.page.keyboard.press("ArrowRight")
    expect(output.locator(".pn-node.pn-current")).to_have_text("Unlocked/3")
    expect(output.locator(".pn-lit").first).to_contain_text("on Coin")
    node(output, "Locked/2").last.click()
    expect(output.locator(".pn-path li")).to_have_text(["Coin", "Coin", "Push"])
    expect(output.locator(".pn-refusal")).to_contain_text('require mode is Unlocked else reject "locked"')


def test_a_notebook_from_its_first_run_to_a_reader_with_no_kernel(lab):
    lab.page.set_viewport_size(TALL)
    lab.new("%load_ext polynb", f"%%poly\n{TURNSTILE}", f"%%poly\n{SHOP}", f"%%poly\n{HOSTILE_PROGRAM}")
    lab.run_all()
    gate, shop, hostile = map(lab.output, (1, 2, 3))
    expect(hostile.locator(".pn-reason")).to_have_text(HOSTILE_TEXT)
    step_the_turnstile(lab, gate)

    caption = shop.locator(".pn-graph-caption")
    expect(shop.locator(".pn-live")).to_be_visible()
    node(shop, "Paying").click()
    node(shop, "apples: 3").click()
    expect(caption).to_have_text("Basket: showing 10 of 210 states; where stage is Paying, apples is 3")
    node(shop, "Paying/3/1").click()
    expect(shop.locator(".pn-path li")).to_have_text(["Apple", "Apple", "Apple", "Pear", "Pay"])
    shop.get_by_role("button", name="Show its neighbours").click()
    expect(caption).to_contain_text("around state")
    shop.get_by_role("button", name="pears", exact=True).click()
    expect(caption).to_contain_text("210 of 210 states; folded by pears into 10 groups")

    for trusted in (True, False):
        lab.reopen(trusted=trusted, theme="light" if trusted else "dark")
        step_the_turnstile(lab, gate)
        node(shop, "Paying").click()
        node(shop, "apples: 3").click()
        expect(shop.locator(".pn-notice")).to_contain_text("It needs a kernel")
        expect(hostile.locator(".pn-reason")).to_have_text(HOSTILE_TEXT)
        expect(lab.page.get_by_text("model not found")).to_have_count(0)
    assert lab.page.evaluate("window.hit") is None


def test_a_message_race_can_be_stepped_in_an_untrusted_notebook(lab):
    lab.page.set_viewport_size(TALL)
    lab.new("%load_ext polynb", f"%%poly\n{(CASES / 'compose/message-race.poly').read_text(encoding='utf-8')}")
    lab.run_all()
    race = lab.output(1)
    expect(race.locator(".pn-position")).to_have_text("Step 5 of 5")
    lab.reopen(trusted=False, theme="dark")
    race.locator(".pn-event", has_text="Release(booking)").click()
    expect(race.locator(".pn-position")).to_have_text("Step 3 of 5")
    expect(race.locator(".pn-lit").first).to_contain_text("on Release")


def test_a_view_outlives_its_program_and_notices_a_restart(lab):
    lab.new("%load_ext polynb", f"%%poly\n{SHOP}", "del shop; import gc; gc.collect();")
    shop = [lab.run(index) for index in range(3)][1]
    expect(shop.locator(".pn-live")).to_be_visible()
    shop.get_by_role("button", name="pears", exact=True).click()
    expect(shop.locator(".pn-graph-caption")).to_contain_text("folded by stage, pears into 30 groups")
    lab.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(shop.locator(".pn-live")).to_have_count(0)
    shop.get_by_role("button", name="apples", exact=True).click()
    expect(shop.locator(".pn-notice")).to_contain_text("It needs a kernel")


def test_an_nbconvert_export_shows_picture_and_table_offline(offline_page, tmp_path):
    cells = [nbformat.v4.new_code_cell(cell) for cell in ("%load_ext polynb", f"%%poly\n{TURNSTILE}")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "gate.ipynb")
    # nbconvert's own template would fetch these.
    no_scripts = [f"--HTMLExporter.{name}_url=data:," for name in ("mathjax", "require_js", "widget_renderer")]
    no_scripts.append("--HTMLExporter.jupyter_widgets_base_url=data:,")
    command = [sys.executable, "-m", "nbconvert", "--execute", "--to=html", *no_scripts, "gate.ipynb"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    offline_page.goto((tmp_path / "gate.html").as_uri())
    expect(offline_page.locator(".polynb tbody tr")).to_have_count(5)
    assert offline_page.locator(".polynb img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
