"""Writes a program's artefacts into a folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from polynb.checker.outboxes import runnable
from polynb.program.checking import compile_documents
from polynb.project.document import Project

_MARK = "modules.json"


class NotABuild(ValueError):
    """The folder holds something else, which a build must not be mixed with."""


def lowered(project: Project) -> dict[str, bytes]:
    """Empty if the program is refused; its check says why."""
    if not project.documents or any(document.faults for document in project.documents):
        return {}
    return runnable(compile_documents(project.documents))


def write_build(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replaces an earlier build, and drops the host types of modules that are gone."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARK).is_file():
        raise NotABuild(f"{folder} holds other files than a build; name an empty or a new folder")
    (folder / "types").mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("types/*_types.py"):
        if f"types/{stale.name}" not in files:
            stale.unlink()
    for name, content in files.items():
        draft = folder / f".draft.{os.getpid()}"
        draft.write_bytes(content)
        draft.replace(folder / name)
