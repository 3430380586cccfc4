"""The name under a cursor, and the outline of a file. Text that does not parse is read loosely."""

from collections.abc import Iterator, Sequence

from lsprotocol import types
from lsprotocol.types import SymbolKind
from msgspec import Struct

from polynb.compiler import Unit
from polynb.diagnostics import Span
from polynb.editing.declared import Declared, declared_in, named_after
from polynb.editing.reading import MODULE, read_loosely, trail
from polynb.lsp.positions import Text
from polynb.lsp.resolving import Resolver
from polynb.lsp.scopes import path_to
from polynb.lsp.symbols import Symbol, module_symbol
from polynb.model.types import Type
from polynb.syntax import tree
from polynb.syntax.source import Source

_KINDS = {
    **dict.fromkeys(("constructor", "audience", "state"), SymbolKind.EnumMember),
    **dict.fromkeys(("field", "slot"), SymbolKind.Field),
    **dict.fromkeys(("effect", "decision"), SymbolKind.Function),
    **dict.fromkeys(("property", "obligation"), SymbolKind.Property),
    **dict.fromkeys(("configuration", "policy"), SymbolKind.Namespace),
    "type": SymbolKind.Struct,
    "machine": SymbolKind.Class,
    "action": SymbolKind.Event,
    "handler": SymbolKind.Method,
    "variable": SymbolKind.Constant,
}
_UNLISTED = ("parameter", "local", "timer", "child")


class Found(Struct, frozen=True):
    name: str
    span: Span
    module: str
    symbol: Symbol | None
    type: Type | None = None


def name_at(units: Sequence[Unit], own: Unit, line: int, col: int) -> Found | None:
    module = module_symbol(own)
    if module is None:
        return _loosely_at(own, line, col)
    path = path_to(module.node, line, col)
    leaf = path[-1]
    if not isinstance(leaf, tree.Name | tree.Primed | tree.String):
        return None
    others = filter(None, (module_symbol(unit) for unit in units if unit is not own))
    symbol = Resolver({each.name: each for each in (*others, module)}, module, path).symbol()
    parent = path[-2]
    typed = parent if isinstance(parent, tree.Attribute) and leaf is parent.name else leaf
    name = "" if isinstance(leaf, tree.String) else leaf.text
    return Found(name, leaf.span, module.name, symbol, own.types.get(typed.span))


def _loosely_at(unit: Unit, line: int, col: int) -> Found | None:
    source = Source(unit.source.text)
    stacks, offset = read_loosely(source.text, MODULE), Text(source.text).offset(line, col)
    here = [stack for stack in stacks if stack[2].start <= offset <= stack[2].end]
    stack = next((each for each in here if each[2].kind in ("NAME", "PRIMED")), None)
    if stack is None:
        return None
    token, before = stack[2], trail(stack)
    name, machine = token.text.removesuffix("'"), named_after(before, "machine")
    open_forms = {each.start for each in before}
    visible = [
        each
        for each in declared_in(stacks)
        if each.name == name
        and each.machine in (None, machine)
        and (each.opened_at is None or (each.opened_at in open_forms and each.at <= token.start))
    ]
    best = max(visible, key=lambda d: (d.at == token.start, d.opened_at or 0, d.kind == "field"), default=None)
    return Found(name, source.span(token.start, token.end), "", _loose_symbol(best, unit, source) if best else None)


def _loose_symbol(declared: Declared, unit: Unit, source: Source) -> Symbol:
    """Its line stands for its declaration."""
    at = source.span(declared.at, declared.at + len(declared.name))
    end = source.text.find("\n", declared.at)
    line = source.text[declared.at - at.col + 1 : end if end >= 0 else None]
    whole = Span(at.line, len(line) - len(line.lstrip()) + 1, at.line, len(line) + 1)
    return Symbol(declared.name, declared.kind, at, tree.Name(declared.name, span=whole), unit)


def document_symbols(unit: Unit, text: Text) -> list[types.DocumentSymbol]:
    if module := module_symbol(unit):
        return list(_outline(module.members, text))
    source = Source(unit.source.text)
    declared = [each for each in declared_in(read_loosely(source.text, MODULE)) if each.kind != "slot"]
    return list(_outline([_loose_symbol(each, unit, source) for each in declared], text))


def flattened(symbols: Sequence[types.DocumentSymbol], uri: str, owner: str | None) -> list[types.SymbolInformation]:
    """For an editor that takes no tree."""
    flat = []
    for each in symbols:
        flat.append(
            types.SymbolInformation(types.Location(uri, each.range), each.name, each.kind, container_name=owner)
        )
        flat += flattened(each.children or (), uri, each.name)
    return flat


def _outline(symbols: Sequence[Symbol], text: Text) -> Iterator[types.DocumentSymbol]:
    for each in symbols:
        if each.kind not in _UNLISTED:
            yield types.DocumentSymbol(
                name=f"on {each.name}" if each.kind == "handler" else each.name,
                kind=SymbolKind.Enum
                if isinstance(each.node, tree.EnumDef)
                else _KINDS.get(each.kind, SymbolKind.Object),
                range=text.range(each.node.span),
                selection_range=text.range(each.at),
                detail=each.kind,
                children=list(_outline(each.members, text)),
            )
