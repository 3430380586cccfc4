"""What a channel and its bound handlers read from the claims of a message's sender."""

from polynb.compiler.arguments import listed
from polynb.compiler.channels import bound_actions
from polynb.compiler.declarations.lines import first
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.compiler.types import INVALID, is_enum, same
from polynb.diagnostics import Code
from polynb.model.types import Record, Type, Union
from polynb.model.walk import parts_of
from polynb.syntax import tree


def check_sender(
    module: ModuleScope, channel: tree.Channel, conversation: MachineScope, application: MachineScope | None
) -> None:
    sender = conversation.module.types["Sender"]
    assert isinstance(sender, Record)
    line = first(channel.lines, tree.PrincipalLine)
    if line and line.field.text != "principal":
        # Only a warning, since there is no other field that the line could mean.
        message = f"a sender has no `Principal` called `{line.field.text}`, so its field `principal` is taken"
        module.report.warning(line.field, message, "write `principal from principal`", subject=channel.name.text)
    if application is not None:
        for action in bound_actions(channel).values():
            handler = application.handlers.get(action)
            if handler and handler.caller:
                _check_caller(application, handler, handler.caller, parts_of(sender))


def _check_caller(machine: MachineScope, handler: tree.Handler, caller: tree.Caller, sender: dict[str, Type]) -> None:
    """A field that a sender cannot fill would have the handler reject every message."""
    claims, action = machine.module.types.get(caller.claims.text), handler.action.text
    for part in claims.parts if isinstance(claims, Record) else ():
        given = sender.get(part.name)
        if given is None:
            fault = f"a sender has no `{part.name}`"
            hint = machine.report.guess(part.name, sender) or f"it has {listed(list(sender))}"
        elif not _holds(part.type, given):
            fault = f"the sender's `{part.name}` does not fit `{machine.module.spell(part.type)}`"
            wanted = f"an enum with {listed(list(given.names))}" if isinstance(given, Union) else "a `Principal`"
            hint = f"make it {wanted}"
        else:
            continue
        message = f"`{action}` gets its claims from a channel's sender, and {fault}"
        machine.report.error(Code.CHANNEL_BINDING_MISTYPED, caller.claims, message, hint, action)


def _holds(declared: Type, given: Type) -> bool:
    if isinstance(given, Union) and isinstance(declared, Union) and is_enum(declared) and declared is not INVALID:
        return set(given.names) <= set(declared.names)
    return same(declared, given)
