"""The process that serves one tool call. It reads one request, and writes lines of progress and then the answer."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from polynb.checker.options import Progress

_PROGRESS_SECONDS = 0.5


class Request(msgspec.Struct, frozen=True):
    words: str
    arguments: dict[str, Any]


class Said(msgspec.Struct, frozen=True, tag=True):
    progress: str


class Answer(msgspec.Struct, frozen=True, tag=True):
    """`text` is one JSON object."""

    text: str
    remark: str | None = None


def failure(verdict: str, exit_code: int, message: str) -> Answer:
    import json

    return Answer(json.dumps({"verdict": verdict, "exit": exit_code, "error": message}))


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Whatever a command or a library prints must not pass for an answer.
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: Said | Answer) -> None:
        channel.write(msgspec.json.encode(message) + b"\n")
        channel.flush()

    import_module("polynb.commands.registry").offered()  # while no call is waiting
    if line := sys.stdin.buffer.readline():
        threading.Thread(target=_stop_when_left, daemon=True).start()
        send(_answer(msgspec.json.decode(line, type=Request), send))


def _stop_when_left() -> None:
    """The server closes our input to cancel, and so does its death. A command stops as it does for Ctrl-C."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


def _answer(request: Request, send: Callable[[Said], None]) -> Answer:
    from polynb.commands import Door, UsageError, registry
    from polynb.mcp.fence import Fence, Trespass
    from polynb.views.words import progress_text

    last = time.monotonic()

    def show(progress: "Progress") -> None:
        nonlocal last
        if time.monotonic() - last >= _PROGRESS_SECONDS:
            last = time.monotonic()
            send(Said(progress_text(progress)))

    try:
        fence = Fence(Path())
        fence.check(registry.offered()[request.words], request.arguments)
        fence.raise_for_good()
        outcome = registry.call(request.words, request.arguments, Door(progress=show, agent=True))
        return Answer(outcome.text, outcome.remark and outcome.remark.encode(errors="backslashreplace").decode())
    except Trespass as trespass:
        return failure("REFUSED", 2, str(trespass))
    except UsageError as misuse:
        return failure("USAGE", 64, str(misuse))
    except (KeyboardInterrupt, MemoryError) as stop:
        return failure("INCONCLUSIVE", 2, "out of memory" if isinstance(stop, MemoryError) else "interrupted")
    except Exception as fault:
        if os.environ.get("POLY_TRACEBACK"):
            sys.excepthook(*sys.exc_info())
        return failure("ERROR", 4, f"polynb itself failed, so there is no verdict ({type(fault).__name__}: {fault})")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


if __name__ == "__main__":
    try:
        main()
    except (BrokenPipeError, KeyboardInterrupt):  # the call was cancelled
        os._exit(0)
