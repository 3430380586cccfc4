"""Reads a packed global state as JSON, and packs one again."""

from __future__ import annotations

from functools import cache

import rfc8785

from polynb.encoding.fields import Cell
from polynb.encoding.together.transit import Message
from polynb.encoding.together.world import World
from polynb.engine import ir
from polynb.engine.layout import Layout
from polynb.engine.system import Block
from polynb.model.plans import Actor
from polynb.model.types import State

TRANSIT, TIMERS, PENDING, PRINCIPALS = "(transit)", "(timers)", "(pending)", "(principals)"


class GlobalStates:
    def __init__(self, world: World) -> None:
        self.world, self.layout = world, Layout(world.system.slots)
        self.message, self.call = cache(self._message), cache(self._call)
        self._actors = []
        for actor in world.actors:
            troupe, number = world.place(actor)
            keys, principals = troupe.timer_keys, troupe.principals
            beside = [(troupe.born, number), *((troupe.timers, number * len(keys) + n) for n in range(len(keys)))]
            mask = self.layout.mask(
                cell for name in troupe.fields.by_name for cell in troupe.fields.cells(name, number)
            )
            read = self.layout.reader([*beside, *([(principals, number)] if principals else [])])
            self._actors.append((actor, keys, mask, cache(troupe.fields.decoder(self.layout, number)), read))
        transit = world.transit.slots
        self._transit = self.layout.reader((transit, place) for place in range(transit.length))
        self._pending = self.layout.reader((slots, 0) for slots in world.pending.values())

    def decode(self, packed: int) -> State:
        state: State = {}
        timers, principals = {}, {}
        for actor, keys, mask, fields, read in self._actors:
            born, *rest = read(packed)
            if not born:
                continue
            state[actor.address] = fields(packed & mask)
            if any(rest[: len(keys)]):
                armed = zip(keys, rest, strict=False)
                timers[actor.address] = {key: self.call(actor.machine, code - 1) for key, code in armed if code}
            if any(rest[len(keys) :]):
                principals[actor.address] = f"p{rest[-1]}"
        state[TRANSIT] = [self.message(stored) for stored in self._transit(packed) if stored]
        pending = {kind: count for kind, count in zip(self.world.pending, self._pending(packed), strict=True) if count}
        return state | {
            key: part for key, part in ((TIMERS, timers), (PENDING, pending), (PRINCIPALS, principals)) if part
        }

    def _call(self, machine: str, number: int) -> State:
        action, data = self.world.troupes[machine].calls.decode(number)
        return {"action": action.name, "data": data}

    def _message(self, stored: int) -> State:
        world, transit = self.world, self.world.transit
        target, call, origin, mark = transit.unpack(Block(), ir.lift(stored))
        actor = world.by_rank[target.low]
        extras = {
            "origin": world.origins[origin.low],
            "creates": bool(transit.creates(mark).low),
            "from": transit.crosses(mark).low and world.by_rank[transit.sender(mark).low].address,
            "escalated": bool(transit.escalated(mark).low),
        }
        return {"to": actor.address, **self.call(actor.machine, call.low), **{k: v for k, v in extras.items() if v}}

    def encode(self, state: State) -> int | None:
        """None if this configuration has no such state."""
        try:
            packed = self.layout.pack(self._cells(state))
        except (ValueError, LookupError, TypeError, AttributeError):  # it may be the state of an older program
            return None
        return packed if self.decode(packed) == state else None

    def _cells(self, state: State) -> dict[Cell, int]:
        world, transit = self.world, self.world.transit
        cells = dict(world.system.initial)
        awaited = {message["to"] for message in state[TRANSIT] if message.get("creates")}
        for actor in (actor for actor in world.actors if actor.address in state):
            troupe, number = world.place(actor)
            cells.update(troupe.fields.encode(state[actor.address], number))
            cells[troupe.born, number], cells[troupe.awaits_creation, number] = 1, int(actor.address in awaited)
            for key, timer in state.get(TIMERS, {}).get(actor.address, {}).items():
                place = number * len(troupe.timer_keys) + troupe.timer_keys.index(key)
                cells[troupe.timers, place] = troupe.calls.encode(timer["action"], timer["data"]) + 1
            if troupe.principals and (principal := state.get(PRINCIPALS, {}).get(actor.address)):
                cells[troupe.principals, number] = int(principal[1:])
        stored = sorted(map(self._number, state[TRANSIT]), reverse=True)
        cells[transit.length, 0] = len(stored)
        cells.update({(transit.slots, place): number for place, number in enumerate(stored[: transit.slots.length])})
        return cells | {(world.pending[kind], 0): count for kind, count in state.get(PENDING, {}).items()}

    def _number(self, message: State) -> int:
        world, transit = self.world, self.world.transit
        actor: Actor = world.by_rank[world.ranks[message["to"]]]
        call = world.troupes[actor.machine].calls.encode(message["action"], message["data"])
        origin = world.origin_numbers[rfc8785.dumps(message["origin"])] if "origin" in message else 0
        mark = ir.lift(0 if message.get("creates") else transit.plain)
        if "from" in message:
            mark = transit.crossing(ir.lift(world.ranks[message["from"]]), message.get("escalated", 0))
        return transit.pack(Message(ir.lift(world.ranks[actor.address]), ir.lift(call), ir.lift(origin), mark)).low
