"""Each code that a check can give has an example that gives it, and a twin, one edit away, that is clean."""

import ast
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import polynb
from polynb.diagnostics import Code, Severity, Verdict
from polynb.diagnostics.explanations import explain
from polynb.model.build import artefacts
from polynb.project import load

PACKAGE = Path(polynb.__file__).parent
# A check runs these packages. The others show its report, or give the codes of admission and of the runtime.
OF_A_CHECK = ("syntax", "embed", "project", "compiler", "model", "encoding", "engine", "checker", "reference")
# No program gives these. Each has a way to spoil an artefact in its place.
TOOLCHAIN_FAULTS = {
    Code.STRICT_VALIDATE: lambda content: content[: len(content) // 2],
    Code.LOWERING_MISMATCH: lambda content: content.replace(b'"paid"', b'"owed"'),
}
WITH_EXAMPLES = [code for code in Code if explain(code).failing]


def codes_named_in(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "Code":
            yield Code[node.attr]
        elif isinstance(node, ast.Constant) and node.value in Code._value2member_map_:
            yield Code(node.value)


def files_of(code, version):
    """`version` is "failing" or "fixed"."""
    explanation = explain(code)
    data = ((file.name, getattr(file, version)) for file in explanation.files)
    name = "example.py" if code is Code.OUTSIDE_EMBEDDED_SUBSET else "example.poly"
    return ((name, getattr(explanation, version)), *data)


@cache
def checked(files):
    with TemporaryDirectory() as folder:
        for name, text in files:
            Path(folder, name).write_text(text, encoding="utf-8")
        return polynb.Program(load(Path(folder, files[0][0]))).check()


def test_every_code_has_whole_sentences():
    for code in Code:
        explanation = explain(code)
        assert explanation.code is code
        assert explanation.meaning.endswith(".") and explanation.advice.endswith("."), code


def test_every_code_that_a_check_can_give_has_an_example():
    given = {code for name in OF_A_CHECK for file in (PACKAGE / name).rglob("*.py") for code in codes_named_in(file)}
    assert given - TOOLCHAIN_FAULTS.keys() == set(WITH_EXAMPLES)


@pytest.mark.parametrize("code", WITH_EXAMPLES)
def test_the_failing_example_gives_its_code_alone(code):
    report = checked(files_of(code, "failing"))
    found = [each for each in report.diagnostics if each.code is code or each.severity != Severity.WARNING]
    assert {each.code for each in found} == {code}, str(report)
    assert code.severity is not Severity.ERROR or len(found) == 1, str(report)


@pytest.mark.parametrize("code", WITH_EXAMPLES)
def test_the_fixed_example_is_clean(code):
    report = checked(files_of(code, "fixed"))
    assert report.verdict == Verdict.CLEAN, str(report)
    assert not report.diagnostics, str(report)


@pytest.mark.parametrize("code", TOOLCHAIN_FAULTS)
def test_a_broken_toolchain_gives_its_code(code, monkeypatch):
    def spoiled(model):
        return {name: TOOLCHAIN_FAULTS[code](content) for name, content in artefacts(model).items()}

    monkeypatch.setattr("polynb.checker.build.artefacts", spoiled)
    report = polynb.Program.from_source(explain(Code.UNGUARDED_RETRY).fixed).check()
    assert (report.verdict, [each.code for each in report.diagnostics]) == (Verdict.REFUSED, [code]), str(report)
