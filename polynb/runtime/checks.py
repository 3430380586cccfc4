"""The runtime's own checks. They run before the gate, and no policy overrides them."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from functools import reduce

from polynb.model.evaluator import deliverable
from polynb.model.gate import Stance, prevailing
from polynb.runtime import mandates, memory_check, origin_check
from polynb.runtime.grants import grant_check
from polynb.runtime.kernel import Kernel
from polynb.runtime.models import budget_check
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work

Check = Callable[[Kernel, Work, Intent], Stance]

_log = logging.getLogger("polynb")


def _domain(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    effect = Concluding(kernel.steps, work, intent).effect
    inside = all(deliverable(parameter, intent.data[parameter.name]) for parameter in effect.parameters)
    return Stance() if inside else Stance("deny", "outside-check-domain")


# In order, each with the reason that it gives when it cannot read its input.
CHECKS: dict[str, tuple[Check, str]] = {
    "domain": (_domain, "outside-check-domain"),
    "origin": (origin_check.check, "lineage"),
    "memory": (memory_check.check, "audience"),
    "budget": (budget_check.check, "budget"),
    "grant": (grant_check.check, "credential-unavailable"),
    "mandate": (mandates.check, "outside-mandate"),
}


def stances(kernel: Kernel, work: Work, intent: Intent) -> dict[str, Stance]:
    """What each check says, up to the first that denies. A message has none."""
    found: dict[str, Stance] = {}
    work.flush()  # here, so that a failure to write is not taken for a check's
    for name, (run, reason) in CHECKS.items() if intent.op != "send" else ():
        try:
            found[name] = run(kernel, work, intent)
        except Exception as error:
            if kernel.store.has_aborted(work.connection):  # the fault is the store's, and the intent must wait
                raise
            # An exception's text may quote a body, so only its class is told.
            _log.error("the %s check denies intent %s, as it raised %s", name, intent.id, type(error).__name__)
            found[name] = Stance("deny", reason)
        if found[name].verdict == "deny":
            break
    return found


def strongest(found: Iterable[Stance]) -> Stance:
    return reduce(prevailing, found, Stance())
