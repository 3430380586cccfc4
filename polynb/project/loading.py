"""From a path to the documents that it stands for."""

import os
from pathlib import Path

from polynb.diagnostics import Code
from polynb.project.document import Project, Unusable, error
from polynb.project.files import read_source, sources_in
from polynb.project.gathering import Gathering
from polynb.project.manifest import MANIFEST, Manifest, enclosing_root, has_manifest, read_manifest


def load(path: Path | None, root: Path | None = None) -> Project:
    """The project at `path`, or the one around the working folder. What cannot be read is a document with faults.

    `root` names the folder of the manifest, in place of the nearest one.
    """
    try:
        if root is not None and root.name == MANIFEST:
            root = root.parent
        if path is None:
            return _whole(read_manifest(root)) if root else _folder(enclosing_root(Path()) or Path())
        if os.path.isdir(path):
            return _folder(path, root)
        if path.name == MANIFEST:
            return _whole(read_manifest(path.parent))
        if path.suffix == ".ipynb":
            from polynb.project.notebooks import load_notebook

            return load_notebook(path, root)
        return _file(path, root)
    except Unusable as unusable:
        return Project((unusable.document,))


def _file(path: Path, root: Path | None) -> Project:
    document = read_source(path)
    if document.faults:
        return Project((document,))
    if manifest := _manifest_over([path], path.parent, root):
        members = [read_source(source) for source in manifest.sources]
        return Project(Gathering(members).around([document]), root=manifest.root)
    # The pair goes by its names, so that a misspelt scope is an error whichever of the two is checked.
    stem = path.stem.removesuffix(".policy")
    mate = path.with_name(f"{stem}.policy.poly" if stem == path.stem else f"{stem}.poly")
    return Project(Gathering().around([document, read_source(mate)] if os.path.exists(mate) else [document]))


def _folder(folder: Path, root: Path | None = None) -> Project:
    if has_manifest(folder):
        return _whole(read_manifest(folder))
    paths = sources_in(folder)
    if not paths:
        raise Unusable(folder, error(Code.UNKNOWN_NAME, f"the folder holds no .poly file and no {MANIFEST}"))
    manifest = _manifest_over(paths, folder, root)
    members = [read_source(source) for source in manifest.sources] if manifest else []
    documents = Gathering(members).around(map(read_source, paths))
    return Project(documents, name=Path(os.path.abspath(folder)).name, root=manifest.root if manifest else None)


def _whole(manifest: Manifest) -> Project:
    if not manifest.sources:
        raise Unusable(manifest.root / MANIFEST, error(Code.UNKNOWN_NAME, "`modules` matches no file"))
    members = [read_source(source) for source in manifest.sources]
    return Project(Gathering(members).around(members), name=manifest.name, root=manifest.root)


def _manifest_over(paths: list[Path], folder: Path, root: Path | None) -> Manifest | None:
    """The manifest that was asked for, or else the nearest one if it lists any of `paths`."""
    if root is not None:
        return read_manifest(root)
    nearest = enclosing_root(folder)
    if nearest is None:
        return None
    manifest = read_manifest(nearest)
    listed = set(map(os.path.realpath, manifest.sources))
    return manifest if listed.intersection(map(os.path.realpath, paths)) else None
