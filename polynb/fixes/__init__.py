"""Typed fixes: which a diagnostic offers, and what each does to a source."""

from polynb.diagnostics import TextEdit
from polynb.fixes.applying import BadChoice, applied, edits_by_origin, text_edits
from polynb.fixes.editing import edited
from polynb.fixes.offering import static_fixes, with_fixes

__all__ = ["BadChoice", "TextEdit", "applied", "edited", "edits_by_origin", "static_fixes", "text_edits", "with_fixes"]
