"""Reads the files and the packages that a certificate covers, alike at admission and at load."""

from __future__ import annotations

import hashlib
import importlib.util
import stat
from pathlib import Path

from polynb.diagnostics import Code
from polynb.model.declarations import Calibration, Prices
from polynb.model.modules import Model, Module
from polynb.model.walk import find
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal

MOST_BYTES = 256 * 2**20


def read_file(path: Path, code: Code | None = None) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refusal(f"{path} is a folder, a device or a pipe, and not a file", code)
        if status.st_size > MOST_BYTES:
            raise Refusal(f"{path} is larger than the limit of {MOST_BYTES >> 20} MB", code)
        return path.read_bytes()
    except FileNotFoundError as error:
        raise Refusal(f"{path} is missing", code) from error
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}", code) from error


def package_digest(name: str) -> str | None:
    """Of each file of an installed top-level package, which is not imported. None if there is no such package."""
    try:
        spec = importlib.util.find_spec(name) if name.isidentifier() else None
    except ValueError:
        return None
    if spec is None:
        return None
    files = {Path(spec.origin).name: Path(spec.origin)} if spec.has_location and spec.origin else {}
    for folder in map(Path, spec.submodule_search_locations or ()):
        found = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "__pycache__")
        files |= {path.relative_to(folder).as_posix(): path for path in found}
    return digest({name: _hashed(path) for name, path in files.items()})


def _hashed(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}") from error


def data_files(module: Module) -> list[Prices | Calibration]:
    return [*find(module, Prices), *find(module, Calibration)]


def placeholders(model: Model) -> list[str]:
    """The made-up price and calibration files, as their sources name them."""
    return list(dict.fromkeys(each.path for module in model.modules for each in data_files(module) if each.placeholder))
