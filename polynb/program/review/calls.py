"""Reads `review.note(…)` and `review.recommend(…)` from the text of a cell, without running it."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from polynb.program.review.notes import Note, checked_text

_PARAMETERS = {"note": ("item", "text"), "recommend": ("item", "what", "text")}
_CALL = re.compile(r"\.\s*(note|recommend)\s*\(")
_MAGIC = re.compile(r"(\s*)(%%(time|capture)\b|%(?!%)|!)")
_MOST_MAGICS = 50
_PROMPT = re.compile(r"^[ \t]*(>>>|\.{3,}:?|In \[\d+\]:)", re.MULTILINE)


class Call(Struct, frozen=True):
    item: str | int
    kind: str
    text: str
    by: str

    def may_have_left(self, note: Note) -> bool:
        """IPython strips what looks like a prompt even inside a string, and an index moves when a fix is tried."""
        same_item = isinstance(self.item, int) or note.finding.startswith(self.item.strip().lower())
        same_words = _PROMPT.sub("", self.text).split() == _PROMPT.sub("", note.text).split()
        return same_item and same_words and self.kind == note.kind and self.by in ("", note.by)


def parsed(text: str) -> list[ast.stmt]:
    """A line of IPython's own becomes `pass`. Raises ValueError for anything else that is not Python."""
    lines = text.split("\n")
    for _ in range(_MOST_MAGICS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines)).body
        except SyntaxError as broken:
            at = min(broken.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.match(lines[at])):
                raise ValueError(f"line {at + 1} is not Python ({broken.msg})") from None
            lines[at] = f"{magic[1]}pass"
        except (ValueError, RecursionError, MemoryError):
            break
    raise ValueError("it is not plain Python")


def mentions_a_call(text: str) -> bool:
    return bool(_CALL.search(text))


def comments(text: str) -> Iterator[tuple[int, str]]:
    with suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                yield token.start[0], token.string.strip()


def calls_in(statement: ast.stmt, names: tuple[str, ...] = tuple(_PARAMETERS)) -> Iterator[tuple[str, ast.Call]]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in names:
            yield node.func.attr, node


def plain(name: str, call: ast.Call, statement: ast.stmt) -> Call:
    """Raises ValueError if only running it could tell what it says, or if running it would be refused."""
    if not (isinstance(statement, ast.Expr | ast.Assign) and statement.value is call):
        raise ValueError(f"`{name}` is part of another statement")
    names = _PARAMETERS[name]
    nodes = {**dict(zip(names, call.args, strict=False)), **{each.arg or "": each.value for each in call.keywords}}
    if len(call.args) > len(names) or not set(names[:2]) <= set(nodes) <= {*names, "by"}:
        raise ValueError(f"`{name}` takes {', '.join(names)} and by=")
    given = {key: node.value for key, node in nodes.items() if isinstance(node, ast.Constant)}
    item, text, by = given.get("item"), given.get("text", ""), given.get("by") or ""
    if len(given) < len(nodes) or not (isinstance(item, str | int) and isinstance(text, str) and isinstance(by, str)):
        raise ValueError(f"`{name}` is not called with plain strings")
    if name == "recommend" and given["what"] not in ("accept", "fix"):
        raise ValueError('a recommendation is "accept" or "fix"')
    if name == "note" and not text.strip():
        raise ValueError("the note is empty")
    return Call(item, str(given.get("what", "note")), checked_text("text", text), checked_text("by", by))
