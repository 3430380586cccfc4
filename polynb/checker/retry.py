"""Retry safety: each irreversible effect needs a guarantee that a second attempt does not act again."""

from __future__ import annotations

from polynb.checker.machine_run import MachineRun
from polynb.checker.report import RetryGuarantee
from polynb.diagnostics import Code
from polynb.model.machines import ByNature, Effect, Keyed, Retry

LONGEST_WAIT_MS = 3_600_000
_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1))
DELIVERY = (
    "delivery: Propose, GateAllow, Start (target may execute), HandlerFailed,",
    "          Start (target may execute), HandlerOk, SettleOk",
    "executions of the target: 2, idempotency key: unchanged, deduplication declared: none",
)


def horizon_ms(retry: Retry) -> int:
    """From the start of the first attempt to the end of the last."""
    # Any wait but zero has reached its cap after this many doublings, so a huge count needs no loop.
    rising = min(retry.attempts - 1, LONGEST_WAIT_MS.bit_length())
    waits = sum(min(retry.base_ms << doublings, LONGEST_WAIT_MS) for doublings in range(rising))
    capped = (retry.attempts - 1 - rising) * (LONGEST_WAIT_MS if retry.base_ms else 0)
    return retry.attempts * retry.timeout_ms + waits + capped


def duration_text(ms: int) -> str:
    unit, length = next((unit, length) for unit, length in _UNITS if ms % length == 0)
    return f"{ms / 1000}s" if length == 1 and ms > 1000 else f"{ms // length}{unit}"


def check_retry(run: MachineRun, effect: Effect) -> None:
    ledger, key, attempts = run.ledger, effect.idempotent, effect.retry.attempts
    if isinstance(key, ByNature):
        message = "only the standard library may declare an effect idempotent by nature"
        hint = 'use `idempotent header "…" window …`, or `retry { attempts 1 }`'
        entry = ledger.entry(Code.NATURE_OUTSIDE_STD, effect.name, effect.node, message, subject=effect.name, hint=hint)
        ledger.unsearched.append(entry)
    if isinstance(key, Keyed) and (horizon := horizon_ms(effect.retry)) > key.window_ms:
        span, window = duration_text(horizon), duration_text(key.window_ms)
        message = f"its attempts can span {span}, and its key is kept for only {window}"
        hint = "shorten the retries, or declare the longer window if the target has one"
        code = Code.KEY_WINDOW_TOO_SHORT
        ledger.unsearched.append(ledger.entry(code, effect.name, effect.node, message, subject=effect.name, hint=hint))
    if effect.risk != "irreversible":
        return
    ledger.retry.append(_guarantee(effect))
    if key is None and attempts > 1:
        if hit := run.first("emitted", effect.name):
            witness = run.witness(effect.name, hit, delivery=DELIVERY)
        else:
            witness = ledger.witness(effect.name, run.initial, (), delivery=DELIVERY, reach="not-reached-in-instance")
        message = (
            f"`{effect.name}` is irreversible and may be attempted {attempts:,} times, so its target may act twice"
        )
        hint = 'add `retry { attempts 1 }`, or `idempotent header "Idempotency-Key" window …` if the target honours one'
        ledger.add(Code.UNGUARDED_RETRY, effect.name, effect.node, message, witness, subject=effect.name, hint=hint)


def _guarantee(effect: Effect) -> RetryGuarantee:
    kind, key, attempts = effect.kind, effect.idempotent, effect.retry.attempts
    if attempts == 1:
        return RetryGuarantee(kind, attempts, "at-most-once", "at most once")
    if isinstance(key, Keyed):
        text = f"keyed by {key.header} for {duration_text(key.window_ms)}"
        if horizon_ms(effect.retry) > key.window_ms:
            return RetryGuarantee(kind, attempts, "none", f"no guarantee: {text}, which its retries outlast")
        return RetryGuarantee(kind, attempts, "keyed", f"{text}; assumes that the target honours the key (K17)")
    if isinstance(key, ByNature):
        return RetryGuarantee(kind, attempts, "none", "no guarantee: only the standard library may claim `by nature`")
    return RetryGuarantee(kind, attempts, "none", "no guarantee")
