"""Writes to the state, and the rejections that must come before them."""

from polynb.compiler.expressions.literals import lower_key
from polynb.compiler.expressions.typed import WRONG
from polynb.compiler.handlers.context import HandlerContext
from polynb.compiler.reasons import reject_reason
from polynb.compiler.spelling import quote
from polynb.compiler.types import BOOL, INVALID
from polynb.diagnostics import Code
from polynb.model.expressions import Constant, Read
from polynb.model.statements import Require, Write
from polynb.model.types import Map
from polynb.syntax import tree

_ANY_WRITE = "write"


def lower_rejection(context: HandlerContext, statement: tree.Require | tree.Reject) -> Require:
    word = "require" if isinstance(statement, tree.Require) else "reject"
    if write := context.paths.earlier(_ANY_WRITE):
        message = f"this `{word}` can follow the write on line {write.line}"
        context.report.error(Code.WRITE_BEFORE_REQUIRE, statement, message, "decide whether to reject before any write")
    if isinstance(statement, tree.Require):
        condition = context.condition(statement.condition)
    else:
        condition = Constant(False, BOOL)
        context.paths.end()
    return Require(condition, reject_reason(statement.reason, context.report), context.place(word, statement))


def lower_write(context: HandlerContext, statement: tree.Write) -> Write:
    field = statement.field.text
    value = context.expect(statement.value, context.read(statement.field).type)
    _record(context, statement, None)
    return Write(field, value.expression, context.place(f"write/{field}", statement))


def lower_entry_write(context: HandlerContext, statement: tree.WriteEntry) -> Write:
    field = statement.field.text
    type_ = context.read(statement.field).type
    base = context.lower(statement.base, INVALID if type_ is INVALID else None)
    if type_ is not INVALID and not isinstance(type_, Map):
        context.report.mismatch(statement.field, f"`with` changes one entry of a map, and `{field}` is not a map")
    elif INVALID not in (type_, base.type) and base.expression != Read(field):
        message = f"`with` changes the map that is written, so {quote(statement.base)} must be the field `{field}`"
        hidden = context.value(field) != context.field(field)
        context.report.mismatch(statement.base, message, f"write `pre.{field}`" if hidden else None)
    if isinstance(type_, Map):
        key, value = lower_key(context, statement.key, type_), context.expect(statement.value, type_.entry)
    else:
        context.lower(statement.key, INVALID)
        key, value = WRONG, context.lower(statement.value, INVALID)
    if key.type is INVALID:
        context.paths.record(_ANY_WRITE, statement.span)
    else:
        _record(context, statement, key.only_value)
    return Write(field, value.expression, context.place(f"write/{field}", statement), key.expression)


def _record(context: HandlerContext, statement: tree.Write | tree.WriteEntry, key: int | str | None) -> None:
    """`key` is None if the write may touch any part of the field."""
    paths, field = context.paths, statement.field.text
    anywhere, somewhere, entry = ("anywhere", field), ("somewhere", field), ("entry", field, key)
    first = paths.earlier(somewhere) if key is None else paths.earlier(anywhere) or paths.earlier(entry)
    if first is not None and field in context.machine.fields:
        if isinstance(statement, tree.Write) or (paths.earlier(entry) and key is not None):
            what = f"`{field}` is written" if key is None else f"`{field}[{key}]` is written"
            context.repeated(first, statement, Code.DOUBLE_WRITE, what)
        else:
            message = f"this may overwrite what line {first.line} wrote to `{field}`"
            hint = "writes to one map combine only if their keys are distinct constants"
            context.report.error(Code.DOUBLE_WRITE, statement, message, hint)
    for deed in (_ANY_WRITE, somewhere, anywhere if key is None else entry):
        paths.record(deed, statement.span)
