"""The commands that work on a store."""

from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {}
