"""The client's hold on the actors of one search. It reaches them through the scheduler."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from polynb.cluster.connection import Cluster
from polynb.cluster.errors import ClusterError, Lost
from polynb.cluster.member import Member
from polynb.cluster.plan import Plan
from polynb.cluster.team import all_of, call
from polynb.engine.search import Tick


class Crew:
    def __init__(self, cluster: Cluster, plan: Plan) -> None:
        self._cluster, self._plan = cluster, plan
        self._actors: list[Any] = []
        self._failure: tuple[type[ClusterError], str] | None = None

    def start(self, tick: Tick) -> None:
        cluster, plan = self._cluster, self._plan
        try:
            cluster.require_scheduler()
            self._actors = [
                cluster.client.submit(Member, key=key, workers=[address], actor=True)
                for address, key in zip(plan.addresses, plan.keys, strict=True)
            ]
            cluster.wait(self._actors, plan.addresses, tick)
            self._result(lambda: all_of(self._call(me, "start", plan, me) for me in range(plan.workers)), tick)
        except BaseException:
            self.close()
            raise

    def ask(self, method: Callable[..., Awaitable[Any]], *arguments: object, tick: Tick = lambda: None) -> Any:
        """Calls a method of the lead."""
        return self._result(lambda: self._call(0, "lead", method, *arguments), tick)

    def _result(self, work: Callable[[], Awaitable[Any]], tick: Tick) -> Any:
        if self._failure:
            raise self._failure[0](self._failure[1])
        try:
            return self._cluster.result(work, self._plan.addresses, tick)
        except Lost as lost:
            self._failure = Lost, str(lost)
            self.close()
            raise

    async def _call(self, worker: int, method: str, *arguments: object) -> Any:
        address, scheduler = self._plan.addresses[worker], self._cluster.client.scheduler

        def send(**message: object) -> Any:
            return scheduler.proxy(worker=address, msg={"op": "actor_execute", **message})

        try:
            return await call(send, address, self._plan.keys[worker], method, *arguments)
        except Lost:
            await self._cluster.require_workers(self._plan.addresses)  # which can tell better who it was
            raise

    def close(self) -> None:
        self._failure = self._failure or (ClusterError, "the search was closed")
        while self._actors:
            self._actors.pop().release()
