"""The kernel: a build over a store. Everything that changes an instance goes through `commit` or `transact`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, insert, select

from polynb.model.values import conforms
from polynb.runtime import newest, pending, schema, telling
from polynb.runtime.build import Build
from polynb.runtime.clock import Clock, system_clock
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Performer
from polynb.runtime.events import Body
from polynb.runtime.grants.vaults import Custody
from polynb.runtime.grouping import Grouping
from polynb.runtime.locks import Key, Of
from polynb.runtime.runs import Work, damaged_run
from polynb.runtime.sources.retrieving import Retrieving
from polynb.runtime.steps import Steps
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal
from polynb.trust.records import Rings

T = TypeVar("T")

DAY_MS = 86_400_000
_NOBODY = Rings()
_OF_A_DAMAGED_STATE = (LookupError, TypeError, ValueError, AttributeError)


class Commitment(Work):
    what: Commit  # it may be changed once the transaction has seen what there is to do
    passed_over = False  # another transaction had claimed the work that it came for


class Kernel:
    def __init__(
        self,
        build: Build,
        store: Store,
        *,
        clock: Clock = system_clock,
        rings: Rings = _NOBODY,
        escalation_timeout_ms: int = DAY_MS,
    ) -> None:
        self.build, self.store, self.clock, self.rings = build, store, clock, rings
        self.escalation_timeout_ms = escalation_timeout_ms
        self.steps = Steps(build, store.id)
        self.performers: dict[str, Performer] = {}  # by kind
        self.transports: dict[str, Any] = {}  # by name; see `capabilities.transports`
        self.sources = Retrieving(self)
        self.anchor: str | None = None  # its id, which a `forget` or a `revocation` is signed over
        self.custody = Custody()
        self.admitted: newest.Admitted | None = None  # None if it was not loaded, as in the simulator
        self.changed_scopes: dict[str, frozenset[str] | None] = {}  # since each earlier certificate; see `stalls`
        self.changed = threading.Event()  # wakes the workers
        self.stopping = threading.Event()  # once it is set, no more due work is taken
        self.at_point: Callable[[str], None] = lambda point: None  # see `crashes`
        self.grouping = Grouping(lambda: self.commit(Commit.STEP))
        store.beside(self._move_in, (Of.BUILD, build.certificate))

    def now(self) -> int:
        now = self.clock()
        if type(now) is not int:
            raise TypeError(f"the clock must give whole milliseconds since 1970, not {now!r:.40}")
        return now

    @contextmanager
    def commit(self, what: Commit) -> Iterator[Commitment]:
        """Alone in the store."""
        with self.store.transaction() as connection:
            work = self._begin(connection, what)
            try:
                yield work
            except _OF_A_DAMAGED_STATE:
                self._require_sound_states(work)
                raise
            self._write(work)
        self._announce(work)

    def transact(self, what: Commit, do: Callable[[Commitment], T], *first: Key, brief: bool = False) -> T:
        """Beside other transactions, so `do` may run more than once; see `Store.beside`."""

        def attempt(connection: Connection) -> tuple[Commitment, T]:
            work = self._begin(connection, what)
            try:
                done = do(work)
            except _OF_A_DAMAGED_STATE:
                self._require_sound_states(work)
                raise
            self._write(work)
            return work, done

        work, done = self.store.beside(attempt, *first, brief=brief)
        self._announce(work)
        return done

    def step(self, do: Callable[[Work], Body], *first: Key) -> Body:
        """Where writers take turns, threads share a commit. Elsewhere that would make each wait for all their locks."""
        return self.transact(Commit.STEP, do, *first) if self.store.shared else self.grouping.run(do)

    def why_behind(self, connection: Connection, *, only_rings: bool = False) -> str | None:
        """While it is behind the store, it must not judge, start or approve anything."""
        return newest.why_behind(connection, self.admitted, only_rings=only_rings) if self.admitted else None

    def require_newest(self, connection: Connection, *, only_rings: bool = False) -> None:
        if why := self.why_behind(connection, only_rings=only_rings):
            raise Refusal(why)

    def audit(self, what: str, reason: str, detail: str) -> None:
        """Notes a refusal, which changed nothing else."""
        storable = detail.encode(errors="replace").decode().replace("\0", "?")
        row = {"at": self.now(), "what": what, "reason": reason, "detail": storable}
        self.store.beside(lambda connection: connection.execute(insert(schema.audit), row))

    def _begin(self, connection: Connection, what: Commit) -> Commitment:
        # The clock is read under the first locks, so that waiting for them cannot stretch a lease.
        work = Commitment(connection, self.now())
        work.what = what
        return work

    def _write(self, work: Commitment) -> None:
        work.flush()
        self.at_point(f"before-{work.what}")

    def _announce(self, work: Commitment) -> None:
        work.committed = True
        if not work.passed_over:
            self.changed.set()
        self.at_point(f"after-{work.what}")
        if self.admitted:
            telling.tell(work.appended)

    def _require_sound_states(self, work: Work) -> None:
        """Asked only once something has failed, so that no step pays for it."""
        for run in work.instances_read():
            for field in running.machine.fields if (running := self.build.of(run)) else ():
                if field.name not in run.state or not conforms(field.type, run.state[field.name]):
                    fault = f"`{field.name}` of its state is missing or ill-typed; `poly replay` says more"
                    raise damaged_run(run.id, fault) from None

    def _move_in(self, connection: Connection) -> None:
        builds, name = schema.builds, self.build.certificate
        if connection.scalar(select(builds.c.path).where(builds.c.certificate == name).limit(1)) is None:
            rows = [{"certificate": name, "path": path, "content": each} for path, each in self.build.files.items()]
            connection.execute(insert(builds), rows)
        # What stood in the way may have been another build, or have been mended since.
        pending.release(connection, self.now())
