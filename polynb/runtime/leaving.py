"""Signs the journal of a runtime that was never closed, when it is collected or the interpreter exits."""

from __future__ import annotations

import atexit
import logging
import os
import weakref
from collections.abc import Callable

from polynb.runtime.databases.base import is_inside_any
from polynb.runtime.errors import StoreError
from polynb.trust.errors import Refusal

_log = logging.getLogger("polynb")


def when_left(runtime: object, sign: Callable[[], None]) -> Callable[[], object]:
    """`sign` must not refer to the runtime. Gives the function that calls it off."""
    return weakref.finalize(runtime, _sign, sign, os.getpid()).detach


def _sign(sign: Callable[[], None], process: int) -> None:
    if process != os.getpid():
        return
    if is_inside_any():  # the collector can strike anywhere, and this thread would wait for its own lock
        atexit.register(_sign, sign, process)
        return
    try:
        sign()
    except (StoreError, Refusal) as error:
        _log.warning("a runtime that was not closed has left its journal unsigned: %s", error)
