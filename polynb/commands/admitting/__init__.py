"""The commands that admit a program."""

from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {}
