"""The names that a text declares, found even if it does not parse."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise

from msgspec import Struct

from polynb.editing.reading import starts, trail
from polynb.syntax.automaton import Stack, advance
from polynb.syntax.tokens import Token

_TYPES = ("enum", "type", "claims")
_CALLABLES = ("action", "effect", "decision")
_SERVICES = ("route", "budget", "source", "credential", "channel")
PROPERTIES = ("guard", "invariant", "property", "never", "liveness")


class Declared(Struct):
    name: str
    kind: str
    machine: str | None
    owner: str | None = None  # a constructor's type, a parameter's action or effect, a slot's record or constructor
    opened_at: int | None = None  # a local name lasts while the form with a token at this offset is open
    type: str | None = None  # the last name in its type, which for a map is that of its values
    at: int = 0  # the offset of the name


def declared_in(stacks: Sequence[Stack], machine: str | None = None) -> list[Declared]:
    """`machine` is the one to which members that stand alone belong."""
    found: list[Declared] = []
    for stack in stacks:
        if stack[2].kind != "NAME":
            continue
        token, *before = trail(stack)
        if declared := _declaration(stack, token.text, before, named_after(before, "machine") or machine):
            declared.at = token.start
            found.append(declared)
        elif found and _is_in_a_type(stack, before, found[-1]):
            found[-1].type = token.text
    return found


def named_after(tokens: Sequence[Token], *keywords: str) -> str | None:
    """In a trail, the name that follows the innermost of these keywords."""
    return next((name.text for name, word in pairwise(tokens) if word.kind in keywords and name.kind == "NAME"), None)


def _declaration(stack: Stack, name: str, before: list[Token], machine: str | None) -> Declared | None:
    kinds = [token.kind for token in before]
    previous = kinds[0] if kinds and stack[1][2:] else ""
    if starts(stack, "field"):
        return Declared(name, "field", machine)
    if starts(stack, "param"):
        return Declared(name, "parameter", machine, named_after(before, *_CALLABLES))
    if starts(stack, "slot"):
        return Declared(name, "slot", None, next(token.text for token in before if token.kind == "NAME"))
    if starts(stack, "variant") or ("enum" in kinds and "{" in kinds):
        return Declared(name, "constructor", None, named_after(before, *_TYPES))
    if previous in _TYPES:
        return Declared(name, "type", None)
    if previous in (*_CALLABLES, "machine") or (previous in _SERVICES and "{" not in kinds):
        return Declared(name, previous, machine)
    if kinds[-2:] == ["{", "audience"] or kinds[-3:] == ["{", "audience", "module"]:
        return Declared(name, "audience", None)
    if starts(stack, "line_of_configuration"):
        return Declared(name, "instance", None, opened_at=_innermost(before, "{"))
    if previous == "as" and starts(stack, "tag"):
        return Declared(name, "child" if "spawn" in kinds else "timer", machine)
    opened_at = next(_local_scopes(stack, before, previous), None)
    return None if opened_at is None else Declared(name, "local", machine, opened_at=opened_at)


def _local_scopes(stack: Stack, before: list[Token], previous: str) -> Iterator[int | None]:
    kinds = [token.kind for token in before if token.kind != ","]
    if previous in ("let", "var") or (kinds[:2] == ["(", "{"] and not starts(stack, "expr")):
        yield _innermost(before, "{")
    elif previous == "for" and "uses" not in kinds:
        yield before[0].start
    elif previous == "by" or [kind for kind in kinds if kind != "NAME"][:2] == ["(", "on"]:
        yield _innermost(before, "on")
    elif previous == ":" and "match" in kinds and starts(stack, "constant"):
        yield _innermost(before, "match")
    elif (after := advance(stack, "in")) and not starts(stack, "chain") and advance(after, "NAME"):
        yield _innermost(before, *PROPERTIES, "{")  # `forall i in`


def _innermost(tokens: Sequence[Token], *kinds: str) -> int | None:
    return next((token.start for token in tokens if token.kind in kinds), None)


def _is_in_a_type(stack: Stack, before: list[Token], last: Declared) -> bool:
    """Whether this name stands in `last : …`, before any `=` or `check`."""
    outside = dropwhile(lambda token: token.kind in ("map", "Ref", "<", ",", ".", "NAME"), before)
    return [token.text for token in outside if token.kind not in ("[", "INT", "]")][:2] == [
        ":",
        last.name,
    ] and not starts(stack, "expr")
