from itertools import product

import pytest

from polynb import Program
from polynb.compiler import Source, compile_sources
from polynb.fixes import BadChoice, static_fixes
from polynb.model.domains import Input
from polynb.model.evaluator import Evaluator
from tests.fixes.support import fixed, found, machine, offered

ENUMS = "enum A { Open, X }\nenum B { Open, Y }\nenum C { Open, Z }\ntype U = P { k: 0..2, j: bool } | Q | R"
FIELDS = "n: 0..3 = 0  w: 0..3 = 0  a: A = X  u: U = Q"


def handler(body, params="c: bool, d: 0..3"):
    return machine(FIELDS, f"  action Go({params})\n  on Go {{{body}}}", ENUMS)


def effect(lines, more=""):
    members = (
        f"  action Go()\n  effect pay() {{{lines}}}\n{more}  on Go {{ done' = true  emit pay() }}\n  terminal done"
    )
    return machine("done: bool = false", members)


@pytest.mark.parametrize(
    ("code", "name", "before", "after"),
    [
        ("PL1005", "qualify", " let o = Open  a' = o ", " let o = A.Open  a' = o "),
        ("PL1202", "read-pre-state", " n' = d  w' = (n') ", " n' = d  w' = (n) "),
        ("PL1202", "read-pre-state", " let n = 1  w' = n' ", " let n = 1  w' = pre.n "),
        ("PL1202", "read-pre-state", " let n = n'  w' = n ", " let n = n  w' = n "),
        (
            "PL1501",
            "add-default-case",
            " match u {Q => n' = 1} ",
            """ match u {Q => n' = 1  _ => reject "unmatched" } """,
        ),
        (
            "PL1501",
            "add-default-case",
            "\n\tmatch u {\n\t\tQ => {\n\t\t\tn' = 1\n\t\t} // é\n\t\t// last\n\t}\n",
            '\n\tmatch u {\n\t\tQ => {\n\t\t\tn\' = 1\n\t\t} // é\n\t\t// last\n\t\t_ => reject "unmatched"\n\t}\n',
        ),
        (
            "PL1501",
            "add-default-case",
            "\n\tmatch u { Q => n' = 1\n\t}\n",
            """\n\tmatch u { Q => n' = 1\n\t\t_ => reject "unmatched"\n\t}\n""",
        ),
        (
            "PL2101",
            "move-require",
            """\n\tn' = 1\n\tmatch u { P { k: 0 } => reject "r"  _ => w' = 1 }\n""",
            """\n\tmatch u {\n\t\tP { k: 0 } => reject "r"\n\t\t_ => { }\n\t}\n"""
            """\tn' = 1\n\tmatch u { P { k: 0 } => { }  _ => w' = 1 }\n""",
        ),
        (
            "PL1504",
            "ignore-binder",
            " match u { P { k: v, j: b } => { require b else reject \"no\"  n' = 1 }  _ => n' = 2 } ",
            " match u { P { k: _, j: b } => { require b else reject \"no\"  n' = 1 }  _ => n' = 2 } ",
        ),
        ("PL2101", "move-require", """ n' = 1 require c else reject "r" """, """ require c else reject "r"  n' = 1 """),
        (
            "PL2101",
            "move-require",
            """\n  // write\n  n' = 1\n  let ok = c\n  // why\n  require ok // so\n"""
            """    else reject "r" // tail\n  w' = 1\n""",
            """\n  let ok = c\n  // why\n  require ok // so\n    else reject "r" // tail\n"""
            """  // write\n  n' = 1\n  w' = 1\n""",
        ),
        (
            "PL2101",
            "move-require",
            """\n  n' = 1\n  if c {\n    reject "r"\n  }\n""",
            """\n  if c {\n    reject "r"\n  }\n  n' = 1\n""",
        ),
        (
            "PL2101",
            "move-require",
            """\n  n' = 1\n  if c {\n    require d > 1 // so\n      else reject "r" // tail\n"""
            """    w' = 1\n  }\n""",
            """\n  require c implies d > 1 else reject "r"\n  n' = 1\n"""
            """  if c {\n    // so\n    // tail\n    w' = 1\n  }\n""",
        ),
        (
            "PL2101",
            "move-require",
            """ w' = n  let n = d  require n > 1 else reject "r" """,
            """ require d > 1 else reject "r"  w' = n  let n = d """,
        ),
        (
            "PL2101",
            "move-require",
            """ n' = 1  match u { Q => reject "r"  _ => w' = 1 } """,
            """ require !(u is Q) else reject "r"  n' = 1  match u { Q => { }  _ => w' = 1 } """,
        ),
    ],
)
def test_a_fix_edits_the_least_text(code, name, before, after):
    assert fixed(handler(before), code, name) == handler(after)


def test_qualify_is_offered_for_each_type_that_fits():
    def titles(body):
        return [fix.title for fix in found(handler(body), "PL1005")[0].fixes]

    assert titles("let o = Open  n' = 1") == ["Write `A.Open`", "Write `B.Open`", "Write `C.Open`"]
    assert titles("let o = Open  if o == Y { n' = 1 } else { n' = 2 }") == ["Write `B.Open`"]


def test_qualify_names_the_type_of_another_module_and_the_field_of_an_instance(tmp_path):
    (tmp_path / "other.poly").write_text("module other\nenum D { Open }")
    (tmp_path / "m.poly").write_text(handler("let o = Open  n' = 1").replace("module m", "module m\nuse other"))
    [error] = Program.from_path(tmp_path / "m.poly").check().diagnostics
    assert "let o = other.D.Open" in error.fixed_text(error.fixes[0 if "other" in error.fixes[0].title else -1])
    text = machine("a: A = X  b: B = Y", "action Go()  on Go { a' = Open }", ENUMS)
    text += "configuration c { x: M  inputs { x.Go }  bounds { transit 1 }  invariant i: !(x is Open) }"
    assert "x is A.Open" in fixed(text, "PL1005", "qualify")


@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("PL1005", "let o = { k: 1 }  n' = 1"),
        ("PL1202", "n' = nothing'"),
        ("PL1202", "n' = a'"),
        ("PL1501", "n' = 1  match u { Q => w' = 1 }"),
        ("PL2101", 'n\' = 1  spawn detached M as kid  require kid != none else reject "r"'),
    ],
)
def test_no_fix_is_offered_that_would_bring_another_error(code, body):
    assert offered(handler(body), code) == []


@pytest.mark.parametrize(
    "body",
    [
        'WRITE require c else reject "one"  require d > 1 else reject "two"',
        'WRITE let e = d + n  if c { let e = e * 2  require e < 5 else reject "one"  ACT }'
        ' else { require e > 0 else reject "two" }',
        'WRITE if c { reject "one" } else if d == 2 { reject "two" } else { ACT }',
        'if c { require d > 0 else reject "one"  WRITE } else { ACT }  require d > 1 else reject "two"',
        'WRITE let e = n  match u { P { k: 0 } => ACT  P { k: n, j: true } => require n + e < d else reject "one"'
        '  _ => reject "two" }',
        'WRITE match u { Q => ACT  P { k: v } => { if c { require v == d else reject "one" } }  _ => { } }',
        'WRITE if c { let o = A.Open  require a == o else reject "one"  ACT }',
    ],
)
def test_a_moved_rejection_refuses_the_same_steps_for_the_same_reasons(body):
    # With no write before them, the rejections are legal where they stand.
    original = handler(body.replace("WRITE", "cancel t").replace("ACT", "cancel t") + "  after 1s -> Go(true, 0) as t")
    text = handler(body.replace("WRITE", "w' = 1").replace("ACT", "cancel t") + "  after 1s -> Go(true, 0) as t")
    while errors := found(text, "PL2101"):
        text = errors[-1].fixed_text("move-require")
    payloads = ["Q", "R", *({"$": "P", "k": k, "j": j} for k in range(3) for j in (False, True))]
    evaluators = [Evaluator(compile_sources([Source("m", each)]).model.machines["m.M"]) for each in (original, text)]
    reasons = set()
    for n, a, u, c, d in product(range(4), ("Open", "X"), payloads, (False, True), range(4)):
        state, given = {"n": n, "w": 0, "a": a, "u": u}, Input("Go", {"c": c, "d": d}, None)
        before, after = (each.deliver(state, given, "self").reason for each in evaluators)
        assert before == after, (text, state, given)
        reasons.add(before)
    assert len(reasons) > 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (" class irreversible ", " class irreversible  retry { attempts 1 } "),
        (
            "\n    class irreversible // no undo\n  ",
            "\n    class irreversible // no undo\n    retry { attempts 1 }\n  ",
        ),
        (" retry { attempts 3, base 1s }  class irreversible ", " retry { attempts 1, base 1s }  class irreversible "),
    ],
)
def test_set_at_most_once(before, after):
    assert fixed(effect(before), "PL4003", "set-at-most-once") == effect(after)


def test_declare_idempotent_takes_a_window_that_covers_the_retries():
    text = effect(" class irreversible ")
    keyed = fixed(text, "PL4003", "declare-idempotent", "24h")
    assert keyed == effect(' class irreversible  idempotent header "Idempotency-Key" window 24h ')
    assert Program.from_source(keyed).check().verdict == "CLEAN"
    [finding] = found(text, "PL4003")
    assert 'header "X-Key" window 157500ms' in finding.fixed_text("declare", "157500ms", header="X-Key")
    for window, words in [(None, "needs the window"), ("157s", "from 157.5s"), ("8d", "to 7d"), ("1h }", "such as")]:
        with pytest.raises(BadChoice, match=words):
            finding.fixed_text("declare", window)
    with pytest.raises(BadChoice, match="HTTP header"):
        finding.fixed_text("declare", "1h", header='a" b')
    assert offered(effect(" class irreversible  retry { attempts 9, timeout 1d } "), "PL4003") == ["set-at-most-once"]


def test_declare_class_offers_the_classes_that_fit_the_kind():
    outside = ' kind "pay"  labels { egress:external } '
    assert fixed(effect(outside), "PL6304", "declare-class", "none") == effect(f"{outside} class none ")
    twins = effect(outside, f"  effect again() {{{outside}}}\n")
    assert fixed(twins, "PL6304", "declare-class", "reversible").count("class reversible") == 2
    [error] = found(effect(outside), "PL6304")
    assert error.fixes[0].choices == ("none", "reversible", "compensable", "irreversible")
    with pytest.raises(BadChoice, match="one of none, reversible"):
        error.fixed_text()


def test_an_editor_gets_the_same_fixes_with_no_check():
    text = handler("n' = n'")
    compilation = compile_sources([Source("m", text)])
    [unit] = compilation.units
    assert static_fixes(compilation, unit, unit.diagnostics[0]) == found(text, "PL1202")[0].fixes != ()
