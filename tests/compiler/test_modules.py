"""`use`, and what a whole compilation gives."""

import pytest

from polynb.model.walk import walk
from tests.support.compiling import compiled, diagnostics_of, marked, model_of

LIBRARY = """module shop.parts
use app
enum Stage { Idle, Busy }
type Point = { x: 0..1 }
machine Store {
  state { stage: Stage = Idle  owner: Ref<app.App> = none }
  action Set(to: Stage)  action Move(to: Point)
}"""


def app(uses="use shop.parts", fields="", body="flag' = true"):
    return f"""module app {uses}
enum Stage {{ Idle, Done }}
machine App {{ state {{ flag: bool = false {fields} }}  action Go()  on Go {{ {body} }} }}"""


STORE = "store: Ref<shop.parts.Store> = none"


@pytest.mark.parametrize(
    "text",
    [
        app(fields="s: shop.parts.Stage = Idle", body="s' = shop.parts.Stage.Busy  flag' = Busy == s"),
        app("use shop.parts.Store", STORE, "send store <- Set(Busy)"),
        app(
            "use shop.parts.Store use shop.parts.Stage", "m: map<shop.parts.Stage, Stage> = { Idle: Idle, Busy: Done }"
        ),
        app(body="spawn detached shop.parts.Store as s -> Set(to: Idle)"),
    ],
)
def test_modules_may_use_each_other(text):
    assert model_of(text, LIBRARY).modules == model_of(LIBRARY, text).modules[::-1]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("PL1001", app("use «shop.part»", "s: shop.part.Stage = Idle", "s' = shop.part.Stage.Busy")),
        ("PL1001", app("use shop.parts.«Stor»", "s: Ref<shop.parts.Stor> = none")),
        ("PL1001", app("", "s: «shop.parts.Stage» = Idle")),
        ("PL1001", app("use shop.parts.Store", "s: «shop.parts.Stage» = Idle")),
        ("PL1001", app(fields="s: Ref<«Store»> = none")),
        ("PL1201", app("use «app»")),
        ("PL1201", app(fields="s: shop.parts.Stage = «Stage.Idle»")),
        ("PL0901", app("use «shop.parts.Point»")),
        ("PL0901", app(fields="p: «shop.parts.Point» = { x: 0 }")),
        ("PL0901", app(fields=STORE, body="send store <- «Move»({ x: 0 })")),
        ("PL0901", app(body="spawn «shop.parts.Store» as s")),
    ],
)
def test_uses_are_refused(code, text):
    assert marked(text, LIBRARY).code == code


@pytest.mark.parametrize("name", ["runtime", "runtime2"])
def test_the_runtime_owns_its_module_names(name):
    assert marked(f"module «{name}»").code == "PL1208"
    model_of(f"module {name}s")


def test_two_files_cannot_be_one_module():
    [found] = diagnostics_of("module m", "module m")
    assert (found.code, found.message) == ("PL1002", "the module `m` is also declared in file0.poly")


def test_a_file_that_does_not_parse_is_the_only_error():
    compilation = compiled(app(fields=STORE), LIBRARY + "}")
    assert [[found.code for found in unit.diagnostics] for unit in compilation.units] == [[], ["PL0001"]]
    assert compilation.model is None


def test_all_errors_come_together_in_source_order():
    found = diagnostics_of("""module m
    machine M {
      state { door: Dor = Open  n: int = 0 }
      terminal door is Shut
      invariant low: n * n + 1 < limit
      action Go()
      on Go { match door { Open => n' = n + 1 }  require true else reject "late" }
    }
    enum Door { Open, Shut, Open }""")
    assert [(each.span.line, each.code, each.machine) for each in found] == [
        (3, "PL1001", "M"),
        (3, "PL1101", "M"),
        (5, "PL1001", "M"),
        (7, "PL2101", "M"),
        (9, "PL1002", None),
    ]


def test_layout_changes_no_model_and_each_node_has_a_place():
    text = app("", body='require !flag else reject "a"  require true else reject "b"  flag\' = true')
    text = text.replace("action Go()", "action Go() terminal flag invariant p: flag implies true")
    assert model_of(text.replace("  ", " // note\r\n\t")) == model_of(text)
    [unit] = compiled(text).units
    nodes = [each.node for each in walk(model_of(text)) if hasattr(each, "node")]
    assert sorted([*nodes, "machine/App/terminal"]) == sorted(unit.spans)


def test_a_form_that_is_set_aside_hides_no_other_error():
    text = """module m
        world w { }
        workflow a-b runs m.M { }
        machine M {
          version 2 from 1 { }
          state { peer: Ref<M> = none }
          action A()
          on A { send peer <- A() as sent }
          invariant typo: pear == none
        }
        world v { }"""
    found = [(each.span.line, each.code) for each in compiled(text).units[0].diagnostics]
    assert found == [(2, "PL0901"), (3, "PL0901"), (5, "PL0901"), (8, "PL0901"), (9, "PL1001"), (11, "PL0901")]
    assert compiled("module m world w { }").model is None
