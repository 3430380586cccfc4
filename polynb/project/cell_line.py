"""The first line of a `%%poly` cell."""

import argparse
import shlex
from typing import NoReturn

from msgspec import Struct

from polynb.diagnostics import did_you_mean
from polynb.project.outline import module_name


class BadCellLine(Exception):
    """The line's options cannot be read."""


class CellLine(Struct, frozen=True):
    """Limits stay as they were typed; they mean nothing to the project."""

    module: str | None = None
    bind_as: str | None = None
    into: str | None = None
    expect: list[str] | None = None
    max_states: str | None = None
    timeout: str | None = None
    max_memory: str | None = None
    jobs: str | None = None
    cluster: str | None = None
    reference: str | None = None
    representatives: str | None = None
    sample: str | None = None
    view: str | None = None
    symmetry: bool = False
    quiet: bool = False
    save: str | None = None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadCellLine(message)


_PLAIN_FLAGS = (
    *("--into", "--max-states", "--timeout", "--max-memory", "--jobs", "--reference"),
    *("--representatives", "--sample", "--cluster", "--view", "--save"),
)


def read_cell_line(line: str) -> CellLine:
    """`line` is what follows `%%poly`."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("module", nargs="?")
    parser.add_argument("--as", dest="bind_as")
    parser.add_argument("--expect", action="append")
    parser.add_argument("--quiet", action="store_true")
    parser.add_argument("--symmetry", action="store_true")
    for flag in _PLAIN_FLAGS:
        parser.add_argument(flag)
    given, unknown = parser.parse_known_args(split_words(line))
    if unknown:
        hint = did_you_mean(unknown[0].partition("=")[0], [*_PLAIN_FLAGS, "--as", "--expect", "--quiet", "--symmetry"])
        raise BadCellLine(f"`%%poly` does not take {unknown[0]!r}; {hint or '`%%poly?` lists its options'}")
    read = CellLine(**vars(given))
    if read.module is not None and module_name(f"module {read.module}") != read.module:
        raise BadCellLine(f"{read.module!r} is not a module name; the program starts on the line after `%%poly`")
    if read.module and read.into:
        raise BadCellLine("`--into` names the module, so the cell takes no other name")
    return read


def split_words(line: str) -> list[str]:
    """As a shell would, but a backslash is itself, as in a Windows path, and a word may start a comment."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    words = []
    try:
        for word in lexer:
            if word in ("#", "//"):
                break
            words.append(word)
    except ValueError as broken:
        raise BadCellLine("a quotation on this line is not closed") from broken
    return words
