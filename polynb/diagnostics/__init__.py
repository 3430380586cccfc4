"""Codes, verdicts, spans and diagnostics, as data."""

from polynb.diagnostics.codes import Code, Severity
from polynb.diagnostics.diagnostic import Diagnostic, Span
from polynb.diagnostics.fix import Change, Edit, Fix, TextEdit
from polynb.diagnostics.suggestions import did_you_mean
from polynb.diagnostics.verdict import Verdict

__all__ = ["Change", "Code", "Diagnostic", "Edit", "Fix", "Severity", "Span", "TextEdit", "Verdict", "did_you_mean"]
