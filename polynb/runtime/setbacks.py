"""Logs what fails for the workers, which try each task again and again, without flooding the log."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

from polynb.runtime.errors import StoreError
from polynb.trust.errors import Refusal

GIVEN_UP = "attempts given up: %d; each counts as unclear once its lease runs out"
_QUIET_SECONDS = 60.0
_log = logging.getLogger("polynb")


class Setbacks:
    def __init__(self) -> None:
        self._told: dict[str, float] = {}  # when each message was last logged
        self._failing: set[Callable[[], object]] = set()

    def succeeds(self, task: Callable[[], object]) -> bool:
        """What a failed task left uncommitted is simply due again."""
        try:
            task()
        except Exception as error:
            self._tell(error)
            if isinstance(error, StoreError):
                self._failing.add(task)
            return False
        if self._failing == {task}:
            self._told.clear()
            _log.info("the store can be used again")
        self._failing.discard(task)
        return True

    def _tell(self, error: Exception) -> None:
        now = time.monotonic()
        self._told = {message: at for message, at in self._told.items() if now - at < _QUIET_SECONDS}
        if str(error) not in self._told:
            self._told[str(error)] = now
            _log.error("the workers will try again: %s", error, exc_info=not isinstance(error, StoreError | Refusal))
