"""Reads sessions from transcripts or from a store. Only each step's name and success are kept."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from polynb.learning.lines import read_lines
from polynb.learning.routines import Attempt, Session
from polynb.trust.errors import Refusal

if TYPE_CHECKING:
    from polynb.runtime.journal import Builds
    from polynb.runtime.store import Store

_SUFFIXES = (".jsonl", ".ndjson")


class _Line(Struct):
    session: Annotated[str, Meta(min_length=1)] | int
    step: Annotated[str, Meta(min_length=1, max_length=200)]
    ok: bool


def transcript_sessions(place: Path) -> list[Session]:
    """`place` is a folder or one file. A session may go on in a later file."""
    sessions: defaultdict[str, list[Attempt]] = defaultdict(list)
    shared = cache(Attempt)  # so that a line costs one reference
    for path in _files(place) if place.is_dir() else [place]:
        for _, line in read_lines(path, _Line, "a step of the form {session, step, ok}"):
            sessions[str(line.session)].append(shared(line.step, line.ok))
    return list(sessions.values())


def _files(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}")

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES) and not name.startswith(".")]
    if not files:
        raise Refusal(f"{folder} has no .jsonl file; a transcript is JSON Lines of {{session, step, ok}}")
    for file in files:
        if not file.resolve().is_relative_to(folder.resolve()):
            raise Refusal(f"{file} is a link that leads out of {folder}; copy the transcript in")
    return sorted(files, key=_reading_order)


def _reading_order(path: Path) -> tuple[str, Path]:
    """`day-9` comes before `day-10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(32), path.as_posix()), path


def store_sessions(store: Store, builds: Builds) -> list[Session]:
    """Each instance that emitted an effect and has no gap. A decision is a question, and no step of a routine."""
    from polynb.learning.runs import Stretch, read_runs

    sessions: list[Session] = []
    current: list[Attempt] = []
    shared = cache(Attempt)

    def take(stretch: Stretch) -> None:
        effects = (each for step in stretch.steps for each in step.effects if each.declared.asks is None)
        current.extend(shared(each.declared.kind, each.end == "ok") for each in effects)
        if not stretch.more:
            if current and not stretch.gapped:
                sessions.append(tuple(current))
            current.clear()

    read_runs(store, builds, take)
    return sessions
