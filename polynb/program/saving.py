"""Turns a program into a project: its sources, data files, handlers and manifest."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from polynb.model.modules import Model
from polynb.program.handler_source import written_out
from polynb.project import Document
from polynb.project import manifest as listing
from polynb.project.document import Unusable
from polynb.project.files import read_source, sources_in
from polynb.project.outline import module_name, outline
from polynb.syntax.tokens import END, scan
from polynb.trust.certificate_files import data_files, read_file
from polynb.trust.certificate_handlers import require_kind, require_signature
from polynb.trust.digests import digest_of_bytes
from polynb.trust.files import json_bytes, read_json, replace_file
from polynb.trust.founding import init
from polynb.trust.home import Folder
from polynb.trust.leaks import refuse_secrets
from polynb.trust.manifest import MANIFEST, read_manifest

Handlers = Mapping[str, Callable[..., object] | str]
# The digest of each file as `save` last wrote it. One that still has it holds nothing of the user's.
_SAVED = ".poly/saved.json"


class Saving:
    """All is worked out first, so that a refusal has written nothing."""

    def __init__(self, root: Path, documents: list[Document], model: Model, handlers: Handlers) -> None:
        self._root = root
        self._files: dict[str, bytes] = {}
        self._sources: list[str] = []
        self._bindings: dict[str, str] = {}
        self._packages: set[str] = set()
        homes = _homes(root)
        for document in documents:
            self._add_source(document, model, homes)
        for kind, handler in handlers.items():
            require_kind(model, kind)
            self._bindings[kind] = self._add_handler(handler)

    def write(self, *, anchor: Folder | None, person: str | None, overwrite: bool) -> None:
        root = self._root
        saved = read_json(root / _SAVED, dict[str, str], "a list of saved files") if (root / _SAVED).exists() else {}
        there = {path: read_file(root / path) for path in self._files if os.path.lexists(root / path)}
        changed = {path: content for path, content in self._files.items() if there.get(path) != content}
        theirs = [path for path in changed if path in there and digest_of_bytes(there[path]) != saved.get(path)]
        if theirs and not overwrite:
            raise FileExistsError(
                f"nothing was saved, as work in {root} would be lost: {', '.join(theirs)}. "
                "Choose another folder, or pass overwrite=True"
            )
        for path, content in changed.items():
            refuse_secrets(path, content)
        if os.path.lexists(root / MANIFEST):
            read_manifest(root, anchor)
        else:
            init(root, anchor, person=person)
        for path, content in changed.items():
            replace_file(root / path, content)
        replace_file(root / _SAVED, json_bytes(saved | {path: digest_of_bytes(c) for path, c in changed.items()}))
        self._extend_manifest(anchor)

    def _add(self, path: str, content: bytes) -> None:
        if self._files.setdefault(path, content) != content:
            raise ValueError(f"two different files would both be saved as {path}; rename one of them")

    def _add_source(self, document: Document, model: Model, homes: Mapping[str | None, str]) -> None:
        module = module_name(document.text) or ""
        path = homes.get(module) or _file_name(document, module)
        is_cell = document.origin.cell is not None
        if path.endswith(".py") and not document.embedded:
            raise ValueError(f"{module} is written in Python in {path}, so poly text cannot take its place")
        text = document.written if path.endswith(".py") else document.text
        text = text.strip("\n") + "\n" if is_cell else text
        named = (each.path for own in model.modules if own.name == module for each in data_files(own))
        moved = {name: new for name in named if (new := self._add_data(name, document, path)) != name}
        text = _renamed(text, moved) if moved else text
        if not (module in homes and read_source(self._root / path).written == text):
            self._add(path, text.encode())
        self._sources.append(path)

    def _add_data(self, name: str, document: Document, source: str) -> str:
        """Gives the name that the saved source must use, which differs if `../` would lead out of the project."""
        origin, beside = (document.folder or Path()) / name, (self._root / source).parent
        target = Path(os.path.normpath(beside / name))
        if not target.is_relative_to(self._root):
            if target.resolve() == origin.resolve():
                return name
            if document.embedded or os.path.isabs(name):
                raise ValueError(
                    f"{module_name(document.text)} names {name}, which would lie outside the project; "
                    "move it beside the source"
                )
            name = "/".join(part for part in Path(os.path.normpath(name)).parts if part != "..")
            target = beside / name
        self._add(target.relative_to(self._root).as_posix(), read_file(origin))
        return name

    def _add_handler(self, handler: Callable[..., object] | str) -> str:
        if isinstance(handler, str):
            file, _, name = handler.rpartition(":")
            path = Path(os.path.abspath(self._root / file))
            if not (name.isidentifier() and path.is_relative_to(self._root) and path.is_file()):
                raise ValueError(f'{handler!r:.200} is not "FILE:FUNCTION" of a file in {self._root}')
            return f"{path.relative_to(self._root).as_posix()}:{name}"
        if not callable(handler):
            raise TypeError(f'a handler is a function or "FILE:FUNCTION", not {handler!r:.80}')
        name = getattr(handler, "__name__", "")
        require_signature(handler, f"`{name}`")
        home = Path(getattr(inspect.getmodule(handler), "__file__", None) or os.devnull).resolve()
        if home.parent == self._root / "handlers" and getattr(handler, "__qualname__", None) == name:
            return f"handlers/{home.name}:{name}"
        written = written_out(handler, self._root)
        self._add(f"handlers/{written.name}.py", written.text.encode())
        self._packages |= written.packages
        return f"handlers/{written.name}.py:{written.name}"

    def _extend_manifest(self, anchor: Folder | None) -> None:
        """It only adds, and binds the kinds that were given."""
        path, manifest = self._root / MANIFEST, read_manifest(self._root, anchor)
        listed = {*(os.path.relpath(each, self._root) for each in listing.read_manifest(self._root).sources)}
        files, certified = (each.rpartition(":")[0] for each in self._bindings.values()), manifest.handler_files()
        more = {
            "modules": [each for each in self._sources if each not in listed],
            "handlers": [each for each in dict.fromkeys(files) if each not in certified],
            "handlerPackages": sorted(self._packages.difference(manifest.handler_packages)),
        }
        before = read_json(path, dict[str, Any], "a project manifest")
        after = before | {field: [*before.get(field, ()), *added] for field, added in more.items() if added}
        if self._bindings:
            after["run"] = before.get("run", {}) | {"handlers": {**manifest.run.handlers, **self._bindings}}
        if after != before:
            replace_file(path, json_bytes(after))


def _renamed(text: str, moved: Mapping[str, str]) -> str:
    """`text` with the new name of each data file that has moved."""
    pieces, kept, before = [], 0, scan(text, 0)
    while (token := scan(text, before.end)).kind != END:
        names_a_file = token.kind == "STRING" and before.text in ("prices", "calibration")
        if names_a_file and (new := moved.get(json.loads(token.text, strict=False))):
            pieces += [text[kept : token.start], json.dumps(new, ensure_ascii=False)]
            kept = token.end
        before = token
    return "".join([*pieces, text[kept:]])


def _homes(root: Path) -> dict[str | None, str]:
    """The file of each module that the folder has already."""
    with suppress(Unusable):
        sources = listing.read_manifest(root).sources if listing.has_manifest(root) else sources_in(root)
        inside = (each for each in sources if each.resolve().is_relative_to(root))
        return {module_name(read_source(each).text): os.path.relpath(each, root) for each in inside}
    return {}


def _file_name(document: Document, module: str) -> str:
    if document.embedded:
        return f"{module}.py"
    own = outline(document.text)
    if own.policies and not own.runs and module.endswith("_policy"):
        return f"{module.removesuffix('_policy')}.policy.poly"
    return f"{module}.poly"
