"""Turns changes to nodes into the least edits of a text, in that text's own layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from polynb.diagnostics import Change, TextEdit
from polynb.fixes.nodes import nodes_along
from polynb.syntax import tree
from polynb.syntax.source import Source
from polynb.syntax.tokens import END, Token, scan

_LINE_END = re.compile(r"\r\n|\r|\n")
_COMMENT = re.compile(r"//[^\n]*")
_NESTING = re.compile(r"^ +", re.MULTILINE)  # a change's text has two spaces for each level


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def edits_of(text: str, root: tree.Module, changes: Iterable[Change]) -> tuple[TextEdit, ...]:
    """In order, and no two touch. `root` is the tree of `text`."""
    layout, merged = _Layout(text, root), list[_Splice]()
    for each in sorted((each for change in changes for each in layout.splices(change)), key=lambda each: each[:2]):
        if merged and each.start <= merged[-1].end:
            merged[-1] = _Splice(merged[-1].start, max(merged[-1].end, each.end), merged[-1].text + each.text)
        else:
            merged.append(each)
    return tuple(TextEdit(layout.source.span(each.start, each.end), each.text) for each in merged)


def with_line_ends_of(text: str, edits: Iterable[TextEdit]) -> tuple[TextEdit, ...]:
    """Each new line ends as the line of `text` that the edit starts on does."""
    ends = _LINE_END.findall(text) or ["\n"]
    return tuple(
        TextEdit(each.span, _LINE_END.sub(ends[min(each.span.line, len(ends)) - 1], each.text)) for each in edits
    )


def edited(text: str, edits: Iterable[TextEdit]) -> str:
    """`text` after `edits`, with its byte order mark and its line ends."""
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in _LINE_END.finditer(text))]
    for each in sorted(with_line_ends_of(text, edits), key=lambda each: each.span, reverse=True):
        span = each.span
        start, end = starts[span.line - 1] + span.col - 1, starts[span.end_line - 1] + span.end_col - 1
        text = text[:start] + each.text + text[end:]
    return text


def _tokens(text: str, start: int, end: int) -> list[Token]:
    found = []
    while (token := scan(text, start)).kind != END and token.start < end:
        found.append(token)
        start = token.end
    return found


class _Layout:
    def __init__(self, text: str, root: tree.Module) -> None:
        self.source, self._root = Source(text), root
        self._text = self.source.text
        self._starts = [0, *(match.end() for match in re.finditer("\n", self._text))]

    def splices(self, change: Change) -> Iterator[_Splice]:
        *above, node = nodes_along(self._root, change.at)
        # A case of one statement may have no braces.
        bare = bool(above) and isinstance(above[-1], tree.Body) and above[-1].span == node.span
        start, end = self._extent(node)
        match change.do:
            case "replace":
                yield from self._replace(start, end, change.text)
            case "append":
                yield self._append(node, change.text)
            case "insert" if bare:
                yield _Splice(start, start, f"{{ {_one_line(change.text)}  ")
                yield _Splice(end, end, " }")
            case "insert":
                level = _level(self._indent(start))
                lines = _NESTING.sub(lambda nested: level * (len(nested[0]) // 2), change.text).split("\n")
                yield self._insert(start, lines, _one_line(change.text))
            case "remove" if bare:
                yield _Splice(start, end, self._comments(start, end) + "{ }")
            case "remove":
                yield self._remove(start, end, self._comments(start, end))
            case "move":
                yield from self._move(start, end, self._extent(nodes_along(self._root, change.before)[-1])[0])

    def _extent(self, node: tree.Node) -> tuple[int, int]:
        span = node.span
        return self._starts[span.line - 1] + span.col - 1, self._starts[span.end_line - 1] + span.end_col - 1

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        return found if (found := self._text.find("\n", offset)) >= 0 else len(self._text)

    def _opens_line(self, offset: int) -> bool:
        return not self._text[self._line_start(offset) : offset].strip()

    def _indent(self, offset: int) -> str:
        line = self._text[self._line_start(offset) : self._line_end(offset)]
        return line[: len(line) - len(line.lstrip())]

    def _above_comments(self, offset: int) -> int:
        """The start of the line, or of the comment lines directly above it, which speak of it."""
        start = self._line_start(offset)
        while start and self._text[(previous := self._line_start(start - 1)) : start].lstrip().startswith("//"):
            start = previous
        return start

    def _comments(self, start: int, end: int) -> str:
        """Those between the tokens of a stretch, each followed by a fresh line."""
        gaps = (self._text[left.end : right.start] for left, right in pairwise(_tokens(self._text, start, end)))
        return "".join(f"{comment}\n{self._indent(start)}" for gap in gaps for comment in _COMMENT.findall(gap))

    def _replace(self, start: int, end: int, text: str) -> Iterator[_Splice]:
        """Only the tokens that differ are touched."""
        from difflib import SequenceMatcher

        old, new = _tokens(self._text, start, end), _tokens(text, 0, len(text))
        matcher = SequenceMatcher(None, [each.text for each in old], [each.text for each in new], autojunk=False)
        for kind, first, last, new_first, new_last in matcher.get_opcodes():
            if kind != "equal":
                at = old[first].start if first < len(old) else end
                until = old[last - 1].end if last > first else at
                written = text[new[new_first].start : new[new_last - 1].end] if new_last > new_first else ""
                yield _Splice(at, until, self._comments(at, until) + written)

    def _append(self, node: tree.Node, text: str) -> _Splice:
        start, end = self._extent(node)
        closing = end - 1
        if not self._opens_line(closing):
            at = len(self._text[:closing].rstrip(" \t"))
            gap = " " if self._text[at - 1] == "{" else "  "
            return _Splice(at, at, gap + text + " " * (at == closing))
        starts = (self._extent(each)[0] for each in tree.children(node) if not isinstance(each, tree.Param))
        deeper = self._indent(start) + _level(self._indent(start))
        indent = [self._indent(each) for each in starts if self._opens_line(each)] or [deeper]
        at = self._line_start(closing)
        return _Splice(at, at, f"{indent[-1]}{text}\n")

    def _insert(self, before: int, lines: Sequence[str], inline: str) -> _Splice:
        if not self._opens_line(before):
            return _Splice(before, before, f"{inline}  ")
        at, indent = self._above_comments(before), self._indent(before)
        return _Splice(at, at, "".join(f"{indent}{line}\n" if line else "\n" for line in lines))

    def _remove(self, start: int, end: int, kept: str = "") -> _Splice:
        line_end = self._line_end(end)
        rest = self._text[end:line_end]
        if not self._opens_line(start) and not kept:
            return _Splice(len(self._text[:start].rstrip(" \t")), end, " " * bool(rest[:1].strip()))
        if rest.strip():
            return _Splice(start, line_end - len(rest.lstrip()), kept)
        if kept:
            return _Splice(start, line_end, kept.rstrip())
        return _Splice(self._line_start(start), line_end + 1, "")

    def _move(self, start: int, end: int, before: int) -> Iterator[_Splice]:
        """A statement on lines of its own takes its comments along."""
        line_end, indent = self._line_end(end), self._indent(start)
        alone = self._opens_line(start) and self._text[end:line_end].strip()[:2] in ("", "//")
        if alone and self._opens_line(before):
            start, end = self._above_comments(start), line_end
            yield _Splice(start, end + 1, "")
        else:
            yield self._remove(start, end)
        text = self._text[start:end]
        yield self._insert(before, [line.removeprefix(indent) for line in text.split("\n")], text)


def _level(indent: str) -> str:
    return "\t" if "\t" in indent else "  "


def _one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.split("\n"))
