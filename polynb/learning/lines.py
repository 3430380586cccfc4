"""Reads JSON Lines as people save them, and names a broken line by its number."""

from __future__ import annotations

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, refusing

LONGEST_LINE = 64 * MEGABYTE

Shape = TypeVar("Shape")


def read_lines(path: Path, shape: type[Shape], what: str, limit: int = LONGEST_LINE) -> Iterator[tuple[int, Shape]]:
    """Each line that is not blank, with its number. `what` completes "line 3 is not ..."."""
    for number, line in numbered_lines(path, limit):
        yield number, decoded(path, number, line, shape, what)


def numbered_lines(path: Path, limit: int = LONGEST_LINE) -> Iterator[tuple[int, bytes]]:
    with refusing(path, "read"):
        if path.exists() and not path.is_file():  # opening a pipe could wait for ever
            raise Refusal(f"{path} is not a file")
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), b""), 1):
                if len(line) > limit:
                    raise Refusal(f"{path}: line {number} is longer than the limit of {limit / MEGABYTE:g} MB")
                if number == 1 and line.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                    raise Refusal(f"{path} is UTF-16 text; save it as UTF-8")
                # Files that were joined end to end keep a mark at the start of each.
                if text := line.removeprefix(BOM_UTF8).strip():
                    yield number, text


def decoded(path: Path, number: int, line: bytes, shape: type[Shape], what: str) -> Shape:
    try:
        return msgspec.json.decode(line, type=shape)
    except UnicodeDecodeError:
        raise Refusal(f"{path}: line {number} is not UTF-8 text") from None
    except (msgspec.DecodeError, RecursionError) as broken:
        raise Refusal(f"{path}: line {number} is not {what}: {broken}") from None
