"""What the model says of an intent: its kind, and who receives its data."""

from __future__ import annotations

from typing import NamedTuple

from polynb.model import statements as s
from polynb.model.machines import Effect, Machine, Parameter
from polynb.model.modules import Model
from polynb.model.plans import title


class Receiver(NamedTuple):
    name: str  # an effect, a decision, or `Machine.Action`
    parameters: tuple[Parameter, ...]


def effect_of(machine: Machine, intent: s.Intent) -> Effect | None:
    if isinstance(intent, s.Emit):
        return machine.effect(intent.effect)
    return machine.decision(intent.decision) if isinstance(intent, s.Decide) else None


def kind_of(machine: Machine, intent: s.Intent) -> str | None:
    """As path properties name it."""
    if isinstance(intent, s.Adjudicate):
        return f"outcome.{intent.decision}"
    return effect.kind if (effect := effect_of(machine, intent)) else None


def receiver_of(model: Model, machine: Machine, intent: s.Intent) -> Receiver | None:
    if effect := effect_of(machine, intent):
        return Receiver(effect.name, effect.parameters)
    if isinstance(intent, s.After | s.Send | s.Signal | s.Spawn) and intent.action:
        target = machine if isinstance(intent, s.After) else model.machines[intent.machine]
        return Receiver(f"{title(model, target)}.{intent.action}", target.action(intent.action).parameters)
    return None
