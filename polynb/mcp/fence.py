"""Keeps an agent's call inside its project, and away from what trust rests on."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from polynb.commands.registry import Entry
from polynb.commands.traits import Mark
from polynb.trust.addresses import address_of, is_postgres, without_password
from polynb.trust.home import find_home, real

_MANIFEST = "poly.json"
_PACKAGE = real(Path(__file__).parents[1])
_READ_ONLY_INPUTS = ("project", "build", "certificate", "import", "transcripts")
_TRUSTED_FOLDERS = ("keyrings", "accepted", "adjudications", "verdicts")
_TRUSTED_ENDINGS = (".pem", ".sig.json")
# These open what their caller names, so the caller is the one to judge.
_GO_BETWEENS = ("pathlib", "os", "glob", "shutil", "tempfile", "contextlib", "codecs", "tokenize", "_pyio")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Trespass(BaseException):
    """It is no Exception, since a search that took it for an unreadable file could go on and give a false CLEAN."""


class Fence:
    """`check` judges a call's arguments. Once raised, the fence also judges each file that polynb goes on to open."""

    def __init__(self, root: Path) -> None:
        self.root, self._home = real(root), find_home().folder
        installed = [*map(sysconfig.get_path, ("stdlib", "platstdlib")), *site.getsitepackages(), *sys.path]
        self._libraries = [real(each) for each in installed if each]
        self._judging = ContextVar("judging", default=False)  # judging opens files too

    def check(self, entry: Entry, arguments: Mapping[str, object]) -> None:
        inputs = entry.inputs()
        for name, value in entry.converted(arguments).items():
            if Mark.STORE in inputs[name].marks:
                self._check_store(value)
            elif inputs[name].holds_paths:
                for path in value if isinstance(value, list | tuple) else [value]:
                    self._inside(path)
                    if not inputs[name].positional and name not in _READ_ONLY_INPUTS:
                        self._check_destination(path)

    def raise_for_good(self) -> None:
        """Python cannot take an audit hook away again, so this is for a process that serves one call."""
        sys.addaudithook(self._audit)

    def _check_store(self, address: str) -> None:
        """No audit event tells of a database's connection, so only the server that the manifest names may pass."""
        if is_postgres(address):
            if ("store", address) not in _strings_of(self.root / _MANIFEST):
                raise Trespass(f"an agent may use only the database that {_MANIFEST} names; leave the store out")
            return
        scheme, _, path = address_of(address).partition(":")
        if scheme != "sqlite" or "\0" in path or not path:
            shown = without_password(address)
            raise Trespass(f"a store is `sqlite:PATH` or a path inside the project, not {shown!r:.80}")
        self._store(os.path.expanduser(path))

    def _check_destination(self, path: Path) -> None:
        self._unguarded(path)
        if any(part.startswith(".") for part in self._inside(path).relative_to(self.root).parts):
            raise Trespass(f"{path} is a hidden file or in a hidden folder, where an agent may not write")
        if self._is_named(self._inside(path), ("certificate", "store", "approvals", "handlers")):
            raise Trespass(f"{path} is named by {_MANIFEST}, so an agent may not write it")

    def _inside(self, path: str | Path) -> Path:
        target = real(self.root / path)
        if not target.is_relative_to(self.root):
            raise Trespass(f"{path} lies outside the project, {self.root}")
        if target.is_relative_to(self._home):
            raise Trespass(f"{path} lies in the folder of keys and anchors")
        return target

    def _unguarded(self, path: str | Path) -> None:
        """Both the name and what it leads to count, since either may be what is replaced."""
        target, given = self._inside(path), self.root / path
        for each in (target, self._inside(given.parent) / given.name if target != self.root else target):
            parts = [part.casefold() for part in each.relative_to(self.root).parts]
            if not parts or any(part == ".poly" for part in parts[:-1]):
                continue
            held = (folder for folder in (each, *each.parents) if folder.name.casefold() in _TRUSTED_FOLDERS)
            if (
                parts[-1] in (_MANIFEST, "assumptions.json")
                or parts[-1].endswith(_TRUSTED_ENDINGS)
                or ".git" in parts
                or any(folder.is_relative_to(self.root) and (folder.parent / _MANIFEST).exists() for folder in held)
                or self._is_named(each, ())
            ):
                raise Trespass(f"{path} is a manifest, a key or a signed record, which an agent may not write")

    def _is_named(self, target: Path, fields: tuple[str, ...]) -> bool:
        """Whether a manifest above it is a link to it, or has it as a key or under one of `fields`."""
        for folder in (each for each in target.parents if each.is_relative_to(self.root)):
            if real(folder / _MANIFEST) == target:
                return True
            for field, text in _strings_of(folder / _MANIFEST):
                if "\0" in text or not (text.startswith("file:") or field in fields):
                    continue
                named = real(folder / text.removeprefix("file:").removeprefix("sqlite:"))
                if (named != folder and target.is_relative_to(named)) or (field == "handlers" and _fits(target, named)):
                    return True
        return False

    def _store(self, path: str) -> None:
        if path.startswith("file:"):
            path = unquote(urlsplit(path).path)
        if path != ":memory:":
            self._unguarded(path)

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if not event.startswith(("open", "os.", "shutil.", "sqlite3.")) or self._judging.get():
            return
        self._judging.set(True)
        try:
            if event == "sqlite3.connect":
                self._store(os.fsdecode(given[0]))
            elif (caller := _caller(sys._getframe(1))).startswith("polynb."):
                for path, writes in _touched(event, given):
                    if "\0" not in path:  # the call itself refuses such a name
                        self._judge(path, writes, caller.split(".")[1])
        finally:
            self._judging.set(False)

    def _judge(self, path: str, writes: bool, package: str) -> None:
        # Where polynb names a file of its own, no link and no `..` leads there.
        plain = Path(path) if Path(path) == real(path) else None
        at_home = plain is not None and package == "trust" and plain.is_relative_to(self._home)
        if at_home and not (writes and Path(path).is_relative_to(self._home / "keys")):
            return
        if writes:
            self._unguarded(path)
            return
        ours = [_PACKAGE]
        if package not in ("project", "compiler", "embed"):  # these read what a source or a manifest names
            ours += [Path("/proc"), Path("/sys"), *self._libraries]
        inside = Path(os.path.abspath(path)).is_relative_to(self.root) or not os.path.isabs(path)
        if inside or not any(map(real(path).is_relative_to, ours)):
            self._inside(path)


def _fits(target: Path, pattern: Path) -> bool:
    return target.suffix == ".py" and target.exists() and target.match(str(pattern))


def _caller(frame: FrameType | None) -> str:
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")) if frame else ""


def _touched(event: str, given: tuple[Any, ...]) -> Iterator[tuple[str, bool]]:
    """Each path that an event names, and whether it is written. One beside a folder's descriptor is in that folder."""
    match event, given:
        case "open", (path, _, flags):
            found = [(path, bool(flags & _WRITING))]
        case "os.listdir" | "os.scandir", (path,):
            found = [(path or ".", False)]
        case "os.rename" | "os.link" | "os.symlink", (source, target, *_):
            found = [(source, True), (target, True)]
        case ("os.remove" | "os.rmdir", (path, -1 | None)) | ("shutil.rmtree" | "os.truncate" | "os.chmod", (path, *_)):
            found = [(path, True)]
        case "os.mkdir", (path, *_) if not os.path.isdir(path):
            found = [(path, True)]
        case _:
            found = []
    return ((os.fsdecode(path), writes) for path, writes in found if not isinstance(path, int))


def _strings_of(manifest: Path) -> Iterator[tuple[str, str]]:
    """With the field that holds each. A manifest that is not valid still guards what it names."""

    def walk(field: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, str):
            yield field, value
        elif isinstance(value, dict | list):
            for name, each in value.items() if isinstance(value, dict) else ((field, each) for each in value):
                yield from walk(name, each)

    try:
        if manifest.is_file():
            yield from walk("", json.loads(manifest.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return
