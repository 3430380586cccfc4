"""The actions that a state refuses, each with the line that refused it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from polynb.checker.report import Json
from polynb.project.document import Document
from polynb.views.explorer.saved import Refusal
from polynb.views.words import clip, input_text, visible

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

T = TypeVar("T", bound=Hashable)
WhyNot = Callable[[dict[str, Json]], tuple[Refusal, ...] | None]


class Table(Generic[T]):
    """Numbers distinct things in the order met, so that each is saved once."""

    def __init__(self) -> None:
        self._numbers: dict[T, int] = {}

    def number(self, item: T) -> int:
        return self._numbers.setdefault(item, len(self._numbers))

    def numbers(self, items: Iterable[T] | None) -> tuple[int, ...] | None:
        return None if items is None else tuple(map(self.number, items))

    def items(self) -> tuple[T, ...]:
        return tuple(self._numbers)


def refusals_at(
    space: StateSpace, state: dict[str, Json], written: Callable[[str | None], tuple[Document, list[str]]]
) -> Iterator[Refusal]:
    """`written` gives the document that holds an instance's machine, and its lines."""
    for each in space.refusals(state):
        document, lines = written(each.instance)
        yield Refusal(
            each.action,
            visible(clip(each.reason, 300)),
            each.inputs,
            each.total,
            clip(input_text(each.action, each.example), 120) if each.inputs < each.total else "",
            each.span.line if each.span else 0,
            document.place(each.span.line).line if each.span else 0,
            visible(clip(lines[each.span.line - 1].strip().replace("\t", " "), 240)) if each.span else "",
            each.instance or "",
        )
