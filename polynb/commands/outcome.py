"""What passes between a command and the door that it was called through."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from polynb.checker.options import Progress
from polynb.program import Report
from polynb.program.display import Output
from polynb.project import Project


class UsageError(Exception):
    """The command line asks for something that makes no sense, or that cannot be done here."""


class Door(Struct, frozen=True):
    progress: Callable[[Progress], None] | None = None
    shows_pictures: bool = False
    cells: Callable[[], Project] | None = None  # of the running notebook
    serve: Callable[[str, Path | None], int] | None = None  # runs the server of that name, for that folder
    agent: bool = False


class Outcome(Struct, frozen=True):
    """`text` is for standard output and `remark` for standard error. `display` gives richer forms, by MIME type."""

    text: str
    exit_code: int = 0
    display: Callable[[], Output] | None = None
    remark: str | None = None
    refused: bool = False
    report: Report | None = None  # for a door that shows a check in its own way


Command = Callable[..., Outcome]
