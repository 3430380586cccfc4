import json

import pytest

from polynb import Program
from tests.support.turnstile import FIXED, POLICY, TURNSTILE


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(*sources):
        cells = [{"cell_type": "markdown", "source": "%%poly\nnot code"}, {"cell_type": "code", "source": "x = 1"}]
        cells += ({"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources)
        (tmp_path / "n.ipynb").write_text(json.dumps({"cells": cells}))
        return Program.from_path("n.ipynb").check()

    return check


def test_positions_are_the_editors(check):
    report = check(f"\n%%poly\n{TURNSTILE}")
    assert str(report).startswith("n.ipynb:cell 3, line 7  PL3201")
    [file] = json.loads(report.to_json())["report"]["files"]
    at = file["machines"][0]["diagnostics"][0]["at"]
    assert (file["file"], at["cell"], at["line"]) == ("n.ipynb", 3, 7)


def test_a_supplied_module_line_moves_no_line(check):
    assert str(check("%%poly lamp\nenum A { B }\nenum A { C }")).startswith("n.ipynb:cell 3, line 3  PL1002")


def test_the_last_definition_wins_and_shadows_its_file(check, tmp_path):
    (tmp_path / "poly.json").write_text('{"poly": "1", "name": "p", "modules": ["*.poly"]}')
    (tmp_path / "hello.poly").write_text(TURNSTILE)
    assert check("%%poly hello\nmachine", f"%%poly\n{TURNSTILE}", f"%%poly\n{FIXED}").verdict == "CLEAN"


def test_each_line_of_a_merged_machine_keeps_its_cell(check):
    report = check(f"%%poly\n{TURNSTILE}", "%%poly --into Gate\n\n\n  invariant few: cions < 3")
    assert str(report).startswith("n.ipynb:cell 4, line 4  PL1001")
    assert "    4 |   invariant few: cions < 3\n      |                  ^^^^^" in str(report)


def test_a_replaced_member_keeps_its_place_in_the_input_order(check):
    machine = "%%poly m\nmachine M { state { n : 0..1 = 0 } action A() action B() on A { n' = 1 } on B { n' = 1 } }"
    report = check(machine, "%%poly --into m.M\ninvariant zero: n == 0 action A(x: bool)")
    assert [(step.action, step.data) for step in report.findings[0].witness] == [("A", {"x": False})]


def test_a_member_given_twice_is_refused(check):
    report = check(f"%%poly\n{TURNSTILE}", "%%poly --into hello.Gate\naction Coin() action Coin()")
    assert [diagnostic.code for diagnostic in report.diagnostics] == ["PL1002"]


def test_a_fragment_names_what_it_lacks(check, snapshot):
    fragment = """%%poly
on Ship(count) {
  require stage is Packed else reject "unpacked"
  let left = stock - count
  stock' = left
  emit label(n: count)
}
effect notify() { ok -> Told() }"""
    assert str(check(fragment)) == snapshot


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("%%poly --into hello.Gaet\naction A()", "did you mean `hello.Gate`?"),
        ("%%poly --into hello.Gate\nenum A { B }", "cell 4, line 2  PL0001"),
        ("%%poly --quite\nmodule a", "did you mean `--quiet`?"),
        ("%%poly a\nmodule b", "name different modules"),
    ],
)
def test_a_cell_that_cannot_be_placed_is_refused(check, cell, cause):
    report = check(f"%%poly\n{FIXED}", cell)
    assert report.verdict == "REFUSED"
    assert cause in str(report)


def test_a_policy_with_no_program_refuses_nothing(check):
    report = check("%%poly\n" + FIXED.replace("module hello", "module other"), f"%%poly\n{POLICY}")
    assert [file["verdict"] for file in json.loads(report.to_json())["report"]["files"]] == ["CLEAN", "INCONCLUSIVE"]


def test_a_mistyped_machine_is_guessed_without_its_module(check):
    assert "did you mean `Gate`?" in str(check(f"%%poly\n{TURNSTILE}", "%%poly --into Gat\ninvariant few: true"))
