"""Makes the tree node for each rule of the grammar."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import Struct

from polynb.diagnostics import Code, Span
from polynb.syntax import tree
from polynb.syntax.source import Unreadable

Builder = Callable[..., object]


class SetAside(Struct, frozen=True):
    """A form of the language that polynb recognises only to refuse it.

    `stand_in` takes its place in the tree, so that the rest can still be compiled. An empty list leaves no node.
    """

    form: str
    span: Span
    stand_in: object


@cache
def builder(name: str) -> Builder:
    """The function that takes a rule's values, and its `span` by keyword."""
    found: Builder = _SPECIAL.get(name) or getattr(tree, name.title().replace("_", ""))
    return found


def _chain(node: type[tree.And | tree.Or]) -> Builder:
    def build(first: tree.Expr, *rest: tree.Expr, span: Span) -> tree.Expr:
        # `(a && b) && c` is what `a && b && c` means, so the two share a tree and a digest.
        return node((*first.operands, *rest) if isinstance(first, node) else (first, *rest), span=span)

    return build


def _arithmetic(*values: Any, span: Span) -> tree.Arithmetic:
    operands, operators, first = values[::2], values[1::2], values[0]
    if isinstance(first, tree.Arithmetic) and (first.operators[0] in "+-") == (operators[0] in "+-"):
        operands, operators = first.operands + operands[1:], first.operators + operators
    return tree.Arithmetic(operands, operators, span=span)


def _construct(base: tree.Expr, fields: tuple[tree.Named, ...], *, span: Span) -> tree.Construct:
    parts: list[tree.Name] = []
    root = base
    while isinstance(root, tree.Attribute):
        parts.insert(0, root.name)
        root = root.base
    if not isinstance(root, tree.Name):
        raise Unreadable(Code.SYNTAX, "a payload `{ name: … }` can only follow the name of a constructor", span)
    return tree.Construct(tree.Dotted((root, *parts), span=base.span), fields, span=span)


def _liveness(name: tree.Name, *values: Any, span: Span) -> tree.Liveness:
    *binders, (trigger, goal), fairness = values
    return tree.Liveness(name, tuple(binders), trigger, goal, fairness, span=span)


def _sequence(*values: object, span: Span) -> tuple[object, ...]:
    return values


def _tracked_send(receiver: tree.Expr, invocation: tree.Invocation, name: tree.Name, *, span: Span) -> SetAside:
    return SetAside("a tracked send (`send … as …`)", span, tree.Send(receiver, invocation, span=span))


_SPECIAL: dict[str, Builder] = {
    **dict.fromkeys(["many", "some", "list", "maybe_list", "separated"], _sequence),
    "yes": lambda *values, span: True,
    "no": lambda span: False,
    "nothing": lambda span: None,
    "true": lambda span: tree.Bool(True, span=span),
    "false": lambda span: tree.Bool(False, span=span),
    "negative": lambda number, span: tree.Int(-number.value, span=span),
    "bounded": lambda low, high, span: tree.Range(low.value, high.value, span=span),
    "primed": lambda name, span: tree.Primed(name.text, span=span),
    "label": lambda *names, span: tree.Label(":".join(name.text for name in names), span=span),
    "braced": lambda statement, span: tree.Body((statement,), span=span),
    "retrieve_envelope": lambda source, filters, span: tree.RetrieveLine(source, filters, None, span=span),
    "eventually": lambda goal, span: (None, goal),
    "liveness": _liveness,
    "either": _chain(tree.Or),
    "both": _chain(tree.And),
    "total": _arithmetic,
    "product": _arithmetic,
    "construct": _construct,
    "workflow": lambda *values, span: SetAside("a `workflow` declaration", span, []),
    "world": lambda *values, span: SetAside("a `world` declaration", span, []),
    "migration": lambda version, *values, span: SetAside("a migration (`version … from …`)", span, version),
    "tracked_send": _tracked_send,
}
