"""Stands between one attempt's capabilities and the transports."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NoReturn, TypeVar

from sqlalchemy import Connection

from polynb.model.machines import Target
from polynb.runtime import pending
from polynb.runtime.capabilities.errors import CapabilityRefused, OutOfBounds, TransportError
from polynb.runtime.endings import Attempt
from polynb.runtime.errors import PermanentError
from polynb.runtime.kernel import Kernel
from polynb.runtime.locks import Of

T = TypeVar("T")
# What is known of a write. After `answered`, only the handler can tell from the answer whether the target acted.
Fate = Literal["unclear", "acted", "answered", "refused"]
_LONGEST_CALL_SECONDS = 7 * 86_400.0  # a longer wait overflows the system's timers
_log = logging.getLogger("polynb")


class Write:
    fate: Fate = "unclear"


class Guard:
    def __init__(self, kernel: Kernel, attempt: Attempt) -> None:
        self.kernel, self.attempt = kernel, attempt
        self.ended = False
        self._writes: list[Write] = []
        self._key_used = threading.Lock()  # taken once, and never released

    @property
    def may_have_acted(self) -> bool:
        """Even if the handler says that the target refused, which can be true only of its last call."""
        return any(each.fate in ("unclear", "acted") for each in self._writes)

    def refuse(self, call: str, reason: str, message: str) -> NoReturn:
        self.kernel.audit("capability", reason, f"{call} by the intent {self.attempt.intent}")
        self._tell(f"{call}: {message}")
        raise CapabilityRefused(f"{call}: {message}") from None

    @contextmanager
    def judging(self, call: str) -> Iterator[None]:
        try:
            yield
        except OutOfBounds as fault:
            self.refuse(call, fault.reason, str(fault))

    def seconds_left(self, call: str) -> float:
        """Refuses an attempt that is over, by its own clock or by another worker's."""
        if self.ended:
            self.refuse(call, "ended", "the attempt that was given this capability has ended")
        with self.kernel.store.reading() as connection:
            holds = self._leased(pending.find_intent(connection, self.attempt.intent))
        if not holds or (left := self.attempt.deadline - self.kernel.now()) < 0:
            self._time_out(call)
        return min(max(left, 1) / 1000, _LONGEST_CALL_SECONDS)

    def granted(self, call: str, kind: str, *labels: str) -> list[Target]:
        effect = self.attempt.effect
        if set(labels).isdisjoint(effect.labels):
            self.refuse(call, "not-granted", f"`{effect.name}` lacks the label `{'` or `'.join(labels)}`")
        targets = [each for each in effect.targets if each.kind == kind]
        if not targets:
            self.refuse(call, "outside-targets", f"`{effect.name}` has no `{kind}` target")
        return targets

    def named(self, call: str, name: object, kind: str, label: str) -> str:
        """The target's own text, so that what was judged is what is passed on."""
        names = [each.address for each in self.granted(call, kind, label)]
        if name not in names:
            self.refuse(call, "outside-targets", f"it takes only {', '.join(map(repr, names))}")
        return names[names.index(name)]

    def transport(self, call: str, name: str) -> Any:
        if name not in self.kernel.transports:
            self.fail(call, f'there is no `{name}` transport; pass `transports={{"{name}": …}}` to `polynb.load`')
        return self.kernel.transports[name]

    def use_key(self, call: str) -> None:
        if not self._key_used.acquire(blocking=False):
            self.refuse(call, "second-write", "a keyed effect has one key, so an attempt may write only once")

    def forbid_retry(self, call: str) -> None:
        """Committed before the call, so that it holds after a crash too."""
        self.seconds_left(call)

        def forbid(connection: Connection) -> bool:
            intent = pending.find_intent(connection, self.attempt.intent)
            if intent is None or not self._leased(intent):
                return False
            intent.last_attempt = True
            pending.save_intent(connection, intent)
            return True

        if not self.kernel.store.beside(forbid, (Of.RUN, self.attempt.instance)):
            self._time_out(call)

    def begin_write(self) -> Write:
        self._writes.append(write := Write())
        return write

    def carry(self, call: str, exchange: Callable[[], T], write: Write | None = None) -> T:
        """Calls a transport. The text of a host's own error may hold a token, so only its class goes on."""
        for earlier in self._writes:
            if earlier.fate == "answered":  # and the handler went on, so that was no refusal
                earlier.fate = "acted"
        try:
            return exchange()
        except PermanentError:
            fault = None
        except TransportError as error:
            fault = str(error)
        except Exception as error:
            fault = f"the transport raised {type(error).__name__}"
        if fault is not None:
            self.fail(call, fault)
        if write:
            write.fate = "refused"
        raise PermanentError(f"{call}: the transport refused")

    def _leased(self, intent: pending.Intent | None) -> bool:
        return intent is not None and intent.lease == self.attempt.lease

    def _time_out(self, call: str) -> NoReturn:
        self.refuse(call, "timed-out", "this attempt has timed out")

    def fail(self, call: str, fault: str) -> NoReturn:
        self._tell(f"{call}: {fault}")
        raise TransportError(f"{call}: {fault}")

    def _tell(self, message: str) -> None:
        _log.warning("attempt %d of %r: %s", self.attempt.number, self.attempt.kind, message)


class Capability:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
