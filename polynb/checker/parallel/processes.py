"""A helper in a process of this machine.

The pools of `multiprocessing` and loky do not serve: they start Python with the current folder on its path, where a
file of the project under check can pass for a module and be run.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from polynb.checker.parallel.units import Unfit, Unit
from polynb.checker.refinement import Mismatch

_WORKER = Path(__file__).with_name("worker.py")
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from polynb.checker.parallel.worker import main; main(int(sys.argv[1]))"
)


class Process:
    def __init__(self, brief: bytes) -> None:
        self._brief, self._lock, self._closed = brief, threading.Lock(), False
        self._child: subprocess.Popen[bytes] | None = None
        self._talking = threading.Lock()

    def start(self) -> None:
        if not sys.executable or getattr(sys, "frozen", False):
            raise Unfit("there is no Python to start")
        path = [each for each in sys.path if isinstance(each, str) and os.path.isabs(each)]
        with self._lock:
            if self._closed:
                raise Unfit("the check has ended")
            try:
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, str(os.getpid()), *path, str(_WORKER.parents[3])],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C is for the parent, which then ends it
                )
            except Exception as error:  # a sandbox may refuse in any words
                raise Unfit(f"it cannot start: {error}") from error
        if self._ask(self._brief) != str(_WORKER):
            raise Unfit("it found another copy of polynb")

    def perform(self, unit: Unit) -> Any:
        if isinstance(answer := self._ask(unit), Mismatch):
            raise answer
        return answer

    def _ask(self, request: object) -> Any:
        assert self._child and self._child.stdin and self._child.stdout
        with self._talking:
            try:
                self._child.stdin.write(pickle.dumps(request))
                self._child.stdin.flush()
                return pickle.load(self._child.stdout)
            except Exception as error:  # half an answer can fail to load in any way
                raise Unfit(f"it has ended: {error!r}") from error

    @property
    def resident_bytes(self) -> int:
        with suppress(psutil.Error):
            if self._child and not self._closed:
                return int(psutil.Process(self._child.pid).memory_info().rss)
        return 0

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if child := self._child:
            child.kill()
            child.wait()
            with self._talking:
                for pipe in filter(None, (child.stdin, child.stdout)):
                    with suppress(OSError):
                        pipe.close()
