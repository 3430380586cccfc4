"""The commands of the loop of check, read, fix and check again."""

from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {}
