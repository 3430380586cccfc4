"""Moves one intent or timer on, by one transaction."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from polynb.model.domains import Input
from polynb.model.machines import Effect, Keyed
from polynb.model.types import LARGEST_INTEGER
from polynb.runtime import gate, newest, pending, stalls, vouching
from polynb.runtime.cascade import Delivery, OtherBuild
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Answered, Attempt, Declined, Ending, Returned, Unclear
from polynb.runtime.errors import StoreDamaged, StoreError
from polynb.runtime.facts import Undecided
from polynb.runtime.grants import grant_check
from polynb.runtime.kernel import Commitment, Kernel
from polynb.runtime.lifecycle import deny, move, note
from polynb.runtime.locks import Of
from polynb.runtime.models import budgets
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent, Which
from polynb.runtime.runs import Run, Work
from polynb.trust.errors import Refusal

LONGEST_WAIT_MS = 3_600_000
PUT_OFF_MS = 60_000
_FORESEEN = (Undecided, StoreDamaged, Refusal)
_log = logging.getLogger("polynb")


class Held(Exception):
    """Another transaction has the intent or the timer, so it is left to that one."""


def advance(
    kernel: Kernel, id_: str, *, may_start: Callable[[str], bool], early: bool = False, brief: bool = False
) -> Attempt | None:
    """Makes the intent's next move, if it is due or wanted `early`. An attempt is the caller's to finish."""

    def advancing(work: Commitment) -> Attempt | None:
        if kernel.why_behind(work.connection) or (intent := pending.find_intent(work.connection, id_)) is None:
            return None
        if intent.id != id_:
            raise StoreDamaged(f"the row {id_!r:.80} in poly_intents is damaged: its body is another intent's")
        if intent.due_at > work.now and not early:
            # If it was released while the clock was set back, its row would stay due, and be picked for ever.
            pending.save_intent(work.connection, intent)
            return None
        if kernel.build.of(work.known(intent.run)) is None:
            raise OtherBuild(intent.run)
        return _next_move(kernel, work, intent, may_start)

    return _claimed(kernel, Commit.VERDICT, id_, advancing, early, brief)


def _claimed(
    kernel: Kernel, what: Commit, which: Which, do: Callable[[Commitment], Attempt | None], early: bool, brief: bool
) -> Attempt | None:
    """Raises Held."""

    def claiming(work: Commitment) -> Attempt | Held | None:
        found = pending.claim(work.connection, which, None if early else work.now)
        if found == "claimed":
            return do(work)
        work.passed_over = True
        return Held() if found == "held" else None  # raised here, it would cost the connection its prepared statements

    done = None
    with _or_put_off(kernel, which):
        done = kernel.transact(what, claiming, brief=brief)
    if isinstance(done, Held):
        raise done
    return done


@contextmanager
def _or_put_off(kernel: Kernel, which: Which) -> Iterator[None]:
    """Work that cannot move is always the oldest, so unless it is put off it stops all the rest."""
    try:
        yield
    except Exception as obstacle:
        if isinstance(obstacle, StoreError) and not isinstance(obstacle, StoreDamaged):
            raise
        why, outdated = _why(obstacle), str(obstacle) if isinstance(obstacle, OtherBuild) else None
        if outdated is None:
            _log.error("%r is put off: %s", which, why, exc_info=not isinstance(obstacle, _FORESEEN))

        def put_off(work: Work) -> None:
            told = why if outdated is None else newest.why_other_build(work.connection, outdated)
            pending.put_off(work.connection, which, told, work.now, work.now + PUT_OFF_MS)

        kernel.transact(Commit.RECOVERY, put_off)


def _why(obstacle: Exception) -> str:
    if isinstance(obstacle, Undecided):
        return f"the gate cannot decide: {obstacle}"
    return str(obstacle) if isinstance(obstacle, _FORESEEN) else f"moving it raised {type(obstacle).__name__}"


def _next_move(kernel: Kernel, work: Commitment, intent: Intent, may_start: Callable[[str], bool]) -> Attempt | None:
    verdict = vouching.require_intent(kernel.build, work, intent)
    if intent.phase == "Running":
        work.what = Commit.RECOVERY
        _conclude(kernel, work, intent, Unclear("timeout"))
    elif intent.phase == "Escalated" and not intent.life["approved"]:
        deny(kernel, work, intent, "EscalationTimeout", "escalation-timeout")
    elif grant_check.holds_back(kernel, work, intent):
        return None
    elif intent.phase == "Allowed" and (
        gate.is_stale(kernel.build, work, intent) or stalls.policy_has_changed(kernel, work, intent, verdict)
    ):
        _recheck(kernel, work, intent)
    elif intent.op == "send":
        _send(kernel, work, intent)
    elif intent.phase != "Allowed":
        gate.propose(kernel, work, intent)
    elif may_start(intent.needs or intent.kind):
        work.what = Commit.START
        return _start(kernel, work, intent)
    return None


def _recheck(kernel: Kernel, work: Work, intent: Intent) -> None:
    move(kernel.build, intent, "Recheck")
    note(work, intent, "Recheck")
    budgets.release(work, intent)
    if intent.phase == "Denied":
        Concluding(kernel.steps, work, intent).end("exhausted" if intent.started else "failed", "stale-allow")
    else:
        gate.propose(kernel, work, intent)


def _send(kernel: Kernel, work: Commitment, message: Intent) -> None:
    sender, target = work.known(message.run), work.run(message.to) if message.to else None
    if target is not None and target.machine in message.receivers:
        if (running := kernel.build.of(target)) is None:
            raise OtherBuild(target.id)
        if message.phase != "Allowed" and target.scope != sender.scope:
            gate.propose(kernel, work, message)
            return
        action = running.actions.get(message.name)
        target = target if action and message.data.keys() == {each.name for each in action.parameters} else None
    else:
        target = None
    work.what = Commit.MESSAGE
    _deliver(kernel, work, message, sender, target)


def _deliver(kernel: Kernel, work: Work, message: Intent, sender: Run, target: Run | None) -> None:
    """The receiver is in this store, so the attempt and its step commit as one."""
    if message.phase != "Allowed":
        move(kernel.build, message, "Propose", "GateAllow")
    if target is None:
        move(kernel.build, message, "Start", "HandlerFailedPermanent")
        body = {"what": "dead-letter", "intent": message.id, "to": message.to, "action": message.name}
        work.append(sender, "observation", body)
        pending.drop_intent(work.connection, message)
    else:
        move(kernel.build, message, "Start", "HandlerOk", "SettleOk")
        kernel.steps.deliver(work, message, target)


def _start(kernel: Kernel, work: Work, intent: Intent) -> Attempt | None:
    concluding = Concluding(kernel.steps, work, intent)
    effect = concluding.effect
    first = work.now if intent.first_start_at is None else intent.first_start_at
    deadline = min(work.now + effect.retry.timeout_ms, LARGEST_INTEGER)
    if isinstance(effect.idempotent, Keyed) and deadline > first + effect.idempotent.window_ms:
        move(kernel.build, intent, "WindowLapsed")
        note(work, intent, "WindowLapsed")
        concluding.end("exhausted", "window-lapsed")
        return None
    move(kernel.build, intent, "Start")
    intent.started += 1
    performer = intent.needs or intent.kind
    intent.first_start_at, intent.lease, intent.needs = first, secrets.token_hex(16), None
    # The lease has run out only when the deadline has passed.
    intent.deadline, intent.due_at = deadline, deadline + 1
    note(work, intent, "Start")
    pending.save_intent(work.connection, intent)
    machine = concluding.running.machine.qualified
    return Attempt(
        intent.id,
        intent.run,
        machine,
        effect,
        performer,
        intent.data,
        intent.started,
        intent.lease,
        deadline,
        intent.tier,
    )


def finish(kernel: Kernel, attempt: Attempt, ending: Ending) -> bool:
    """False if the attempt has lost its lease, in which case nothing is committed."""

    def finishing(work: Work) -> bool:
        intent = pending.find_intent(work.connection, attempt.intent)
        if intent is None or intent.lease != attempt.lease or work.now > attempt.deadline:
            return False
        if kernel.build.of(work.known(intent.run)) is None:  # upgraded meanwhile, by another process
            return False
        vouching.require_as_emitted(work, intent)
        _conclude(kernel, work, intent, ending)
        return True

    with _or_put_off(kernel, attempt.intent):
        return kernel.transact(Commit.END, finishing, (Of.RUN, attempt.instance))
    return False


def _conclude(kernel: Kernel, work: Work, intent: Intent, ending: Ending) -> None:
    concluding, intent.lease, intent.deadline = Concluding(kernel.steps, work, intent), None, None
    if isinstance(ending, Returned | Answered):
        move(kernel.build, intent, "HandlerOk", "SettleOk")
        note(work, intent, "HandlerOk")
        if isinstance(ending, Answered):
            concluding.answered(ending)
        else:
            concluding.returned(ending.result)
        return
    is_last = isinstance(ending, Declined) or ending.final or intent.last_attempt
    action = "HandlerFailedPermanent" if is_last else "HandlerFailed"
    move(kernel.build, intent, action)
    note(work, intent, action, why=ending.why)
    if intent.phase == "Dead":
        # A refusal says nothing of an earlier attempt, which may have acted.
        concluding.end("failed" if isinstance(ending, Declined) and intent.started == 1 else "exhausted", ending.why)
    else:
        intent.due_at, intent.needs = work.now + _wait_ms(concluding.effect, intent.started), intent.kind
        pending.save_intent(work.connection, intent)


def _wait_ms(effect: Effect, attempt: int) -> int:
    return min(effect.retry.base_ms << min(attempt - 1, LONGEST_WAIT_MS.bit_length()), LONGEST_WAIT_MS)


def fire(kernel: Kernel, run: str, key: str, *, early: bool = False, brief: bool = False) -> None:
    def firing(work: Work) -> None:
        timer = pending.find_timer(work.connection, run, key)
        if timer and (timer.run, timer.key) != (run, key):
            raise StoreDamaged(f"the row {key!r:.80} of {run!r:.80} in poly_timers is damaged: its body is another's")
        if timer and (early or timer.fires_at <= work.now):
            vouching.require_timer(work, timer)
            pending.disarm(work.connection, run, key)
            delivery = Delivery(work.known(run), Input(timer.action, timer.data, None), "timer", timer.id)
            kernel.steps.take(work, delivery, timer.lineage)
        elif timer:  # as in `advance`
            pending.arm(work.connection, timer)

    _claimed(kernel, Commit.TIMER, (run, key), firing, early, brief)
