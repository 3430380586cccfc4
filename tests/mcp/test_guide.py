"""What the guide shows an agent is true."""

import re
from importlib.resources import files

import pytest

import polynb
from polynb.compiler.declarations.labels import LABELS
from polynb.diagnostics import Code
from polynb.diagnostics.explanations import explain

GUIDE = files("polynb.mcp").joinpath("guide.md").read_text(encoding="utf-8")
EXAMPLES = {text.split()[1]: text for text in re.findall(r"```poly\n(.*?)```", GUIDE, re.DOTALL)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_is_clean_and_has_no_warning(name):
    report = polynb.Program.from_source(EXAMPLES[name]).check()
    assert report.verdict == "CLEAN", str(report)
    assert '"warnings"' not in report.to_json(), str(report)


def test_no_example_escapes_the_check():
    assert GUIDE.count("```") == 2 * len(EXAMPLES) == 12


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("library", "terminal stage is Lost", "", "PL3201"),
        ("payouts", 'idempotent header "Idempotency-Key" window 24h', "", "PL4003"),
        ("inbox", " && conf >= 0.95", "", "PL6201"),
        ("shop", "transit 2", "transit 1", "PL5301"),
    ],
)
def test_each_mistake_that_it_warns_of_gives_the_code_that_it_names(name, old, new, code):
    assert code in GUIDE
    assert code in str(polynb.Program.from_source(EXAMPLES[name].replace(old, new)).check())


def test_each_code_that_it_points_to_has_an_example():
    assert all(explain(Code(code)).fixed for code in re.findall(r"PL\d{4}", GUIDE))


def test_it_lists_each_label():
    assert [label for label in LABELS if f"`{label}`" not in GUIDE] == []
