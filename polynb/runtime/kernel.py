"""The kernel: a build over a store. Everything that changes an instance goes through `commit`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, insert, select

from polynb.runtime import pending, schema
from polynb.runtime.build import Build
from polynb.runtime.clock import Clock, system_clock
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Performer
from polynb.runtime.grants.vaults import Custody
from polynb.runtime.grouping import Grouping
from polynb.runtime.runs import Work
from polynb.runtime.sources.retrieving import Retrieving
from polynb.runtime.steps import Steps
from polynb.runtime.store import Store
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
        self.changed = threading.Event()  # wakes the workers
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
            yield work
            work.flush()
            self.at_point(f"before-{work.what}")
        work.committed = True
        self.changed.set()
        self.at_point(f"after-{work.what}")

    def audit(self, what: str, reason: str, detail: str) -> None:
        """Notes a refusal, which changed nothing else."""
        row = {"at": self.now(), "what": what, "reason": reason, "detail": detail.encode(errors="replace").decode()}
        with self.store.transaction() as connection:
            connection.execute(insert(schema.audit), row)

    def _keep_build(self, connection: Connection) -> None:
        builds, name = schema.builds, self.build.certificate
        if connection.scalar(select(builds.c.path).where(builds.c.certificate == name).limit(1)) is None:
            rows = [{"certificate": name, "path": path, "content": each} for path, each in self.build.files.items()]
            connection.execute(insert(builds), rows)
