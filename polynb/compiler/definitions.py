"""Turns written types and type definitions into the model's types."""

from collections.abc import Iterator, Sequence

from polynb.compiler.limits import DEEPEST_TYPE, LARGEST_TYPE
from polynb.compiler.names import find_machine, find_owner
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.types import INVALID, TRI, inside, is_enum, misuse_code, same
from polynb.diagnostics import Code
from polynb.model.types import (
    Bool,
    Conf,
    Constructor,
    Int,
    Items,
    Map,
    Opaque,
    Part,
    Range,
    Record,
    Ref,
    String,
    Type,
    Union,
)
from polynb.syntax import tree

_OTHER_SPELLINGS = {"boolean": "bool", "integer": "int", "str": "string", "text": "string", "nat": "int"}


def resolve_type(module: ModuleScope, written: tree.Type, report: Reporter) -> Type:
    """The type that `written` means, or INVALID once the reason has been reported."""
    match written:
        case tree.Range():
            return resolve_range(written, report)
        case tree.RefType():
            machine = find_machine(module, written.machine, report)
            return Ref(machine.qualified) if machine else INVALID
        case tree.MapType():
            key = _map_key(module, written.key, report)
            entry = storable(resolve_type(module, written.value, report), written.value, report)
            return Map(key, entry) if key is not INVALID and isinstance(key, Range | Union) else INVALID
    return _named(module, written, report)


def resolve_range(written: tree.Range, report: Reporter) -> Type:
    if written.low > written.high:
        message = f"the range `{written.low}..{written.high}` is empty"
        report.mismatch(written, message, f"did you mean `{written.high}..{written.low}`?")
        return INVALID
    return Range(written.low, written.high)


def storable(type_: Type, at: tree.Node, report: Reporter) -> Type:
    if isinstance(type_, Conf):
        message = "a `Conf` can only be a parameter of an action; it is never stored or passed on"
        report.error(Code.CONFIDENCE_NOT_COMPARED, at, message)
        return INVALID
    return type_


def _named(module: ModuleScope, written: tree.Dotted, report: Reporter) -> Type:
    name = written.text
    if name not in module.definitions and (built_in := module.built_in(name)) and name not in module.machines:
        return built_in
    if name not in module.definitions and name not in module.machines:
        if name == "Audience":
            hint = "list them, lowest first: `audience { public < staff }`"
            report.error(Code.AUDIENCE_UNDECLARED, written, "this module declares no audience classes", hint)
            return INVALID
        if name.lower() in _OTHER_SPELLINGS:
            report.unknown(
                written, f"there is no type `{name}`", (), f"did you mean `{_OTHER_SPELLINGS[name.lower()]}`?"
            )
            return INVALID
    owner = find_owner(module, written, "type", report)
    if owner is None:
        return INVALID
    last = written.parts[-1].text
    if last in owner.machines:
        if built_in := module.built_in(name):
            return built_in
        report.mismatch(written, f"`{name}` is a machine, not a type", f"its address has the type `Ref<{name}>`")
        return INVALID
    return owner.types.get(last, INVALID)


def _map_key(module: ModuleScope, written: tree.Type, report: Reporter) -> Type:
    key = resolve_type(module, written, report)
    if isinstance(key, Range) and key.low != 0:
        message = f"a map's keys start at 0, but these start at {key.low}"
        report.error(Code.ARRAY_MAP_NOT_ZERO_BASED, written, message, f"use `0..{key.high - key.low}`")
        return INVALID
    if not isinstance(key, Range) and not is_enum(key):
        code = misuse_code(key) if isinstance(key, Opaque | Items | Conf) else Code.ARRAY_MAP_NOT_ZERO_BASED
        report.error(code, written, f"a map's keys are an enum or a range from 0, not `{module.spell(key)}`")
        return INVALID
    return key


def define_enums(module: ModuleScope) -> None:
    """Enums come first in every module, since they are all that another module's types can hold."""
    for name, definition in module.definitions.items():
        if not _slots(definition):
            module.types[name] = _define(module, definition)


def define_compound_types(module: ModuleScope) -> None:
    depths: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for definition in _innermost_first(module):
        name = definition.name.text
        slots = _slots(definition)
        type_ = _define(module, definition)
        depths[name] = 1 + max(_depth(slot.type, depths) for slot in slots)
        sizes[name] = len(slots) + sum(sizes.get(held.parts[-1].text, 0) for held in _mentions(module, definition))
        if depths[name] > DEEPEST_TYPE or sizes[name] > LARGEST_TYPE:
            message = (
                f"`{name}` is too large: a type nests at most {DEEPEST_TYPE} deep "
                f"and has at most {LARGEST_TYPE:,} fields once spelt out"
            )
            module.report.error(Code.LIMIT_EXCEEDED, definition.name, message)
            type_, depths[name], sizes[name] = INVALID, 0, 0
        module.types[name] = type_
    module.types = {name: module.types[name] for name in module.definitions}


def _slots(definition: tree.TypeDef) -> Sequence[tree.Slot]:
    if isinstance(definition, tree.UnionDef):
        return [slot for variant in definition.variants for slot in variant.slots]
    return () if isinstance(definition, tree.EnumDef) else definition.slots


def _depth(written: tree.Type, depths: dict[str, int]) -> int:
    if isinstance(written, tree.MapType):
        return 1 + _depth(written.value, depths)
    return depths.get(written.parts[-1].text, 0) if isinstance(written, tree.Dotted) else 0


def _mentions(module: ModuleScope, definition: tree.TypeDef) -> Iterator[tree.Dotted]:
    """Where the definition names a type of its own module."""
    pending = [slot.type for slot in reversed(_slots(definition))]
    while pending:
        written = pending.pop()
        if isinstance(written, tree.MapType):
            pending += [written.value, written.key]
        elif isinstance(written, tree.Dotted) and written.text.removeprefix(f"{module.name}.") in module.definitions:
            yield written


def _innermost_first(module: ModuleScope) -> Iterator[tree.TypeDef]:
    """Each compound definition after those that it holds. Keeps its own stack, since a chain of types may be long."""
    done = set(module.types)
    for root, definition in module.definitions.items():
        open_: dict[str, Iterator[tree.Dotted]] = {} if root in done else {root: _mentions(module, definition)}
        while open_:
            current = next(reversed(open_))
            mention = next(open_[current], None)
            if mention is None:
                del open_[current]
                done.add(current)
                yield module.definitions[current]
            elif (held := mention.parts[-1].text) in open_:
                through = "" if held == current else f", through `{current}`"
                module.report.mismatch(mention, f"the type `{held}` contains itself{through}")
            elif held not in done:
                open_[held] = _mentions(module, module.definitions[held])


def _define(module: ModuleScope, definition: tree.TypeDef) -> Type:
    qualified = f"{module.name}.{definition.name.text}"
    report = module.report
    match definition:
        case tree.EnumDef():
            members = report.unique("the constructor", definition.members, lambda name: name)
            return Union(qualified, tuple(Constructor(name) for name in members))
        case tree.UnionDef():
            variants = report.unique("the constructor", definition.variants, lambda variant: variant.name)
            shared: dict[str, Type] = {}
            constructors = (Constructor(name, _parts(module, each.slots, shared)) for name, each in variants.items())
            return Union(qualified, tuple(constructors))
        case tree.RecordDef():
            return Record(qualified, _parts(module, definition.slots, {}))
    slots = report.unique("the field", definition.slots, lambda slot: slot.name)
    return Record(qualified, tuple(Part(name, _claim(module, slot)) for name, slot in slots.items()))


def _parts(module: ModuleScope, slots: Sequence[tree.Slot], shared: dict[str, Type]) -> tuple[Part, ...]:
    report = module.report
    parts = []
    for name, slot in report.unique("the field", slots, lambda slot: slot.name).items():
        if name == "$":
            report.error(Code.RESERVED_NAME, slot.name, "the name `$` is reserved: it holds a value's constructor")
        type_ = storable(resolve_type(module, slot.type, report), slot.type, report)
        body = next((each for each in inside(type_) if misuse_code(each) is Code.CONTENT_NOT_OPAQUE), None)
        if body is not None:
            message = f"`{module.spell(body)}` cannot sit in a record or a payload"
            report.error(Code.CONTENT_NOT_OPAQUE, slot.type, message, "make it a field or a parameter of its own")
            type_ = INVALID
        if not same(shared.setdefault(name, type_), type_):
            message = (
                f"`{name}` is `{module.spell(type_)}` here, but `{module.spell(shared[name])}` in an earlier payload"
            )
            report.error(Code.PAYLOAD_TYPE_CONFLICT, slot, message, "give them one type, or two names", name)
            type_ = INVALID
        parts.append(Part(name, type_))
    return tuple(parts)


def _claim(module: ModuleScope, slot: tree.Slot) -> Type:
    type_ = resolve_type(module, slot.type, module.report)
    if type_ is TRI:
        code = Code.TRI_WHERE_BOOL_EXPECTED
    elif isinstance(type_, Int | String):
        code = Code.UNBOUNDED_DOMAIN
    elif isinstance(type_, Range | Bool) or is_enum(type_) or type_ == Opaque("Principal"):
        return type_
    else:
        code = misuse_code(type_)
    message = f"a claim is an enum, a range, a `Principal` or an `Audience`, not `{module.spell(type_)}`"
    module.report.error(code, slot.type, message)
    return INVALID
