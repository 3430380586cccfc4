"""Writes a promotion's two files, the source and the entry, so that neither stays without the other.

The entry is first written as a pending file. Replacing the source is one rename, and naming the entry is another.
If the process dies, the pending file tells the next command what to finish or to clear away.
"""

from __future__ import annotations

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from polynb.learning.promotions import FOLDER, Entry, entry_file, read_entry
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, json_bytes, refusing

PENDING = ".promotion.pending"


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """The lock is on the folder itself, so that it leaves no file and ends with its process."""
    with refusing(root, "locked"):
        folder = os.open(root, os.O_RDONLY)
    try:
        with refusing(root, "locked"):
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def recover(root: Path) -> None:
    """Puts right what a killed promotion left. It changes no source."""
    if os.path.lexists(root / PENDING):
        with locked(root):
            _settle(root)


def write(root: Path, entry: Entry, old: bytes, new: bytes) -> None:
    """The caller holds the lock. `old` is what the source holds, and `new` what it is to hold."""
    source, pending = (root / entry.file).resolve(), root / PENDING
    if new != old and not os.access(source, os.W_OK):
        raise Refusal(f"{source} is read-only")
    _settle(root)
    try:
        create_file(pending, json_bytes(entry))
        with refusing(root / FOLDER, "written"):
            (root / FOLDER).mkdir(exist_ok=True)
            _sync(root)
        if new != old:
            _replace(source, new)
        _finish(root, entry)
    except BaseException:
        # If this fails too, the pending file stays for the next command.
        with suppress(Refusal, OSError):
            if pending.exists():
                _draft_of(source).unlink(missing_ok=True)
                if source.read_bytes() == new != old:
                    _replace(source, old)
                _clear(root)
        raise


def _settle(root: Path) -> None:
    if not os.path.lexists(pending := root / PENDING):
        return
    with refusing(pending, "settled"):
        try:
            entry = read_entry(pending)
        except Refusal:  # cut short, and so before anything else was written
            _clear(root)
            return
        source = (root / entry.file).resolve()
        _draft_of(source).unlink(missing_ok=True)
        if source.is_file() and entry.marker.encode() in source.read_bytes():
            _finish(root, entry)
        else:
            _clear(root)


def _draft_of(source: Path) -> Path:
    return source.with_name(".promotion.draft")


def _replace(source: Path, content: bytes) -> None:
    draft = _draft_of(source)
    create_file(draft, content, 0o600, shown_as=source)
    with refusing(source, "written"):
        draft.chmod(stat.S_IMODE(source.stat().st_mode))
        draft.replace(source)
        _sync(source.parent)


def _finish(root: Path, entry: Entry) -> None:
    path = entry_file(root, entry.candidate.id)
    with refusing(path, "written"):
        path.parent.mkdir(exist_ok=True)
        (root / PENDING).replace(path)


def _clear(root: Path) -> None:
    with suppress(OSError):  # it holds other entries
        (root / FOLDER).rmdir()
    (root / PENDING).unlink()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
