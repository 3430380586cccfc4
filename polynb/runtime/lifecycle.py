"""Moves an intent through the outbox machine that was checked. No other move is possible."""

from __future__ import annotations

from polynb.diagnostics import Code
from polynb.model.domains import Input
from polynb.runtime.build import Build
from polynb.runtime.kernel import Kernel
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work
from polynb.trust.errors import Refusal


def move(build: Build, intent: Intent, *actions: str) -> None:
    for action in actions:
        result = build.outboxes[intent.attempts].step(intent.life, Input(action, {}, None))
        if result.kind != "accepted":
            message = f"the outbox has no move `{action}` from {intent.phase}, which intent {intent.id} is in"
            raise Refusal(message, Code.RUNTIME_MODEL_DRIFT)
        intent.life = result.post


def note(work: Work, intent: Intent, action: str, **more: str) -> None:
    """Journals a move that is neither a verdict nor an approval, which have events of their own."""
    body = {"intent": intent.id, "kind": intent.kind, "move": action, "phase": intent.phase, "attempt": intent.started}
    work.append(work.known(intent.run), "effect", body | more)


def deny(kernel: Kernel, work: Work, intent: Intent, action: str, reason: str | None) -> None:
    move(kernel.build, intent, action)
    # An attempt before the denial may have acted.
    Concluding(kernel.steps, work, intent).end("exhausted" if intent.started else "failed", reason)
