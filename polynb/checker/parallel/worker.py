"""The process of a helper. It reads a brief and then units from its input, and writes an answer to each."""

from __future__ import annotations

import gc
import os
import pickle
import sys
import threading
import time
from queue import SimpleQueue
from typing import Any, BinaryIO

_WATCH_SECONDS = 0.2


def main(parent: int) -> None:
    # Whatever a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = SimpleQueue[Any]()
    threading.Thread(target=_read, args=(sys.stdin.buffer, requests), daemon=True).start()
    if sys.platform != "win32":
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    gc.set_threshold(100_000)  # the work makes many objects and little garbage

    def answer(value: object) -> None:
        answers.write(pickle.dumps(value))
        answers.flush()

    from polynb.checker.parallel.desk import Desk

    desk = Desk(requests.get())
    gc.freeze()
    answer(__file__)
    while True:
        try:
            answer(desk.perform(requests.get()))
        except Exception as error:  # the parent does again whatever fails, and meets any fault of ours itself
            from polynb.checker.refinement import Mismatch

            if not isinstance(error, Mismatch):
                raise
            answer(error)


def _read(given: BinaryIO, requests: SimpleQueue[Any]) -> None:
    """The input ends when the parent does, however it ends."""
    try:
        while True:
            requests.put(pickle.load(given))
    finally:
        os._exit(0)


def _watch(parent: int) -> None:
    """A process that the parent forked may hold our input open after it."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(0)
