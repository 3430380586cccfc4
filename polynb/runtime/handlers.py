"""Runs a handler function as one attempt."""

from __future__ import annotations

import copy
import logging
import os
import traceback
from collections.abc import Callable
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import Any, NamedTuple

from polynb.runtime.capabilities.bundle import Capabilities
from polynb.runtime.capabilities.guard import Guard
from polynb.runtime.endings import Attempt, Declined, Ending, Performer, Returned, Unclear
from polynb.runtime.errors import PermanentError
from polynb.runtime.kernel import Kernel
from polynb.trust.errors import Refusal

_LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep
_log = logging.getLogger("polynb")


class Context(NamedTuple):
    intent_id: str
    attempt: int  # from 1


Handler = Callable[[Any, Capabilities, Context], object]


def performer_of(kernel: Kernel, handler: Handler) -> Performer:
    # Calling one of these runs none of its body, so the effect would end `ok` without having happened.
    if iscoroutinefunction(handler) or isgeneratorfunction(handler) or isasyncgenfunction(handler):
        raise Refusal(f"the handler `{handler.__name__}` must be a plain function, with no `async` and no `yield`")

    def perform(attempt: Attempt) -> Ending:
        guard, context = Guard(kernel, attempt), Context(attempt.intent, attempt.number)
        try:
            return Returned(handler(copy.deepcopy(attempt.payload), Capabilities(guard), context))
        except PermanentError:
            return Unclear("refused-after-write", final=True) if guard.may_have_acted else Declined()
        except (Exception, SystemExit) as error:
            # An exception's text may quote a body or a token, so only its class and its place are told.
            name, frames = type(error).__name__, traceback.extract_tb(error.__traceback__)
            place = next((each for each in reversed(frames) if not each.filename.startswith(_LIBRARY)), frames[-1])
            where = f"{place.filename}:{place.lineno}"
            _log.warning("attempt %d of %r raised %s at %s", attempt.number, attempt.kind, name, where)
            return Unclear(name)
        finally:
            guard.ended = True

    return perform
