"""Channels, and how they are bound to a machine."""

import re

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.lines import check_audience, every, first
from polynb.compiler.declarations.senders import check_sender
from polynb.compiler.library import CHANNEL_KINDS, declare_conversation
from polynb.compiler.names import find_machine
from polynb.compiler.scopes import MachineScope, ModuleScope, Signature
from polynb.compiler.spawning import spawned_by
from polynb.compiler.types import BUILT_IN, same
from polynb.diagnostics import Code
from polynb.syntax import tree

_MESSAGES: dict[str, dict[str, str]] = {
    "Message": {"body": "Content"},
    "Delivered": {},
    "Rejected": {"reason": "string"},
    "Failed": {},
}


def check_channel(module: ModuleScope, channel: tree.Channel) -> MachineScope | None:
    """Returns the machine that the channel starts, if there is one."""
    report, kind = module.report, channel.kind.text
    conversation = declare_conversation(module, channel) if kind in CHANNEL_KINDS else None
    if conversation:
        _check_thread(module, channel, address=conversation.actions["Inbound"].parameters[0].name)
    else:
        hint = report.guess(kind, CHANNEL_KINDS) or f"the kinds are {listed(list(CHANNEL_KINDS))}"
        report.error(Code.CHANNEL_KIND_UNKNOWN, channel.kind, f"there is no channel kind `{kind}`", hint, kind)
    if audience := first(channel.lines, tree.AudienceLine):
        check_audience(module, audience, report)
    application = _started(module, channel)
    _check_bindings(module, channel, application)
    if application:
        _check_application(module, channel, application)
    if conversation:
        check_sender(module, channel, conversation, application)
    return application


def _check_thread(module: ModuleScope, channel: tree.Channel, address: str) -> None:
    code, name, hint = Code.THREAD_KEY_INVALID, channel.name.text, f'write `thread "{{{address}}}"`'
    line = first(channel.lines, tree.ThreadLine)
    if line is None:
        module.report.error(code, channel.name, f"channel `{name}` needs a `thread` to tell senders apart", hint, name)
    elif re.search("[{}]", line.template.value.replace(f"{{{address}}}", "")):
        message = f"the only field that a `{channel.kind.text}` thread can read is `{{{address}}}`"
        module.report.error(code, line.template, message, hint, name)


def _started(module: ModuleScope, channel: tree.Channel) -> MachineScope | None:
    report, name = module.report, channel.name.text
    line = first(channel.lines, tree.StartsLine)
    if line is None:
        message = f"channel `{name}` does not say which action starts a conversation"
        report.error(Code.CHANNEL_BINDING_INCOMPLETE, channel.name, message, "add `starts Machine.Action`", name)
        return None
    if len(line.action.parts) == 1:
        report.mismatch(line.action, "`starts` names a machine and its action", "write `starts Machine.Action`")
        return None
    machine = _machine_of(module, line.action)
    action = machine.action(line.action.parts[-1], report) if machine else None
    if machine and action and (action.parameters or action.name not in machine.handlers):
        fault = "has parameters" if action.parameters else "has no handler"
        report.mismatch(line.action, f"`{action.name}` {fault}, so it cannot start a conversation")
    return machine


def _check_application(module: ModuleScope, channel: tree.Channel, application: MachineScope) -> None:
    name = channel.name.text
    if application.module is not module:
        message = f"`{application.qualified}` belongs to another module, so the channel `{name}` cannot extend it"
        hint = f"declare the channel in `{application.module.name}`"
        module.report.error(Code.NOT_IN_MILESTONE, channel.name, message, hint, name)
    for machine in dict.fromkeys([application, *spawned_by([application])]):
        if machine.has_attached_children:
            message = f"`{machine.name}` has attached children, so it cannot join the configuration of channel `{name}`"
            module.report.error(Code.NOT_IN_MILESTONE, channel.name, message, subject=name)


def _machine_of(module: ModuleScope, action: tree.Dotted) -> MachineScope | None:
    parts = action.parts[:-1]
    return find_machine(module, tree.Dotted(parts, span=parts[0].span.through(parts[-1].span)), module.report)


def _check_bindings(module: ModuleScope, channel: tree.Channel, application: MachineScope | None) -> None:
    report, name, one_to_one = module.report, channel.name.text, Code.CHANNEL_BINDING_NOT_ONE_TO_ONE
    bindings = every(channel.lines, tree.BindingLine)
    unbound = list(_MESSAGES)
    taken: dict[str, str] = {}
    for line in bindings:
        message = line.message.text
        if message not in _MESSAGES:
            hint = f"its messages are {listed(list(_MESSAGES))}"
            report.unknown(line.message, f"a channel has no message `{message}`", _MESSAGES, hint)
            continue
        if message not in unbound:
            report.error(one_to_one, line, f"`{message}` is bound twice", subject=name)
            continue
        unbound.remove(message)
        machine = _machine_of(module, line.action) if len(line.action.parts) > 1 else application
        if machine and application and machine is not application:
            text = f"`{message}` must go to `{application.name}`, the machine that the channel starts"
            report.error(one_to_one, line.action, text, subject=name)
        elif machine and (action := machine.action(line.action.parts[-1], report)):
            if taken.setdefault(action.name, message) != message:
                text = f"`{action.name}` already receives `{taken[action.name]}`"
                report.error(one_to_one, line.action, text, "give each message an action of its own", name)
            else:
                _check_parameters(module, line, action)
    if unbound and all(line.message.text in _MESSAGES for line in bindings):
        hint = f"add a line such as `{unbound[0]} -> {application.name if application else 'Machine'}.Action`"
        text = f"channel `{name}` leaves {listed(unbound)} unbound"
        report.error(Code.CHANNEL_BINDING_INCOMPLETE, channel.name, text, hint, name)


def _check_parameters(module: ModuleScope, line: tree.BindingLine, action: Signature) -> None:
    wanted = _MESSAGES[line.message.text]
    actual = {parameter.name: parameter.type for parameter in action.parameters}
    if actual.keys() != wanted.keys() or not all(same(actual[name], BUILT_IN[wanted[name]]) for name in wanted):
        parameters = ", ".join(f"{name}: {type_}" for name, type_ in wanted.items())
        message = f"`{action.name}` receives `{line.message.text}`, so its parameters must be `({parameters})`"
        module.report.error(Code.CHANNEL_BINDING_MISTYPED, line.action, message, subject=action.name)
