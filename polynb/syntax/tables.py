"""The LALR tables that Lark makes from grammar.lark. They ship with the package, as making them is slow."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

TABLES_PATH = Path(__file__).with_name("tables.json")

# Builders that make no node: the one value is handed on, or the values are gathered for the enclosing rule.
PASS = "<pass>"
GATHER = "<gather>"


class Production(Struct, frozen=True, array_like=True):
    """One alternative of a rule. `picks` says which symbols the builder gets; None stands for an absent `[x]`."""

    rule: str
    length: int
    builder: str
    picks: tuple[int | None, ...]


class State(Struct, frozen=True, array_like=True):
    """`default` is the production for any token that is in neither `shifts` nor `reductions`."""

    shifts: dict[str, int]
    reductions: dict[str, int]
    default: int | None
    gotos: dict[str, int]


class Tables(Struct, frozen=True):
    """A token's kind is its text if the grammar quotes it, and otherwise its upper-case name."""

    keywords: tuple[str, ...]
    starts: dict[str, int]
    productions: tuple[Production, ...]
    states: tuple[State, ...]


@cache
def load_tables() -> Tables:
    return msgspec.json.decode(TABLES_PATH.read_bytes(), type=Tables)
