"""Chooses where lines end. It knows nothing of the grammar."""

from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from polynb.syntax.formatting.concrete import Gap, gap_between
from polynb.syntax.tokens import Token

WIDTH = 120


class Group(Enum):
    """What lies between an opening mark and its `END` is put on one line if it fits."""

    PLAIN = auto()
    CHAIN = auto()  # operands and operators
    END = auto()


class Joint(Struct, frozen=True, gc=False):
    """What stands between two tokens. A comment there always ends the line."""

    flat: str = " "
    ends: Literal["never", "if-full", "with-group", "always"] = "never"
    indent: int = 4  # from the line on which the group starts
    before: str = ""  # the last text of a line that ends here
    after: str = ""  # the first text of the next
    blanks: Literal["drop", "keep", "add"] = "drop"
    edge: Literal["opening", "closing"] | None = None  # just inside a bracket


Item = Token | Joint | Group


class _Open(Struct, gc=False):
    broken: bool
    base: int
    step: int | None = None  # a chain's own indent, in place of its joints'


def printed(items: list[Item], text: str) -> str:
    """Tokens and joints alternate in `items`, with marks of groups among them. The tokens are those of `text`."""
    tokens = [item for item in items if isinstance(item, Token)]
    ends, starts = [0, *(token.end for token in tokens)], [*(token.start for token in tokens), len(text)]
    gaps = [gap_between(text, end, start) for end, start in zip(ends, starts, strict=True)]
    page = _Page()
    page.put_lines(_trimmed(gaps[0].lines, start=True, end=not tokens), 0)
    if tokens:
        _fill(page, items, gaps)
        page.end_line(gaps[-1].trailing)
        page.put_lines(_trimmed(gaps[-1].lines, start=False, end=True), 0)
    return "".join(page.pieces)


class _Page:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.column = self.indent = 0

    def put(self, text: str) -> None:
        self.pieces.append(text)
        self.column += len(text)

    def end_line(self, comment: str) -> None:
        self.pieces.append(f" {comment}\n" if comment else "\n")

    def put_lines(self, lines: tuple[str, ...], indent: int) -> None:
        self.pieces += (f"{' ' * indent}{line}\n" if line else "\n" for line in lines)

    def start_line(self, indent: int) -> None:
        self.pieces.append(" " * indent)
        self.column = self.indent = indent


def _fill(page: _Page, items: list[Item], gaps: list[Gap]) -> None:
    needs, groups, seen = _room_needed(items, gaps), [_Open(True, 0)], 0
    for item, need in zip(items, needs, strict=True):
        group = groups[-1]
        if isinstance(item, Token):
            page.put(item.text)
            seen += 1
        elif item is Group.END:
            groups.pop()
        elif isinstance(item, Group):
            groups.append(_opened(item, group, page, broken=group.broken and page.column + need > WIDTH))
        elif gaps[seen].has_comments or (
            group.broken and item.ends != "never" and (item.ends != "if-full" or page.column + need > WIDTH)
        ):
            _next_line(page, item, gaps[seen], group.base + (item.indent if group.step is None else group.step))
        else:
            page.put(item.flat)


def _opened(kind: Group, outer: _Open, page: _Page, *, broken: bool) -> _Open:
    base = page.indent if outer.step is None else max(page.indent, outer.base + outer.step)
    if kind is Group.PLAIN:
        return _Open(broken, base)
    # Operators line up with a first operand that starts its line. Otherwise they stand clear of a block below.
    return _Open(broken, base, 2 if outer.step is not None else 0 if page.column == page.indent else 4)


def _next_line(page: _Page, joint: Joint, gap: Gap, indent: int) -> None:
    lines = gap.lines if joint.blanks != "drop" or any(gap.lines) else ()
    lines = _trimmed(lines, start=joint.edge == "opening", end=joint.edge == "closing")
    if joint.blanks == "add" and "" not in lines:
        lines = ("", *lines)
    page.put(joint.before)
    page.end_line(gap.trailing)
    page.put_lines(lines, indent + 2 * (joint.edge == "closing"))
    page.start_line(indent)
    page.put(joint.after)


def _trimmed(lines: tuple[str, ...], *, start: bool, end: bool) -> tuple[str, ...]:
    lines = lines[1:] if start and lines[:1] == ("",) else lines
    return lines[:-1] if end and lines[-1:] == ("",) else lines


def _room_needed(items: list[Item], gaps: list[Gap]) -> list[int]:
    """For each group and joint, the columns that it takes on one line with all that cannot be parted from its end."""
    needs = [0] * len(items)
    waiting: list[int] = []
    total = attached = 0  # the width from here to the end of the text, and to the next place where a line may end
    left = len(gaps) - 1
    for index in reversed(range(len(items))):
        item = items[index]
        if isinstance(item, Token):
            total, attached, left = total + len(item.text), attached + len(item.text), left - 1
        elif item is Group.END:
            waiting.append(total - attached)
        elif isinstance(item, Group):
            needs[index] = total - waiting.pop()
        else:
            needs[index] = attached + len(item.flat)
            forced = item.ends == "always" or gaps[left].has_comments
            total += WIDTH + 1 if forced else len(item.flat)
            attached = len(item.before) if forced or item.ends != "never" else needs[index]
    return needs
