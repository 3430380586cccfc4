import pytest

from polynb import Program
from tests.fixes.support import assert_removes, fixed, found, machine, offered

TYPES = "enum E { A, B }\ntype R = { x: 0..3, y: bool }\ntype U = P { k: 0..3 } | Q"
REJECT = 'else reject "n-out-of-range"'


def program(field, body, params="c: bool, d: 0..5"):
    return machine(f"n: {field}  w: bool = false", f"  action Go({params})\n  on Go {{{body}}}", TYPES)


@pytest.mark.parametrize(
    ("field", "body", "guarded"),
    [
        ("0..3 = 0", " n' = n + 1 ", f" require n + 1 <= 3 {REJECT}  n' = n + 1 "),
        ("-3..-1 = -1", "\n\t// down\n\tn' = n - 1\n", f"\n\trequire n - 1 >= -3 {REJECT}\n\t// down\n\tn' = n - 1\n"),
        ("1..3 = 1", " n' = d ", f" require d >= 1 && d <= 3 {REJECT}  n' = d "),
        (
            "0..3 = 0",
            " if c { n' = d } else { n' = 0 } ",
            f" if c {{ require d <= 3 {REJECT}  n' = d }} else {{ n' = 0 }} ",
        ),
        (
            "0..3 = 0",
            " w' = c  let d = d - 1  if c || w { } else { n' = d * d } ",
            f" require !(c || w) implies ((d - 1) * (d - 1) >= 0 && (d - 1) * (d - 1) <= 3) {REJECT}  w' = c"
            "  let d = d - 1  if c || w { } else { n' = d * d } ",
        ),
    ],
)
def test_add_require_guards_the_write(field, body, guarded):
    after = fixed(program(field, body), "PL3102", "add-require")
    # A search may show that one side needs no test.
    assert after == program(
        field, guarded.replace("((d - 1) * (d - 1) >= 0 && (d - 1) * (d - 1) <= 3)", "(d - 1) * (d - 1) <= 3")
    )


@pytest.mark.parametrize(
    ("field", "body", "params", "test", "widened"),
    [
        ("0..3 = 0", "match e { A => n' = d  B => n' = 0 }", "e: E, d: 0..5", "A => { require d <= 3", "0..5 ="),
        ("0..3 = 0", "w' = true  match e { A => { }  _ => n' = d }", "e: E, d: 0..5", "!(e is A) implies d", "0..5 ="),
        (
            "0..3 = 0",
            "w' = true  match u { P { k: 0 } => { }  P { k: v } => n' = v + 1  Q => { } }",
            "u: U",
            "match u { P { k: 0 } => { } P { k: v } => require v + 1 <= 3",
            "0..4 =",
        ),
        ("map<E, 0..3> = { A: 0, B: 0 }", "n' = n with [e] = d - 1", "e: E, d: 0..4", "d - 1 >= 0", "E, -1..3>"),
        ("map<0..1, 0..3> = [0, 0]", "n' = [d, 0]", "d: 0..4", "d <= 3", "map<0..1, 0..4>"),
        ("map<E, 0..3> = { A: 0, B: 0 }", "n' = m", "m: map<E, 0..4>", "m[E.B] <= 3", "E, 0..4> ="),
        (
            "map<0..2, 0..3> = [0, 0, 0]",
            "w' = true  for i in 0..d { n' = n with [i] = i * d }",
            "d: 0..2",
            "require d >= 2 implies 2 * d <= 3",
            "0..2, 0..4>",
        ),
        ("R = { x: 0, y: false }", "n' = { x: d, y: true }", "d: 0..5", "d <= 3", "x: 0..5"),
        ("R = { x: 0, y: false }", "n' = { x: r.x + 1, y: true }", "r: R", "r.x + 1 <= 3", None),
        ("U = Q", "n' = P { k: d }", "d: 0..4", "d <= 3", "k: 0..4"),
        ("U = Q", "let u = P { k: d }  n' = u", "d: 0..4", "P { k: k } => require k <= 3", "k: 0..4"),
        ("0..3 = 0", 'require n < 40 else reject "full"  n\' = n + 1', "", "n + 1 <= 3", "0..40 ="),
        ("0..3 = 0", "n' = d", "d: int check -2..9", "d >= 0 && d <= 3", "-2..9 ="),
        ("0..3 = 0", "n' = n + 1", "", "n + 1 <= 3", None),
        ("1..3 = 1", "n' = n - 1  w' = 6 / n == 2", "", "n - 1 >= 1", None),
    ],
)
def test_both_fixes_remove_an_escape_of_any_shape(field, body, params, test, widened):
    text = program(field, body, params)
    assert test in fixed(text, "PL3102", "add-require")
    if widened:
        assert widened not in text
        assert widened in fixed(text, "PL3102", "widen-range")
    else:
        assert offered(text, "PL3102") == ["add-require"]


def test_add_require_covers_each_handler_that_escapes_and_no_other():
    members = """action Up()  action Down()  action Safe()
      on Up { n' = n + 1 }
      on Down { n' = n - 1 }
      on Safe { require n < 3 else reject "full"  n' = n + 1 }"""
    text = machine("n: 0..3 = 0", members)
    expected = text.replace("Up { ", f"Up {{ require n + 1 <= 3 {REJECT}  ")
    assert fixed(text, "PL3102", "add-require") == expected.replace("Down { ", f"Down {{ require n - 1 >= 0 {REJECT}  ")


def test_a_comment_inside_a_range_stays():
    text = program("1 // least\n .. 3 = 1", " n' = d ")
    assert fixed(text, "PL3102", "widen-range") == program("0 // least\n .. 5 = 1", " n' = d ")


def test_a_search_that_was_cut_short_still_gets_the_fixes_that_the_types_prove():
    text = program("0..3 = 0", " n' = d - 1 ")
    [finding] = Program.from_source(text).check(max_states=2).findings
    assert "d - 1 >= 0 && d - 1 <= 3" in finding.fixed_text("add-require")
    assert finding.fixed_text("widen-range") == program("-1..4 = 0", " n' = d - 1 ")
    assert not found(finding.fixed_text("widen-range"), "PL3102")


def test_a_configuration_offers_to_fix_the_module_of_the_machine(tmp_path):
    members = "action Go(d: 0..5)  on Go { if on { n' = d } else { n' = 0 } }".replace("if on", "if armed")
    (tmp_path / "m.poly").write_text(machine("n: 0..3 = 0  armed: bool = false", members))
    world = "module world\nuse m\nconfiguration c { x: m.M { armed: true }  inputs { x.Go }  bounds { transit 1 } }"
    (tmp_path / "world.poly").write_text(world)
    report = Program.from_path(tmp_path / "world.poly").check()
    escapes = [each for each in report.findings if each.code == "PL3102"]
    assert escapes
    for finding in escapes:
        assert [(fix.name, fix.edit.module) for fix in finding.fixes] == [("add-require", "m"), ("widen-range", "m")]
        for fix in finding.fixes:
            assert_removes(report, finding, fix)
