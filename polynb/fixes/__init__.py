"""Typed fixes: which a diagnostic offers, and what each does to a source."""
