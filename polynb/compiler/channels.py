"""What a machine needs to know about the channels that are bound to it."""

from collections.abc import Iterator

from polynb.compiler.scopes import MachineScope
from polynb.model.expressions import ChildAddress, Self, Tag
from polynb.model.statements import Arguments, Send, Spawn
from polynb.syntax import tree

RECEIPTS = ("Delivered", "Rejected", "Failed")
# The parameters of an action that starts a conversation, or takes a receipt.
_BINDABLE: tuple[list[str], ...] = ([], ["reason"])


def conversation_name(module: str, channel: str) -> str:
    return f"{module}.{channel}.Conversation"


def bound_actions(channel: tree.Channel) -> dict[str, str]:
    """The application's action for each message of the channel."""
    bindings = (line for line in channel.lines if isinstance(line, tree.BindingLine))
    return {line.message.text: line.action.parts[-1].text for line in bindings}


def bound_channels(machine: MachineScope) -> set[str]:
    return {channel.name.text for channel, _ in _bindings(machine)}


def send_to_conversation(machine: MachineScope, channel: str, action: str, arguments: Arguments, node: str) -> Send:
    conversation = conversation_name(machine.module.name, channel)
    return Send(ChildAddress(conversation, Tag(channel)), conversation, action, arguments, node)


def added_statements(machine: MachineScope, action: str) -> Iterator[Spawn | Send]:
    """What channels put last in the handler of `action`: the spawn of a conversation, or the `Ack` of a receipt."""
    for channel, line in _bindings(machine):
        if line.action.parts[-1].text != action:
            continue
        name = channel.name.text
        if isinstance(line, tree.StartsLine):
            conversation = conversation_name(machine.module.name, name)
            node = machine.report.node(f"channel/{name}/starts", line)
            yield Spawn(Tag(name), conversation, node, detached=True, action="Open", arguments=(("app", Self()),))
        elif line.message.text in RECEIPTS:
            node = machine.report.node(f"channel/{name}/{line.message.text}", line)
            yield send_to_conversation(machine, name, "Ack", (), node)


def may_await_a_binding(machine: MachineScope, action: str) -> bool:
    """Whether a channel is refused for a line that, once mended, could add a statement to the handler of `action`."""
    signature = machine.actions.get(action)
    if signature is None or [each.name for each in signature.parameters] not in _BINDABLE:
        return False
    for channel in machine.module.declared(tree.Channel):
        own = [line for its, line in _bindings(machine) if its is channel]
        bound = {line.action.parts[-1].text for line in own if isinstance(line, tree.BindingLine)}
        starts = any(isinstance(line, tree.StartsLine) for line in channel.lines)
        if not starts or (any(isinstance(line, tree.StartsLine) for line in own) and len(bound) <= len(RECEIPTS)):
            return True
    return False


def _bindings(machine: MachineScope) -> Iterator[tuple[tree.Channel, tree.StartsLine | tree.BindingLine]]:
    """The lines that name an action of `machine`, each channel's `starts` first."""
    own = (machine.name, machine.qualified)
    for channel in machine.module.declared(tree.Channel):
        starts = [line for line in channel.lines if isinstance(line, tree.StartsLine) and _owner(line) in own]
        # A bare action belongs to the machine that the channel starts.
        owners = (*own, "") if starts else own
        bindings = [line for line in channel.lines if isinstance(line, tree.BindingLine) and _owner(line) in owners]
        yield from ((channel, line) for line in starts)
        yield from ((channel, line) for line in bindings)


def _owner(line: tree.StartsLine | tree.BindingLine) -> str:
    return line.action.text.rpartition(".")[0]
