"""Runs one command in a process of its own, so that it can be ended at once and takes its memory with it.

The request is a line of JSON on standard input, and each answer is a line on standard output.
"""

import os
import sys
import threading
from typing import Any

import msgspec
from msgspec import Struct

from polynb.commands import Door, UsageError
from polynb.lsp.problems import Checked, checked
from polynb.project.files import unsaved
from polynb.views.words import progress_text


class Request(Struct, frozen=True):
    words: str
    arguments: dict[str, Any]
    texts: dict[str, str] = {}  # by real path, in place of the files


class Working(Struct, frozen=True, tag=True):
    words: str


class Done(Struct, frozen=True, tag=True):
    output: str
    checked: Checked | None = None


class Failed(Struct, frozen=True, tag=True):
    cause: str
    misuse: bool = False


Answer = Working | Done | Failed


def main() -> None:
    from polynb.commands.registry import call

    # Whatever a command prints must not pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(answer: Answer) -> None:
        answers.write(msgspec.json.encode(answer) + b"\n")
        answers.flush()

    request = msgspec.json.decode(sys.stdin.buffer.readline(), type=Request)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        with unsaved(request.texts):
            outcome = call(request.words, request.arguments, Door(lambda step: say(Working(progress_text(step)))))
        say(Done(outcome.text, checked(outcome.report) if outcome.report and request.words == "check" else None))
    except UsageError as misuse:
        say(Failed(str(misuse), misuse=True))
    except Exception as failure:
        say(Failed(f"polynb itself failed ({type(failure).__name__}: {failure})"))


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
