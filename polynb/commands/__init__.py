"""Each command once, as a typed function. The terminal and the notebook both call `run`."""

from polynb.commands.app import run
from polynb.commands.outcome import Door, Outcome, UsageError

__all__ = ["Door", "Outcome", "UsageError", "run"]
