"""The pyvis view, in a notebook and as a file."""

import json
from itertools import combinations
from pathlib import Path

from playwright.sync_api import expect

from polynb import Program

HELLO = (Path(__file__).parents[2] / "examples" / "hello.poly").read_text(encoding="utf-8")
NASTY = '</script><img src=x onerror="document.title=1"><a href="//x">\\n {{ 7*7 }} &amp; \'<!--'
CUBE = """module cube
machine Cube {
  state { x : 0..19 = 0  y : 0..19 = 0  z : 0..19 = 0 }
  action X()  action Y()  action Z()
  on X { require x < 19 else reject "far"  x' = x + 1 }
  on Y { require y < 19 else reject "far"  y' = y + 1 }
  on Z { require z < 19 else reject "far"  z' = z + 1 }
}"""


def point_at(body, state):
    """Where a state is drawn, within the canvas."""
    return body.evaluate("(_, id) => network.canvasToDOM(network.getPosition(id))", state)


def settled(page):
    body = page.locator("body.settled")
    body.wait_for()
    return body


def open_file(page, folder, source, **options):
    path = folder / "graph.html"
    path.write_text(Program.from_source(source).graph().explore(**options).to_html(), encoding="utf-8")
    page.set_viewport_size({"width": 900, "height": 600})
    page.goto(path.as_uri())
    return settled(page)


def test_a_click_reaches_python_and_the_view_outlives_its_kernel(lab):
    show = "view = hello.graph().explore()\nview.on_click(lambda state: print('clicked', state['coins']))\nview"
    lab.new("%load_ext polynb", f"%%poly --quiet\n{HELLO}", show, "view.selected")
    lab.run_all()
    frame = lab.output(2).frame_locator("iframe")
    expect(lab.output(2).locator("iframe")).to_have_attribute("sandbox", "allow-scripts")
    expect(frame.locator("h1")).to_have_text("Gate: showing 7 of 7 states")
    expect(frame.locator("footer")).to_contain_text("deadlock")
    lab.output(2).locator(".polynb-listening").wait_for(state="attached")
    frame.locator("canvas").click(position=point_at(settled(frame), 6))
    expect(frame.locator("aside .route code")).to_have_text(["start", "Coin()", "Coin()", "Coin()", "Push()"])
    expect(lab.output(2)).to_contain_text("clicked 3")
    expect(lab.run(3)).to_contain_text("{'mode': 'Locked', 'coins': 3}")

    # The frame follows JupyterLab's theme, and not the system's.
    lab.page.emulate_media(color_scheme="null")
    lab.page.evaluate("document.body.dataset.jpThemeLight = 'false'")
    expect(frame.locator("body")).to_have_css("background-color", "rgb(17, 17, 17)")

    lab.reopen(trusted=True)
    frame.locator("canvas").click(position=point_at(settled(frame), 1))
    expect(frame.locator("aside td")).to_have_text(["Unlocked", "1"])
    expect(lab.output(2).locator("img")).to_be_hidden()
    lab.run(0)
    expect(lab.output(2)).not_to_contain_text("widget")

    lab.reopen()
    expect(lab.output(2).locator("img")).to_be_visible()
    expect(lab.output(2).locator("iframe")).to_have_count(0)
    expect(lab.output(2)).not_to_contain_text("widget")
    assert len(lab.output(2).inner_text()) < 300


def test_markup_in_a_value_stays_text(offline_page, tmp_path):
    quoted = json.dumps(NASTY)
    source = f"""module notes
    service machine Notes {{
      state {{ note : string check {{ "", {quoted} }} = "" }}
      action Write(text: string check {{ {quoted} }})
      on Write(text) {{ note' = text }}
    }}"""
    body = open_file(offline_page, tmp_path, source)
    offline_page.locator("canvas").hover(position=point_at(body, 1))
    expect(offline_page.locator(".vis-tooltip")).to_have_text(f"note = {quoted}")
    offline_page.locator("canvas").click(position=point_at(body, 1))
    expect(offline_page.locator("aside td")).to_have_text(quoted)
    expect(offline_page.locator("aside .route code").last).to_have_text(f"Write({quoted})")
    expect(offline_page.locator("img, a")).to_have_count(0)
    expect(offline_page).to_have_title("Notes: showing 2 of 2 states")


def test_a_big_graph_settles_and_is_searched_with_the_keyboard(offline_page, tmp_path):
    body = open_file(offline_page, tmp_path, CUBE)
    expect(offline_page.locator("h1")).to_contain_text("showing 2,000 of 8,000 states")
    assert body.evaluate("() => network.physics.options.enabled") is False
    offline_page.get_by_label("Find states").fill("x=19 y = 19 z=19")
    expect(offline_page.locator("output")).to_have_text("1 found")
    offline_page.keyboard.press("Enter")
    expect(offline_page.locator("aside")).to_contain_text("deadlock")
    expect(offline_page.locator("aside")).to_contain_text("Shortest path: 57 steps")


def test_labels_keep_off_one_another(offline_page, tmp_path):
    source = """module desk
    enum Stage { AwaitingTheCustomer, AwaitingTheWarehouse, AwaitingTheCourier, AwaitingPayment }
    service machine Desk {
      state { round : 0..2 = 0  stage : Stage = AwaitingPayment }
      action Reassign(to: Stage)
      on Reassign(to) { require round < 2 else reject "late"  stage' = to  round' = round + 1 }
    }"""
    body = open_file(offline_page, tmp_path, source)
    drawn = """() => {
      network.redraw();
      return [...Object.values(network.body.nodes), ...Object.values(network.body.edges)]
        .filter(each => each.options.label?.trim())
        .map(each => each.labelModule.getSize());
    }"""
    labels = body.evaluate(drawn)
    assert len(labels) > 9 + 3  # every state, and some arrows
    for one, other in combinations(labels, 2):
        assert any(
            one[start] + one[size] <= other[start] or other[start] + other[size] <= one[start]
            for start, size in (("left", "width"), ("top", "height"))
        ), (one, other)
