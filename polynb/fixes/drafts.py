"""A fix while it is worked out, and the trial that it must pass before it is offered."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from polynb import syntax
from polynb.compiler import Compilation, Source, Unit, compile_sources
from polynb.diagnostics import Change, Code, Edit, Fix, Severity
from polynb.fixes.editing import edited, edits_of
from polynb.fixes.nodes import common_path, fix_id, nodes_along, path_of
from polynb.syntax import tree

# Each trial compiles the program again, so a large program with many errors gets fixes for its first ones only.
_MOST_CHARACTERS_TRIED = 600_000
_FEWEST_TRIALS = 4
_OPS: dict[str, Literal["insert-before-first-write", "move-before-first-write"]] = {
    "add-require": "insert-before-first-write",
    "move-require": "move-before-first-write",
}


class Step(NamedTuple):
    """A `Change` that holds its nodes."""

    do: Literal["replace", "insert", "append", "move", "remove"]
    at: tree.Node
    text: str = ""
    before: tree.Node | None = None


class Module(NamedTuple):
    """A unit that parsed."""

    unit: Unit
    root: tree.Module

    def changes(self, steps: Sequence[Step]) -> tuple[Change, ...]:
        root = self.root
        return tuple(
            Change(each.do, path_of(root, each.at), each.text, path_of(root, each.before) if each.before else "")
            for each in steps
        )

    def fix(self, name: str, title: str, steps: Sequence[Step]) -> Fix:
        node = common_path(self.root, [node for each in steps for node in (each.at, each.before) if node])
        edit = Edit(_OPS.get(name, "replace-node"), self.root.name.text, node, self.changes(steps))
        pre = syntax.digest(nodes_along(self.root, node)[-1])
        return Fix(fix_id(name, self.unit.digest or "", edit), name, title, pre, edit)


class Trials:
    def __init__(self, compilation: Compilation) -> None:
        self.compilation = compilation
        self._errors = _errors(compilation)
        size = sum(len(unit.source.text) for unit in compilation.units)
        self._left = max(_FEWEST_TRIALS, _MOST_CHARACTERS_TRIED // max(size, 1000))

    @property
    def spent(self) -> bool:
        return self._left <= 0

    def compiled(self, module: Module, changes: Sequence[Change], removes: Code | None = None) -> Compilation | None:
        """The program after the changes, unless it has a new error or no fewer of the code that it `removes`."""
        if self.spent:
            return None
        self._left -= 1
        old = module.unit.source
        new = Source(old.file, edited(old.text, edits_of(old.text, module.root, changes)), old.folder)
        after = compile_sources([new if unit is module.unit else unit.source for unit in self.compilation.units])
        errors = _errors(after)
        gone = {code for _, _, code in self._errors - errors}
        return None if errors - self._errors or (removes and removes not in gone) else after


def _errors(compilation: Compilation) -> Counter[tuple[int, str | None, Code | None]]:
    """Not by message or place, which an edit may change."""
    return Counter(
        (position, each.machine, each.code)
        for position, unit in enumerate(compilation.units)
        for each in unit.diagnostics
        if each.severity is Severity.ERROR
    )
