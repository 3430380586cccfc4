"""Statements that ask for something outside the machine: effects, decisions, timers and messages."""

from collections.abc import Hashable, Sequence

from polynb.compiler.arguments import pair_arguments
from polynb.compiler.channels import bound_channels, send_to_conversation
from polynb.compiler.expressions.typed import Typed
from polynb.compiler.handlers.context import HandlerContext
from polynb.compiler.limits import MOST_KEYS
from polynb.compiler.scopes import MachineScope, Signature
from polynb.compiler.spelling import quote, spell
from polynb.compiler.types import INVALID, NONE, inside, is_enum
from polynb.diagnostics import Code
from polynb.model.expressions import Self, Tag
from polynb.model.machines import Parameter
from polynb.model.statements import Adjudicate, After, Arguments, Cancel, Decide, Emit, Send
from polynb.model.types import Opaque, Range, Record, Ref, Union
from polynb.syntax import tree

_CHANNEL_MESSAGES = {"reply": "Reply", "template": "Template"}


def lower_arguments(
    context: HandlerContext,
    signature: Signature | None,
    written: Sequence[tree.Argument],
    at: tree.Node,
    *,
    passes_self: bool = False,
) -> Arguments:
    given = pair_arguments(signature, written, at, context.report) if signature else {}
    types = {parameter.name: parameter.type for parameter in (signature.parameters if signature else ())}
    names = {id(value): name for name, value in given.items()}
    lowered = {}
    for argument in written:
        node, name = argument.value, names.get(id(argument.value), "")
        type_ = types.get(name, INVALID)
        if passes_self and isinstance(node, tree.Name) and node.text == "self" and context.value("self") is None:
            lowered[name] = context.coerce(Typed(Self(), Ref(context.machine.qualified)), type_, node).expression
        else:
            lowered[name] = context.expect(node, type_).expression
    return tuple((name, lowered[name]) for name in given)


def lower_delivery(
    context: HandlerContext, receiver: MachineScope | None, invocation: tree.Invocation, *, passes_self: bool = False
) -> Arguments:
    """The arguments of an action of `receiver`, which is None after an error."""
    action = receiver.action(invocation.action, context.report) if receiver else None
    if receiver and action and receiver.module is not context.module:
        held = (each for parameter in action.parameters for each in inside(parameter.type))
        compound = next((each for each in held if isinstance(each, Record | Union) and not is_enum(each)), None)
        if compound is not None:
            message = f"`{action.name}` takes a `{compound.name}`, and only enums can be used from another module"
            context.report.error(Code.NOT_IN_MILESTONE, invocation.action, message)
            action = None
    return lower_arguments(context, action, invocation.args, invocation, passes_self=passes_self)


def lower_tag(context: HandlerContext, written: tree.Tag) -> tuple[Tag, Hashable, str]:
    """The tag, what two tags share if they are certainly one key, and its name in a message."""
    name = written.name.text
    context.report.refuse_reserved(written.name)
    if written.index is None:
        return Tag(name), name, name
    index = context.lower(written.index)
    if not isinstance(index.type, Range):
        context.misused(index, written.index, "a tag's index needs a range type")
    elif index.type.high - index.type.low >= MOST_KEYS:
        message = f"{quote(written.index)} has {index.type.high - index.type.low + 1:,} values"
        context.report.error(Code.LIMIT_EXCEEDED, written.index, f"{message}, but a tag has at most {MOST_KEYS:,} keys")
    else:
        tag = Tag(name, index.expression, (index.type.low, index.type.high))
        if index.only_value is not None:
            return tag, f"{name}{index.only_value}", f"{name}[{index.only_value}]"
        return tag, (name, repr(index.expression)), f"{name}[{spell(written.index)}]"
    return Tag(name, index.expression, (0, 0)), object(), name


def lower_emit(context: HandlerContext, statement: tree.Emit) -> Emit | Send:
    machine, name = context.machine, statement.effect.text
    node = context.place(f"emit/{name}", statement)
    channel, _, message = name.partition(".")
    if message in _CHANNEL_MESSAGES and channel in bound_channels(machine):
        declaration = tree.Action(statement.effect.parts[-1], (), span=statement.span)
        signature = Signature(name, (Parameter("body", Opaque("Content")),), node, declaration)
        body = lower_arguments(context, signature, statement.args, statement)
        return send_to_conversation(machine, channel, _CHANNEL_MESSAGES[message], body, node)
    if name not in machine.effects:
        _report_unknown_effect(context, statement.effect)
    return Emit(name, lower_arguments(context, machine.effects.get(name), statement.args, statement), node)


def _report_unknown_effect(context: HandlerContext, path: tree.Dotted) -> None:
    machine, name = context.machine, path.text
    channels = bound_channels(machine)
    candidates = [*machine.effects, *(f"{channel}.{message}" for channel in channels for message in _CHANNEL_MESSAGES)]
    by_kind = [effect.name for effect in machine.lowered_effects.values() if effect.kind == name]
    hint = None
    if by_kind:
        hint = f"did you mean `{by_kind[0]}`?"
    elif name in machine.decisions:
        hint = f"it is a decision: write `decide {name}(…)`"
    elif (channel := path.parts[0].text) not in channels and any(
        each.name.text == channel for each in context.module.declared(tree.Channel)
    ):
        hint = f"the channel `{channel}` is not bound to `{machine.name}`"
    context.report.unknown(path, f"`{machine.name}` has no effect `{name}`", () if hint else candidates, hint)


def lower_decide(context: HandlerContext, statement: tree.Decide) -> Decide:
    name = statement.decision.text
    arguments = lower_arguments(context, _decision(context, statement.decision), statement.args, statement)
    return Decide(name, arguments, context.place(f"decide/{name}", statement))


def lower_adjudicate(context: HandlerContext, statement: tree.Adjudicate) -> Adjudicate:
    name = statement.decision.text
    _decision(context, statement.decision)
    return Adjudicate(name, statement.verdict, context.place(f"adjudicate/{name}", statement))


def _decision(context: HandlerContext, name: tree.Name) -> Signature | None:
    machine = context.machine
    if name.text not in machine.decisions:
        hint = f"it is an effect: write `emit {name.text}(…)`" if name.text in machine.effects else None
        context.report.unknown(name, f"`{machine.name}` has no decision `{name.text}`", machine.decisions, hint)
    return machine.decisions.get(name.text)


def lower_after(context: HandlerContext, statement: tree.After) -> After:
    arguments = lower_delivery(context, context.machine, statement.invocation)
    tag, key, spelt = lower_tag(context, statement.tag)
    context.once(("timer", key), statement.tag, Code.DUPLICATE_TIMER_KEY, f"the timer `{spelt}` is armed")
    node = context.place(f"after/{tag.name}", statement)
    return After(tag, statement.delay.ms, statement.invocation.action.text, arguments, node)


def lower_cancel(context: HandlerContext, statement: tree.Cancel) -> Cancel:
    tag, _, _ = lower_tag(context, statement.tag)
    armed = [timer.tag for timer in context.machine.timers]
    if not any(may_share_a_key(statement.tag, each) for each in armed):
        hint = context.report.guess(tag.name, [each.name.text for each in armed])
        context.report.warning(statement.tag, f"no `after` in `{context.machine.name}` arms a timer `{tag.name}`", hint)
    return Cancel(tag, context.place(f"cancel/{tag.name}", statement))


def may_share_a_key(first: tree.Tag, second: tree.Tag) -> bool:
    """`t[1]` is the key `t1`, so tags of different names may meet."""
    if (first.index is None) == (second.index is None):
        return first.name.text == second.name.text
    family, single = (second, first) if first.index is None else (first, second)
    digits = single.name.text[len(family.name.text) :]
    if isinstance(family.index, tree.Int) and digits != str(family.index.value):
        return False
    return single.name.text.startswith(family.name.text) and digits.isdecimal()


def lower_send(context: HandlerContext, statement: tree.Send) -> Send:
    target = context.lower(statement.receiver)
    action = statement.invocation.action
    receiver = None
    if isinstance(target.type, Ref) and target.type is not NONE:
        receiver = context.module.project[target.type.machine]
    else:
        context.misused(target, statement.receiver, "`send` needs the address of a machine")
    for decision in receiver.lowered_decisions.values() if receiver else ():
        if any(outcome.action == action.text for outcome in decision.outcomes):
            message = f"`{action.text}` is an outcome of the decision `{decision.name}`, so no machine may send it"
            context.report.error(Code.DECISION_COMPLETION_SENT, action, message, subject=action.text)
    arguments = lower_delivery(context, receiver, statement.invocation, passes_self=True)
    node = context.place(f"send/{action.text}", statement)
    return Send(target.expression, receiver.qualified if receiver else "", action.text, arguments, node)
