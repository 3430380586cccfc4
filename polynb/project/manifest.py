"""The part of poly.json that says which files are the project."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from polynb.diagnostics import Code
from polynb.project.document import Unusable, error
from polynb.project.files import MEGABYTE, is_visible_file, read_json

MANIFEST = "poly.json"


class _Fields(Struct, frozen=True):
    poly: Literal["1"]
    name: str
    modules: tuple[str, ...]


class Manifest(Struct, frozen=True):
    root: Path
    name: str
    sources: tuple[Path, ...]


def read_manifest(root: Path) -> Manifest:
    path = root / MANIFEST
    fields = read_json(path, _Fields, "a project manifest", MEGABYTE)
    found: dict[str, Path] = {}
    for pattern in fields.modules:
        for source in _expand(path, pattern):
            found.setdefault(os.path.realpath(source), source)
    return Manifest(root, fields.name, tuple(found.values()))


def has_manifest(folder: Path) -> bool:
    return os.path.lexists(folder / MANIFEST)


def enclosing_root(folder: Path) -> Path | None:
    """The nearest folder at or above `folder` that has a manifest, relative if `folder` is."""
    absolute = Path(os.path.abspath(folder))
    root = next(filter(has_manifest, [absolute, *absolute.parents]), None)
    return root if root is None or folder.is_absolute() else Path(os.path.relpath(root))


def _expand(manifest: Path, pattern: str) -> list[Path]:
    import glob

    if not pattern or "\0" in pattern or os.path.isabs(pattern):
        raise Unusable(manifest, error(Code.SYNTAX, f"`modules` holds {pattern!r}, which is not a relative path"))
    # A plain name is kept even if it is missing, so that the loss is reported.
    if not glob.has_magic(pattern):
        return [manifest.parent / pattern]
    paths = (manifest.parent / name for name in sorted(glob.glob(pattern, root_dir=manifest.parent, recursive=True)))
    return [path for path in paths if is_visible_file(path)]
