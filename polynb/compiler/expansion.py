"""Gives each channel of a valid program its conversation, as a module of the model."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from polynb import syntax
from polynb.compiler.channels import RECEIPTS, bound_actions, conversation_name
from polynb.compiler.declarations import lower_effect
from polynb.compiler.declarations.lines import first
from polynb.compiler.library import STAND_IN, declare_conversation
from polynb.compiler.machines import lower_machine
from polynb.compiler.scopes import ModuleScope
from polynb.model.machines import Effect
from polynb.model.modules import Channel, Model, Module
from polynb.model.statements import Send
from polynb.model.types import Data, Ref
from polynb.syntax import tree


def expand_channels(model: Model, scopes: Sequence[ModuleScope]) -> Model:
    """The written modules keep their places, and the conversations follow them."""
    written: list[Module] = []
    conversations: list[Module] = []
    for module, scope in zip(model.modules, scopes, strict=True):
        own = [_conversation(module, scope, each) for each in scope.declared(tree.Channel)]
        written.append(replace(module, channels=tuple(each.expands for each in own if each.expands)))
        conversations += own
    return Model((*written, *conversations))


def _conversation(owner: Module, scope: ModuleScope, written: tree.Channel) -> Module:
    channel, bound = _channel(owner, written), bound_actions(written)
    machine = declare_conversation(scope, written)
    machine.lowered_effects = {name: lower_effect(machine, each) for name, each in machine.effects.items()}
    stand_in = Ref(machine.module.machines[STAND_IN].qualified)

    def bind(node: Data) -> Data:
        if node == stand_in:
            return Ref(channel.application)
        if isinstance(node, Send):
            return replace(node, machine=channel.application, action=bound[node.action])
        if isinstance(node, Effect):
            return replace(node, kind=f"channel.{channel.name}.{node.name}")
        return node

    # The conversation changes with the library's source, and with the application that it sends to.
    digest = hashlib.sha256(f"{syntax.digest(machine.module.tree)} {owner.digest}".encode()).hexdigest()
    lowered = _rewritten(lower_machine(machine), bind)
    return Module(machine.module.name, f"sha256:{digest}", (lowered,), expands=channel)


def _channel(owner: Module, written: tree.Channel) -> Channel:
    name, bound = written.name.text, bound_actions(written)
    declaration = next(each for each in owner.declarations if (each.kind, each.name) == ("channel", name))
    starts = first(written.lines, tree.StartsLine)
    adapter, audience = first(written.lines, tree.AdapterLine), first(written.lines, tree.AudienceLine)
    thread = first(written.lines, tree.ThreadLine)
    assert starts is not None and thread is not None and declaration.machine is not None
    return Channel(
        name=name,
        node=declaration.node,
        application=declaration.machine,
        conversation=conversation_name(owner.name, name),
        starts=starts.action.parts[-1].text,
        message=bound["Message"],
        receipts=tuple(bound[receipt] for receipt in RECEIPTS),
        fixes_principal=first(written.lines, tree.PrincipalLine) is not None,
        kind=written.kind.text,
        adapter=adapter.adapter.value if adapter else None,
        thread=thread.template.value,
        audience=audience.audience.text if audience else None,
        on_inbound=starts.on_inbound,
    )


def _rewritten(piece: Any, change: Callable[[Data], Data]) -> Any:
    """`piece` with `change` applied to each node and type in it, from the leaves up."""
    if isinstance(piece, tuple):
        return tuple(_rewritten(each, change) for each in piece)
    if isinstance(piece, Data):
        return change(replace(piece, **{name: _rewritten(part, change) for name, part in asdict(piece).items()}))
    return piece
