"""The reasons that a machine may give for a rejection."""

from polynb.compiler.reporter import Reporter
from polynb.diagnostics import Code
from polynb.syntax import tree

RESERVED_REASONS = frozenset({
    "terminal", "outside-check-domain", "poisoned", "archived", "claims-unverified", "content-missing",
    "unknown-thread", "thread-not-started", "creation-unavailable", "uncited", "route-exhausted",
})  # fmt: skip


def reject_reason(reason: tree.String, report: Reporter) -> str:
    if reason.value in RESERVED_REASONS:
        message = f'the reason "{reason.value}" belongs to the runtime'
        report.error(Code.RESERVED_REJECT_REASON, reason, message, "choose another word", reason.value)
    return reason.value
