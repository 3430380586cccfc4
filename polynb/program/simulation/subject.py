"""What is simulated: a build that no one has admitted, and the files that it was made from."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from polynb.checker.outboxes import runnable
from polynb.compiler import Compilation
from polynb.runtime.build import Build
from polynb.trust.certificate_files import data_files, read_file
from polynb.trust.digests import digest, digest_of_bytes


class Subject(Struct, frozen=True):
    title: str
    why: str  # it is not admitted
    modules: dict[str, str]  # the sources, by path
    data: dict[str, bytes]  # the price and calibration files
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # It may come from a saved file, and an exported test writes these.
        for path in map(Path, (*self.modules, *self.data)):
            if path.anchor or ".." in path.parts:
                raise ValueError(f"the program's file {str(path)!r:.80} lies outside its folder")


def build_of(compilation: Compilation) -> Build | None:
    """None if the program is refused."""
    if compilation.model is None or not (files := runnable(compilation)):
        return None
    return named_build(files)


def named_build(files: Mapping[str, bytes]) -> Build:
    """With no certificate, the digest of its files names it."""
    return Build(files, digest({path: digest_of_bytes(each) for path, each in files.items()}))


def subject_of(compilation: Compilation, why: str) -> Subject:
    assert compilation.model is not None
    modules, data = dict[str, str](), dict[str, bytes]()
    for unit in compilation.units:
        folder = unit.source.folder or Path()
        modules[os.path.abspath(folder / f"{unit.name}.poly")] = unit.source.text
        for file in data_files(compilation.model.module(unit.name or "")):
            data[os.path.abspath(folder / file.path)] = read_file(folder / file.path)
    root = os.path.commonpath([os.path.dirname(path) for path in (*modules, *data)] or [os.sep])

    def relative(path: str) -> str:
        return Path(path).relative_to(root).as_posix()

    return Subject("", why, {relative(k): v for k, v in modules.items()}, {relative(k): v for k, v in data.items()})
