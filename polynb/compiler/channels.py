"""What a machine needs to know about the channels that are bound to it."""

from collections.abc import Iterator

from polynb.compiler.scopes import MachineScope
from polynb.syntax import tree


def bound_channels(machine: MachineScope) -> set[str]:
    return {channel.name.text for channel, _ in _bindings(machine)}


def extended_by_channel(machine: MachineScope, action: str) -> bool:
    """Whether a channel adds a last statement to the handler: the spawn of its conversation, or an `Ack`."""
    return any(
        line.action.parts[-1].text == action and (isinstance(line, tree.StartsLine) or line.message.text != "Message")
        for _, line in _bindings(machine)
    )


def _bindings(machine: MachineScope) -> Iterator[tuple[tree.Channel, tree.StartsLine | tree.BindingLine]]:
    for channel in machine.module.declared(tree.Channel):
        for line in channel.lines:
            if isinstance(line, tree.StartsLine | tree.BindingLine):
                owner = line.action.text.rpartition(".")[0]
                if owner in (machine.name, machine.qualified):
                    yield channel, line
