"""One property or obligation as text: reads it, finds it in a module, and inserts it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

from polynb import syntax
from polynb.diagnostics import Diagnostic, Span, TextEdit
from polynb.fixes.editing import edited
from polynb.project.document import split_lines
from polynb.syntax import tree
from polynb.syntax.tokens import scan
from polynb.trust.errors import Refusal

Holder = tree.Machine | tree.Policy
RuleNode = tree.Property | tree.Obligation

_MARKER = re.compile(r"[ \t]*// promoted: candidate (r[0-9a-f]{16}), record [0-9a-f]{16}[ \t]*")
_STEP = "  "
# On one line with the rule's first, so that an error has the line that its author sees.
_AROUND_AN_OBLIGATION = 'module rule policy rule { scope "rule" '


class Rule(NamedTuple):
    text: str
    node: RuleNode

    @property
    def name(self) -> str:
        return self.node.name.text

    @property
    def is_obligation(self) -> bool:
        return isinstance(self.node, tree.Obligation)

    def is_same(self, other: RuleNode) -> bool:
        """Layout and comments do not count."""
        return syntax.digest(self.node) == syntax.digest(other)


def read_rule(text: str, source: object) -> Rule:
    """Refuses all but exactly one property or obligation. `source` is where the text came from."""
    lines = dedent("\n".join(split_lines(text.removeprefix("\ufeff"))))
    found: Sequence[object]
    if scan(lines, 0).text == "obligation":
        module = syntax.parse(f"{_AROUND_AN_OBLIGATION}{lines}\n}}")
        found = module if isinstance(module, tuple) else [*_entries(module.declarations[0]), *module.declarations[1:]]
    else:
        found = syntax.parse_members(lines)
    wanted = f"{source} must hold one property or one obligation, and nothing else"
    if found and isinstance(error := found[0], Diagnostic):
        raise Refusal(f"{wanted}; line {error.span.line}: {error.message}", error.code)
    if len(found) != 1 or not isinstance(node := found[0], RuleNode) or any(markers(lines)):
        raise Refusal(wanted)
    return Rule(lines.strip(), node)


def _entries(holder: tree.Node) -> Sequence[tree.Node]:
    if isinstance(holder, tree.Machine):
        return holder.members
    return holder.entries if isinstance(holder, tree.Policy) else ()


def named(holders: Sequence[Holder], name: str) -> RuleNode | None:
    entries = (each for holder in holders for each in _entries(holder))
    return next((each for each in entries if isinstance(each, RuleNode) and each.name.text == name), None)


def marker(candidate_id: str, record_digest: str) -> str:
    return f"// promoted: candidate {candidate_id}, record {record_digest.removeprefix('sha256:')[:16]}"


def markers(text: str) -> Iterator[tuple[int, str]]:
    """The line of each marker, and the candidate that it names."""
    for number, line in enumerate(split_lines(text), 1):
        if found := _MARKER.fullmatch(line):
            yield number, found[1]


def without_markers(text: str, candidate_id: str) -> str:
    stale = (line for line, id_ in markers(text) if id_ == candidate_id)
    parts = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)
    for line in stale:
        parts[line - 1] = ""
    return "".join(parts)


def with_line_above(text: str, node: tree.Node, line: str) -> str:
    return _inserted(text, node.span.line, 1, f"{_indent(text, node.span.line)}{line}\n")


def with_last_entry(text: str, holder: Holder, entry: str) -> str:
    """`entry` before the closing brace, indented as the holder's other entries are."""
    span, outer = holder.span, _indent(text, holder.span.line)
    inner = next((_indent(text, each.span.line) for each in _entries(holder) if each.span.line > span.line), "")
    step = inner.removeprefix(outer) or _STEP
    lines = _indented(entry, outer + step, step)
    if split_lines(text.removeprefix("\ufeff"))[span.end_line - 1][: span.end_col - 2].strip():
        return _inserted(text, span.end_line, span.end_col - 1, f"\n{lines}\n{outer}")
    return _inserted(text, span.end_line, 1, f"\n{lines}\n")


def with_policy(text: str, name: str, scope: str, entry: str) -> str:
    """A new policy of one entry, at the end of the module."""
    lines = split_lines(text.removeprefix("\ufeff"))
    body = _indented(f"scope {json.dumps(scope, ensure_ascii=False)}\n\n{entry}", _STEP, _STEP)
    gap = "\n\n" if lines[-1] else "\n"
    return _inserted(text, len(lines), len(lines[-1]) + 1, f"{gap}policy {name} {{\n{body}\n}}\n")


def _indent(text: str, line: int) -> str:
    whole = split_lines(text.removeprefix("\ufeff"))[line - 1]
    return whole[: len(whole) - len(whole.lstrip(" \t"))]


def _indented(entry: str, indent: str, step: str) -> str:
    nested = re.sub(rf"(?m)^(?:{_STEP})+", lambda found: step * (len(found[0]) // len(_STEP)), entry)
    return "\n".join(line and indent + line for line in nested.split("\n"))


def _inserted(text: str, line: int, col: int, addition: str) -> str:
    return edited(text, [TextEdit(Span(line, col, line, col), addition)])
