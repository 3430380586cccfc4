"""The `poly` command: streams, progress and exit codes around `polynb.commands`."""

import atexit
import gc
import io
import os
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from pathlib import Path

    from polynb.checker.options import Progress

EXIT_INCONCLUSIVE = 2
EXIT_ERROR = 4
EXIT_USAGE = 64

_QUIET_SECONDS = 0.5
# Importing and compiling make many objects and little garbage. At Python's 700, collecting is a tenth of a check.
_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def main(arguments: Sequence[str] | None = None) -> int:
    # Nothing here multiplies matrices, and each BLAS thread reserves memory that a search could use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:
        arguments = sys.argv[1:]
        # The process ends with the command. Python would look for garbage first, for a quarter of a short check.
        atexit.register(gc.freeze)
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return _fail(arguments, "INCONCLUSIVE", EXIT_INCONCLUSIVE, "interrupted")
    except MemoryError:
        return _fail(arguments, "INCONCLUSIVE", EXIT_INCONCLUSIVE, "out of memory")
    except Exception as failure:
        # Importing it here would slow each start, or fail again where our imports have just failed.
        if (errors := sys.modules.get("polynb.cluster.errors")) and isinstance(failure, errors.ClusterError):
            return _fail(arguments, "ERROR", EXIT_ERROR, str(failure))
        if os.environ.get("POLY_TRACEBACK"):
            raise
        cause = f"{type(failure).__name__}: {failure}"
        message = f"polynb itself failed, so there is no verdict ({cause}); POLY_TRACEBACK=1 shows where"
        return _fail(arguments, "ERROR", EXIT_ERROR, message)
    finally:
        gc.set_threshold(*thresholds)


def _run(arguments: Sequence[str]) -> int:
    from polynb.commands import Door, UsageError, run

    line = _ProgressLine(sys.stderr) if sys.stderr and sys.stderr.isatty() else None
    try:
        outcome = run(arguments, Door(progress=line.show if line else None, serve=_serve))
    except UsageError as misuse:
        return _fail(arguments, "USAGE", EXIT_USAGE, str(misuse))
    finally:
        if line:
            line.erase()
    if outcome.remark:
        _complain(outcome.remark)
    if outcome.text and (failure := _write(sys.stdout, outcome.text)):
        _complain(f"the output could not be written: {failure.strerror}")
        return EXIT_ERROR
    return outcome.exit_code


def _serve(name: str, project: "Path | None") -> int:
    if name == "mcp":
        from polynb.mcp.server import serve

        return serve(project)
    from polynb import lsp

    if project is not None:
        os.chdir(project)
    return lsp.serve()


def _fail(arguments: Sequence[str], result: str, exit_code: int, message: str) -> int:
    _complain(message)
    if "--json" in arguments:
        import json

        _write(sys.stdout, json.dumps({"verdict": result, "exit": exit_code, "error": message}, indent=2))
    return exit_code


def _complain(message: str) -> None:
    # This runs when our own imports have failed too, so it uses none of them.
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in " ".join(message.split("\n")))
    _write(sys.stderr, f"poly: {shown}")


def _write(stream: TextIO | None, text: str) -> OSError | None:
    """The failure, if any. A reader that has left, as `head` does, is none."""
    if stream is None:
        return None
    try:
        print(text, file=stream, flush=True)
    except OSError as failure:
        # Python flushes again as it exits, and would fail loudly.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return None if isinstance(failure, BrokenPipeError) else failure
    return None


class _ProgressLine:
    """One line that is written over, and erased at the end."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._began = time.monotonic()
        self._length = 0

    def show(self, progress: "Progress") -> None:
        from polynb.views.words import progress_text

        if time.monotonic() - self._began >= _QUIET_SECONDS:
            columns = os.get_terminal_size(self._terminal.fileno()).columns or 80
            # Room is left for the `^C` that the terminal echoes, since a line that wraps cannot be erased.
            self._overwrite(progress_text(progress)[: max(1, columns - 3)])

    def erase(self) -> None:
        if self._length:
            self._overwrite(" " * (self._length + len("^C")))
            print(end="\r", file=self._terminal, flush=True)

    def _overwrite(self, text: str) -> None:
        print("\r" + text.ljust(self._length), end="", file=self._terminal, flush=True)
        self._length = len(text)
