"""What a parent's children and a configuration's instances have in common."""

from collections.abc import Mapping
from typing import NamedTuple

from polynb.reference.expressions import Frame
from polynb.reference.properties import Invariant
from polynb.reference.semantics import Fault, Semantics
from polynb.reference.types import Data, Names, only


class Move(NamedTuple):
    """`via` is "input", "outcome", "timer", "deliver", "deny" or "escalate"."""

    via: str
    target: str
    action: str
    data: Data
    claims: Data | None = None
    message: Data | None = None
    timer: str | None = None


class Machines(dict[str, Semantics]):
    """Every machine by its qualified name, compiled when it is first needed."""

    def __init__(self, modules: Mapping[str, Names]) -> None:
        self.modules = modules

    def __missing__(self, qualified: str) -> Semantics:
        module, _, name = qualified.rpartition(".")
        names = self.modules[module]
        return self.setdefault(qualified, Semantics(names, names.machines[name]))


def subject(machine: Semantics, part: str) -> str:
    """How a finding names a machine's field or action."""
    return f"{machine.names.short(machine.name)}.{part}"


def escapes(machine: Semantics, state: Data) -> list[Fault]:
    return [(code, subject(machine, field)) for field, code in machine.outside(state)]


def broken_invariants(machine: Semantics, address: str, state: Data) -> list[Fault]:
    frame, invariants = Frame(state), only(Invariant, machine.properties)
    return [("PL3001", f"{address}.{claim.name}") for claim in invariants if not claim.holds(frame)]


def broken_by_step(machine: Semantics, address: str, frame: Frame) -> list[Fault]:
    found = [("PL3003", claim.name) for claim in machine.reject_properties if not claim.holds(frame)]
    if frame.post is not None:
        found += [("PL3002", claim.name) for claim in machine.step_properties if not claim.holds(frame)]
    return [(code, f"{address}.{name}") for code, name in found]
