"""The commands of the learning loop."""

from polynb.commands.learning.mining import adjudicate, mine
from polynb.commands.learning.propose import propose
from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {
    "mine": mine,
    "adjudicate": adjudicate,
    "propose": propose,
}
