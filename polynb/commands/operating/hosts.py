"""Calls the function that `poly run --host` names. It is the host's own code, so no certificate covers it."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from polynb.commands.outcome import UsageError
from polynb.diagnostics import did_you_mean
from polynb.trust.errors import Refusal

if TYPE_CHECKING:
    from polynb.runtime.loading.loaded import Runtime

_MODULE = "poly_host"  # not `__main__`, so the file may also be a script
_NOT_PLAIN = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)


def call_host(runtime: Runtime, root: Path, reference: str) -> None:
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise UsageError(f"--host is FILE:FUNCTION, such as host.py:connect, not {reference!r:.80}")
    path = root / file
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"--host: {path} cannot be read: {error.strerror}") from error
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))  # as Python does for a script
    with _blaming(path, file):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    if not callable(function := vars(module).get(name)):
        near = did_you_mean(name, [each for each, value in vars(module).items() if inspect.isfunction(value)])
        raise UsageError(f"--host: {file} has no function `{name}`" + (f"; {near}" if near else ""))
    if any(is_one(inspect.unwrap(function)) for is_one in _NOT_PLAIN):
        raise UsageError(f"--host: `{name}` must be a plain function, with no `async` and no `yield`")
    with _blaming(path, file):
        function(runtime)
    if runtime._workers or runtime._closed:
        raise UsageError(f"--host: `{name}` must leave `start_workers` and `close` to the command")


@contextmanager
def _blaming(path: Path, shown: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # standard output is for the command's result
            yield
    except (Exception, SystemExit) as error:
        if os.environ.get("POLY_TRACEBACK"):
            traceback.print_exception(error)
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(path)]
        where = f"{shown}:{lines[-1]}" if lines else shown
        if isinstance(error, Refusal):
            raise Refusal(f"{where}: {error.message}", error.code) from error
        raise Refusal(f"{where} raised {type(error).__name__}: {error}") from error
