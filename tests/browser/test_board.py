"""The board of candidate rules, in a real JupyterLab."""

import json
from pathlib import Path

import msgspec
from playwright.sync_api import expect

from polynb.views import standalone_html
from polynb.views.explorer.saved import View
from tests.support.board import CHARGE_FIRST, ONE_CHARGE, id_of, mined_shop


def test_a_rule_is_signed_and_promoted_by_click_and_its_witness_is_saved(lab, tmp_path):
    site, candidates = mined_shop(tmp_path)
    first, once = id_of(candidates, CHARGE_FIRST), id_of(candidates, ONE_CHARGE)
    source, keyboard = site.root / "shop.poly", lab.page.keyboard
    before = source.read_bytes()
    lab.page.set_viewport_size({"width": 1300, "height": 3000})
    lab.new(
        f"from polynb import learn\nfound = learn.mine({str(tmp_path / 'traces.jsonl')!r})\n"
        f"found.board(project={str(site.root)!r}, anchor={str(site.anchor)!r})"
    )
    board = lab.run(0)
    expect(board.locator(".pn-board.pn-review-live")).to_be_visible()

    def button(name):
        return board.get_by_role("button", name=name, exact=True)

    def words():
        return [
            said["verdict"] for said in json.loads((site.root / f"adjudications/{first}.json").read_text())["words"]
        ]

    def see_the_episode_against():
        board.get_by_role("option", name=CHARGE_FIRST).click()
        board.locator(".pn-board-opposing .pn-chip").click()
        expect(board.locator(".pn-board-counted")).to_contain_text("Ship()")

    see_the_episode_against()
    button("Defer").click()
    expect(button("Defer")).to_have_attribute("aria-pressed", "true")
    assert words() == ["defer"]
    expect(button("Promote")).to_have_count(0)
    keyboard.press("Shift+Tab")
    keyboard.press("Shift+Tab")
    keyboard.press("Enter")
    expect(button("Real")).to_have_attribute("aria-pressed", "true")
    expect(button("Real")).to_be_focused()
    assert words() == ["defer", "real"]

    button("Promote").click()
    expect(board.locator(".pn-badge")).to_have_text("REFUTED")
    expect(board.locator(".pn-row").last).to_contain_text("Shipped")
    assert source.read_bytes() == before

    board.get_by_role("option", name=ONE_CHARGE).click()
    button("Real").click()
    button("Promote").click()
    expect(board.locator(".pn-badge")).to_have_text("PROMOTED")
    assert f"mined-{once}" in source.read_text()

    lab.reopen(theme="dark")
    board = lab.output(0)
    expect(board.get_by_role("option", name=ONE_CHARGE)).to_contain_text("promoted")
    see_the_episode_against()
    expect(board.locator(".pn-row").last).to_contain_text("Shipped")
    button("Spurious").click()
    expect(board.locator(".pn-board > .pn-said")).to_contain_text("needs a kernel")
    assert words() == ["defer", "real"]
    board.get_by_role("listbox").press("End")
    expect(board.get_by_role("listbox").get_by_role("option").last).to_have_attribute("aria-selected", "true")


def test_a_board_of_the_first_format_opens_and_its_words_stay_text(offline_page, tmp_path):
    markup = "<img src=x><b>$x$</b>"
    saved = (Path(__file__).parents[1] / "learning/formats/1/board.json").read_text(encoding="utf-8")
    view = msgspec.json.decode(saved.replace("Ship", markup).replace("shop.Order", markup), type=View)
    (tmp_path / "board.html").write_text(standalone_html(view, "board"))
    offline_page.goto((tmp_path / "board.html").as_uri())
    offline_page.get_by_role("option", name="refuted").click()
    offline_page.locator(".pn-board-opposing .pn-chip").click()
    for part in (".pn-review-evidence", ".pn-board-counted", ".pn-board-outcome .pn-explorer"):
        expect(offline_page.locator(part)).to_contain_text(markup)
    expect(offline_page.locator("img")).to_have_count(0)
