"""The commands that make keys and sign with them."""

from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {}
