"""`==`, order, `in` and `is`. Either side of a comparison may give the other its type."""

from collections.abc import Sequence

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.constructors import constructor_in
from polynb.compiler.expressions.context import Context
from polynb.compiler.expressions.typed import WRONG, Typed, boolean
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID, NONE, constructor_of, fits
from polynb.diagnostics import Code
from polynb.model.expressions import Compare, Constant, Is, OneOf
from polynb.model.types import CERTAIN, LARGEST_INTEGER, Conf, Items, Opaque, Type, Union
from polynb.syntax import tree


def lower_compare(context: Context, node: tree.Compare) -> Typed:
    if _confidence(context, node.left) or _confidence(context, node.right):
        left, right = _with_confidence(context, node)
    elif node.operator in ("==", "!="):
        left, right = _of_one_type(context, [node.left, node.right])
    else:
        left, right = _ordered(context, node)
    return boolean(Compare(node.operator, left.expression, right.expression))


def lower_in(context: Context, node: tree.In) -> Typed:
    subject, *options = _of_one_type(context, [node.value, *node.options])
    return boolean(OneOf(subject.expression, tuple(option.expression for option in options)))


def lower_is(context: Context, node: tree.Is) -> Typed:
    wanted = None
    if (name := _bare_constructor(context, node.value)) is not None:
        wanted = _common_type(context, [name, *(path.parts[-1].text for path in node.constructors)])
    return test_constructors(context, node, context.lower(node.value, wanted))


def test_constructors(context: Context, node: tree.Is, subject: Typed) -> Typed:
    if not isinstance(subject.type, Union):
        return context.misused(subject, node.value, "`is` tests the constructor of an enum or a union")
    found = [constructor_in(context, path, subject.type) for path in node.constructors]
    names = dict.fromkeys(constructor.name for constructor in found if constructor)
    return boolean(Is(subject.expression, subject.type, tuple(names)))


def thousandths(node: tree.Expr) -> int | None:
    """A number literal as a confidence."""
    sign, literal = (-1, node.operand) if isinstance(node, tree.Negate) else (1, node)
    if isinstance(literal, tree.Decimal):
        return sign * min(literal.thousandths, LARGEST_INTEGER)
    return sign * min(literal.value * CERTAIN, LARGEST_INTEGER) if isinstance(literal, tree.Int) else None


def _confidence(context: Context, node: tree.Expr) -> Typed | None:
    found = context.value(node.text) if isinstance(node, tree.Name) else None
    return found if found is not None and isinstance(found.type, Conf) else None


def _with_confidence(context: Context, node: tree.Compare) -> tuple[Typed, Typed]:
    on_left = _confidence(context, node.left)
    confidence, other = on_left or _confidence(context, node.right) or WRONG, node.right if on_left else node.left
    threshold = thousandths(other)
    if threshold is None:
        message = f"a `Conf` can only be compared with a number such as `0.8`, not with {quote(other)}"
        context.report.error(Code.CONFIDENCE_NOT_COMPARED, node, message)
        return WRONG, WRONG
    if not 0 <= threshold <= CERTAIN:
        context.report.warning(other, "a `Conf` runs from 0 to 1, so this comparison always has the same result")
    literal = Typed(Constant(threshold, Conf()), Conf())
    return (confidence, literal) if on_left else (literal, confidence)


def _ordered(context: Context, node: tree.Compare) -> tuple[Typed, Typed]:
    """One wrong comparison is one error, though both of its sides may be no integers."""
    first, second = node.left, node.right
    if swapped := _reliance(context, first) > _reliance(context, second):
        first, second = second, first
    use = f"`{node.operator}`"
    found = context.lower(first)
    leading = context.as_number(found, first, use)
    # What is already wrong may have been a `Conf`, which a decimal would fit.
    excused = leading.type is INVALID and (found.type is not INVALID or isinstance(second, tree.Decimal))
    following = context.lower(second, INVALID) if excused else context.number(second, use)
    return (following, leading) if swapped else (leading, following)


def _of_one_type(context: Context, nodes: Sequence[tree.Expr]) -> list[Typed]:
    """Lowers first the operand that best knows its own type, and the others to match it."""
    leader = min(range(len(nodes)), key=lambda index: _reliance(context, nodes[index]))
    names = [name for node in nodes if (name := _bare_constructor(context, node)) is not None]
    wanted = _common_type(context, names) if _bare_constructor(context, nodes[leader]) else None
    leading = context.lower(nodes[leader], wanted)
    if leading.type is NONE:
        # Only `none`s are left to compare it with, and they are equal whichever type they are given.
        leading = context.coerce(leading, Opaque("Content"), nodes[leader])
    return [
        leading if index == leader else _matching(context, node, leading, nodes[leader])
        for index, node in enumerate(nodes)
    ]


def _matching(context: Context, node: tree.Expr, leading: Typed, leader: tree.Expr) -> Typed:
    found = context.lower(node, leading.type)
    if fits(found.type, leading.type) or (isinstance(node, tree.String) and isinstance(leading.type, Opaque | Items)):
        return context.coerce(found, leading.type, node)
    if isinstance(node, tree.Bool):
        return context.coerce(leading, found.type, leader)
    message = f"these cannot be compared: {context.describe(leader, leading)}, and {context.describe(node, found)}"
    hint = context.respelling(node, leading.type)
    if hint is None and isinstance(leading.type, Union):
        hint = f"`{context.module.spell(leading.type)}` has {listed(leading.type.names)}"
    context.report.mismatch(node, message, hint)
    return WRONG


def _reliance(context: Context, node: tree.Expr) -> int:
    """How much the meaning of an expression depends on the type expected of it."""
    if isinstance(node, tree.Name) and (found := context.value(node.text)) is not None:
        return 6 if found.type is NONE else 0
    if isinstance(node, tree.Name) and node.text == "none":
        return 6
    if isinstance(node, tree.BraceLiteral):
        return 5
    if isinstance(node, tree.ListLiteral):
        return 4
    if (name := _bare_constructor(context, node)) is not None:
        return 3 if context.module.types_with(name) else 2
    return 1 if isinstance(node, tree.Int | tree.Decimal | tree.String | tree.Bool) else 0


def _bare_constructor(context: Context, node: tree.Expr) -> str | None:
    if isinstance(node, tree.Construct) and len(node.constructor.parts) == 1:
        return node.constructor.text
    return node.text if isinstance(node, tree.Name) and not context.is_value(node.text) else None


def _common_type(context: Context, names: Sequence[str]) -> Type | None:
    owners = [each for each in context.module.types_with(names[0]) if all(constructor_of(each, name) for name in names)]
    return owners[0] if len(owners) == 1 else None
