"""Expands a module's channels: each adds a module with its conversation, and statements to its application."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import asdict, replace

from polynb.diagnostics import Span
from polynb.reference.types import Channel, Value, expect, only
from polynb.syntax import parse, tree

LIBRARY = Path(__file__).parents[1] / "std"
STAND_IN = "App"  # The machine that takes the application's place in a library file.


def expand(module: tree.Module) -> list[tuple[tree.Module, Channel | None]]:
    """The module itself, then the module of each channel's conversation."""
    channels = [_read(node, module.name.text) for node in only(tree.Channel, module.declarations)]
    declarations = tuple(
        _application(node, [c for c in channels if c.application == f"{module.name.text}.{node.name.text}"])
        if isinstance(node, tree.Machine)
        else node
        for node in module.declarations
    )
    return [(replace(module, declarations=declarations), None), *((_conversation(c), c) for c in channels)]


def _read(node: tree.Channel, module: str) -> Channel:
    [starts] = only(tree.StartsLine, node.lines)
    return Channel(
        node.name.text,
        node.kind.text,
        application=f"{module}.{starts.action.parts[-2].text}",
        conversation=f"{module}.{node.name.text}.Conversation",
        starts=starts.action.parts[-1].text,
        bound={line.message.text: line.action.parts[-1].text for line in only(tree.BindingLine, node.lines)},
        principal=next((line.field.text for line in only(tree.PrincipalLine, node.lines)), None),
        audience=next((line.audience.text for line in only(tree.AudienceLine, node.lines)), None),
    )


def _dotted(text: str, span: Span) -> tree.Dotted:
    return tree.Dotted(tuple(tree.Name(part, span=span) for part in text.split(".")), span=span)


def _application(machine: tree.Machine, channels: Sequence[Channel]) -> tree.Machine:
    def extended(handler: tree.Handler) -> tree.Handler:
        added = [statement for channel in channels for statement in _added(channel, handler.action.text, handler.span)]
        return replace(handler, body=replace(handler.body, statements=(*handler.body.statements, *added)))

    return replace(machine, members=tuple(extended(m) if isinstance(m, tree.Handler) else m for m in machine.members))


def _added(channel: Channel, action: str, span: Span) -> Iterator[tree.Statement]:
    if action == channel.starts:
        own_address = tree.Argument(None, tree.Name("self", span=span), span=span)
        start = tree.Invocation(tree.Name("Open", span=span), (own_address,), span=span)
        tag = tree.Tag(tree.Name(channel.name, span=span), None, span=span)
        yield tree.Spawn(True, _dotted(channel.conversation, span), tag, start, None, None, span=span)
    if action in channel.receipts:
        yield tree.Emit(_dotted(f"{channel.name}.ack", span), (), span=span)  # A message, just as `c.reply` is.


@cache
def _library(kind: str) -> Value:
    return expect(parse((LIBRARY / f"{kind}.poly").read_text(encoding="utf-8")), tree.Module)


def _conversation(channel: Channel) -> tree.Module:
    def bind(node: tree.Node) -> tree.Node:
        match node:
            case tree.Module(_, declarations):
                kept = [d for d in declarations if not (isinstance(d, tree.Machine) and d.name.text == STAND_IN)]
                name = _dotted(channel.conversation.rpartition(".")[0], node.span)
                return replace(node, name=name, declarations=tuple(kept))
            case tree.RefType():
                return replace(node, machine=_dotted(channel.application, node.span))
            case tree.Send(_, call):
                action = replace(call.action, text=channel.bound[call.action.text])
                return replace(node, invocation=replace(call, action=action))
            case tree.Effect(lines=lines):
                kind = tree.KindLine(tree.String(f"channel.{channel.name}.send", span=node.span), span=node.span)
                return replace(node, lines=(kind, *lines))
        return node

    module: tree.Module = _rewritten(_library(channel.kind), bind)
    return module


def _rewritten(part: Value, change: Callable[[tree.Node], tree.Node]) -> Value:
    """A copy of a tree, with `change` applied to each node from the leaves up."""
    if isinstance(part, tuple):
        return tuple([_rewritten(item, change) for item in part])
    if not isinstance(part, tree.Node) or isinstance(part, tree.Expr):  # Nothing changes inside an expression.
        return part
    return change(replace(part, **{name: _rewritten(value, change) for name, value in asdict(part).items()}))
