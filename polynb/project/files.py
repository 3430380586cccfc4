"""Reads source files, and says plainly why one cannot be read."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

import msgspec

from polynb import syntax
from polynb.diagnostics import Code, Diagnostic, Span, did_you_mean
from polynb.project.document import Document, Origin, Unusable, error

MEGABYTE = 1024 * 1024


Shape = TypeVar("Shape")

_UNSAVED: ContextVar[Mapping[str, str] | None] = ContextVar("unsaved", default=None)


@contextmanager
def unsaved(texts: Mapping[str, str]) -> Iterator[None]:
    """Inside, a file whose real path is in `texts` reads as that text, which is what an editor holds."""
    token = _UNSAVED.set(texts)
    try:
        yield
    finally:
        _UNSAVED.reset(token)


def read_source(path: Path) -> Document:
    try:
        text = _read_text(path, syntax.MAX_BYTES, "a source file", syntax.decode)
    except Unusable as unusable:
        return unusable.document
    if path.suffix == ".py":
        from polynb.project.python import file_document

        return file_document(text, path)
    return Document(Origin(str(path)), text, path.parent)


def read_json(path: Path, shape: type[Shape], what: str, limit: int) -> Shape:
    import json

    text = _read_text(path, limit, what, _decode_json)
    try:
        return msgspec.convert(json.loads(text), shape)
    except json.JSONDecodeError as broken:
        span = Span(broken.lineno, broken.colno, broken.lineno, broken.colno + 1)
        message = f"this is not valid JSON, as {what} must be: {broken.msg} (column {broken.colno})"
        raise Unusable(path, error(Code.SYNTAX, message, span)) from broken
    except (ValueError, RecursionError) as broken:
        raise Unusable(path, error(Code.SYNTAX, f"this is not {what}: {broken}")) from broken


def sources_in(folder: Path) -> list[Path]:
    """The modules, in poly or in Python, directly in `folder`. Hidden ones are editors' locks and backups."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as failure:
        raise Unusable(folder, error(Code.UNKNOWN_NAME, f"the folder cannot be read: {failure.strerror}")) from failure
    return [path for path in paths if path.suffix in (".poly", ".py") and is_visible_file(path) and _is_source(path)]


def _is_source(path: Path) -> bool:
    if path.suffix == ".poly":
        return True
    from polynb.project.python import declares_a_module

    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return declares_a_module(file.read(syntax.MAX_BYTES))
    except OSError:
        return False


def is_visible_file(path: Path) -> bool:
    """A dangling link counts, so that it is reported. A pipe does not, since reading it could wait for ever."""
    return not path.name.startswith(".") and (os.path.isfile(path) or not os.path.exists(path))


def _read_text(path: Path, limit: int, what: str, decode: Callable[[bytes], str | Diagnostic]) -> str:
    if (texts := _UNSAVED.get()) and (real := os.path.realpath(path)) in texts:
        return texts[real]
    too_large = error(Code.LIMIT_EXCEEDED, f"the file is larger than {limit // MEGABYTE} MB, the limit for {what}")
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size > limit:
                raise Unusable(path, too_large)
            data = file.read(limit + 1)
    except FileNotFoundError as failure:
        raise Unusable(path, error(Code.UNKNOWN_NAME, "no such file or folder", hint=_near(path))) from failure
    except OSError as failure:
        raise Unusable(path, error(Code.UNKNOWN_NAME, f"the file cannot be read: {failure.strerror}")) from failure
    if len(data) > limit:
        raise Unusable(path, too_large)
    text = decode(data)
    if isinstance(text, Diagnostic):
        raise Unusable(path, text)
    return text


def _decode_json(data: bytes) -> str | Diagnostic:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as failure:
        return error(Code.SYNTAX, f"the file is not UTF-8 (at byte {failure.start})", hint="save it as UTF-8")


def _near(path: Path) -> str | None:
    try:
        return did_you_mean(path.name, os.listdir(path.parent))
    except OSError:
        return None
