"""The moves that end pending work: by hand, by the clock, or by a bound handler."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import timedelta

from polynb.model import types as t
from polynb.model.host_types import result_parts
from polynb.model.machines import Effect
from polynb.program.limits import BadArgument
from polynb.program.simulation import samples
from polynb.program.simulation.driving import Driving, plain
from polynb.program.simulation.listing import Pending, Sort, listed
from polynb.program.simulation.results import what_is_read, with_items
from polynb.runtime import content, outbox, pending
from polynb.runtime.build import Build
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Answered, Attempt, Declined, Ending, Returned, Unclear
from polynb.runtime.events import once_key
from polynb.runtime.handlers import Handler, performer_of
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent
from polynb.runtime.waiting import Escalation, Waiting, all_waiting
from polynb.trust import records

Which = Pending | Waiting | Escalation | str | None

TIMED_OUT = "escalation-timeout"
_CALLS: tuple[Sort, ...] = ("effect", "retrieval", "decision")
_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_DURATION = re.compile(r"\s*([0-9]{1,16})\s*(ms|s|m|h|d)\s*")
_MOST_MOVES = 1000
_MOST_RECHECKS = 8  # more than the outbox machine allows


class Settling(Driving):
    """Work is named by its `Pending`, its name, its id or its `what`, which may be left out if only one fits."""

    def __init__(self, build: Build) -> None:
        super().__init__(build)
        self._listed: list[Pending] = []
        self._handlers: dict[str, Handler] = {}
        self._denials: dict[str, str] = {}  # the denied messages whose senders have yet to hear, with the reasons

    def pending(self) -> list[Pending]:
        return listed(self._kernel, self._denials)

    def propose(self, which: Which = None) -> None:
        """Has the gate hear one intent. It does so by itself after each move, unless `hold_gate` is set."""
        item = self._one(which, *_CALLS, "message")
        intent = self._intent(item)
        if intent is None or not self._awaits_the_gate(intent):
            raise ValueError(f"{item.name!r} does not wait for the gate")
        with self._move("propose", item.name):
            self._propose(intent)

    def settle(self, which: Which = None, result: object = None, *, twice: bool = False) -> None:
        """The handler returns `result`, with bodies as text and items as a list; by default, a sample.

        With `twice`, the same answer then comes a second time.
        """
        item = self._free(which, "effect", "retrieval")
        parts = result_parts(self._running(item.instance).machine, self._effect(item))
        result = what_is_read(parts, result, samples.sample if result is None else None)
        with self._move("settle", item.name, result if parts else None, twice=twice):
            self._end(item, Returned(with_items(parts, result, self.clock())), twice)

    def answer(
        self,
        which: Which = None,
        answer: t.Value = None,
        *,
        conf: int | Mapping[str, int] | None = None,
        margin: int | Mapping[str, int] | None = None,
        cites: list[t.Value] | None = None,
        twice: bool = False,
    ) -> None:
        """The model answers. By default `conf` is 1000, `margin` is `conf`, and it cites all that it was given."""
        item = self._free(which, "decision")
        answer, conf, margin, cites = plain([answer, conf, margin, cites])
        sure = t.CERTAIN if conf is None else conf
        given = Answered(
            answer, sure, sure if margin is None else margin, self._citable(item) if cites is None else cites
        )
        with self._move("answer", item.name, answer, conf=conf, margin=margin, cites=cites, twice=twice):
            self._end(item, given, twice)

    def fail(self, which: Which = None) -> None:
        """The target refuses for certain, as when a handler raises `PermanentError`."""
        item = self._free(which, *_CALLS)
        with self._move("fail", item.name):
            self._end(item, Declined())

    def lose(self, which: Which = None, *, final: bool = False) -> None:
        """The target may have acted, and no answer comes. A retry follows while attempts remain, unless it is `final`.

        A message is lost for good, which is an injected fault: the runtime loses none.
        """
        item = self._free(which, *_CALLS, "message")
        with self._move("lose", item.name, final=final):
            if item.sort != "message":
                self._end(item, Unclear("answer-lost", final))
            elif message := self._intent(item):
                body = {"what": "dead-letter", "intent": item.id, "to": item.to, "action": item.action, "lost": True}
                with self._kernel.commit(Commit.MESSAGE) as work:
                    work.append(work.known(item.instance), "observation", body)
                    pending.drop_intent(work.connection, message)

    def deliver(self, which: Which = None, *, twice: bool = False) -> None:
        """A message reaches its target; with `twice`, a copy follows. Of a denied one, the sender hears the denial."""
        item = self._free(which, "message")
        with self._move("deliver", item.name, twice=twice):
            if item.id in self._denials:
                self._tell_sender(item)
                return
            message = self._intent(item)
            self._attempt(item)
            if twice and message and not self._intent(item):
                self._deliver_again(item, message)

    def fire(self, which: Which = None) -> None:
        """A timer fires now, whatever the clock says."""
        item = self._one(which, "timer")
        with self._move("fire", item.name):
            outbox.fire(self._kernel, item.instance, item.what, early=True)

    def approve(self, record: object = None) -> str:
        """Approves an escalation, with a record that the throwaway key signs. Gives the intent's id."""
        item = self._escalated(record)
        subject = next(each.subject for each in self.escalations() if each.intent == item.id)
        with self._move("approve", item.name):
            return super().approve(records.sign("approval", subject, self._person, "simulated"))

    def deny(self, which: Which = None) -> None:
        """Nobody approves an escalation, so it times out now. The runtime knows no other refusal by a person."""
        item = self._escalated(which)
        with self._move("deny", item.name):
            outbox.advance(self._kernel, item.id, may_start=lambda _: False, early=True)

    def inject_denial(self, which: Which = None, *, timed_out: bool = False) -> None:
        """Takes it that the gate denies a message, whatever the policy says. `deliver` then tells the sender."""
        item = self._one(which, "message")
        with self._move("inject_denial", item.name, timed_out=timed_out):
            self._denials[item.id] = reason = TIMED_OUT if timed_out else "denied"
            self._note(item, "injected-denial", reason=reason)

    def advance(self, duration: int | str | timedelta) -> None:
        """Moves the clock by milliseconds, a timedelta or text such as "90s". Timers and escalations end on the way."""
        end = self.clock() + _milliseconds(duration, t.LARGEST_INTEGER - self.clock())
        for _ in range(_MOST_MOVES):
            timed = [each for each in self._waiting() if self._ends_by_itself(each) and each.due <= end]
            if not timed:
                self.clock.advance(end - self.clock())
                return
            first = min(timed, key=lambda each: each.due)
            self.clock.advance(max(first.due - self.clock(), 0))
            self._run(first)
        raise RuntimeError(f"the clock stopped at {self.clock():,} ms, after {_MOST_MOVES:,} moves; advance it again")

    def handle(self, kind: str, handler: Handler) -> None:
        """Binds a function `(payload, caps, ctx)` to a kind of effect. `run_until_idle` calls it."""
        machines = self._kernel.build.model.machines.values()
        kinds = sorted({effect.kind for machine in machines for effect in machine.effects})
        if kind not in kinds:
            raise BadArgument("kind", kind, f"the kind of an effect ({', '.join(kinds) or 'the program has none'})")
        if not callable(handler):
            raise BadArgument("handler", handler, "a function that takes (payload, caps, ctx)")
        self._kernel.performers[kind] = performer_of(self._kernel, handler)
        self._handlers[kind] = handler

    def run_until_idle(self, *, max_moves: int = _MOST_MOVES) -> list[Waiting]:
        """Delivers the messages, fires the timers that are due and calls the bound handlers. Gives what still waits."""
        if type(max_moves) is not int or max_moves < 0:
            raise BadArgument("max_moves", max_moves, "a whole number that is not negative")
        for _ in range(max_moves):
            if not (due := [each for each in self._waiting() if self._is_due(each)]):
                break
            self._run(min(due, key=lambda each: each.due))
        return all_waiting(self._kernel)

    def _waiting(self) -> list[Pending]:
        """Read again only after a commit. With no workers, nothing else listens for those."""
        if self._kernel.changed.is_set():
            self._kernel.changed.clear()
            self._listed = self.pending()
        return self._listed

    def _ends_by_itself(self, item: Pending) -> bool:
        return item.sort == "timer" or item.gate == "escalated"

    def _is_due(self, item: Pending) -> bool:
        if item.due > self.clock():
            return False
        if item.sort not in _CALLS or item.gate != "allowed":
            return True
        return (intent := self._intent(item)) is not None and intent.needs in self._kernel.performers

    def _run(self, item: Pending) -> None:
        if item.sort == "timer":
            self.fire(item)
        elif item.gate == "escalated":
            self.deny(item)
        elif item.sort == "message":
            self.deliver(item)
        elif item.gate is None:
            self.propose(item)
        elif item.sort == "decision":
            self._call_provider(item)
        else:
            self._call_handler(item)

    def _call_provider(self, item: Pending) -> None:
        """As with a handler, it is kept as a move by hand. That has no usage, so its whole reservation is charged."""
        attempt = self._attempt(item)
        ending = self._kernel.performers[attempt.kind](attempt) if attempt else Unclear()
        if isinstance(ending, Answered) and not ending.failure:
            certainty = {"conf": ending.conf, "margin": ending.margin}
            move = self._move("answer", item.name, ending.answer, cites=ending.cites or [], **certainty)
            ending = ending._replace(record={})
        elif isinstance(ending, Declined):
            move, ending = self._move("fail", item.name), Declined()
        else:
            move, ending = self._move("lose", item.name), Unclear("answer-lost")
        with move:
            if attempt:
                outbox.finish(self._kernel, attempt, ending)

    def _call_handler(self, item: Pending) -> None:
        """It is kept as the move by hand that ends the same way, so that a fork or a test calls nothing."""
        ending: Ending = Unclear()
        attempt = self._attempt(item)
        try:
            ending = self._kernel.performers[attempt.kind](attempt) if attempt else ending
        finally:
            parts = result_parts(self._running(item.instance).machine, self._effect(item))
            result = what_is_read(parts, ending.result) if isinstance(ending, Returned) else None
            method = "settle" if isinstance(ending, Returned) else "fail" if isinstance(ending, Declined) else "lose"
            with self._move(method, item.name, result if parts else None):
                if attempt:
                    returned = Returned(with_items(parts, result, self.clock()))
                    outbox.finish(self._kernel, attempt, ending if result is None else returned)

    def _attempt(self, item: Pending) -> Attempt | None:
        """Takes it through the gate, if need be. None if it ends or waits on the way, or is a message."""
        for _ in range(_MOST_RECHECKS):
            if (intent := self._intent(item)) is None or intent.escalation:
                break
            if attempt := outbox.advance(self._kernel, item.id, may_start=lambda _: True, early=True):
                return attempt
        return None

    def _end(self, item: Pending, ending: Ending, twice: bool = False) -> None:
        if attempt := self._attempt(item):
            outbox.finish(self._kernel, attempt, ending)
            if twice:
                self._note(item, "duplicate", taken=outbox.finish(self._kernel, attempt, ending))

    def _deliver_again(self, item: Pending, message: Intent) -> None:
        with self._kernel.commit(Commit.MESSAGE) as work:
            if not item.to or not work.first_taken(item.to, once_key("message", item.id)):
                return  # the first did not arrive either
            steps = (target := work.known(item.to)).steps
            self._kernel.steps.deliver(work, message, target)
        self._note(item, "duplicate", taken=target.steps > steps)

    def _tell_sender(self, item: Pending) -> None:
        reason = self._denials.pop(item.id)
        if message := self._intent(item):
            with self._kernel.commit(Commit.VERDICT) as work:
                Concluding(self._kernel.steps, work, message).end("failed", reason)

    def _awaits_the_gate(self, intent: Intent) -> bool:
        return intent.id not in self._denials and super()._awaits_the_gate(intent)

    def _note(self, item: Pending, what: str, **more: object) -> None:
        with self._kernel.commit(Commit.STEP) as work:
            work.append(work.known(item.instance), "observation", {"what": what, "of": item.what, **more})

    def _intent(self, item: Pending) -> Intent | None:
        with self._store.reading() as connection:
            return pending.find_intent(connection, item.id)

    def _effect(self, item: Pending) -> Effect:
        return self._running(item.instance).declared("decide" if item.sort == "decision" else "emit", item.what)

    def _citable(self, item: Pending) -> list[t.Value] | None:
        asks = self._effect(item).asks
        if not asks or not asks.cites:
            return None
        with self._store.reading() as connection:
            return list(map(content.id_of, content.read_items(connection, item.data[asks.cites])))

    def _one(self, which: object, *sorts: Sort, escalated: bool = False) -> Pending:
        choices = [
            each for each in self._waiting() if each.sort in sorts and (each.gate == "escalated" or not escalated)
        ]
        which = which.intent if isinstance(which, Escalation) else getattr(which, "id", which)
        found = [each for each in choices if which in (each.id, each.name)]
        found = found or [each for each in choices if which in (None, each.what, each.action, each.kind)]
        if len(found) == 1:
            return found[0]
        noun = "escalation" if escalated else " or ".join(sorts)
        if not choices:
            raise ValueError(f"no {noun} is pending")
        names = ", ".join(repr(each.name) for each in (found or choices)[:20])
        fault = "several fit" if found else f"no pending {noun} is called {which!r:.80}"
        raise ValueError(f"{fault}; name one of {names}")

    def _free(self, which: Which, *sorts: Sort) -> Pending:
        item = self._one(which, *sorts)
        if item.gate == "escalated":
            raise ValueError(f"the gate escalated {item.name!r}; approve or deny it first")
        return item

    def _escalated(self, which: object) -> Pending:
        return self._one(which, *_CALLS, "message", escalated=True)


def _milliseconds(duration: object, most: int) -> int:
    written = _DURATION.fullmatch(duration) if isinstance(duration, str) else None
    ms = int(written[1]) * _UNITS[written[2]] if written else duration
    ms = ms // timedelta(milliseconds=1) if isinstance(ms, timedelta) else ms
    if type(ms) is not int or not 0 <= ms <= most:
        raise BadArgument("duration", duration, "whole milliseconds, or a time such as 500ms, 30s, 5m, 2h or 3d")
    return ms
