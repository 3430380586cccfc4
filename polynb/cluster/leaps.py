"""A leap passes many narrow levels for the round trips of one.

The lead searches on from the queue with an empty table of bounded size, and then asks the owners which of its finds are
new. A state that was expanded before leads only to states that are stored. So whatever the lead wastes on old states,
it finds the new ones from their true parents, and in the specified order.
"""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from polynb.cluster.plan import LEAP_STEPS, Array, Plan, Reached
from polynb.cluster.shard import Shard
from polynb.cluster.table import Table, parents_of
from polynb.cluster.team import Team, all_of, audited
from polynb.engine.control import PARENT_SHIFT, Field, Status
from polynb.engine.search import Inconsistent

LEAST_LEVELS = 4  # a leap is tried when this many levels as long as the queue would fit


class Leaps:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._fence_states = plan, plan.sizes.leap_states // 8
        # Expanded states that the next leap is likely to meet, and need not expand again.
        self._entrances: Array = np.empty((0, plan.shape.words + 1), np.uint64)
        self._latest = self._entrances

    def suits(self, reached: Reached) -> bool:
        plan = self._plan
        head, window = divmod(reached.turn, len(plan.windows))
        reach = min(plan.sizes.leap_states, LEAP_STEPS // max(plan.shape.ordinals, 1))
        return not window and (reached.count - head) * LEAST_LEVELS <= reach

    async def take(self, team: Team, reached: Reached) -> Reached:
        """It may get nowhere. It stops short of the limit of states, which is left to a round."""
        plan, windows = self._plan, len(self._plan.windows)
        head = reached.turn // windows
        queue = await team.read(range(head, reached.count))
        met, expanded = await team.perform(_scout, np.concatenate([self._entrances, self._latest]), queue)
        parents = parents_of(met)
        is_new = np.concatenate([np.zeros(len(queue), np.bool_), await team.find(met[len(queue) :]) < 0])
        new = np.flatnonzero(is_new)
        if len(new) > plan.limit - reached.count:
            expanded = min(expanded, int(parents[new[plan.limit - reached.count]]))
        new = new[parents[new] < expanded]
        real = np.concatenate([np.arange(len(queue)), new])
        numbers = np.full(len(met), -1)
        numbers[real] = np.arange(head, head + len(real))
        found, sources = met[new], numbers[parents[new]]
        if (sources < 0).any():
            raise Inconsistent("a state that was expanded has a successor that was not stored")
        found[:, -1] = sources << PARENT_SHIFT
        passed = real[real < expanded]
        turns = range(reached.turn, (head + len(passed)) * windows)
        tallies = await all_of(
            team.ask(worker, Shard.adopt, found[share], share + reached.count, turns)
            for worker, share in enumerate(team.shares(found))
        )
        entered = ~is_new & (numbers < 0) & (numbers[parents] >= 0)
        self._entrances = np.concatenate([met[entered], self._entrances])[: self._fence_states].copy()
        self._latest = met[passed[::-1][: self._fence_states]]
        reached = _deepened(reached, range(head, head + len(passed)), sources)
        return audited(replace(reached, count=reached.count + len(new), turn=turns.stop), tallies)


def _scout(shard: Shard, fence: Array, queue: Array) -> tuple[Array, int]:
    """The queue and the states met from it, each with its parent's place among them; and how many were expanded."""
    plan, table = shard.plan, Table(shard.plan, shard.table.code)
    table.insert(fence)
    control, first = table.control, table.count
    control[Field.HEAD] = control[Field.DEPTH_END] = first
    control[Field.BATCH], control[Field.LIMIT] = plan.batch, first + plan.sizes.leap_states
    table.insert(queue)
    table.store.grow(control[Field.LIMIT] + plan.shape.window, lambda: None)
    status = table.call("run", LEAP_STEPS)
    cut_short = status == Status.OVER_LIMIT and not control[Field.RESUME]
    met = table.entries(np.arange(first, table.count))
    met[: len(queue), -1] = 0
    met[len(queue) :, -1] -= first << PARENT_SHIFT
    return met, control[Field.HEAD] - cut_short - first


def _deepened(reached: Reached, expanded: range, parents: Array) -> Reached:
    """When the first state of a level is expanded, the level ends with the states that those before it found."""
    counts = (reached.count + np.searchsorted(parents, np.arange(expanded.start, expanded.stop))).tolist()
    depth, end = reached.depth, reached.depth_end
    while end < expanded.stop:
        depth, end = depth + 1, counts[end - expanded.start]
    return replace(reached, depth=depth, depth_end=end)
