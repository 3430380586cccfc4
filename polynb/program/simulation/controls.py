"""The inputs that fit a type, and the actions that an instance would accept now."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, islice
from random import Random

from polynb.model import types as t
from polynb.model.domains import Environment, Input, Offering
from polynb.model.machines import Parameter
from polynb.model.modules import Model
from polynb.program.simulation import samples
from polynb.program.simulation.driving import INBOUND
from polynb.runtime.arrivals import leaves
from polynb.runtime.build import Running
from polynb.runtime.runtime import Instance
from polynb.trust.digests import digest_of_bytes
from polynb.views.explorer.simulator import Button, Control
from polynb.views.words import clip, visible

_MOST_TRIED = 512
_MOST_ENTRIES = 16
_MOST_OPTIONS = 100

Addresses = Mapping[str, list[str]]  # by machine


def control(name: str, type_: t.Type, value: t.Value, addresses: Addresses) -> Control:
    def group(name: str, parts: tuple[t.Part, ...], values: t.State) -> Control:
        inner = (
            control(each.name, each.type, values.get(each.name, samples.sample(each.type)), addresses) for each in parts
        )
        return Control(name, "group", parts=tuple(inner))

    match type_:
        case t.Bool():
            return Control(name, "flag", value)
        case t.Range():
            return Control(name, "number", value, type_.low, type_.high)
        case t.Conf():
            return Control(name, "number", value, 0, t.CERTAIN)
        case t.Int():
            return Control(name, "number", value)
        case t.String() | t.Opaque():
            optional = isinstance(type_, t.Opaque) and type_.sort != "Principal"
            return Control(name, "body" if type_ == samples.CONTENT else "text", value, optional=optional)
        case t.Items():
            return Control(name, "items", value)
        case t.Ref():
            known = dict.fromkeys([*addresses.get(type_.machine, [])[:_MOST_OPTIONS], *filter(None, [value])])
            return Control(name, "choice", value, options=tuple(known), optional=True)
        case t.Record():
            return group(name, type_.parts, value)
        case t.Union() if not any(each.payload for each in type_.constructors):
            return Control(name, "choice", value, options=type_.names)
        case t.Union():
            fields = value if isinstance(value, dict) else {"$": value}
            parts = (
                group(each.name, each.payload, fields if fields["$"] == each.name else {})
                for each in type_.constructors
            )
            return Control(name, "union", fields["$"], parts=tuple(parts))
    if len(type_.keys) > _MOST_ENTRIES:
        return Control(name, "json", value)
    entries = tuple(control(str(key), type_.entry, value[key], addresses) for key in type_.keys)
    return Control(name, "list" if isinstance(value, list) else "group", parts=entries)


class Offers:
    """It asks the runtime's evaluator about the inputs that the checker would offer, and takes no step."""

    def __init__(self, model: Model, running: Running, instance: Instance, addresses: Addresses) -> None:
        self._running, self._instance, self._addresses = running, instance, addresses
        self._environment = Environment(model, running.machine, known=dict(addresses))
        self._held = defaultdict[t.Type, list[t.Value]](list)
        for field in running.machine.fields:
            for type_, value in leaves(field.type, instance.state[field.name]):
                if isinstance(type_, t.Opaque | t.Items) and value is not None and value not in self._held[type_]:
                    self._held[type_].append(value)

    def buttons(self, read: samples.Leaf) -> Iterator[Button]:
        running = self._running
        for offering in self._environment.offerings:
            action, (input_, refusal) = offering.action, self._best(offering)
            data = samples.each_mapped(action.parameters, input_.data, read)
            parts = tuple(self._parameter(each, data[each.name]) for each in action.parameters)
            controls = [Control("data", "group", parts=parts)] if parts else []
            if action.handler and action.handler.claims:
                controls.append(control("claims", action.handler.claims, input_.claims, self._addresses))
            method = "inject" if is_unasked(running, action.name) else "act"
            yield Button(action.name, method, (self._instance.id, action.name), {}, tuple(controls), refusal)

    def _parameter(self, parameter: Parameter, value: t.Value) -> Control:
        values = parameter.keys or (parameter.check.values if parameter.check and parameter.check.strict else None)
        if isinstance(values, tuple) and parameter.type == t.String():
            return Control(parameter.name, "choice", value, options=values)
        type_ = values if isinstance(values, t.Range) else parameter.type
        return control(parameter.name, type_, value, self._addresses)

    def _best(self, offering: Offering) -> tuple[Input, str]:
        """An accepted input with the fewest `none`s; or else the first input, and why each was refused."""
        instance, size = self._instance, offering.size
        if instance.status == "poisoned":
            return self._input(offering, 0), "poisoned"
        dice = Random(0)
        spread = (dice.randrange(size) for _ in range(_MOST_TRIED // 2 - 1))
        positions = range(size) if size <= _MOST_TRIED else [*range(_MOST_TRIED // 2), size - 1, *spread]
        reasons, accepted = Counter[str](), []
        for position in positions:
            input_ = self._input(offering, position)
            result = self._running.evaluator.deliver(instance.state, input_, instance.id)
            if result.kind != "accepted":
                reasons[result.reason or "unhandled"] += 1
            elif None in input_.data.values() or {"count": 0} in input_.data.values():
                accepted.append(input_)
            else:
                return input_, ""
        if accepted:
            return accepted[-1], ""
        why = clip(visible(", ".join(reason for reason, _ in reasons.most_common(3))), 200)
        unsure = size > _MOST_TRIED and instance.status == "live"
        return self._input(offering, size - 1), why + f" ({_MOST_TRIED} of {size:,} inputs tried)" * unsure

    def _input(self, offering: Offering, position: int) -> Input:
        action, (name, data, claims) = offering.action, offering.input(position)
        if claims and action.handler and action.handler.claims:
            claims = samples.each_mapped(action.handler.claims.parts, claims, self._real)
        return Input(name, samples.each_mapped(action.parameters, data, self._real), claims)

    def _real(self, type_: t.Type, value: t.Value) -> t.Value:
        """The first representatives stand for the values that the state holds, and the rest for new ones."""
        name = value.get("name") if isinstance(type_, t.Items) else value if isinstance(type_, t.Opaque) else None
        if name is None:
            return value
        held, place = self._held[type_], int(name[1:]) - 1
        if place < len(held):
            return held[place]
        if isinstance(type_, t.Items):
            return value
        # A sample that the state holds already would not be new.
        names = (f"{name[0]}{number}" for number in count(1))
        written = map(samples.sample_body, names) if type_ == samples.CONTENT else names
        new = (each for each in written if each not in held and digest_of_bytes(each.encode()) not in held)
        return next(islice(new, place - len(held), None))


def is_unasked(running: Running, action: str) -> bool:
    """Whether in a real run the action comes from the runtime, and not from outside."""
    if running.module.expands:
        return action != INBOUND
    return action in running.completions or action in running.consequences
