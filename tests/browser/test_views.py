"""The views on a page that stands alone."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from polynb import Program, Verdict
from polynb.views import standalone_html
from polynb.views.explorer import saved
from tests.support.known_answers import ROOT
from tests.support.turnstile import EXAMPLES, TURNSTILE, counters
from tests.support.views import HOSTILE, HOSTILE_PROGRAM, HOSTILE_TEXT, SHOP

# Never made again: it stands for the notebooks that people have saved.
FIRST_RELEASE = json.loads((Path(__file__).parent / "saved_view_1.json").read_text(encoding="utf-8"))
CASES = ROOT / "tests" / "cases"


@pytest.fixture
def show(offline_page, tmp_path):
    errors = []
    offline_page.on("pageerror", lambda error: errors.append(error))
    offline_page.set_viewport_size({"width": 900, "height": 1400})

    def show(shown):
        (tmp_path / "view.html").write_text(shown if isinstance(shown, str) else shown.to_html(), encoding="ascii")
        offline_page.goto((tmp_path / "view.html").as_uri())
        offline_page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return offline_page

    yield show
    assert not errors


def report(source):
    return Program.from_source(source).report


def page_of(payload):
    data = json.dumps(payload).replace("<", "\\u003c")
    return re.sub(
        r'(?<=id="polynb-view">).*(?=</script>\n)', lambda _: data, standalone_html(saved.View(), ""), count=1
    )


def test_one_cursor_lights_the_row_the_handler_and_the_arrow_of_a_first_release_output(show):
    page = show(page_of(FIRST_RELEASE))
    expect(page.locator(".pn-lit").first).to_contain_text("on Push")
    expect(page.locator(".pn-reason")).to_have_text(["coin-box-full", "locked"])
    page.get_by_role("button", name="Previous step").click()
    expect(page.locator("[aria-current] td")).to_have_text(["3", "Coin", "Unlocked", "3"])
    expect(page.locator("[aria-current] mark")).to_have_text("3")
    expect(page.locator(".pn-lit").first).to_contain_text("on Coin")
    expect(page.locator(".pn-arrow.pn-current")).to_have_text("Coin3")
    page.locator(".pn-node", has_text="Unlocked/1").click()
    expect(page.locator(".pn-position")).to_have_text("Step 1 of 4")
    page.locator(".pn-node", has_text=re.compile("^Locked/1")).click()
    expect(page.locator("[aria-current]")).to_have_count(0)
    expect(page.locator(".pn-on-path")).to_have_count(2)
    expect(page.locator(".pn-lit").first).to_contain_text("on Push")


def test_changes_are_marked_inside_a_map_and_fields_can_be_hidden(show):
    page = show(Program.from_path(EXAMPLES / "crossing.poly").report.findings[0].witness)
    expect(page.locator(".pn-row").nth(3).locator("mark")).to_have_text(["Far", "Far"])
    expect(page.locator(".pn-row").nth(3)).to_contain_text("{Wolf: Far, Goat: Far, Cabbage: Near}")
    page.get_by_role("group", name="Fields shown").get_by_text("boat").click()
    expect(page.locator("th")).to_have_text(["#", "Action", "cargo"])


def test_changes_are_marked_inside_a_union(show):
    aged = "invariant fresh: doors[Large] != Holding { parcel: Letter, days: 1 }\n  invariant large-door"
    page = show(report((CASES / "union-match.poly").read_text().replace("invariant large-door", aged)))
    expect(page.locator(".pn-row mark")).to_have_text(["Holding{parcel: Letter, days: 0}", "1"])


def test_a_steps_effects_and_its_refusal_are_shown(show):
    page = show(Program.from_path(CASES / "effects" / "retry-unguarded.poly").report)
    expect(page.locator(".pn-row .pn-effect")).to_have_text("emits voucher.issue {value: 500}")
    page = show(Program.from_path(CASES / "reject-property-fails.poly").report)
    expect(page.locator(".pn-row .pn-effect")).to_have_text("rejected: wrong-code")
    expect(page.locator(".pn-refusing")).to_contain_text("require correct")


def test_a_lasso_goes_round_its_ring_and_shows_why_it_is_fair(show):
    source = (CASES / "lasso.poly").read_text()
    page = show(report(source))
    expect(page.locator(".pn-ring .pn-arrow.pn-loop")).to_have_text(["Start", "Compile", "Flake"])
    expect(page.locator(".pn-ring .pn-arrow:not(.pn-loop)")).to_have_text(["Push"])
    page.locator(".pn-group", has_text="taken at step 4").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".pn-position")).to_have_text("Step 2 of 4")
    page = show(report(source.replace("fair { Start,", "fair { Push, Start,")))
    expect(page.locator(".pn-group").first).to_contain_text("Pushdisabled at the start of step")


def test_a_thousand_steps_keep_the_cursors_row_in_sight(show):
    page = show(report(counters(1100, "a", "invariant low: a < 1000")))
    page.get_by_role("slider").fill("500")
    page.keyboard.press("PageDown")
    expect(page.locator("[aria-current] td")).to_have_text(["510", "Up_a", "510"])
    expect(page.locator("[aria-current]")).to_be_in_viewport(ratio=0.9)


def test_the_keyboard_alone_opens_a_fold_and_picks_a_state(show):
    page = show(Program.from_source(SHOP).graph())
    for key in ["Tab"] * 5 + ["ArrowRight"] * 3 + ["Enter", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.locator(".pn-graph-caption")).to_have_text("Basket: showing 10 of 210 states; where stage is Closed")
    expect(page.locator(".pn-state")).to_contain_text("terminal")
    page.keyboard.press("Backspace")
    expect(page.locator(".pn-node")).to_have_count(3)


def test_search_zoom_and_pan(show):
    page = show(report(TURNSTILE))
    for query, found in [("locked", 4), ("coins = 3", 2), ("deadlock", 1), ("(", 0), ("mode: unlocked coins=1", 1)]:
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".pn-node:not(.pn-dimmed)")).to_have_count(found)
    page.keyboard.press("Enter")
    expect(page.locator(".pn-node.pn-current")).to_have_text("Unlocked/1")
    node = page.locator(".pn-node", has_text="Unlocked/2")
    before = node.bounding_box()
    node.hover()
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 - 60, before["y"], steps=3)
    page.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(before["x"] - 60, abs=2)
    expect(page.locator(".pn-node.pn-current")).to_have_text("Unlocked/1")
    page.get_by_role("button", name="Zoom in").click()
    assert node.bounding_box()["width"] == pytest.approx(before["width"] * 1.3, abs=2)


def test_an_error_is_underlined_and_has_its_hint(show):
    page = show(report(TURNSTILE.replace("coins + 1", "cions + 1")))
    expect(page.locator(".pn-underline")).to_have_text("cions")
    expect(page.locator(".pn-entry")).to_contain_text(re.compile("PL1001.*coins' = cions . 1.*did you mean coins"))


def test_the_comparison_shows_the_line_that_stops_the_old_witness(show):
    edited = report(TURNSTILE.replace("coins < 3", "coins < 2"))
    forms = edited._display("full", edited.compare(report(TURNSTILE))._data).data
    page = show(page_of(forms[saved.MIME]))
    expect(page.locator(".pn-comparison .pn-line")).to_contain_text("require coins < 2")


def test_verdicts_differ_by_more_than_colour(show):
    looks = []
    for verdict in Verdict:
        page = show(standalone_html(saved.View(saved.Verdict(verdict, "")), ""))
        border = page.locator(".pn-verdict").evaluate(
            "e => (s => s.borderLeftStyle + s.borderLeftWidth)(getComputedStyle(e))"
        )
        looks.append((border, page.locator(".pn-badge path").get_attribute("d")))
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [5, 5]


@pytest.mark.parametrize("name", ["jugs", "lasso", "reject-property-fails", "commit-3", "per-value-fairness"])
def test_no_words_in_a_graph_overlap_and_each_fits_its_box(show, name):
    page = show(Program.from_path(CASES / f"{name}.poly").report)
    faults = page.evaluate("""() => {
        const box = element => element.getBoundingClientRect();
        const texts = [...document.querySelectorAll('.pn svg text')].filter(text => box(text).width);
        const meet = (a, b) =>
            a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
        const spills = text =>
            box(text).width > box(text.closest('.pn-node')?.querySelector('.pn-shape') ?? text).width;
        return texts.filter(a => spills(a) || texts.some(b => a !== b && meet(box(a), box(b)))).map(a => a.textContent);
    }""")
    assert faults == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 900


def test_users_strings_stay_text(show):
    program = Program.from_source(HOSTILE_PROGRAM, name="</title><script>hit=1</script>")
    for shown in (
        program.report,
        program.graph(),
        program.graph(by="s"),
        report(HOSTILE_PROGRAM.replace("s' =", "t' =")),
    ):
        page = show(shown)
        expect(page.locator(".pn :is(script, img, a, [href], [src], [style])")).to_have_count(0)
        assert page.evaluate("window.hit") is None
    page = show(program.report)
    expect(page.locator(".pn-reason")).to_have_text(HOSTILE_TEXT)
    expect(page.locator(".pn-row mark")).to_have_text(f'"{HOSTILE}"')
    expect(page.locator(".pn-node").last).to_contain_text('"<script>window.hit=1')


def test_any_damage_to_a_payload_gives_a_view_or_a_message(show):
    page = show(page_of({"version": 2, "view": "{}"}))
    expect(page.locator(".pn-damaged")).to_contain_text("from a later polynb")
    script = (ROOT / "polynb" / "views" / "static" / "standalone.js").read_text(encoding="utf-8")
    page.goto("about:blank")
    page.set_content('<script type="application/json" id="polynb-view"></script>')
    drawn = page.evaluate(
        """([script, saved]) => {
            const draw = new Function(script), view = JSON.parse(saved), counts = { drawn: 0, damaged: 0 };
            const damage = part => Object.keys(part).slice(0, Array.isArray(part) ? 2 : 99).forEach(key => {
                const kept = part[key];
                for (const wrong of [null, -1, 1e15, '<img src=x onerror=hit=1>', [], { length: 1e9 }]) {
                    part[key] = wrong;
                    const payload = { version: 1, view: JSON.stringify(view) };
                    document.getElementById('polynb-view').textContent = JSON.stringify(payload);
                    draw();
                    const root = document.querySelector('.pn');
                    if (root.querySelector('img')) throw new Error('markup');
                    counts[root.querySelector('.pn-damaged') ? 'damaged' : 'drawn']++;
                    root.remove();
                }
                part[key] = kept;
                if (kept && typeof kept === 'object') damage(kept);
            });
            damage(view);
            return counts;
        }""",
        [script, FIRST_RELEASE["view"]],
    )
    assert min(drawn.values()) > 100
