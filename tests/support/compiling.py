"""Compiles small programs in which «» marks the one place where a mistake is expected."""

import re

from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Severity


def compiled(*texts):
    return compile_sources([Source(f"file{number}.poly", text) for number, text in enumerate(texts)])


def diagnostics_of(*texts):
    return [found for unit in compiled(*texts).units for found in unit.diagnostics]


def model_of(*texts):
    """The model of a program that must have no error."""
    compilation = compiled(*texts)
    errors = [found for unit in compilation.units for found in unit.diagnostics if found.severity is Severity.ERROR]
    assert errors == []
    assert compilation.model is not None
    return compilation.model


def machine_of(text):
    return model_of(text).modules[0].machines[0]


def marked(text, *others, severity=Severity.ERROR):
    """The only diagnostic of this severity, which must underline exactly the marked text."""
    before, inside, after = re.split("[«»]", text)
    matching = [each for each in diagnostics_of(before + inside + after, *others) if each.severity is severity]
    assert len(matching) == 1, [each.message for each in matching]
    [found] = matching
    span = found.span
    assert ((span.line, span.col), (span.end_line, span.end_col)) == (_end(before), _end(before + inside)), found
    return found


def _end(text):
    return text.count("\n") + 1, len(text.rpartition("\n")[2]) + 1
