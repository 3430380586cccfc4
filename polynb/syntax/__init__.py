"""From text to a syntax tree. Bad input gives diagnostics, never an exception."""

from polynb.syntax.automaton import KEYWORDS
from polynb.syntax.fingerprint import digest
from polynb.syntax.parser import parse, parse_around_refusals, parse_members
from polynb.syntax.source import MAX_BYTES, decode

__all__ = ["KEYWORDS", "MAX_BYTES", "decode", "digest", "parse", "parse_around_refusals", "parse_members"]
