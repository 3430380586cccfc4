"""The first worker leads the others through the search, so that no round waits for the client."""

from __future__ import annotations

import asyncio
import time

from polynb.cluster.errors import Lost
from polynb.cluster.leaps import Leaps
from polynb.cluster.plan import Array, Reached
from polynb.cluster.rounds import Rounds
from polynb.cluster.shard import Shard
from polynb.cluster.team import Team, audited
from polynb.cluster.watching import join


class Lead:
    def __init__(self, team: Team) -> None:
        self._team, self._windows = team, len(team.plan.windows)
        self._rounds, self._leaps = Rounds(team.plan), Leaps(team.plan)
        self._reached = Reached()
        self._moving = asyncio.Lock()
        self._agreed = True  # whether each worker is where `_reached` says
        self._stopping = self._concluded = False

    @property
    def _ended(self) -> bool:
        reached = self._reached
        return self._stopping or reached.over_limit or reached.turn == reached.count * self._windows

    def _unsettle(self) -> None:
        if not self._agreed:
            raise Lost("a worker failed in the middle of a round")
        self._agreed = False

    async def advance(self, seconds: float) -> tuple[Reached, bool]:
        """Searches on for about this long, and tells whether the search has ended."""
        deadline = time.monotonic() + seconds
        async with self._moving:
            while not self._ended:
                self._unsettle()
                try:
                    await self._step()
                except MemoryError:
                    self._stopping, (count, turn) = True, (self._reached.count, self._reached.turn)
                    audited(self._reached, await self._team.ask_all(Shard.retract, count, range(turn, turn)))
                    self._agreed = True
                    raise
                self._agreed = True
                if time.monotonic() > deadline:
                    break
            return self._reached, self._ended

    async def _step(self) -> None:
        turn = self._reached.turn
        if self._leaps.suits(self._reached):
            self._reached = await self._leaps.take(self._team, self._reached)
        if self._reached.turn == turn:
            self._reached = await self._rounds.take(self._team, self._reached)

    async def conclude(self) -> tuple[Reached, Array]:
        """Ends the search where it is, and gives what the watchers saw."""
        team, self._stopping = self._team, True
        async with self._moving:
            self._unsettle()
            if not self._concluded:
                unvisited = range(-(-self._reached.turn // self._windows), self._reached.count)
                self._reached = audited(self._reached, await team.ask_all(Shard.conclude, unvisited))
            self._agreed = self._concluded = True
            watch, *others = await team.ask_all(Shard.watch)
            for other in others:
                join(watch, other, team.plan)
            return self._reached, watch

    async def optimise(self, text: str) -> None:
        await self._team.ask_all(Shard.optimise, text)

    async def read(self, wanted: range | Array) -> Array:
        return await self._team.read(wanted)

    async def find(self, entries: Array) -> Array:
        return await self._team.find(entries)
