"""The public face: programs, their reports and their graphs."""

from polynb.program.program import Program
from polynb.program.report import Report

__all__ = ["Program", "Report"]
