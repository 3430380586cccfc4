"""A worker's successors on their way out, in a lane for each owner, and on their way in."""

from __future__ import annotations

import numpy as np

from polynb.cluster.errors import Lost
from polynb.cluster.plan import Array, Plan
from polynb.cluster.routing import routing_code
from polynb.engine.memory import Block


def owners_of(entries: Array, plan: Plan) -> Array:
    entries, owners = np.ascontiguousarray(entries), np.empty(len(entries), np.int64)
    routing_code(plan.shape.words).call("owners", entries.ctypes.data, len(entries), plan.workers, owners.ctypes.data)
    return owners


class Lanes:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._code = plan, routing_code(plan.shape.words)
        room = plan.lane_entries(range(1))
        self._lanes = [self._rows(room) for _ in range(plan.workers)]
        self._starts = np.array([lane.ctypes.data for lane in self._lanes], np.int64)
        self._ends = np.zeros((plan.workers, 2), np.int64)
        self._sorted = self._rows(max(room, plan.sizes.round_entries, plan.workers))
        self._arguments: tuple[int, ...] = ()

    def _rows(self, count: int) -> Array:
        shape = self._plan.shape
        return np.frombuffer(Block(count * shape.entry_bytes).bytes, np.uint64).reshape(count, shape.words + 1)

    def open(self, turns: range, numbers_address: int) -> None:
        plan = self._plan
        self._ends[:, 0] = self._starts
        self._ends[:, 1] = self._starts + plan.lane_entries(turns) * plan.shape.entry_bytes
        keying = numbers_address, plan.states_of(turns).start, plan.shape.ordinals
        self._arguments = *keying, self._ends.ctypes.data, plan.workers

    def route(self, entries_address: int, count: int) -> bool:
        """Whether they fit."""
        return not self._code.call("route", entries_address, count, *self._arguments)

    def lengths(self) -> list[int]:
        return list(((self._ends[:, 0] - self._starts) // self._plan.shape.entry_bytes).tolist())

    def lane(self, owner: int) -> Array:
        """A view, which lasts until the next round."""
        return self._lanes[owner][: self.lengths()[owner]]

    def in_order(self, received: list[Array], turns: range) -> Array:
        """Merges the lanes that came from each worker."""
        total, places = sum(map(len, received)), np.zeros(len(self._plan.states_of(turns)) + 1, np.uint32)
        if len(received) == 1:
            return received[0]
        if total > len(self._sorted) or any(
            self._code.call("count", lane.ctypes.data, len(lane), places.ctypes.data + 4, len(places) - 1)
            for lane in received
        ):
            raise Lost("a worker received the successors of another round")
        np.cumsum(places, out=places)
        for lane in received:
            self._code.call("place", lane.ctypes.data, len(lane), places.ctypes.data, self._sorted.ctypes.data)
        return self._sorted[:total]
