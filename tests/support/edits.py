"""Breaks one rule at a time in a valid program, by replacing a piece of its text."""

from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Severity


def edited(text, *replacements):
    """`replacements` alternate between a piece that occurs exactly once and what takes its place."""
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert text.count(old) == 1, f"{old!r} occurs {text.count(old)} times"
        text = text.replace(old, new)
    return text


def compiled(*texts, folder=None):
    return compile_sources([Source(f"{number}.poly", text, folder) for number, text in enumerate(texts)])


def errors(*texts, folder=None):
    units = compiled(*texts, folder=folder).units
    return [found for unit in units for found in unit.diagnostics if found.severity is Severity.ERROR]


def assert_only(expected, *texts, folder=None):
    """`expected` is "ok", or the code of the one error and then any words of its message or hint."""
    found = errors(*texts, folder=folder)
    code, _, words = expected.partition(" ")
    assert [error.code for error in found] == ([] if code == "ok" else [code]), found
    for error in found:
        assert words in f"{error.message} {error.hint}"
