"""Breadth-first search over anything that has states and ordered steps."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
Label = TypeVar("Label")
Tick = Callable[[], object]


class Search(Generic[Node, Label]):
    """Nodes numbered in the order found, each with the step that first found it.

    `nodes` is the queue too: a loop over it also meets the nodes that are added meanwhile.
    """

    def __init__(self, start: Node) -> None:
        self.nodes = [start]
        self.numbers = {start: 0}
        self._found_by: list[tuple[int, Label]] = []

    def reach(self, node: Node, source: int, label: Label) -> int:
        number = self.numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
            self._found_by.append((source, label))
        return number

    def path(self, number: int) -> list[Label]:
        labels = []
        while number:
            number, label = self._found_by[number - 1]
            labels.append(label)
        return labels[::-1]


def first_path(
    start: Node, steps: Callable[[Node], Iterable[tuple[Label, Node | None, bool]]], tick: Tick
) -> list[Label] | None:
    """The first shortest path that ends in a wanted step.

    `steps` gives each step's label, where it leads (None if it is not followed), and whether it is wanted.
    """
    search: Search[Node, Label] = Search(start)
    for number, node in enumerate(search.nodes):
        tick()
        for label, target, wanted in steps(node):
            if wanted:
                return [*search.path(number), label]
            if target is not None:
                search.reach(target, number, label)
    return None
