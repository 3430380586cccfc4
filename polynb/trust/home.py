"""The folder, outside every project, that holds a user's anchors and private keys."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from polynb.trust.errors import Refusal
from polynb.trust.files import file_stem, refusing

Folder = str | os.PathLike[str]

USUAL = "~/.poly"


class Home(NamedTuple):
    """`is_test` says that it was passed through the API, and is not the user's own."""

    folder: Path
    is_test: bool = False

    @property
    def advice(self) -> str:
        return "pass an anchor folder that lies" if self.is_test else "set POLY_HOME to a folder"

    def key_file(self, key_id: str) -> Path:
        return self.folder / "keys" / f"{file_stem(key_id)}.pem"

    def expand(self, path: str, base: Path) -> Path:
        """A path as a manifest has it. `~/.poly` means this folder, so that one manifest serves on every machine."""
        if not path or not path.isprintable() or "PRIVATE KEY" in path:
            raise Refusal("a path is empty, or is not a path")
        if path.startswith(f"{USUAL}/"):
            return self.folder / path.removeprefix(f"{USUAL}/").lstrip("/")
        return base / os.path.expanduser(path)

    def make(self) -> None:
        with refusing(self.folder, "made"):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held from reading an anchor to writing it, so that no process undoes another's move. It does not nest."""
        import fcntl

        self.make()
        with refusing(self.folder / "lock", "written"):
            lock = (self.folder / "lock").open("a")
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def find_home(anchor: Folder | None = None) -> Home:
    if anchor is None:
        return Home(real(os.path.expanduser(os.environ.get("POLY_HOME") or USUAL)))
    if not isinstance(anchor, str | os.PathLike) or not os.fspath(anchor):
        raise TypeError(f"anchor must be the path of a folder, not {anchor!r:.80}")
    return Home(real(os.path.expanduser(anchor)), is_test=True)


def real(path: Folder) -> Path:
    return Path(os.path.realpath(path))
