"""The expressions that mean the same everywhere. Each place that can read more extends this."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, assert_never

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.arithmetic import lower_arithmetic, lower_negation
from polynb.compiler.expressions.comparisons import lower_compare, lower_in, lower_is, thousandths
from polynb.compiler.expressions.constructors import as_dotted, find_constructor
from polynb.compiler.expressions.context import Context
from polynb.compiler.expressions.literals import lower_braces, lower_construct, lower_key, lower_list
from polynb.compiler.expressions.typed import WRONG, Typed, boolean, integer
from polynb.compiler.spelling import quote
from polynb.compiler.types import BOOL, INVALID, NONE, constructor_of, is_enum
from polynb.diagnostics import Code
from polynb.model.expressions import Constant, Expression, Get, Index, ItemCount, Logic, Not
from polynb.model.types import CERTAIN, Conf, Items, Map, Range, Record, Ref, String, Type, Union
from polynb.syntax import tree

_HOME_OF_CALL = {
    "emits": "a step property",
    "rejected": "a reject property",
    "before": "a path property",
    "count": "a path property, a compose invariant or a configuration",
    "sum": "a compose invariant or a configuration",
    "all": "a compose invariant or a configuration",
    "any": "a compose invariant or a configuration",
    "init": "a configuration",
}
_HOME_OF_NAME = {
    "action": "a guard, a step property or a reject property, where it is compared with an action's name",
    "pre": "`pre.field`, in a machine",
    "post": "`post.field`, in a step property",
    "parent": "`parent.field`, in a compose invariant",
    "children": "`children.tag.field`, in a compose invariant",
}


class Expressions(Context):
    def value(self, name: str) -> Typed | None:
        return self.locals.get(name)

    def value_names(self) -> Iterable[str]:
        return self.locals

    def lower(self, node: tree.Expr, wanted: Type | None = None) -> Typed:
        match node:
            case tree.Name():
                return self.noted(node, self.name(node, wanted))
            case tree.Int() | tree.Decimal():
                return self._number(node, wanted)
            case tree.String():
                return Typed(Constant(node.value, String()), String())
            case tree.Bool():
                return boolean(Constant(node.value, BOOL))
            case tree.Compare():
                return self.compare(node)
            case tree.In():
                return self.one_of(node)
            case tree.Is():
                return self.is_(node)
            case tree.And():
                return self._logic("&&", node.operands)
            case tree.Or():
                return self._logic("||", node.operands)
            case tree.Implies():
                premise = self.condition(node.premise)
                with self.assumptions():
                    self.assume(node.premise, premise, True)
                    return boolean(Logic("||", (Not(premise), self.condition(node.conclusion))))
            case tree.Not():
                return self._not(node)
            case tree.Negate():
                return lower_negation(self, node)
            case tree.Arithmetic():
                return lower_arithmetic(self, node)
            case tree.Attribute():
                return self.noted(node, self.attribute(node, wanted))
            case tree.Index():
                return self.noted(node, self.index(node))
            case tree.Construct():
                return self.noted(node, lower_construct(self, node, wanted))
            case tree.BraceLiteral():
                return self.noted(node, lower_braces(self, node, wanted))
            case tree.ListLiteral():
                return lower_list(self, node, wanted)
            case tree.Primed():
                return self.primed(node)
            case tree.Call():
                return self.call(node)
            case tree.Quantified():
                return self.quantified(node)
            case tree.Spawned():
                return self.spawned(node)
            case tree.Has():
                return self.refuse(node, "`has` can only be used in a policy")
            case _:
                assert_never(node)

    def refuse(self, node: tree.Node, message: str, hint: str | None = None) -> Typed:
        self.report.mismatch(node, message, hint)
        return WRONG

    @contextmanager
    def assumptions(self) -> Iterator[None]:
        """Whatever is assumed inside is forgotten at the end."""
        yield

    def assume(self, node: tree.Expr, lowered: Expression, truth: bool) -> None:
        """What follows is evaluated only where the condition `node` is `truth`."""

    def _logic(self, operator: Literal["&&", "||"], nodes: Sequence[tree.Expr]) -> Typed:
        operands = []
        with self.assumptions():
            for node in nodes:
                operands.append(self.condition(node))
                self.assume(node, operands[-1], operator == "&&")
        return boolean(Logic(operator, tuple(operands)))

    def _not(self, node: tree.Not) -> Typed:
        operand = self.coerce(self.lower(node.operand, BOOL), BOOL, node.operand)
        return WRONG if operand.type is INVALID else boolean(Not(operand.expression))

    def _number(self, node: tree.Int | tree.Decimal, wanted: Type | None) -> Typed:
        if isinstance(wanted, Conf):
            value = thousandths(node)
            if value is None or not 0 <= value <= CERTAIN:
                return self.refuse(node, "a `Conf` runs from 0 to 1")
            return Typed(Constant(value, wanted), wanted)
        if isinstance(node, tree.Int):
            return integer(node.value)
        return WRONG if wanted is INVALID else self.refuse(node, "a decimal can only be compared with a `Conf`")

    def compare(self, node: tree.Compare) -> Typed:
        return lower_compare(self, node)

    def one_of(self, node: tree.In) -> Typed:
        return lower_in(self, node)

    def is_(self, node: tree.Is) -> Typed:
        if isinstance(node.value, tree.Not):
            message = "`!` binds tighter than `is`, so this negates only the value"
            return self.refuse(node, message, "put the test in parentheses: `!(x is A)`")
        return lower_is(self, node)

    def name(self, node: tree.Name, wanted: Type | None) -> Typed:
        found = self.value(node.text)
        if found is not None and isinstance(found.type, Conf):
            message = f"`{node.text}` is a `Conf`, which can only be compared with a number such as `0.8`"
            self.report.error(Code.CONFIDENCE_NOT_COMPARED, node, message)
            return WRONG
        if found is not None:
            return found
        if not constructor_of(wanted, node.text):
            if node.text == "none":
                return Typed(Constant(None, NONE), NONE)
            if not self.module.types_with(node.text) and self.explain_missing(node):
                return WRONG
        return self._constructor(tree.Dotted((node,), span=node.span), wanted)

    def explain_missing(self, node: tree.Name) -> bool:
        """Reports why a name cannot be read here, if there is more to say than that it is undeclared."""
        if node.text == "self":
            message = "`self` can only be a whole argument of a `send` or of a detached `spawn`"
            self.report.error(Code.NOT_IN_MILESTONE, node, message)
        elif node.text in _HOME_OF_NAME:
            self.report.mismatch(node, f"`{node.text}` can only be used in {_HOME_OF_NAME[node.text]}")
        return node.text == "self" or node.text in _HOME_OF_NAME

    def _constructor(self, path: tree.Dotted, wanted: Type | None) -> Typed:
        found = find_constructor(self, path, wanted, self.value_names())
        if found is None:
            return WRONG
        union, constructor = found
        if constructor.payload:
            names = listed([part.name for part in constructor.payload])
            hint = f"to test for it, write `is {constructor.name}`"
            return self.refuse(path, f"`{constructor.name}` needs a value for {names}", hint)
        return Typed(Constant(constructor.name, union), union)

    def attribute(self, node: tree.Attribute, wanted: Type | None) -> Typed:
        path = as_dotted(node)
        if path is not None and not self.is_value(path.parts[0].text) and self._names_a_type(path.parts[0].text):
            return self._constructor(path, wanted)
        base = self.lower(node.base)
        name = node.name.text
        if isinstance(base.type, Record):
            parts = {part.name: part.type for part in base.type.parts}
            if name in parts:
                return Typed(Get(base.expression, name), parts[name])
            message = f"`{self.module.spell(base.type)}` has no field `{name}`"
            self.report.unknown(node.name, message, parts, f"it has {listed(list(parts))}")
            return WRONG
        if name == "count" and (isinstance(base.type, Items) or base.type is NONE):
            items = self.coerce(base, Items(), node.base)
            return Typed(ItemCount(items.expression), Range(0, self.module.item_limit))
        return self.misused(base, node.base, _why_no_field(base.type, name))

    def _names_a_type(self, name: str) -> bool:
        """Whether a dotted name that starts so leads to a type."""
        module = self.module
        if name in module.definitions or module.built_in(name) is not None or name == "Audience":
            return True
        return name not in _HOME_OF_NAME and any(
            name == each.partition(".")[0] for each in (module.name, *module.imports)
        )

    def index(self, node: tree.Index) -> Typed:
        base = self.lower(node.base)
        if isinstance(node.index, tree.Star):
            if base.type is not INVALID:
                self.report.mismatch(node.index, "`[*]` ranges over a group of instances or children, not over a value")
            return WRONG
        if not isinstance(base.type, Map):
            self.lower(node.index, INVALID)
            return self.misused(base, node.base, "only a map has entries")
        return Typed(Index(base.expression, lower_key(self, node.index, base.type).expression), base.type.entry)

    def primed(self, node: tree.Primed) -> Typed:
        message = f"`{node.text}'` can be written but not read; expressions see the state before the step"
        self.report.error(Code.READ_OF_PRIMED_FIELD, node, message, self.instead_of_primed(node.text), node.text)
        return WRONG

    def instead_of_primed(self, field: str) -> str:
        return f"did you mean `{field}`?"

    def call(self, node: tree.Call) -> Typed:
        name = node.function.text
        if name in _HOME_OF_CALL:
            return self.refuse(node, f"`{name}(…)` can only be used in {_HOME_OF_CALL[name]}")
        hint = f"a payload is written `{name} {{ field: value }}`" if self.module.types_with(name) else None
        self.report.unknown(node.function, f"there is no function `{name}`", () if hint else _HOME_OF_CALL, hint)
        return WRONG

    def quantified(self, node: tree.Quantified) -> Typed:
        return self.refuse_binder(node.binder)

    def refuse_binder(self, binder: tree.Binder) -> Typed:
        message = f"`{binder.quantifier}` ranges over instances or children, in a configuration or a compose invariant"
        joiner = "&&" if binder.quantifier == "forall" else "||"
        return self.refuse(binder, message, f"here, write out each case and join them with `{joiner}`")

    def spawned(self, node: tree.Spawned) -> Typed:
        return self.refuse(node, f"{quote(node)} can only be tested in a compose invariant")


def _why_no_field(type_: Type, name: str) -> str:
    if isinstance(type_, Items):
        return "its `count` is all that can be read"
    if isinstance(type_, Ref):
        return "an address cannot be read through"
    if isinstance(type_, Map):
        return f"a map is read by key, as in `[{name}]`"
    if isinstance(type_, Union) and not is_enum(type_):
        return "a payload can only be read by `match`"
    return "only a record has fields"
