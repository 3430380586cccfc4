"""Leaves a note in the output of the cell that wrote it, which any front end saves with the notebook."""

from __future__ import annotations

import sys

import msgspec

from polynb.program.display import in_a_kernel
from polynb.program.review.notes import Note
from polynb.program.review.text import note_lines
from polynb.views.explorer.saved import MIME


class _Shown(Note, frozen=True):
    def _ipython_display_(self) -> None:
        """The cell has shown it already."""


def left_in_cell(note: Note) -> Note:
    """A widget's call has no cell. The extension keeps those notes, in the notebook's metadata."""
    shell = sys.modules["IPython"].get_ipython() if in_a_kernel() else None
    if shell is None or shell.kernel.get_parent().get("header", {}).get("msg_type") != "execute_request":
        return note
    text = "\n".join(note_lines(note, f" {note.title}" if note.kind == "accept" else f" on {note.title}"))
    shell.display_pub.publish({"text/plain": text}, {MIME: {"note": msgspec.to_builtins(note)}})
    return _Shown(*msgspec.structs.astuple(note))
