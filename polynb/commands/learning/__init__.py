"""The commands of the learning loop."""

from polynb.commands.learning.exporting import export_traces
from polynb.commands.learning.mining import adjudicate, mine
from polynb.commands.learning.promote import promote
from polynb.commands.learning.propose import propose
from polynb.commands.learning.refitting import refit, verdict
from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {
    "export traces": export_traces,
    "mine": mine,
    "adjudicate": adjudicate,
    "promote": promote,
    "propose": propose,
    "verdict": verdict,
    "refit": refit,
}
