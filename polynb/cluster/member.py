"""The actor that holds a worker's part of a search. Dask drops it when the client lets go of it, or dies."""

from __future__ import annotations

import asyncio

from distributed import get_worker

from polynb.cluster.errors import Lost
from polynb.cluster.lead import Lead
from polynb.cluster.shard import Shard
from polynb.cluster.team import Parcel, Team

_LOOK_UP_SECONDS = 0.5


class Member:
    """Its task makes it empty and the client starts it once, so one that Dask has made again refuses every call."""

    def __init__(self) -> None:
        self._started: tuple[Team, Lead] | None = None

    async def start(self, parcel: Parcel) -> Parcel:
        plan, me = parcel.content
        team = Team(await asyncio.to_thread(Shard, plan, me), me, get_worker().rpc)
        self._started = team, Lead(team)
        return Parcel(None)

    def _require_start(self) -> tuple[Team, Lead]:
        if self._started is None:
            raise Lost(f"the worker at {get_worker().address} was restarted, and lost its states")
        return self._started

    async def perform(self, parcel: Parcel) -> Parcel:
        return Parcel(await self._require_start()[0].perform(*parcel.content))

    async def lead(self, parcel: Parcel) -> Parcel:
        (team, lead), (method, *arguments) = self._require_start(), parcel.content
        work = asyncio.ensure_future(method(lead, *arguments))
        try:
            # A wait for a frozen worker must not keep this one's memory after the client has given up.
            while not (await asyncio.wait([work], timeout=_LOOK_UP_SECONDS))[0]:
                if get_worker().state.actors.get(team.plan.keys[team.me]) is not self:
                    work.cancel()
                    raise Lost("the search was closed")
            return Parcel(work.result())
        finally:
            del work  # a cycle through its exception would keep the shard
