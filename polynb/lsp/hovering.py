"""What hover says: a declaration with its comments, a type, a keyword, or what a code means."""

import re
import textwrap
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from polynb.compiler.types import spell
from polynb.diagnostics import Code, Span
from polynb.diagnostics.explanations import explain
from polynb.editing.reading import MODULE, read_loosely
from polynb.lsp.navigation import Found
from polynb.lsp.positions import Text
from polynb.lsp.symbols import Symbol
from polynb.syntax import tree
from polynb.syntax.tokens import END, scan

_MOST_LINES = 16
_ONLY_HEADS = (tree.Module, tree.Machine, tree.Configuration, tree.Policy, tree.For)


def hover(text: Text, line: int, col: int, found: Found | None, codes: Iterable[Code]) -> str:
    """Markdown, or nothing. `codes` are those of the diagnostics under the cursor."""
    written = re.finditer(r"\bPL\d{4}\b", text.lines[line - 1])
    named = [Code(each[0]) for each in written if each.start() < col <= each.end() and each[0] in set(Code)]
    parts = [_about(found) if found else _word(text, line, col), *map(_explained, dict.fromkeys([*named, *codes]))]
    return "\n\n---\n\n".join(filter(None, parts))


def _about(found: Found) -> str:
    symbol = found.symbol
    typed = f"{found.name}: {spell(found.type, found.module)}" if found.type else ""
    if symbol is None:
        return _fenced(typed) if typed else _words()["types"].get(found.name, "")
    lines = Text(symbol.unit.source.text).lines
    heading = f"{symbol.kind} of `{symbol.owner.qualified}`" if symbol.owner else symbol.kind
    shown = typed if typed and symbol.kind == "local" else _declaration(symbol, lines)
    comments = _comments(symbol.node.span, lines)
    return "\n\n".join(filter(None, (_fenced(shown), heading, _escaped(comments))))


def _declaration(symbol: Symbol, lines: list[str]) -> str:
    span = symbol.node.span
    if isinstance(symbol.node, _ONLY_HEADS):
        span = span.through(symbol.at)
    taken = lines[span.line - 1 : span.end_line]
    taken[-1] = taken[-1][: span.end_col - 1]
    first, *rest = taken
    indent = first[: len(first) - len(first.lstrip())]
    more = ["…"] * (len(rest) > _MOST_LINES)
    return "\n".join([textwrap.dedent("\n".join([indent + first[span.col - 1 :], *rest[:_MOST_LINES]])), *more])


def _comments(span: Span, lines: list[str]) -> str:
    """Those directly above a declaration that starts its line, and the one that follows it on its last."""
    found: list[str] = []
    if not lines[span.line - 1][: span.col - 1].strip():
        for line in reversed(lines[: span.line - 1]):
            if not line.lstrip().startswith("//"):
                break
            found.insert(0, line)
    rest = lines[span.end_line - 1][span.end_col - 1 :].lstrip(" \t,")
    if scan(rest, 0).kind == END:
        found.append(rest)
    return "\n".join(each.strip().lstrip("/").strip() for each in found).strip()


def _word(text: Text, line: int, col: int) -> str:
    # The parser says whether a word is a keyword here, and for that it needs what follows too.
    offset = text.offset(line, col)
    for stack in read_loosely("\n".join(text.lines[: line + 2]), MODULE):
        if (token := stack[2]).start <= offset < token.end:
            words = _words()["types"].get(token.text) if token.kind == "NAME" else _words()["keywords"].get(token.kind)
            return f"{_fenced(token.text)}\n\n{words}" if words else ""
    return ""


def _explained(code: Code) -> str:
    explanation = explain(code)
    return f"**{code} {code.name}**\n\n{explanation.meaning}\n\n{explanation.advice}".strip()


def _fenced(source: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    return f"{fence}poly\n{source}\n{fence}"


def _escaped(comment: str) -> str:
    """A comment is its author's text: it gives no link, image or HTML."""
    return re.sub(r"[\\`*_\[\]<>&#|~]", r"\\\g<0>", comment)


@cache
def _words() -> dict[str, dict[str, str]]:
    tables = tomllib.loads(Path(__file__).with_name("keywords.toml").read_text(encoding="utf-8"))
    return {
        name: {word: meaning for words, meaning in table.items() for word in words.split()}
        for name, table in tables.items()
    }
