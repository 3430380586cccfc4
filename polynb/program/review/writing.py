"""Writes the notebook that a reviewer is sent. Users' text goes into string literals and outputs, and nowhere else."""

from __future__ import annotations

import hashlib
import json
from typing import Any

import msgspec
from msgspec import Struct

from polynb.program.review.items import SHORT_ID
from polynb.program.review.notes import VERSION, Note
from polynb.program.review.parcel import Files, Parcel, open_review, packed
from polynb.program.review.review import Review
from polynb.program.review.view import output

SOURCES = "SOURCES"

_OPENING = """\
# Review

Below is what a check of this program found. You can read it, and step through each witness, without running anything.

Write a note on a finding, or recommend that it be accepted or fixed. Then **save this notebook** and send it back. \
A recommendation signs nothing: a person of the project does that, after `poly review --import`.

To try a fix or export a test, choose *Run All Cells*. That needs `polynb`, but no project and no key. \
The next cell holds a copy of the sources, and a fix changes only that copy, until the cells are run again."""
_OPEN = f"import polynb\n\nreview = polynb.open_review({SOURCES})\nreview"
_BY_HAND = """\
## Notes as Python

If the list above has no box to type in, write your notes in the next cell, and save. \
Take the `#` off a line, and give the start of a finding's id, and plain strings. \
They are brought back even if you never run the cell. \
Text in a comment or a Markdown cell is not."""


class Written(Struct, frozen=True):
    """What the notebook held when it was written, by which an import tells what has changed on either side."""

    name: str | None = None
    modules: dict[str, str] = {}  # the digest of each
    files: dict[str, str] = {}  # the hash of each
    cells: list[str] = []  # likewise, and of each comment in them
    items: list[Note] = []  # a blank note on each


def hashed(text: str) -> str:
    """Spacing is left out, since an editor may change line ends or wrap a paragraph when it saves."""
    return _hash(" ".join(text.split()))


def hashes(files: Files) -> dict[str, str]:
    return {name: _hash("\n".join(lines).strip()) for name, lines in files.items()}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def notebook_text(review: Review) -> str:
    """Its output is that of the copy, checked as the reviewer's kernel will check it."""
    parcel = packed(review)
    plain = msgspec.to_builtins(parcel)
    copy = open_review(plain)
    shown = {"output_type": "execute_result", "execution_count": 2, "data": output(copy).data, "metadata": {}}
    cells = [
        _cell("opening", _OPENING),
        _code("sources", f"{SOURCES} = {_literal(plain)}", 1, []) | {"metadata": {"jupyter": {"source_hidden": True}}},
        _code("review", _OPEN, 2, [shown]),
        _cell("by-hand", _BY_HAND),
        _code("notes", "\n".join(_examples(copy)), None, []),
    ]
    metadata = {
        "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
        "polynb": {"review": {"version": VERSION, "notes": [], "written": record(parcel, copy)}},
    }
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(msgspec.to_builtins(notebook), indent=1, ensure_ascii=False) + "\n"


def record(parcel: Parcel, copy: Review) -> Written:
    examples = _examples(copy)
    return Written(
        parcel.name,
        {file.module: file.module_digest or "" for file in copy.report._report.files if file.module},
        hashes(parcel.files),
        [hashed(text) for text in (_OPENING, _OPEN, _BY_HAND, "\n".join(examples), *examples)],
        [Note(item.id, "note", title=item.title, module=item.module, digest=item.digest) for item in copy],
    )


def _examples(copy: Review) -> list[str]:
    id_ = next((item.id[:SHORT_ID] for item in copy if item.kind == "finding"), "ID")
    return [
        '# review.reviewer = "Your name"',
        f'# review.note("{id_}", "What you saw.")',
        f'# review.recommend("{id_}", "accept", "Why it can stay.")',
        f'# review.recommend("{id_}", "fix", "What should change.")',
    ]


def _cell(id_: str, text: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "id": id_, "metadata": {}, "source": text.splitlines(keepends=True)}


def _code(id_: str, text: str, count: int | None, outputs: list[dict[str, Any]]) -> dict[str, Any]:
    return _cell(id_, text) | {"cell_type": "code", "execution_count": count, "outputs": outputs}


def _literal(value: object, indent: str = "") -> str:
    """One string a line. IPython rewrites lines that look like prompts or magics, and none of these can."""
    inner = indent + "    "
    if isinstance(value, dict) and value:
        lines = "".join(f"{inner}{key!r}: {_literal(each, inner)},\n" for key, each in value.items())
        return f"{{\n{lines}{indent}}}"
    if isinstance(value, list) and value:
        lines = "".join(f"{inner}{_literal(each, inner)},\n" for each in value)
        return f"[\n{lines}{indent}]"
    return repr(value)
