"""Reads and writes the small files that trust rests on. Each failure is a refusal that names the file."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from polynb.diagnostics import Code
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal

MEGABYTE = 1024 * 1024
_LONGEST_STEM = 120

Shape = TypeVar("Shape")


def file_stem(name: str) -> str:
    """Any text as one visible file name. Different texts give different names."""
    stem = quote(name, safe="", errors="surrogatepass")
    stem = "%2E" + stem[1:] if stem.startswith(".") else stem
    if 0 < len(stem) <= _LONGEST_STEM:
        return stem
    return f"{stem[:50]}+{digest_of_bytes(stem.encode()).removeprefix('sha256:')}"


@contextmanager
def refusing(path: Path, verb: str, code: Code | None = None) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise Refusal(f"{path} cannot be {verb}: {failure.strerror}", code) from failure


def read_text(path: Path, code: Code | None = None, limit: int = MEGABYTE) -> str:
    with refusing(path, "read", code):
        # Opening a pipe could wait for ever.
        if path.exists() and not path.is_file():
            raise Refusal(f"{path} is not a file", code)
        with path.open("rb") as file:
            content = file.read(limit + 1)
    if len(content) > limit:
        raise Refusal(f"{path} is larger than the limit of {limit // MEGABYTE} MB", code)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as failure:
        raise Refusal(f"{path} is not UTF-8 text (at byte {failure.start})", code) from None


def read_json(path: Path, shape: type[Shape], what: str, code: Code | None = None, limit: int = MEGABYTE) -> Shape:
    try:
        value = json.loads(read_text(path, code, limit), object_pairs_hook=_each_once)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # what is not JSON has no digest
        return msgspec.convert(value, shape)
    except (ValueError, RecursionError) as broken:
        raise Refusal(f"{path} is not {what}: {broken}", code) from None


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two like-named fields counts, so a person could review one and sign the other."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"it has the field {name!r:.80} twice")
        fields[name] = value
    return fields


def json_bytes(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def replace_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Whole or not at all, and on the disk when it returns. A link of that name is replaced, not written through."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    create_file(draft, content, mode, shown_as=path)
    with refusing(path, "written"):
        try:
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def create_file(path: Path, content: bytes, mode: int = 0o666, shown_as: Path | None = None) -> None:
    """Refuses if anything has the name. A failure leaves no file."""
    with refusing(shown_as or path, "written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
        except BaseException:
            path.unlink()
            raise
