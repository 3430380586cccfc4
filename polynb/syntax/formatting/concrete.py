"""The parse of a text with every token in it, and the comments between the tokens."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Struct

from polynb.syntax.automaton import PRODUCTIONS, STATES, Stack, read
from polynb.syntax.source import Source
from polynb.syntax.tables import GATHER, PASS, Production, load_tables
from polynb.syntax.tokens import END, Token, scan

LISTS = frozenset({"list", "maybe_list", "claims_slots"})
BLOCKS = frozenset({"many", "some"})
_STRING_OR_COMMENT = re.compile(r'"(?>(?:[^"\\\n]+|\\.)*)"|(//[^\n]*)')


class Branch(Struct, frozen=True, gc=False):
    """`kind` is the name of a rule of the grammar, or of one of its alternatives, with a `:` before it."""

    kind: str
    parts: list[Part]


Part = Branch | Token


class Gap(Struct, frozen=True, gc=False):
    """What is kept of the text between two tokens."""

    trailing: str = ""  # the comment on the line of the first
    lines: tuple[str, ...] = ()  # the whole lines: each a comment, or "" for any number of blank ones

    @property
    def has_comments(self) -> bool:
        return bool(self.trailing) or any(self.lines)


_NOTHING = Gap()


def concrete_parse(source: Source, start: str) -> Part | None:
    """The text must be known to parse. None if it has no token."""
    top: Stack = (load_tables().starts[start], None, None)
    end = 0
    while True:
        token = read(top, source, scan(source.text, end))
        assert token is not None
        while token.kind not in (state := STATES[top[0]]).shifts:
            number = state.reductions.get(token.kind, state.default)
            assert number is not None
            top = _reduce(top, PRODUCTIONS[number])
        if token.kind == END:
            whole: Part | None = top[2]
            return whole
        top, end = (state.shifts[token.kind], top, token), token.end


def _reduce(top: Stack, production: Production) -> Stack:
    values = []
    for _ in range(production.length):
        _, top, value = top
        values.append(value)
    # A leading list is extended in place, so long repeats take linear time.
    parts: list[Any] = values.pop() if values and isinstance(values[-1], list) else []
    for value in reversed(values):
        if isinstance(value, list):
            parts += value
        elif value is not None:
            parts.append(value)
    return (STATES[top[0]].gotos[production.rule], top, _joined(production, parts))


def _joined(production: Production, parts: list[Part]) -> Part | list[Part] | None:
    if production.builder == GATHER:
        return parts
    rule = production.rule.partition("{")[0]
    if not parts:
        return None
    if len(parts) == 1 and rule not in LISTS and rule not in BLOCKS:
        return parts[0]
    if rule == "flag":
        return parts
    return Branch(":" + (rule if production.builder in (PASS, *BLOCKS) else production.builder), parts)


def gap_between(text: str, start: int, end: int) -> Gap:
    """Any commas or bars in it are left out: the layout supplies its own, and comments follow them."""
    between = text[start:end]
    if "/" not in between and between.count("\n") < 2:
        return _NOTHING
    first, *rest = between.split("\n")
    if start == 0:
        first, rest = "", [first, *rest]
    lines = [_comment_in(line) for line in rest if line.strip(" \t") not in (",", "|")]
    if lines and not lines[-1] and rest[-1].strip(" \t") not in (",", "|"):
        lines.pop()  # the line of the next token
    kept = (line for index, line in enumerate(lines) if line or index == 0 or lines[index - 1])
    return Gap(_comment_in(first), tuple(kept))


def _comment_in(line: str) -> str:
    return line[line.index("//") :].rstrip(" \t") if "//" in line else ""


def comments(source: Source) -> list[str]:
    return [match[1].rstrip(" \t") for match in _STRING_OR_COMMENT.finditer(source.text) if match[1]]
