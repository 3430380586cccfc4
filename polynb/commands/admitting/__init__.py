"""The commands that admit a program."""

from polynb.commands.admitting.admit import admit
from polynb.commands.admitting.lint import lint
from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {"admit": admit, "lint": lint}
