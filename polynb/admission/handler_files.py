"""Finds the handler code that a certificate covers: the manifest's files, and each project file that they import.

Each file is read once, parsed and linted, and never run.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from polynb.admission.lint import lint
from polynb.admission.obstacles import Obstacles
from polynb.diagnostics import Code
from polynb.trust.certificate_files import package_digest, read_file
from polynb.trust.certificate_imports import Name, home_of, is_given, paths_of
from polynb.trust.errors import Refusal
from polynb.trust.manifest import Manifest


class HandlerCode(NamedTuple):
    files: dict[str, bytes]  # by path in the project
    packages: dict[str, str]  # the digest of each


def handler_code(manifest: Manifest, obstacles: Obstacles) -> HandlerCode:
    files: dict[str, bytes] = {}
    packages: dict[str, str] = {}
    paths: list[str] = []
    with obstacles.noting():
        paths += manifest.handler_files()
    for path in paths:  # it grows
        with obstacles.noting():
            _require_inside(manifest, path)
            files[path] = read_file(manifest.root / path, Code.HANDLER_NOT_CERTIFIABLE)
            imported = _examine(manifest, path, _parsed(path, files[path]), obstacles)
            paths += [each for each in dict.fromkeys(imported) if each not in paths]
    for name in _packages(manifest):
        with obstacles.noting():
            if (digest := package_digest(name)) is None:
                raise _unpinned(
                    f"`handlerPackages` lists {name!r}, and no such package is installed; "
                    "list each by the name that follows `import`"
                )
            packages[name] = digest
    return HandlerCode(dict(sorted(files.items())), packages)


def _packages(manifest: Manifest) -> list[str]:
    """Importing any part of a package runs its top, so the whole of it is pinned."""
    return sorted({name.partition(".")[0] for name in manifest.handler_packages})


def _examine(manifest: Manifest, path: str, tree: ast.Module, obstacles: Obstacles) -> list[str]:
    """Notes what is wrong with the file, and gives the project files that it imports."""
    for line, code, message in lint(tree):
        obstacles.add(f"{path}:{line} {message}", code)
    imported = list(_files_along(manifest, tuple(path.split("/")[:-1])))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            with obstacles.noting():
                imported += (each for name in _modules(manifest, path, node) for each in _files_along(manifest, name))
    return imported


def _parsed(path: str, content: bytes) -> ast.Module:
    if not path.endswith(".py") or "." in path.removesuffix(".py"):
        raise _unpinned(f"{path} cannot be imported: a handler file ends in .py, and its path has no other dot")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content, path)
            compile(tree, path, "exec", dont_inherit=True)  # some mistakes show only here
    except SyntaxError as error:
        raise _unpinned(f"{path}:{error.lineno or 1} is not valid Python: {error.msg}") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise _unpinned(f"{path} is not valid Python: {error or 'it nests too deeply'}") from error
    return tree


def _modules(manifest: Manifest, path: str, node: ast.Import | ast.ImportFrom) -> Iterator[Name]:
    """The project's modules that the statement may load. What follows `from … import` need not be one."""

    def exists(name: Name) -> bool:
        root = manifest.root
        return any((root / each).is_file() for each in paths_of(name)) or any(root.joinpath(*name).glob("**/*.py"))

    place, folder = f"{path}:{node.lineno}", tuple(path.split("/")[:-1])
    level = node.level if isinstance(node, ast.ImportFrom) else 0
    for written in [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]:
        parts = tuple(filter(None, written.split(".")))
        if level > len(folder) + 1:
            raise _unpinned(f"{place} imports from outside the project; move that code into it")
        if not level and is_given(parts[0], _packages(manifest)):
            continue
        home = folder[: len(folder) + 1 - level] if level else home_of(parts[0], path, exists)
        if home is None:
            raise _unpinned(
                f"{place} imports `{parts[0]}`, which is no file of the project; "
                "if it is a package, list it under `handlerPackages` in poly.json"
            )
        if not exists(name := (*home, *parts)):
            raise _unpinned(f"{place} imports `{written}`, and the project has no {paths_of(name)[1]}")
        yield name
        if isinstance(node, ast.ImportFrom):
            yield from ((*name, each.name) for each in node.names)


def _files_along(manifest: Manifest, name: Name) -> Iterator[str]:
    """Importing a module runs the `__init__.py` of each package above it."""
    for length in range(1, len(name) + 1):
        yield from [each for each in paths_of(name[:length]) if (manifest.root / each).is_file()][:1]


def _require_inside(manifest: Manifest, path: str) -> None:
    if not (manifest.root / path).resolve().is_relative_to(manifest.root):
        raise _unpinned(f"{path} lies outside the project; move it in")


def _unpinned(message: str) -> Refusal:
    return Refusal(message, Code.HANDLER_NOT_CERTIFIABLE)
