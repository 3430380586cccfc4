"""What a command says of itself beyond its signature: its JSON, and what an agent may do with it."""

from collections.abc import Callable
from enum import Enum
from typing import TypeVar

from msgspec import Struct

from polynb.commands.outcome import Command


class Access(Enum):
    """The most that an agent's call can do. A cache under `.poly`, such as the last report, does not count."""

    NONE = "not offered"
    READS = "reads"
    ADDS = "adds files, and changes none"
    REPLACES = "replaces files; a second call changes nothing more"
    ACTS = "changes something at each call"


class Mark(Enum):
    """For a parameter's `Annotated`. Each parameter of type `Path` is kept inside an agent's project, with no mark."""

    NOT_FOR_AGENTS = "it speaks for a person, chooses whom to trust, runs code, or has no JSON form"
    STORE = "the address of a store"


class Traits(Struct, frozen=True):
    output: object = None
    agents: Access = Access.NONE


_Command = TypeVar("_Command", bound=Command)
_TRAITS: dict[Command, Traits] = {}


def command(*, output: object, agents: Access = Access.NONE) -> Callable[[_Command], _Command]:
    """`output` is the type of what `--json` prints, or "module:Name" for one that should not load with the command."""

    def described(function: _Command) -> _Command:
        _TRAITS[function] = Traits(output, agents)
        return function

    return described


def traits_of(function: Command) -> Traits:
    return _TRAITS.get(function, Traits())
