"""A handler's body: blocks, locals, branches and loops."""

from typing import assert_never

from polynb.compiler.channels import added_statements, may_await_a_binding
from polynb.compiler.expressions.typed import WRONG, Typed, integer
from polynb.compiler.handlers import intents, writes
from polynb.compiler.handlers.children import lower_signal, lower_spawn
from polynb.compiler.handlers.context import HandlerContext
from polynb.compiler.handlers.paths import Fork, Paths
from polynb.compiler.handlers.patterns import Pattern, check_coverage, lower_pattern
from polynb.compiler.limits import MOST_COPIES
from polynb.compiler.scopes import MachineScope, Signature
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID, NONE
from polynb.diagnostics import Code
from polynb.model.expressions import Claims, Compare, Constant, Expression, Local, Read
from polynb.model.machines import Handler
from polynb.model.statements import Body, Branch, Let, Statement
from polynb.model.types import Range, Record, Union
from polynb.syntax import tree

_Deed = (
    tree.Write | tree.WriteEntry | tree.Emit | tree.Decide | tree.Adjudicate
    | tree.After | tree.Cancel | tree.Send | tree.Spawn | tree.Signal
)  # fmt: skip
_IN_A_LOOP = (tree.WriteEntry, tree.Emit, tree.After, tree.Cancel, tree.Spawn, tree.Signal, tree.For)


def lower_handler(machine: MachineScope, handler: tree.Handler) -> Handler:
    action = machine.action(handler.action, machine.report)
    context = HandlerContext(machine, handler, action)
    if action is not None and handler.params is not None:
        _check_parameter_list(context, handler, action)
    claims = _bind_caller(context, handler.caller) if handler.caller else None
    body = _block(context, handler.body)
    added = tuple(added_statements(machine, handler.action.text))
    if context.paths.idle and not added and not may_await_a_binding(machine, handler.action.text):
        at, when = context.paths.idle
        message = f"`{handler.action.text}` is accepted and does nothing{when}"
        hint = "on every path, write a field, reject or make an intent; `f' = f` accepts with no change"
        context.report.error(Code.SILENT_NOOP, at or handler.action, message, hint, handler.action.text)
    return Handler((*body, *added), context.node, claims)


def _check_parameter_list(context: HandlerContext, handler: tree.Handler, action: Signature) -> None:
    declared = [parameter.name for parameter in action.parameters]
    written = handler.params or ()
    # Empty parentheses list nothing, and parameters are in scope whether or not they are listed.
    if written and [name.text for name in written] != declared:
        expected = f"on {action.name}({', '.join(declared)})" if declared else f"on {action.name}"
        message = f"this list must repeat the parameters of `{action.name}`, in order"
        context.report.mismatch(written[0].span.through(written[-1].span), message, f"write `{expected}`")


def _bind_caller(context: HandlerContext, caller: tree.Caller) -> Record | None:
    module, name = context.module, caller.claims.text
    claims = [each.name.text for each in module.declared(tree.ClaimsDef)]
    type_ = module.types.get(name)
    if name in claims and isinstance(type_, Record):
        context.bind(caller.name, Typed(Claims(), type_))
        return type_
    if type_ is None and module.built_in(name) is None and name not in module.machines:
        context.report.unknown(caller.claims, f"there is no claims type `{name}`", claims)
    elif type_ is not INVALID:
        context.report.mismatch(caller.claims, f"`{name}` is not a claims type", "declare one with `claims`")
    context.bind(caller.name, WRONG)
    return None


def _block(context: HandlerContext, body: tree.Body | None) -> Body:
    lowered: list[Statement] = []
    with context.block():
        for statement in body.statements if body else ():
            match statement:
                case tree.Let():
                    lowered += _let(context, statement.name, context.lower(statement.value))
                case tree.If():
                    lowered.append(_if(context, statement))
                case tree.Match():
                    lowered += _match(context, statement)
                case tree.For():
                    lowered += _for(context, statement)
                case tree.Require() | tree.Reject():
                    lowered.append(writes.lower_rejection(context, statement))
                case _:
                    lowered.append(_deed(context, statement))
                    context.paths.act()
    return tuple(lowered)


def _deed(context: HandlerContext, statement: _Deed) -> Statement:
    match statement:
        case tree.Write():
            return writes.lower_write(context, statement)
        case tree.WriteEntry():
            return writes.lower_entry_write(context, statement)
        case tree.Emit():
            return intents.lower_emit(context, statement)
        case tree.Decide():
            return intents.lower_decide(context, statement)
        case tree.Adjudicate():
            return intents.lower_adjudicate(context, statement)
        case tree.After():
            return intents.lower_after(context, statement)
        case tree.Cancel():
            return intents.lower_cancel(context, statement)
        case tree.Send():
            return intents.lower_send(context, statement)
        case tree.Spawn():
            return lower_spawn(context, statement)
        case tree.Signal():
            return lower_signal(context, statement)
        case _:
            assert_never(statement)


def _let(context: HandlerContext, name: tree.Name, value: Typed) -> Body:
    if value.type is NONE or (isinstance(value.expression, Constant) and isinstance(value.type, Union)):
        # `none` takes its type from each use, and a constructor stays a constant key.
        context.bind(name, value)
        return ()
    local = context.fresh(name.text)
    context.bind(name, Typed(Local(local), value.type, value.within, value.enforced))
    return (Let(local, value.expression),)


def _if(context: HandlerContext, statement: tree.If) -> Branch:
    condition = context.condition(statement.condition)
    fork = Fork(context.paths)
    with fork.arm(statement.condition.span, " when this is true"):
        then = _block(context, statement.then)
    with fork.arm(statement.condition.span, " when this is false"):
        otherwise = _block(context, statement.otherwise)
    fork.join()
    if len(otherwise) == 1 and isinstance(chained := otherwise[0], Branch):
        return Branch(((condition, then), *chained.arms), chained.otherwise)
    return Branch(((condition, then),), otherwise)


def _match(context: HandlerContext, statement: tree.Match) -> Body:
    found = context.lower(statement.value)
    if not isinstance(found.type, Union):
        found = context.misused(found, statement.value, "`match` takes an enum or a union")
    name = context.fresh("match")
    subject = Typed(Local(name), found.type)
    patterns = [lower_pattern(context, case, subject) for case in statement.cases]
    if isinstance(found.type, Union) and found.type is not INVALID:
        check_coverage(context, statement, found.type, patterns)
    fork = Fork(context.paths)
    arms: list[tuple[Expression, Body]] = []
    for case, pattern in zip(statement.cases, patterns, strict=True):
        with fork.arm(case.constructor.span, " in this case"):
            arms.append((pattern.condition, _case(context, case, pattern)))
    fork.join()
    return Let(name, found.expression), Branch(tuple(arms[:-1]), arms[-1][1])


def _case(context: HandlerContext, case: tree.Case, pattern: Pattern) -> Body:
    lets: list[Statement] = []
    with context.block():
        for name, value in pattern.binders:
            lets += _let(context, name, value)
        bound = [(name, context.locals[name.text]) for name, _ in pattern.binders]
        errors = context.report.error_count
        body = _block(context, case.body)
    # A wrong expression may be dropped before its names are read, so then any mention counts.
    failed = context.report.error_count > errors
    mentioned = {each.text for each in tree.walk(case.body) if isinstance(each, tree.Name)} if failed else set()
    for name, local in bound if pattern.valid else ():
        read = not isinstance(local.expression, Local) or local.expression.name in context.read_locals
        if not read and name.text not in mentioned:
            type_names = local.type.names if isinstance(local.type, Union) else ()
            hint = context.report.guess(name.text, type_names) or "write `_`, or leave the field out"
            context.report.error(Code.UNUSED_BINDER, name, f"`{name.text}` is bound but never read", hint, name.text)
    return (*lets, *body)


def _for(context: HandlerContext, loop: tree.For) -> Body:
    errors = context.report.error_count
    for statement in loop.body.statements:
        if not isinstance(statement, _IN_A_LOOP):
            message = "a `for` can hold only writes of map entries, `emit`, timers, `spawn` and `signal`"
            context.report.mismatch(statement, message)
    last = _last_turn(context, loop)
    first = loop.first.value
    count = max(0, last.type.high - first + 1) if isinstance(last.type, Range) else 0
    if context.copies * count > MOST_COPIES:
        message = f"this loop unrolls to {context.copies * count:,} copies, but the limit is {MOST_COPIES:,}"
        context.report.error(Code.LIMIT_EXCEEDED, loop.first.span.through(loop.last.span), message)
        last = WRONG
    if isinstance(last.type, Range) and count == 0:
        message = f"this loop never runs: it starts at {first}, and its end is at most {last.type.high}"
        context.report.warning(loop.first.span.through(loop.last.span), message, "a loop only counts upward")
    if last.type is INVALID or context.copies * count == 0:
        _check_unused_body(context, loop)
        if last.type is INVALID:
            context.paths.act()
        return ()
    context.copies *= count
    bound = context.fresh("last")
    guarded = not isinstance(loop.last, tree.Int)
    lowered: list[Statement] = [Let(bound, last.expression)] if guarded else []
    for turn in range(first, first + count):
        variable = Typed(integer(turn).expression, Range(first, first + count - 1), Range(turn, turn))
        lowered += _copy(context, loop, variable, Local(bound) if guarded else None)
        if context.report.error_count > errors:
            # Each later copy would repeat the mistake with its own numbers.
            context.paths.act()
            break
    context.copies //= count
    return tuple(lowered)


def _last_turn(context: HandlerContext, loop: tree.For) -> Typed:
    last = context.lower(loop.last)
    if not isinstance(last.type, Range):
        return context.misused(last, loop.last, "a loop needs a range type to know how far to unroll")
    if not isinstance(loop.last, tree.Int | tree.Name) and not isinstance(last.expression, Read):
        message = f"a loop ends at a literal or a name, and {quote(loop.last)} is neither"
        return context.refuse(loop.last, message, "give it a name with `let`")
    return last


def _copy(context: HandlerContext, loop: tree.For, variable: Typed, bound: Local | None) -> Body:
    with context.block():
        let = _let(context, loop.name, variable)
        if bound is None:
            return (*let, *_block(context, loop.body))
        condition = Compare("<=", context.locals[loop.name.text].expression, bound)
        fork = Fork(context.paths)
        with fork.arm(loop.last.span, " in this loop"):
            body = _block(context, loop.body)
        with fork.arm(loop.last.span, " if this loop is skipped"):
            pass
        fork.join()
    return (*let, Branch(((condition, body),)))


def _check_unused_body(context: HandlerContext, loop: tree.For) -> None:
    """A body that is never run may still hold mistakes. It is on no path."""
    outer = context.paths, context.copies
    context.paths, context.copies = Paths(), 0
    with context.block():
        context.bind(loop.name, WRONG)
        _block(context, loop.body)
    context.paths, context.copies = outer
