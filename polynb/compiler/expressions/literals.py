"""Values written out in parts: records, maps and constructors with payloads."""

from collections.abc import Sequence
from functools import reduce
from itertools import islice

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.constructors import as_dotted, constructor_in, find_constructor
from polynb.compiler.expressions.context import Context
from polynb.compiler.expressions.typed import WRONG, Typed
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID, NONE, constructor_of, is_integer, key_count
from polynb.diagnostics import Code
from polynb.model.expressions import Build, Expression
from polynb.model.types import Int, Items, Map, Opaque, Part, Range, Record, Type, Union
from polynb.syntax import tree


def lower_construct(context: Context, node: tree.Construct, wanted: Type | None) -> Typed:
    fields = [(each.name, each.value) for each in node.fields]
    name = node.constructor.text
    record = context.module.types.get(name)
    if isinstance(record, Record) and not constructor_of(wanted, name) and not context.module.types_with(name):
        message = f"`{name}` is a record, and its values are written without its name"
        context.report.mismatch(node.constructor, message, "keep only the braces")
        return _abandon(context, [value for _, value in fields])
    found = find_constructor(context, node.constructor, wanted)
    if found is None:
        return _abandon(context, [value for _, value in fields])
    union, constructor = found
    if not constructor.payload:
        context.report.mismatch(node, f"`{constructor.name}` has no payload")
        return _abandon(context, [value for _, value in fields])
    parts = _named_parts(context, node, constructor.name, constructor.payload, fields, Code.TYPE_MISMATCH)
    return Typed(Build(union, parts, constructor.name), union)


def lower_braces(context: Context, node: tree.BraceLiteral, wanted: Type | None) -> Typed:
    if isinstance(wanted, Map):
        return _map(context, node, wanted)
    if isinstance(wanted, Record):
        return _record(context, node, wanted)
    if wanted is None:
        message = "nothing here says which map or record these braces are"
        context.report.error(
            Code.AMBIGUOUS_CONSTRUCTOR, node, message, "write them where a field or parameter gives the type"
        )
    elif wanted is not INVALID:
        context.report.mismatch(
            node, f"braces make a map or a record, but `{context.module.spell(wanted)}` is needed here"
        )
    return _abandon(context, [pair.value for pair in node.pairs])


def lower_list(context: Context, node: tree.ListLiteral, wanted: Type | None) -> Typed:
    if wanted is None:
        return _inferred_list(context, node)
    if not isinstance(wanted, Map) or not isinstance(wanted.key, Range):
        if wanted is not INVALID:
            message = f"brackets make a map with a range of keys, but `{context.module.spell(wanted)}` is needed here"
            hint = "name each key: `{ key: value }`" if isinstance(wanted, Map) else None
            context.report.mismatch(node, message, hint)
        return _abandon(context, node.items)
    parts = tuple(context.expect(item, wanted.entry).expression for item in node.items)
    if len(parts) != key_count(wanted):
        message = f"`{context.module.spell(wanted)}` needs {key_count(wanted)} values, but this has {len(parts)}"
        context.report.error(Code.INCOMPLETE_MAP_LITERAL, node, message)
        return WRONG
    return Typed(Build(wanted, parts), wanted)


def _inferred_list(context: Context, node: tree.ListLiteral) -> Typed:
    first = context.lower(node.items[0])
    if first.type is NONE:
        context.report.error(Code.AMBIGUOUS_CONSTRUCTOR, node.items[0], "nothing here says which type this `none` has")
        first = WRONG
    items = [first]
    for item in node.items[1:]:
        # A nested list finds its own type, since its integers may range wider than the first one's.
        found = context.lower(item, None if isinstance(item, tree.ListLiteral) else first.type)
        items.append(context.coerce(found, first.type, item))
    if any(item.type is INVALID for item in items):
        return WRONG
    type_ = Map(Range(0, len(items) - 1), reduce(_widest, (item.type for item in items)))
    return Typed(Build(type_, tuple(item.expression for item in items)), type_)


def _widest(first: Type, second: Type) -> Type:
    if isinstance(first, Map) and isinstance(second, Map):
        return Map(first.key, _widest(first.entry, second.entry))
    if isinstance(first, Range) and isinstance(second, Range):
        return Range(min(first.low, second.low), max(first.high, second.high))
    return Int() if is_integer(first) else first


def _record(context: Context, node: tree.BraceLiteral, record: Record) -> Typed:
    fields = [(pair.key, pair.value) for pair in node.pairs if isinstance(pair.key, tree.Name)]
    name = context.module.spell(record)
    if len(fields) < len(node.pairs):
        key = next(pair.key for pair in node.pairs if not isinstance(pair.key, tree.Name))
        context.report.mismatch(key, f"`{name}` is a record, so each key is the name of one of its fields")
        return _abandon(context, [pair.value for pair in node.pairs])
    parts = _named_parts(context, node, name, record.parts, fields, Code.INCOMPLETE_MAP_LITERAL)
    return Typed(Build(record, parts), record)


def _named_parts(
    context: Context,
    node: tree.Expr,
    owner: str,
    parts: Sequence[Part],
    fields: Sequence[tuple[tree.Name, tree.Expr]],
    incomplete: Code,
) -> tuple[Expression, ...]:
    types = {part.name: part.type for part in parts}
    given: dict[str, Expression] = {}
    for name, value in fields:
        if name.text not in types:
            context.report.unknown(
                name, f"`{owner}` has no field `{name.text}`", types, f"it has {listed(list(types))}"
            )
        elif name.text in given:
            context.report.error(incomplete, name, f"`{name.text}` is given twice")
        given[name.text] = context.expect(value, types.get(name.text, INVALID)).expression
    missing = [name for name in types if name not in given]
    if missing and given.keys() <= types.keys():
        context.report.error(incomplete, node, f"`{owner}` needs a value for {listed(missing)}")
    return tuple(given.get(name, WRONG.expression) for name in types)


def _map(context: Context, node: tree.BraceLiteral, type_: Map) -> Typed:
    given: dict[int | str | None, Expression] = {}
    for pair in node.pairs:
        key = _constant_key(context, pair.key, type_)
        if key is not None and key in given:
            context.report.error(Code.INCOMPLETE_MAP_LITERAL, pair.key, f"the key `{key}` is given twice")
        given[key] = context.expect(pair.value, type_.entry).expression
    if None in given:
        return WRONG
    if len(given) < key_count(type_):
        missing = [str(key) for key in islice((key for key in type_.keys if key not in given), 10)]
        message = f"this map needs a value for {listed(missing, total=key_count(type_) - len(given))}"
        context.report.error(Code.INCOMPLETE_MAP_LITERAL, node, message)
        return WRONG
    return Typed(Build(type_, tuple(given[key] for key in type_.keys)), type_)


def _constant_key(context: Context, node: tree.Expr, type_: Map) -> int | str | None:
    path = as_dotted(node)
    if isinstance(type_.key, Union) and path is not None:
        root = path.parts[0].text
        if not context.is_value(root) or constructor_of(type_.key, path.text):
            constructor = constructor_in(context, path, type_.key)
            return constructor.name if constructor else None
    key = lower_key(context, node, type_)
    if key.only_value is None and key.type is not INVALID:
        context.report.mismatch(node, f"a key in a map literal is a constant, and {quote(node)} is not")
    return key.only_value


def lower_key(context: Context, node: tree.Expr, type_: Map) -> Typed:
    """A key that is certain to be one of the map's."""
    found = context.lower(node, type_.key)
    if isinstance(found.type, Opaque | Items):
        return context.misused(found, node, "it cannot be the key of a map")
    key = context.coerce(found, type_.key, node)
    return within_range(context, node, key, type_.key, "the map's keys are") if isinstance(type_.key, Range) else key


def within_range(context: Context, node: tree.Expr, found: Typed, allowed: Range, whose: str) -> Typed:
    bounds = found.guaranteed
    if found.type is INVALID or (bounds is not None and allowed.low <= bounds.low and bounds.high <= allowed.high):
        return found
    hint = None
    if found.only_value is not None:
        problem = "is out of range" if isinstance(node, tree.Int) else f"is {found.only_value}"
    else:
        problem = f"may be any of `{bounds.low}..{bounds.high}`" if bounds else "may be any integer"
        hint = "only declared types count here, not an earlier `require` or `if`"
    context.report.mismatch(node, f"{quote(node)} {problem}: {whose} `{allowed.low}..{allowed.high}`", hint)
    return WRONG


def _abandon(context: Context, values: Sequence[tree.Expr]) -> Typed:
    """The parts of a literal that has no type may still hold mistakes of their own."""
    for value in values:
        context.lower(value, INVALID)
    return WRONG
