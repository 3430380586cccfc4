"""The commands of the loop of check, read, fix and check again."""

from polynb.commands.authoring.fix import fix
from polynb.commands.authoring.fmt import fmt
from polynb.commands.authoring.review import review
from polynb.commands.authoring.witness import witness
from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {"fmt": fmt, "fix": fix, "witness": witness, "review": review}
