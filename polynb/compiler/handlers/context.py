"""What the statements of one handler share."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.fields import StateExpressions, read_parameter
from polynb.compiler.expressions.typed import WRONG, Typed
from polynb.compiler.handlers.paths import Paths
from polynb.compiler.scopes import MachineScope, Signature
from polynb.diagnostics import Code, Span
from polynb.model.expressions import Local
from polynb.syntax import tree


class HandlerContext(StateExpressions):
    """`action` is None if the handler names no declared action."""

    def __init__(self, machine: MachineScope, handler: tree.Handler, action: Signature | None) -> None:
        super().__init__(machine)
        self.action = action
        self.node = self.report.node(f"{machine.node}/on/{handler.action.text}", handler)
        self.paths = Paths()
        # How often the loops around the current statement repeat it.
        self.copies = 1
        self.read_locals: set[str] = set()
        self._listed = {name.text for name in handler.params or ()}
        self._nodes: dict[Span, str] = {}
        self._counts: Counter[str] = Counter()

    def value(self, name: str) -> Typed | None:
        found = super().value(name)
        if found is not None and isinstance(found.expression, Local):
            self.read_locals.add(found.expression.name)
        return found

    def parameter(self, name: str) -> Typed | None:
        found = read_parameter(self.action, name) if self.action else None
        return found or (WRONG if name in self._listed else None)

    def value_names(self) -> Iterable[str]:
        return chain(super().value_names(), (each.name for each in (self.action.parameters if self.action else ())))

    def explain_parameter(self, node: tree.Name, owners: list[str]) -> None:
        if self.action is not None:
            message = f"`{node.text}` is a parameter of {listed(owners)}, not of `{self.action.name}`"
            self.report.unknown(node, message, self.value_names())

    def place(self, label: str, statement: tree.Node) -> str:
        """The node id of a statement. The copies of a loop share theirs."""
        if statement.span not in self._nodes:
            self._counts[label] += 1
            self._nodes[statement.span] = self.report.node(f"{self.node}/{label}/{self._counts[label]}", statement)
        return self._nodes[statement.span]

    def once(self, deed: Hashable, at: tree.Node, code: Code, what: str) -> None:
        """Refuses a deed that some path has done already."""
        if first := self.paths.earlier(deed):
            self.repeated(first, at, code, what)
        self.paths.record(deed, at.span)

    def repeated(self, first: Span, at: tree.Node, code: Code, what: str) -> None:
        hint = "each turn of the loop does it again" if first == at.span else f"the first time is on line {first.line}"
        self.report.error(code, at, f"{what} twice on one path", hint)
