"""The kernel: a build over a store. Everything that changes an instance goes through `commit`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, insert, select

from polynb.model.values import conforms
from polynb.runtime import newest, pending, schema, telling
from polynb.runtime.build import Build
from polynb.runtime.clock import Clock, system_clock
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Performer
from polynb.runtime.grants.vaults import Custody
from polynb.runtime.grouping import Grouping
from polynb.runtime.runs import Work, damaged_run
from polynb.runtime.sources.retrieving import Retrieving
from polynb.runtime.steps import Steps
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal
from polynb.trust.records import Rings

DAY_MS = 86_400_000
_NOBODY = Rings()


class Commitment(Work):
    what: Commit  # it may be changed once the transaction has seen what there is to do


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
        with store.transaction() as connection:
            self._keep_build(connection)
            # What stood in the way may have been another build, or have been mended since.
            pending.release(connection, self.now())

    def now(self) -> int:
        now = self.clock()
        if type(now) is not int:
            raise TypeError(f"the clock must give whole milliseconds since 1970, not {now!r:.40}")
        return now

    @contextmanager
    def commit(self, what: Commit) -> Iterator[Commitment]:
        with self.store.transaction() as connection:
            # Read under the lock, so that waiting for it cannot stretch a lease.
            work = Commitment(connection, self.now())
            work.what = what
            try:
                yield work
            except (LookupError, TypeError, ValueError, AttributeError):
                self._require_sound_states(work)
                raise
            work.flush()
            self.at_point(f"before-{work.what}")
        work.committed = True
        self.changed.set()
        self.at_point(f"after-{work.what}")
        if self.admitted:
            telling.tell(work.appended)

    def why_behind(self, connection: Connection, *, only_rings: bool = False) -> str | None:
        """While it is behind the store, it must not judge, start or approve anything."""
        return newest.why_behind(connection, self.admitted, only_rings=only_rings) if self.admitted else None

    def require_newest(self, connection: Connection, *, only_rings: bool = False) -> None:
        if why := self.why_behind(connection, only_rings=only_rings):
            raise Refusal(why)

    def audit(self, what: str, reason: str, detail: str) -> None:
        """Notes a refusal, which changed nothing else."""
        row = {"at": self.now(), "what": what, "reason": reason, "detail": detail.encode(errors="replace").decode()}
        with self.store.transaction() as connection:
            connection.execute(insert(schema.audit), row)

    def _require_sound_states(self, work: Work) -> None:
        """Asked only once something has failed, so that no step pays for it."""
        for run in work.instances_read():
            for field in running.machine.fields if (running := self.build.of(run)) else ():
                if field.name not in run.state or not conforms(field.type, run.state[field.name]):
                    fault = f"`{field.name}` of its state is missing or ill-typed; `poly replay` says more"
                    raise damaged_run(run.id, fault) from None

    def _keep_build(self, connection: Connection) -> None:
        builds, name = schema.builds, self.build.certificate
        if connection.scalar(select(builds.c.path).where(builds.c.certificate == name).limit(1)) is None:
            rows = [{"certificate": name, "path": path, "content": each} for path, each in self.build.files.items()]
            connection.execute(insert(builds), rows)
