"""Collects the diagnostics and the source map of one module."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from os.path import normpath
from typing import TypeVar

from polynb.diagnostics import Code, Diagnostic, Severity, Span, did_you_mean
from polynb.model.types import Type
from polynb.syntax import tree

Declared = TypeVar("Declared")

_RESERVED_NAMES = frozenset({"$claims", "$lineage", "$content"})

# A guess compares a name with every candidate, which is too slow for a file with thousands of errors.
_MOST_GUESSES = 50


class Reporter:
    def __init__(self, module: str) -> None:
        self.module = module
        self.machine: str | None = None
        self.spans: dict[str, Span] = {}
        self.types: dict[Span, Type] = {}
        self._found: dict[object, Diagnostic] = {}
        self._errors: list[Code] = []
        self._warned_of: set[tuple[str, str]] = set()

    def within(self, machine: str) -> Reporter:
        """A reporter into the same collection, whose diagnostics name `machine`."""
        inner = copy(self)
        inner.machine = machine
        return inner

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(sorted(self._found.values(), key=lambda found: (found.span.line, found.span.col)))

    @property
    def error_count(self) -> int:
        """Rises with each error, even a repeated one, so that a caller can tell whether a step went wrong."""
        return len(self._errors)

    def node(self, identifier: str, at: tree.Node) -> str:
        """Puts `identifier` in the source map, and returns it."""
        self.spans.setdefault(identifier, at.span)
        return identifier

    def error(self, code: Code, at: tree.Node | Span, message: str, hint: str | None = None, subject: str = "") -> None:
        self._errors.append(code)
        self._add(code, Severity.ERROR, at, message, hint, subject)

    def mismatch(self, at: tree.Node | Span, message: str, hint: str | None = None) -> None:
        self.error(Code.TYPE_MISMATCH, at, message, hint)

    def finding(
        self, code: Code, at: tree.Node | Span, message: str, hint: str | None = None, subject: str = ""
    ) -> None:
        self._add(code, Severity.FINDING, at, message, hint, subject)

    def warning(
        self, at: tree.Node | Span, message: str, hint: str | None = None, code: Code | None = None, subject: str = ""
    ) -> None:
        self._add(code, Severity.WARNING, at, message, hint, subject)

    def warning_of_file(self, path: tree.String, message: str, hint: str) -> None:
        """Once for each file, however often the module names it."""
        if (key := (normpath(path.value), message)) not in self._warned_of:
            self._warned_of.add(key)
            self.warning(path, message, hint, subject=path.value)

    def unknown(
        self, name: tree.Name | tree.Dotted, message: str, candidates: Iterable[str], hint: str | None = None
    ) -> None:
        """PL1001, with the closest candidate as its hint, or else `hint`."""
        self.error(Code.UNKNOWN_NAME, name, message, self.guess(name.text, candidates) or hint, name.text)

    def guess(self, name: str, candidates: Iterable[str]) -> str | None:
        return did_you_mean(name, candidates) if len(self._found) < _MOST_GUESSES else None

    def unique(
        self, what: str, declarations: Iterable[Declared], name_of: Callable[[Declared], tree.Name]
    ) -> dict[str, Declared]:
        """The first declaration of each name. Reports the later ones, and reserved names."""
        first: dict[str, Declared] = {}
        for declaration in declarations:
            name = name_of(declaration)
            self.refuse_reserved(name)
            if name.text in first:
                hint = f"the first is on line {name_of(first[name.text]).span.line}"
                self.error(Code.DUPLICATE_DECLARATION, name, f"{what} `{name.text}` is declared twice", hint, name.text)
            else:
                first[name.text] = declaration
        return first

    def refuse_reserved(self, name: tree.Name) -> None:
        if name.text in _RESERVED_NAMES:
            self.error(Code.RESERVED_NAME, name, f"the name `{name.text}` is reserved", subject=name.text)

    def _add(
        self, code: Code | None, severity: Severity, at: tree.Node | Span, message: str, hint: str | None, subject: str
    ) -> None:
        span = at if isinstance(at, Span) else at.span
        diagnostic = Diagnostic(code, severity, message, span, self.module, self.machine, subject, hint)
        self._found.setdefault((code, span, message), diagnostic)
