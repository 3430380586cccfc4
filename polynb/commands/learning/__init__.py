"""The commands of the learning loop."""

from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {}
