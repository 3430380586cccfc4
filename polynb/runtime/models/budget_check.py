"""The budget check: a model call needs room for its reservation under every cap."""

from __future__ import annotations

from polynb.model.gate import Stance
from polynb.runtime.kernel import Kernel
from polynb.runtime.models import budgets
from polynb.runtime.models.allowing import call_for
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work

REASON = "budget"


def check(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    call = call_for(kernel.build, work, intent)
    if call is None or call.budget is None:
        return Stance()
    if budgets.fits(work.connection, budgets.reservation_of(call, work.known(intent.run), work.now)):
        return Stance()
    # An approval only has the check made again: by then a period may have ended, or a reservation.
    escalates = call.budget.on_exhausted == "escalate" and not intent.life["approved"]
    return Stance("escalate" if escalates else "deny", REASON)
