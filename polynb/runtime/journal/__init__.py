"""Reads a journal back: `verify` tests that it is what was signed, and `replay` that it is a run of its builds."""

from polynb.runtime.journal.builds import Builds, Certified, trusting
from polynb.runtime.journal.replaying import replay
from polynb.runtime.journal.report import Fault, JournalReport
from polynb.runtime.journal.verifying import verify

__all__ = ["Builds", "Certified", "Fault", "JournalReport", "replay", "trusting", "verify"]
