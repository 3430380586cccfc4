"""Puts a build and its certificate in place together, or leaves the earlier pair."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from polynb.trust.certificate import FILE
from polynb.trust.errors import Refusal

BUILD = "build"


def install(folder: Path, artefacts: Mapping[str, bytes], certificate: bytes) -> None:
    """`folder` is the project's .poly. All is written beside the old pair first, so only renames follow."""
    try:
        folder.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".admitting-", dir=folder))
        try:
            for path, content in {**{f"{BUILD}/{p}": c for p, c in artefacts.items()}, FILE: certificate}.items():
                _write(draft / path, content)
            _swap(folder, draft)
        finally:
            # It still holds the only copy of the earlier build if that could not be put back.
            if (folder / BUILD).exists() or not (draft / "earlier").exists():
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise Refusal(f"the build and its certificate could not be written in {folder}: {error.strerror}") from error


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _swap(folder: Path, draft: Path) -> None:
    """The certificate's rename commits. Until then any failure, an interrupt included, puts the earlier build back."""
    build, new, earlier = folder / BUILD, draft / BUILD, draft / "earlier"
    try:
        if os.path.lexists(build):
            build.rename(earlier)
        new.rename(build)
        (draft / FILE).replace(folder / FILE)
    except BaseException:
        if (draft / FILE).exists():
            if not new.exists():
                build.rename(new)
            if os.path.lexists(earlier):
                earlier.rename(build)
        raise
