"""The runtime's own checks. They run before the gate, and no policy overrides them."""

from __future__ import annotations

from polynb.model.evaluator import deliverable
from polynb.model.gate import Stance
from polynb.runtime.kernel import Kernel
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work


def check(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    if intent.op == "send":
        return Stance()
    effect = Concluding(kernel.steps, work, intent).effect
    if not all(deliverable(parameter, intent.data[parameter.name]) for parameter in effect.parameters):
        return Stance("deny", "outside-check-domain")
    return Stance()
