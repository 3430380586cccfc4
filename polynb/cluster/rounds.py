"""A round takes a run of turns within one level. All workers expand, then absorb, then rank."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from polynb.cluster.plan import Array, Plan, Reached, Tally
from polynb.cluster.shard import Shard
from polynb.cluster.team import Team, all_of, audited, require_equal

AIMED_FILL = 0.75  # of the fullest lane
_KEYS_AT_ONCE = 2  # how many other workers' keys are held at a time


class Rounds:
    """The lead's side. It sizes each round by how full the one before it was."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._size = plan, max(plan.sizes.round_entries // 8, 1)

    async def take(self, team: Team, reached: Reached) -> Reached:
        plan, windows = self._plan, len(self._plan.windows)
        if reached.turn == reached.depth_end * windows:
            reached = replace(reached, depth=reached.depth + 1, depth_end=reached.count)
        turns, sent = await self._expand(team, reached)
        due = list(zip(*sent, strict=True))
        absorbed = await all_of(team.ask(worker, _absorb, turns, due[worker]) for worker in team.everyone)
        require_equal("successors received", sum(received for received, _ in absorbed), sum(map(sum, sent)))
        news = [new for _, new in absorbed]
        tallies, sums, passing = zip(*await team.ask_all(_rank, reached.count, news), strict=True)
        count = reached.count + sum(news)
        require_equal("as the sum of their ranks", sum(sums), (reached.count + count - 1) * sum(news) // 2)
        if count <= plan.limit:
            return audited(replace(reached, count=count, turn=turns.stop), list(tallies))
        # The local search stops after the turn that finds one state too many.
        offset, ordinal = divmod(next(key for key in passing if key is not None), plan.shape.ordinals)
        stop = (plan.states_of(turns).start + offset) * windows + ordinal // plan.shape.window + 1
        retracted = await team.ask_all(Shard.retract, plan.limit, range(turns.start, stop))
        return audited(replace(reached, count=plan.limit, turn=stop, over_limit=True), retracted)

    async def _expand(self, team: Team, reached: Reached) -> tuple[range, list[list[int]]]:
        """The turns taken, and how many successors each worker has for each."""
        plan = self._plan
        while True:
            turns = range(reached.turn, reached.depth_end * len(plan.windows))[: min(self._size, plan.most_turns)]
            sent = await team.ask_all(Shard.expand, turns)
            if None not in sent:
                break
            await team.ask_all(Shard.retract, reached.count, turns[:0])
            self._size = max(len(turns) // 4, 1)
        fitting = AIMED_FILL * len(turns) * plan.lane_entries(range(2)) / max(1, *map(max, sent))
        self._size = max(min(int(fitting), 4 * self._size, plan.most_turns), 1)
        return turns, sent


async def _lane(team: Team, owner: int) -> Array:
    return team.shard.lanes.lane(owner)


async def _keys(team: Team) -> Array:
    return team.shard.keys


async def _absorb(team: Team, turns: range, due: tuple[int, ...]) -> tuple[int, int]:
    """Gives how many successors came, and how many were new."""
    received = await all_of(team.ask(worker, _lane, team.me) for worker in team.everyone if due[worker])
    return sum(map(len, received)), await team.perform(Shard.absorb, turns, received)


async def _rank(team: Team, count: int, news: list[int]) -> tuple[Tally, int, int | None]:
    """A new state's number follows from how many new states, on any worker, have a lesser key."""
    numbers = np.arange(count, count + news[team.me], dtype=np.uint32)
    # Each starts with its neighbour, so that they do not all ask the same one at once.
    others = [each for each in (*team.everyone[team.me + 1 :], *range(team.me)) if news[each] and news[team.me]]

    async def compare_with(workers: list[int]) -> None:
        for worker in workers:
            await team.perform(Shard.outrank, numbers, await team.ask(worker, _keys))

    await all_of(compare_with(others[at::_KEYS_AT_ONCE]) for at in range(_KEYS_AT_ONCE))
    ranked: tuple[Tally, int, int | None] = await team.perform(Shard.number, numbers)
    return ranked
