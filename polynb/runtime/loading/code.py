"""Runs handler files from the bytes that were verified, and never from the disk or from bytecode.

Each runtime has its own copies of the modules, under a package name of their own. So two projects may both have a
handlers/valve.py, and neither meets a module of the host's.
"""

from __future__ import annotations

import builtins
import inspect
import itertools
import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from polynb.diagnostics import Code, did_you_mean
from polynb.trust.certificate_imports import Name, home_of, is_given, name_of, paths_of
from polynb.trust.errors import Refusal

_numbers = itertools.count(1)


class CertifiedCode:
    """To Python's import system, it is the finder and the loader of one package."""

    def __init__(self, root: Path, files: Mapping[str, bytes], packages: Collection[str]) -> None:
        self._root, self._files, self._packages = root, files, packages
        self._package = f"polynb_certified_{next(_numbers)}"
        self._folders = {(), *(tuple(path.split("/")[:at]) for path in files for at in range(path.count("/") + 1))}

    def function(self, reference: object) -> Callable[..., object]:
        """The function that `FILE:NAME` stands for."""
        if not isinstance(reference, str) or ":" not in reference:
            given = "a Python function" if callable(reference) else f"{reference!r:.80}"
            raise _uncertified(f'a handler is named as "handlers/FILE.py:FUNCTION" of a certified file, not by {given}')
        file, _, name = reference.rpartition(":")
        path = Path(os.path.relpath(os.path.join(self._root, file), self._root)).as_posix()
        if path not in self._files:
            hint = did_you_mean(path, list(self._files)) or "list it under `handlers` in poly.json, and admit again"
            raise _uncertified(f"{file!r:.200} is not a certified file; {hint}")
        members = vars(self._module(path))
        if not self._is_own(members.get(name)):
            near = did_you_mean(name, [each for each, value in members.items() if self._is_own(value)])
            fault = "is not a function of a certified file" if name in members else "is not defined"
            raise _uncertified(f"in {path}, {name!r:.80} {fault}" + (f"; {near}" if near else ""))
        function: Callable[..., object] = members[name]
        return function

    def close(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for name in [each for each in list(sys.modules) if each.partition(".")[0] == self._package]:
            del sys.modules[name]

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, *rest = fullname.split(".")
        if package != self._package or not self._has(name := tuple(rest)):
            return None
        # A package's search path stays empty, so no other finder can add a module to it.
        return ModuleSpec(fullname, self, loader_state=self._file(name), is_package=name in self._folders)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (path := module.__spec__.loader_state):
            module.__file__ = str(self._root / path)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": partial(self._import, path)}
            exec(compile(self._files[path], module.__file__, "exec", dont_inherit=True), vars(module))

    def _module(self, path: str) -> ModuleType:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        try:
            return import_module(".".join([self._package, *name_of(path)]))
        except (Exception, SystemExit) as error:
            said = str(error).replace(f"{self._package}.", "")
            raise Refusal(f"{path} raised {type(error).__name__} when it was imported: {said}") from error

    def _import(
        self, importer: str, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        home = None if level or is_given(top, self._packages) else home_of(top, importer, self._has)
        if home is None:
            return builtins.__import__(name, globals, locals, fromlist, level)
        within = ".".join([self._package, *home])
        module = builtins.__import__(f"{within}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{within}.{top}"]

    def _file(self, name: Name) -> str | None:
        return next((path for path in paths_of(name) if path in self._files), None)

    def _has(self, name: Name) -> bool:
        return name in self._folders or self._file(name) is not None

    def _is_own(self, value: object) -> bool:
        """A certified function counts under a decorator too."""
        layers = (value, inspect.unwrap(value)) if callable(value) else ()
        homes = (each.__globals__.get("__name__", "") for each in layers if inspect.isfunction(each))
        return any(home.partition(".")[0] == self._package for home in homes)


def _uncertified(message: str) -> Refusal:
    return Refusal(message, Code.HANDLER_NOT_CERTIFIED)
