"""`spawn` and `signal`."""

from polynb.compiler.arguments import listed
from polynb.compiler.channels import bound_channels
from polynb.compiler.expressions.typed import WRONG, Typed
from polynb.compiler.handlers.context import HandlerContext
from polynb.compiler.handlers.intents import lower_delivery, lower_tag, may_share_a_key
from polynb.compiler.names import find_machine
from polynb.compiler.scopes import MachineScope
from polynb.compiler.types import INVALID, same
from polynb.diagnostics import Code
from polynb.model.expressions import ChildAddress, Tag
from polynb.model.statements import Signal, Spawn
from polynb.model.types import Record, Ref, String
from polynb.syntax import tree


def lower_spawn(context: HandlerContext, statement: tree.Spawn) -> Spawn:
    child = find_machine(context.module, statement.machine, context.report)
    tag, key, spelt = lower_tag(context, statement.tag)
    context.once(("spawn", key), statement.tag, Code.CHILDKEY_COLLISION, f"the child `{spelt}` is spawned")
    if not _belongs_to_channel(context, tag, statement.tag) and child:
        _claim_keys(context, tag, statement.tag, child)
    start = statement.start
    arguments = lower_delivery(context, child, start, passes_self=statement.detached) if start else ()
    qualified = child.qualified if child else ""
    if statement.detached:
        if clause := statement.on_complete or statement.on_parent_terminal:
            context.report.mismatch(clause, "a detached child takes no `on` clause; it talks only by messages")
        context.bind(statement.tag.name, Typed(ChildAddress(qualified, tag), Ref(qualified)) if child else WRONG)
    else:
        _check_attached(context, statement, child)
    return Spawn(
        tag,
        qualified,
        context.place(f"spawn/{tag.name}", statement),
        statement.detached,
        start.action.text if start else None,
        arguments,
        statement.on_complete.text if statement.on_complete else None,
        statement.on_parent_terminal.text if statement.on_parent_terminal else None,
    )


def _belongs_to_channel(context: HandlerContext, tag: Tag, at: tree.Tag) -> bool:
    taken = next((name for name in sorted(bound_channels(context.machine)) if name in tag.keys), None)
    if taken is not None:
        message = f"the key `{taken}` belongs to the conversation of the channel `{taken}`"
        hint = f"the channel spawns it, and `emit {taken}.reply(…)` reaches it"
        context.report.error(Code.DUPLICATE_DECLARATION, at, message, hint, taken)
    return taken is not None


def _claim_keys(context: HandlerContext, tag: Tag, at: tree.Tag, child: MachineScope) -> None:
    """A key is a place in a joint or global state, so it always holds the same machine."""
    for key in tag.keys:
        other, line = context.machine.children.setdefault(key, (child, at.span.line))
        if other is not child:
            names = [each.name if each.module is context.module else each.qualified for each in (child, other)]
            message = f"the key `{key}` is spawned as `{names[0]}` here, and as `{names[1]}` on line {line}"
            context.report.error(Code.DUPLICATE_DECLARATION, at, message, "give each machine its own key", at.name.text)
            return


def _check_attached(context: HandlerContext, statement: tree.Spawn, child: MachineScope | None) -> None:
    if child is not None and (reason := _why_not_attached(context.machine, child)):
        context.report.error(Code.NOT_IN_MILESTONE, statement.machine, reason, "use `spawn detached`")
        child = None
    if statement.tag.name.text == "parent" and statement.tag.index is None:
        message = "`parent` names this machine among its children, so it cannot be a child's key"
        context.report.mismatch(statement.tag, message)
    if statement.on_complete:
        _check_completion(context, statement.on_complete, child)
    if statement.on_parent_terminal and child:
        _check_cancellation(context, statement.on_parent_terminal, child)


def _why_not_attached(parent: MachineScope, child: MachineScope) -> str | None:
    if child.module is not parent.module:
        return f"`{child.qualified}` belongs to another module, so it cannot be an attached child"
    if child.has_attached_children:
        return f"`{child.name}` has attached children of its own, so it cannot be an attached child"
    if parent.decisions:
        return f"`{parent.name}` has a decision, so it cannot have attached children"
    return None


def _check_completion(context: HandlerContext, name: tree.Name, child: MachineScope | None) -> None:
    machine, report = context.machine, context.report
    action = machine.action(name, report)
    if action is None:
        return
    others = [
        f"an outcome of `{effect.name}`"
        for effect in (*machine.lowered_effects.values(), *machine.lowered_decisions.values())
        if any(outcome.action == name.text for outcome in effect.outcomes)
    ]
    others += [
        f"the action of the timer `{timer.tag.name.text}`"
        for timer in machine.timers
        if timer.invocation.action.text == name.text
    ]
    if others:
        message = f"`{name.text}` is also {others[0]}, so it could not tell that a child has ended"
        report.error(Code.SHARED_COMPLETION_ACTION, name, message, "give the completion its own action", name.text)
    if not action.parameters:
        return
    if [each.name for each in action.parameters] != ["childKey", "childState"] or not same(
        action.parameters[0].type, String()
    ):
        message = f"`{name.text}` completes a child, so it takes nothing or `(childKey: string, childState: R)`"
        report.mismatch(name, message, "`R` is a record with the child's fields")
        return
    mirror = action.parameters[1].type
    if child is None or mirror is INVALID:
        return
    parts = {part.name: part.type for part in mirror.parts} if isinstance(mirror, Record) else {}
    if parts.keys() != child.fields.keys() or not all(same(parts[name], child.fields[name].type) for name in parts):
        fields = ", ".join(f"{name}: {context.module.spell(field.type)}" for name, field in child.fields.items())
        message = f"`childState` of `{name.text}` must be a record with exactly the fields of `{child.name}`"
        report.mismatch(name, message, f"they are `{{ {fields} }}`")


def _check_cancellation(context: HandlerContext, name: tree.Name, child: MachineScope) -> None:
    action = child.action(name, context.report)
    if action is None or not action.parameters:
        return
    reason = action.parameters[0]
    admitted = same(reason.type, String()) and (reason.check is None or reason.check.admits("parent-terminal"))
    if len(action.parameters) > 1 or reason.name != "reason" or not admitted:
        message = (
            f'`{name.text}` cancels a child, so it takes nothing or `(reason: string check {{ "parent-terminal" }})`'
        )
        context.report.mismatch(name, message)


def lower_signal(context: HandlerContext, statement: tree.Signal) -> Signal:
    tag, key, spelt = lower_tag(context, statement.tag)
    child = None if _belongs_to_channel(context, tag, statement.tag) else _signalled(context, statement.tag)
    action = statement.invocation.action.text
    context.once(("signal", key, action), statement, Code.DUPLICATE_SIGNAL, f"`{spelt}` is signalled `{action}`")
    arguments = lower_delivery(context, child, statement.invocation)
    node = context.place(f"signal/{tag.name}", statement)
    return Signal(tag, child.qualified if child else "", action, arguments, node)


def _signalled(context: HandlerContext, tag: tree.Tag) -> MachineScope | None:
    machine, report, name = context.machine, context.report, tag.name.text
    spawns = [spawn for spawn in machine.spawns if may_share_a_key(tag, spawn.tag)]
    if isinstance(tag.index, tree.Int):
        # `k[0]` and `k[1]` may be spawned as different machines.
        spawns = [spawn for spawn in spawns if _literal_index(spawn.tag) in (None, tag.index.value)] or spawns
    attached = [spawn for spawn in spawns if not spawn.detached]
    if not spawns:
        tags = [spawn.tag.name.text for spawn in machine.spawns]
        if name in tags:
            report.mismatch(tag, f"`{name}` is spawned {'without' if tag.index else 'with'} an index")
        else:
            report.unknown(tag.name, f"`{machine.name}` spawns no child `{name}`", tags)
        return None
    if not attached:
        report.mismatch(tag, f"`{name}` is detached, so it takes messages and no signals", "`send` to its address")
        return None
    children = {
        child.name: child for spawn in attached if (child := find_machine(context.module, spawn.machine, report))
    }
    if len(children) > 1:
        report.mismatch(tag, f"`{name}` may be any of {listed(list(children))}", "spawn each under its own tag")
        return None
    return next(iter(children.values()), None)


def _literal_index(tag: tree.Tag) -> int | None:
    return tag.index.value if isinstance(tag.index, tree.Int) else None
