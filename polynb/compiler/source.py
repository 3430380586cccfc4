"""What goes into the compiler, and what comes out."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from polynb.diagnostics import Diagnostic, Span
from polynb.model.modules import Model
from polynb.model.types import Type
from polynb.syntax.tree import Module


class Source(Struct, frozen=True):
    """`folder` is where the source's price and calibration files are."""

    file: str
    text: str
    folder: Path | None = None
    located: Callable[[Span], Span] | None = None  # for generated text, where its author will find a span of it


class Unit(Struct, frozen=True):
    """One source, compiled. Its diagnostics are in source order, and `spans` places each node of the model."""

    source: Source
    tree: Module | None
    name: str | None
    digest: str | None
    diagnostics: tuple[Diagnostic, ...]
    spans: Mapping[str, Span]
    types: Mapping[Span, Type] = {}  # of the names and paths in its machines and configurations, for editors


class Compilation(Struct, frozen=True):
    """There is no model if any unit has an error."""

    units: tuple[Unit, ...]
    model: Model | None
