import pytest

import polynb
from polynb.diagnostics import Code, Severity, Verdict
from polynb.diagnostics.explanations import explain
from tests.support.edits import assert_only

WITH_EXAMPLES = [code for code in Code if explain(code).failing]


def test_every_code_has_whole_sentences():
    for code in Code:
        explanation = explain(code)
        assert explanation.code is code
        assert explanation.meaning.endswith(".") and explanation.advice.endswith("."), code


@pytest.mark.parametrize("code", WITH_EXAMPLES)
def test_the_failing_example_gives_its_code_alone(code):
    failing = explain(code).failing
    if code.severity is Severity.ERROR:
        assert_only(code, failing)
    else:
        assert {found.code for found in polynb.Program.from_source(failing).check().diagnostics} == {code}


@pytest.mark.parametrize("code", WITH_EXAMPLES)
def test_the_fixed_example_is_clean(code):
    report = polynb.Program.from_source(explain(code).fixed).check()
    assert report.verdict == Verdict.CLEAN, report
