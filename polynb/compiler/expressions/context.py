"""The place where an expression stands: what it can name, and where its mistakes go."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from polynb.compiler.expressions.typed import WRONG, Typed
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.spelling import quote
from polynb.compiler.types import BOOL, INVALID, NONE, TRI, fits, is_integer, misuse_code
from polynb.diagnostics import Code
from polynb.model.expressions import Constant, Expression
from polynb.model.types import Bool, Items, Opaque, Type, Union
from polynb.syntax import tree

_NOT_BINDERS = frozenset({"pre", "post", "action", "self", "none"})


class Context(ABC):
    def __init__(self, module: ModuleScope, report: Reporter) -> None:
        self.module = module
        self.report = report
        self.locals: dict[str, Typed] = {}
        self._hidden: list[tuple[str, Typed | None]] = []
        self._local_count = 0

    @abstractmethod
    def lower(self, node: tree.Expr, wanted: Type | None = None) -> Typed:
        """`wanted` only settles what a constructor or a literal means; the result may have any type."""

    @abstractmethod
    def value(self, name: str) -> Typed | None:
        """The local, parameter or field that a bare name means here."""

    def is_value(self, name: str) -> bool:
        """Whether a bare name means something here other than a constructor or a type."""
        return self.value(name) is not None

    def expect(self, node: tree.Expr, expected: Type) -> Typed:
        return self.coerce(self.lower(node, expected), expected, node)

    def coerce(self, found: Typed, expected: Type, node: tree.Expr) -> Typed:
        if fits(found.type, expected):
            return Typed(Constant(None, expected), expected) if found.type is NONE else found
        needed = self.module.spell(expected)
        if found.type is TRI and isinstance(expected, Bool) and (hint := self.respelling(node, expected)):
            self.report.error(Code.TRI_WHERE_BOOL_EXPECTED, node, f"{quote(node)} is a `Tri`, not a `bool`", hint)
        elif found.type is TRI and isinstance(expected, Bool):
            message = f"{quote(node)} is a `Tri`, which may be `Unknown`, but a `bool` is needed"
            self.report.error(Code.TRI_WHERE_BOOL_EXPECTED, node, message, "test it with `is True`")
        elif isinstance(node, tree.String) and isinstance(expected, Opaque | Items):
            self.report.error(
                misuse_code(expected), node, f"a `{needed}` cannot be written as text; its only constant is `none`"
            )
        else:
            message = f"{self.describe(node, found)}, but `{needed}` is needed here"
            self.report.mismatch(node, message, self.respelling(node, expected))
        return WRONG

    def condition(self, node: tree.Expr) -> Expression:
        return self.expect(node, BOOL).expression

    def number(self, node: tree.Expr, use: str) -> Typed:
        """An integer. `use` finishes the sentence "… needs integers"."""
        return self.as_number(self.lower(node), node, use)

    def as_number(self, found: Typed, node: tree.Expr, use: str) -> Typed:
        if is_integer(found.type) or found.type is INVALID:
            return found
        return self.misused(found, node, f"{use} needs integers")

    def misused(self, found: Typed, node: tree.Expr, rule: str) -> Typed:
        if found.type is not INVALID:
            self.report.error(misuse_code(found.type), node, f"{self.describe(node, found)}, but {rule}")
        return WRONG

    def describe(self, node: tree.Expr, found: Typed) -> str:
        if found.type is NONE:
            return "`none` stands for a missing address or opaque value"
        if isinstance(found.expression, Constant) and is_integer(found.type):
            return f"{quote(node)} is an integer"
        return f"{quote(node)} has the type `{self.module.spell(found.type)}`"

    def fresh(self, name: str) -> str:
        """A name for the model that no other local of this handler or property has."""
        self._local_count += 1
        return f"{name}#{self._local_count}"

    def respelling(self, node: tree.Expr, expected: Type) -> str | None:
        """A hint for a value of `expected` that is written as another language would write it."""
        match node, expected:
            case tree.Name("True" | "False" as word), Bool():
                return f"write `{word.lower()}`"
            case tree.String(word), Union() if word in expected.names:
                return f"a constructor has no quotes: write `{word}`"
        return None

    def bind(self, name: tree.Name, value: Typed) -> None:
        """Makes a local that lasts to the end of the current block."""
        self.report.refuse_reserved(name)
        if name.text in _NOT_BINDERS:
            self.report.mismatch(name, f"`{name.text}` has a meaning of its own, so nothing can be bound to it")
            value = WRONG
        self._hidden.append((name.text, self.locals.get(name.text)))
        self.locals[name.text] = self.noted(name, value)

    def noted(self, node: tree.Node, found: Typed) -> Typed:
        """Keeps the type for an editor to show."""
        if found.type is not INVALID:
            self.report.types[node.span] = found.type
        return found

    @contextmanager
    def block(self) -> Iterator[None]:
        outer = len(self._hidden)
        yield
        while len(self._hidden) > outer:
            name, hidden = self._hidden.pop()
            if hidden is None:
                del self.locals[name]
            else:
                self.locals[name] = hidden
