"""The simulator in a real JupyterLab, with a kernel and without."""

import os

from playwright.sync_api import expect

from tests.simulation.shop import DESK, POLICY, SHOP
from tests.support.views import HOSTILE_PROGRAM, HOSTILE_TEXT

TALL = {"width": 1300, "height": 2400}


def live(lab, *cells, theme="light"):
    lab.page.set_viewport_size(TALL)
    lab.new("%load_ext polynb", *cells, theme=theme)
    lab.run_all()
    view = lab.output(len(cells))
    expect(view.locator(".pn-sim-live")).to_be_visible()
    return view


def press(view, name):
    view.get_by_role("button", name=name, exact=True).click()
    expect(view.locator(".pn-sim")).to_have_attribute("aria-busy", "false")


def keep_picture(view, name):
    if folder := os.environ.get("POLY_SCREENSHOTS"):
        view.locator(".pn").screenshot(path=f"{folder}/{name}.png")


def values(view, instance):
    return view.get_by_role("group", name=instance, exact=True).locator(".pn-values")


def test_a_run_by_buttons_from_its_start_to_a_reader_with_no_kernel(lab):
    view = live(lab, f"%%poly --quiet\n{POLICY}", f"%%poly --quiet\n{SHOP}", "sim = shop.simulate()\nsim")
    position, said, order = view.locator(".pn-position"), view.get_by_role("status"), values(view, "order")
    expect(view.locator(".pn-sim-refusal").first).to_have_text("refused: not-screening")
    view.get_by_label("note").fill("two pears")
    view.get_by_label("large").check()
    press(view, "Place")
    expect(order).to_contain_text('"two pears"')
    view.locator(".pn-sim-item").get_by_label("answer").check()
    view.locator(".pn-sim-item").get_by_label("conf").fill("900")
    press(view, "Answer")
    expect(view.locator(".pn-sim-item .pn-status")).to_have_text("escalated")
    press(view, "Approve")
    key = view.locator(".pn-sim-item .pn-code").inner_text()
    press(view, "Answer lost")
    expect(view.locator(".pn-sim-item").first).to_contain_text(f"attempt 2 of 3, a retry due in 1skey {key}")
    keep_picture(view, "simulator")
    view.locator(".pn-sim-item").get_by_label("receipt").fill(HOSTILE_TEXT[:40])
    press(view, "Ok")
    expect(order).to_contain_text(HOSTILE_TEXT[:40])
    press(view, "Deliver twice")
    expect(values(view, "bell")).to_have_text("rings1")
    press(view, "Verify")
    expect(said).to_contain_text("verify: verdict: CLEAN")
    press(view, "Export as a test")
    assert "def test_the_run" in view.get_by_label("The test").input_value()
    press(view, "Save")
    expect(said).to_have_text("Saved as run.sqlite.")

    view.get_by_role("slider").fill("2")
    expect(order).to_contain_text("Screening")
    press(view, "Fork from here")
    view.get_by_label("duration").fill("soon")
    press(view, "Advance")
    expect(said).to_contain_text("duration must be")
    view.get_by_label("duration").fill("3d")
    press(view, "Advance")
    expect(order).to_contain_text("Refused")
    press(view, "Open")
    expect(order).to_contain_text("Paid")
    press(view, "this run")
    last = position.inner_text()

    for trusted in (True, False):
        lab.reopen(trusted=trusted, theme="light" if trusted else "dark")
        expect(position).to_have_text(last)
        view.get_by_role("group", name="Journal").focus()
        for pressed, stage in [("Home", "Open"), ("d", "Open"), ("d", "Open"), ("End", "Paid")]:
            lab.page.keyboard.press(pressed)
            expect(order).to_contain_text(stage)
        view.get_by_role("button", name="Replay").click()
        expect(said).to_contain_text("need a kernel")
    keep_picture(view, "simulator-saved")
    assert lab.page.evaluate("window.hit") is None


def test_the_keyboard_alone_fills_a_union_and_settles_a_retrieval(lab):
    view = live(lab, f"%%poly --quiet\n{DESK}", "desk.simulate()", theme="dark")
    view.get_by_role("group", name="Journal").focus()
    for key in ("Tab", "Tab", "ArrowDown", "Tab", "ArrowUp", "Enter"):
        lab.page.keyboard.press(key)
    expect(values(view, "desk")).to_contain_text("Some{n: 2}")
    expect(view.get_by_role("button", name="Ask", exact=True)).to_be_focused()
    view.get_by_label("items").focus()
    lab.page.keyboard.press("Control+a")
    lab.page.keyboard.type("add, bdd")
    lab.page.keyboard.press("Enter")
    expect(values(view, "desk")).to_contain_text("count: 2")
    expect(view.get_by_role("group", name="Journal")).to_be_focused()


def test_a_witness_and_a_long_journal(lab):
    long = "witness = hostile.report.findings[0].witness\nsim = witness.simulate()\n"
    long += "for _ in range(300): sim.inject('m', 'Set', witness[0].data)"
    view = live(lab, f"%%poly --quiet\n{HOSTILE_PROGRAM}", f"{long}\nsim")
    expect(view.locator(".pn-sim-refusal")).to_have_text(f"refused: {HOSTILE_TEXT}")
    expect(view.locator(".pn-position")).to_have_text("Event 302 of 302")
    view.get_by_label("event", exact=True).fill("2")
    press(view, "Go to")
    expect(view.locator(".pn-row[aria-current]")).to_contain_text("witness step 1")
    expect(view.locator(".pn-row").nth(2)).to_contain_text("injected")
    keep_picture(view, "simulator-witness")
    press(view, "Last event")
    expect(view.locator(".pn-position")).to_have_text("Event 302 of 302")
    assert lab.page.evaluate("window.hit") is None
