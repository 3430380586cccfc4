"""The instances of one machine in a configuration, and the slots that each has beside its fields."""

from __future__ import annotations

from polynb.encoding.codec import Codec
from polynb.encoding.fields import Fields
from polynb.encoding.judging import Watchers
from polynb.encoding.steps import Addressing, Steps
from polynb.encoding.together.calls import Calls
from polynb.encoding.tracking import Tracker
from polynb.engine import ir
from polynb.engine.ir import Expr, Operand
from polynb.engine.system import Register, Slots, System
from polynb.model.domains import Environment
from polynb.model.plans import Actor
from polynb.model.statements import After
from polynb.model.walk import find


class Troupe:
    """An instance's number is its place in `actors`, and a Ref to it is one more."""

    calls: Calls
    tracker: Tracker
    timers: Slots  # for each instance and key: 0, or one more than the armed call

    def __init__(
        self, system: System, codec: Codec, addressing: Addressing, environment: Environment, actors: list[Actor]
    ) -> None:
        self.environment, self.machine, self.actors = environment, environment.machine, actors
        self.numbers = {actor.address: number for number, actor in enumerate(actors)}
        self.fields = Fields(system, codec, self.machine, [actor.initial for actor in actors])
        self.steps = Steps(self.fields, addressing)
        self.watchers = Watchers(system, len(actors))
        self.timer_keys = sorted({key for after in find(self.machine.actions, After) for key in after.tag.keys})
        spawned = not actors[-1].declared
        self.born = system.add_slots("born", int(not spawned), 1, len(actors))
        self.awaits_creation = system.add_slots("awaits creation", 0, int(spawned), len(actors))
        system.initial.update({(self.born, number): 1 for number, actor in enumerate(actors) if actor.declared})
        self.principals: Slots | None = None

    def exists(self, instance: Operand, register: Register = Register.CURRENT) -> Expr:
        if isinstance(instance, int) and self.actors[instance].declared:
            return ir.TRUE
        return self.born.at(instance, register)

    def ready(self, instance: Operand) -> Expr:
        return self.exists(instance) & ~self.awaits_creation.at(instance)

    def named_by(self, reference: Expr) -> Expr:
        """The instance that a Ref names, if it is not `none`."""
        return ir.clamp(reference - 1, 0, len(self.actors) - 1)
