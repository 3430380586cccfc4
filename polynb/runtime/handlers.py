"""Runs a handler function as one attempt."""

from __future__ import annotations

import copy
import logging
import traceback
from collections.abc import Callable
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import Any, NamedTuple

from polynb.runtime.capabilities import Capabilities
from polynb.runtime.endings import Attempt, Declined, Ending, Performer, Returned, Unclear
from polynb.runtime.errors import PermanentError
from polynb.runtime.kernel import Kernel
from polynb.trust.errors import Refusal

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
        context = Context(attempt.intent, attempt.number)
        try:
            return Returned(handler(copy.deepcopy(attempt.payload), Capabilities(kernel, attempt), context))
        except PermanentError:
            return Declined()
        except (Exception, SystemExit) as error:
            # An exception's text may quote a body or a token, so only its class and its place are told.
            name, place = type(error).__name__, traceback.extract_tb(error.__traceback__)[-1]
            where = f"{place.filename}:{place.lineno}"
            _log.warning("attempt %d of %r raised %s at %s", attempt.number, attempt.kind, name, where)
            return Unclear(name)

    return perform
