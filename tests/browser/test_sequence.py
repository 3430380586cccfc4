"""The sequence diagram, on a page that stands alone."""

import re

import pytest
from playwright.sync_api import expect

from polynb import Program
from tests.support.known_answers import ROOT
from tests.support.views import HOSTILE_CONFIGURATION, RELAY
from tests.support.waiting import until

CASES = ROOT / "tests" / "cases"
CROWD = """module crowd
service machine Hall {
  state { inside : 0..16 = 0 }
  action Enter()
  on Enter { require inside < 16 else reject "full"  inside' = inside + 1 }
}
service machine Guest {
  state { left : bool = false  hall : Ref<Hall> = none }
  action Leave()
  on Leave { require !left else reject "left"  left' = true  send hall <- Enter() }
}
configuration party {
  hall : Hall
  guest[16] : Guest { hall: hall }
  inputs { guest[*].Leave }
  bounds { transit 16 }
  invariant room-to-spare: hall.inside < 16
}"""
# The pairs of labels that meet, and the labels that pass the diagram's edge.
FAULTS = """() => {
  const sheet = document.querySelector('.pn-sheet').getBoundingClientRect();
  const texts = [...document.querySelectorAll('.pn-sheet text')];
  const labels = texts.map(each => [each.textContent, each.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return labels.flatMap(([text, box], at) => [
    ...(box.left < sheet.left || box.right > sheet.right ? [text] : []),
    ...labels.slice(0, at).filter(([, other]) => meet(box, other)).map(([other]) => `${other} | ${text}`)
  ]);
}"""


@pytest.fixture
def show(offline_page, tmp_path):
    errors = []
    offline_page.on("pageerror", lambda error: errors.append(error))
    offline_page.set_viewport_size({"width": 900, "height": 1400})

    def show(program):
        witness = next(each.witness for each in program.report.diagnostics if each.witness and each.witness[0].target)
        (tmp_path / "view.html").write_text(witness.to_html(), encoding="ascii")
        offline_page.goto((tmp_path / "view.html").as_uri())
        # wait_for_function would ask again through eval, which the page's security policy forbids.
        until(lambda: offline_page.locator(".pn-sheet").evaluate("sheet => sheet.offsetWidth > 800"))
        return offline_page

    yield show
    assert not errors


def case(name):
    return Program.from_path(CASES / f"{name}.poly")


def test_one_cursor_lights_the_message_the_row_the_handler_and_the_edge(show):
    page = show(case("compose/message-race"))
    page.locator(".pn-event", has_text=re.compile("^Hold")).click()
    expect(page.locator(".pn-link.pn-current")).to_have_class(re.compile("pn-is-overtaken"))
    expect(page.locator(".pn-link.pn-under-way")).to_have_count(1)
    expect(page.locator("[aria-current] td")).to_have_text(
        ["4", "deliver Hold → aisle", "held: true", "Released → booking"]
    )
    expect(page.locator(".pn-lit").first).to_contain_text("on Hold")
    expect(page.locator(".pn-graph .pn-arrow.pn-current")).to_have_text("Hold@aisle4")
    expect(page.locator(".pn-refusal-head").first).to_contain_text("Pick@booking")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".pn-event.pn-current .pn-call")).to_have_text("Release(booking)")
    page.locator(".pn-row", has_text="Cancel@booking").click()
    expect(page.locator(".pn-event.pn-current .pn-call")).to_have_text("Cancel")
    expect(page.locator(".pn-sheet .pn-is-overtaken")).to_have_count(1)
    page.get_by_role("group", name="Instances shown").get_by_text("aisle").click()
    expect(page.locator(".pn-row .pn-count")).to_have_text(["0", "3", "4"])


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("compose/stuck", ["not accepted", "has ended"]),
        ("compose/cascade-nine-deep", ["cascade", "spawned on the way"]),
        ("compose/escalation-times-out", ["gate verdict"]),
        ("compose/instance-bound", ["still in transit", "spawns"]),
        ("channels/reply-refused", ["spawns", "not accepted"]),
    ],
)
def test_labels_neither_meet_nor_leave_the_diagram_and_each_mark_is_in_the_legend(show, name, keys):
    page = show(case(name))
    assert page.evaluate(FAULTS) == []
    for key in keys:
        expect(page.locator(".pn-sequence .pn-legend")).to_contain_text(key)


def test_a_lasso_opens_on_its_loop(show):
    page = show(Program.from_source(RELAY))
    expect(page.locator(".pn-sheet")).to_contain_text("Loop, repeated for ever")
    expect(page.locator(".pn-event.pn-current")).to_have_class(re.compile("pn-in-loop"))
    expect(page.locator(".pn-sequence .pn-legend")).to_contain_text("timer fires")
    assert page.evaluate(FAULTS) == []


def test_with_sixteen_copies_under_symmetry_the_diagram_and_the_graph_follow_the_cursor(show):
    crowd = Program.from_source(CROWD)
    crowd.check(symmetry=True)
    page = show(crowd)
    expect(page.locator(".pn-names .pn-lane")).to_have_count(17)
    expect(page.locator(".pn-refusal-head")).to_have_text(["Leave@guest[0], guest[1] and 14 moreleft"])
    page.locator(".pn-event.pn-current").click()
    for key in ("ArrowLeft", "PageUp", "PageUp"):
        page.keyboard.press(key)
        expect(page.locator(".pn-event.pn-current .pn-call")).to_be_in_viewport(ratio=1)
        expect(page.locator(".pn-graph .pn-arrow.pn-current")).to_have_count(1)


def test_hostile_strings_stay_text(show):
    page = show(Program.from_source(HOSTILE_CONFIGURATION))
    for part in (".pn-sheet", ".pn-steps", ".pn-inspector", ".pn-canvas"):
        expect(page.locator(part)).to_contain_text("<script>")
    expect(page.locator(".pn :is(script, img, a)")).to_have_count(0)
    assert page.evaluate("window.hit") is None
    assert page.evaluate(FAULTS) == []
