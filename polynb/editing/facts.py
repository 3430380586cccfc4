"""The facts that a policy can read, as far as a dotted name has been typed."""

from collections.abc import Callable, Sequence

from polynb.compiler.declarations.facts import decision_facts, is_group, root_facts
from polynb.compiler.types import INVALID
from polynb.model.types import Record, Type
from polynb.model.walk import parts_of

_ROOTS = root_facts(INVALID, INVALID)
FACT_STARTS = (*_ROOTS, "machine", "decision")


def facts_after(typed: Sequence[str], fields_of: Callable[[str], list[str]]) -> list[str]:
    """`typed` are the tokens up to a dot, and `fields_of` gives those of a machine."""
    head, path = [*typed], list[str]()
    while head[-1:] == ["."] and len(head) > 1 and head[-2] != ")":
        path.insert(0, head[-2])
        del head[-2:]
    match head[-5:]:
        case ["machine", "(", name, ")", "."]:
            return [] if path else fields_of(name.strip('"').rpartition(".")[2])
        case ["decision", "(", _, ")", "."]:
            names = _members(decision_facts([INVALID]))
        case _:
            names = _ROOTS
    for name in path:
        names = _members(names.get(name, INVALID))
    return [*names]


def _members(type_: Type) -> dict[str, Type]:
    return parts_of(type_) if isinstance(type_, Record) and is_group(type_) else {}
