from collections import Counter

from polynb import Program
from polynb.diagnostics import Severity


def machine(fields, members, types=""):
    return f"module m\n{types}\nmachine M {{\n  state {{ {fields} }}\n{members}\n}}\n"


def found(text, code):
    return [each for each in Program.from_source(text).check().diagnostics if each.code == code]


def offered(text, code):
    return [fix.name for fix in found(text, code)[0].fixes]


def _errors(diagnostics):
    return Counter(each.code for each in diagnostics if each.severity is Severity.ERROR)


def choice_for(fix):
    return {"window": "7d", "class": fix.choices and fix.choices[-1], None: None}[fix.needs]


def assert_removes(report, diagnostic, fix, value=None, **limits):
    value = value or choice_for(fix)
    after = diagnostic.apply(fix, value).check(**limits).diagnostics
    assert not _errors(after) - _errors(report.diagnostics), fix
    if diagnostic.id:
        assert diagnostic.id not in [each.id for each in after], fix
    else:
        assert _errors(after)[diagnostic.code] < _errors(report.diagnostics)[diagnostic.code], fix


def fixed(text, code, name, value=None, which=0):
    """The text after a fix, once a new check has shown that it does its job."""
    report = Program.from_source(text).check()
    diagnostic = [each for each in report.diagnostics if each.code == code][which]
    fix = next(each for each in diagnostic.fixes if each.name == name)
    assert_removes(report, diagnostic, fix, value)
    return diagnostic.fixed_text(fix, value)
