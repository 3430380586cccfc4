"""Highlighting, underlines and completion in a real JupyterLab."""

from pathlib import Path

from playwright.sync_api import expect

from polynb.editing.reading import MODULE, read_loosely
from polynb.syntax import KEYWORDS

CASES = Path(__file__).parents[1] / "cases"
LOAD = "%load_ext polynb"
STAIRS = """%%poly stairs
enum Way { Up, Down }
machine Stairs {
  state { step : 0..2 = 0  way : Way = Up }
  action Climb() // on and on
  on Climb {
\trequire "😀世" != "<b>" && step < 2 else reject "top"
    step' = step + 1
  }
  step property climbs: post.step > pre.step
}"""


def colour(word):
    return word.evaluate("word => getComputedStyle(word).color")


def hover_text(lab, underline):
    lab.page.mouse.move(0, 0)
    expect(lab.page.locator(".polynb-hover")).to_have_count(0)
    underline.hover()
    return lab.page.locator(".polynb-hover")


def test_a_cell_is_highlighted_while_it_starts_with_the_magic(lab):
    lab.new(STAIRS)
    code = lab.cell(0).locator(".cm-content")
    keywords = "enum machine state action on require else reject step property"
    expect(code.locator(".polynb-code-keyword")).to_have_text(keywords.split())
    expect(code.locator(".polynb-code-field")).to_have_text(["step", "way", "step", "step'", "step", "step", "step"])
    expect(code.locator(".polynb-code-constructor")).to_have_text(["Up", "Down", "Up"])
    expect(code.locator(".polynb-code-comment")).to_have_text("// on and on")
    roles = [
        code.locator(f".polynb-code-{role}").first for role in ("keyword", "field", "constructor", "type", "string")
    ]
    light = [colour(role) for role in roles]
    lab.set_theme("dark")
    assert len({*light, *map(colour, roles)}) == 2 * len(roles)

    lab.set_source(0, STAIRS.replace('step < 2 else reject "top"', "step <"))
    expect(code.locator(".polynb-code-keyword")).to_have_text(keywords.replace("else reject", "").split())
    lab.set_source(0, "machine = 1")
    expect(code.locator("[class*=polynb-code]")).to_have_count(0)

    lab.set_source(0, "")
    code.click()
    lab.page.keyboard.type("%%poly\nmachine M {\nstate")
    lab.page.keyboard.press("Control+/")
    assert lab.source(0).startswith("%%poly\nmachine M {\n  // state")


def test_a_file_has_the_keywords_that_the_compiler_sees(lab):
    lab.page.set_viewport_size({"width": 1300, "height": 3000})
    lab.open(CASES / "keywords-as-names.poly")
    lab.page.evaluate("window.jupyterapp.shell.expandLeft()")
    expect(lab.page.locator(".jp-DirListing-item [data-icon='polynb:file']")).to_be_visible()
    script = "text => window.jupyterapp.shell.currentWidget.context.model.fromString(text)"
    for path in [lab.path, *sorted(CASES.glob("effects/*.poly"))[:6], *sorted(CASES.glob("compose/*.poly"))[:3]]:
        text = path.read_text(encoding="utf-8")
        lab.page.evaluate(script, text)
        kinds = [stack[2].kind for stack in read_loosely(text, MODULE)]
        words = [kind for kind in kinds if kind in KEYWORDS - {"true", "false", "map", "Ref"}]
        expect(lab.page.locator(".jp-FileEditor .polynb-code-keyword")).to_have_text(words)


def test_underlines_explain_follow_edits_and_survive_reopening(lab):
    misspelt = STAIRS.replace("poly stairs", "poly broken").replace("&& step", "&& stpe")
    lab.new(LOAD, STAIRS + "\n", "%%poly --into stairs.Stairs\n\n  invariant low: step < 2", misspelt)
    lab.run_all()
    deadlock, invariant, error = (lab.cell(index).locator(".cm-content .polynb-underline") for index in (1, 2, 3))
    expect(error).to_have_text("stpe")
    expect(hover_text(lab, error)).to_contain_text("did you mean step?")
    expect(hover_text(lab, deadlock)).to_contain_text("PL3201 DEADLOCK")
    expect(invariant).to_have_text(["%%poly --into stairs.Stairs", "invariant low: step < 2"])

    lab.cell(3).locator(".cm-line").first.click()
    lab.page.keyboard.press("End")
    lab.page.keyboard.type("\n// moved down")
    expect(error).to_have_text("stpe")
    lab.set_source(2, "%%poly --into stairs.Stairs\n\n  invariant low: step < 3")

    lab.reopen(theme="dark")
    expect(hover_text(lab, error)).to_contain_text("PL1001")
    expect(error).to_have_text("stpe")
    expect(invariant).to_have_text(["%%poly --into stairs.Stairs"])

    error.click()
    lab.page.keyboard.type("x")
    expect(error).to_have_count(0)
    lab.command("notebook:clear-all-cell-outputs")
    expect(deadlock).to_have_count(0)


def test_tab_completes_a_name_in_a_cell_that_has_never_run(lab):
    lab.new(f"{LOAD}\nstay_out = 1", "%%poly\nmachine M {\n  state { stage : 0..1 = 0  stock : 0..1 = 0 }\n  on Go { ")
    lab.run(0)
    lab.cell(1).locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.type("requ")
    lab.page.keyboard.press("Tab")
    offered = lab.page.locator(".jp-Completer:visible .jp-Completer-match")
    expect(offered).to_have_text(["require"])
    lab.page.keyboard.press("Enter")
    lab.page.keyboard.type(" st")
    lab.page.keyboard.press("Tab")
    expect(offered).to_have_text(["stage", "stock"])
    lab.page.keyboard.press("ArrowDown")
    lab.page.keyboard.press("Enter")
    expect(lab.cell(1).locator(".cm-line").last).to_have_text("  on Go { require stock")
