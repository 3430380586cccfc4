"""Which commands there are."""

from polynb.commands.build import build
from polynb.commands.check import check
from polynb.commands.explain import explain
from polynb.commands.graph import graph
from polynb.commands.outcome import Command
from polynb.commands.scaffold import scaffold

CHECKING: dict[str, Command] = {each.__name__: each for each in (check, build, explain, graph, scaffold)}


def all_commands() -> dict[str, Command]:
    """By the words that call each."""
    from polynb.commands import admitting, authoring, learning, operating, serving, signing

    groups = (authoring, admitting, operating, signing, learning, serving)
    return CHECKING | {words: each for group in groups for words, each in group.COMMANDS.items()}
