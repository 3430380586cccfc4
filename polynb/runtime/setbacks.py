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
        self._cut_off = False

    def succeeds(self, task: Callable[[], object], *, always_reads: bool = False) -> bool:
        """What a failed task left uncommitted is due again. Only one that `always_reads` shows the store to be back."""
        try:
            task()
        except Exception as error:
            self._tell(error)
            self._cut_off |= always_reads and isinstance(error, StoreError)
            return False
        if always_reads and self._cut_off:
            self._cut_off = False
            self._told.clear()
            _log.info("the store can be used again")
        return True

    def _tell(self, error: Exception) -> None:
        now = time.monotonic()
        self._told = {message: at for message, at in self._told.items() if now - at < _QUIET_SECONDS}
        if str(error) not in self._told:
            self._told[str(error)] = now
            _log.error("the workers will try again: %s", error, exc_info=not isinstance(error, StoreError | Refusal))
