"""Each example whose first line states a verdict has it, with the codes named there."""

import re

import pytest

import polynb
from polynb.project import load
from tests.support.turnstile import EXAMPLES

STATED = {
    path.name: first
    for path in sorted(EXAMPLES.glob("*.poly"))
    if re.match(r"// [A-Z]{5,}:", first := path.read_text(encoding="utf-8").partition("\n")[0])
}


@pytest.mark.parametrize("name", STATED)
def test_an_example_gives_what_its_first_line_says(name):
    report = polynb.Program(load(EXAMPLES / name)).check()
    assert STATED[name].startswith(f"// {report.verdict}:"), str(report)
    assert {finding.code for finding in report.findings} == set(re.findall(r"PL\d{4}", STATED[name]))
