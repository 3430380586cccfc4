"""The Flow and Policy views, on a page that stands alone and in a notebook that is not trusted."""

import pytest
from playwright.sync_api import expect

from polynb import Program
from tests.support.clinic import LAX, LEAKING, SEALED, SORTING, TRAPPED
from tests.support.views import HOSTILE_TEXT

REACHED = ".pn-place-node.pn-leak:not(.pn-ahead) text:not(.pn-caption, .pn-step-badge *)"


@pytest.fixture
def show(offline_page, tmp_path):
    errors = []
    offline_page.on("pageerror", lambda error: errors.append(error))

    def show(shown):
        (tmp_path / "view.html").write_text(shown.to_html(), encoding="ascii")
        offline_page.goto((tmp_path / "view.html").as_uri())
        return offline_page

    yield show
    assert not errors


def follow_the_leak(output, keyboard):
    leak = output.locator("details", has_text="PL6831")
    expect(leak.locator(REACHED)).to_have_text(["results", "fetch", "word", "mail", "outside"])
    leak.locator(".pn-row").nth(1).click()
    expect(leak.locator(REACHED)).to_have_text(["results", "fetch"])
    leak.locator(".pn-place-node[tabindex='0']").focus()
    keyboard.press("ArrowLeft")
    keyboard.press("Enter")
    expect(leak.locator(".pn-position")).to_have_text("Step 2 of 4")
    expect(leak.locator(".pn-flow-details")).to_contain_text("It reads patient, after Begin(p1)")
    expect(leak.locator(".pn-row[aria-current]")).to_contain_text("taint (patient, of p1)")


def filter_the_table(output, keyboard):
    table = output.locator(".pn-policy")
    rows, caption = table.locator(".pn-ruling"), table.locator(".pn-policy-caption")
    expect(caption).to_contain_text("showing 15 of 15 rows")
    expect(table.locator(".pn-broken")).to_contain_text("Dropped")
    expect(table.locator(".pn-rule")).to_contain_text("stage is Posted else escalate")
    table.get_by_role("button", name="escalate").press("Enter")
    expect(caption).to_contain_text("showing 4 of 15 rows")
    table.get_by_role("searchbox").press_sequentially("dd")
    expect(table.locator(".pn-rule")).to_have_text("No row matches.")
    table.get_by_role("searchbox").fill("writing")
    expect(rows).to_have_count(1)
    table.get_by_role("searchbox").fill("")
    table.get_by_role("button", name="escalate").press("Enter")
    table.get_by_role("combobox", name="effect.kind").select_option("letter.mail")
    expect(caption).to_contain_text("showing 5 of 15 rows")
    table.get_by_role("combobox", name=".stage").select_option("Writing")
    expect(rows).to_contain_text(["Idle | Fetching | Writing"])
    table.get_by_role("combobox", name=".stage").select_option("all")
    table.get_by_role("group", name="Decision table").focus()
    keyboard.press("End")
    expect(rows.last).to_have_attribute("aria-current", "true")


def test_a_clean_flow_gives_classes_and_bits(show):
    page = show(Program.from_source(SORTING).report)
    expect(page.locator(".pn-flow .pn-is-decision")).to_contain_text("releases 1.58 bits")
    expect(page.locator(".pn-flow .pn-arrow text")).to_have_text(["board"] * 4)
    expect(page.locator(".pn-leak")).to_have_count(0)


def test_an_ungated_path_is_marked_beside_the_gates(show):
    findings = Program.from_source(SEALED + LAX).report.findings
    page = show(next(each for each in findings if each.code == "PL7001").witness)
    expect(page.locator(".pn-is-gate")).to_contain_text("letters")
    expect(page.locator(REACHED)).to_have_text(["word", "outside"])


def test_a_reason_stays_text(show):
    page = show(Program.from_source(SEALED + TRAPPED).policy())
    page.get_by_role("combobox", name="letters.once").select_option("Sent")
    page.locator(".pn-ruling", has_text="<script>").first.click()
    expect(page.locator(".pn-rule .pn-label")).to_contain_text(HOSTILE_TEXT)
    assert page.evaluate("window.hit") is None


def test_both_work_in_a_notebook_that_is_not_trusted(lab):
    lab.page.set_viewport_size({"width": 1300, "height": 6000})
    lab.new("%load_ext polynb", f"%%poly --view flow\n{LEAKING}", f"%%poly --view policy\n{LAX}")
    lab.run_all()
    expect(lab.output(2).locator(".pn-policy")).to_be_visible()
    lab.reopen(trusted=False, theme="dark")
    follow_the_leak(lab.output(1), lab.page.keyboard)
    filter_the_table(lab.output(2), lab.page.keyboard)
