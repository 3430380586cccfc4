"""Moves instances to the kernel's build, each with a journal event. An attached family moves whole or not at all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from sqlalchemy import select

from polynb.model.types import State
from polynb.runtime import pending, schema
from polynb.runtime.crashes import Commit
from polynb.runtime.journal.builds import Builds
from polynb.runtime.journal.past import carried_state
from polynb.runtime.kernel import Kernel
from polynb.runtime.models.allowing import withdraw
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Run, Work
from polynb.runtime.upgrade_fit import Fit

Reached = Callable[[str, str, State], bool]  # by machine, address and state

_BATCH = 200  # instances in one transaction, which a running process must wait for


class Left(NamedTuple):
    instance: str
    machine: str
    reason: str


class Upgraded(NamedTuple):
    moved: list[str]
    left: list[Left]


def upgrade(kernel: Kernel, earlier: Builds, reached: Reached, *, dry_run: bool = False) -> Upgraded:
    """`earlier` must not read through the kernel's store. An interrupted upgrade can simply be run again."""
    upgrading = _Upgrading(kernel, Fit(kernel.build, earlier), reached, dry_run)
    for ids in _outdated(kernel):
        # A search may be long, so it is made to happen here, outside any transaction.
        with kernel.store.reading() as connection:
            work = Work(connection, 0)
            members = [member for id_ in ids for member in _family(work, work.known(id_))]
        for member in members:
            upgrading.state_misfit(member)
        with kernel.commit(Commit.RECOVERY) as work:
            upgrading.batch(work, ids)
    return Upgraded(sorted(upgrading.moved), sorted(upgrading.left.values()))


def _outdated(kernel: Kernel) -> Iterator[list[str]]:
    runs, after = schema.runs.c, ""
    current = {(name, running.module.digest) for name, running in kernel.build.machines.items()}
    query = select(runs.id, runs.machine, runs.module).where(runs.machine.is_not(None)).order_by(runs.id).limit(_BATCH)
    while True:
        with kernel.store.reading() as connection:
            rows = connection.execute(query.where(runs.id > after)).all()
        if not rows:
            return
        after = rows[-1].id
        if ids := [row.id for row in rows if (row.machine, row.module) not in current]:
            yield ids


def _family(work: Work, run: Run) -> list[Run]:
    """All that a cascade through it could reach."""
    while run.ties.attached and run.ties.parent:
        run = work.known(run.ties.parent)
    members = [run]
    for member in members:  # it grows
        members += [work.known(f"{member.id}/{key}") for key in member.ties.children]
    return members


class _Upgrading:
    def __init__(self, kernel: Kernel, fit: Fit, reached: Reached, dry_run: bool) -> None:
        self._build, self._fit, self._reached, self._dry_run = kernel.build, fit, reached, dry_run
        self.moved: set[str] = set()
        self.left: dict[str, Left] = {}

    def state_misfit(self, run: Run) -> str | None:
        if self._build.of(run):
            return None
        if (running := self._build.machines.get(run.machine or "")) is None:
            return f"the new build has no machine {run.machine}"
        state = carried_state(running, run.state)
        if misfit := next(self._fit.of_state(run, running, state), None):
            return misfit
        reached = self._reached(running.machine.qualified, run.id, state)
        return None if reached else "the check of the new build did not reach its state"

    def batch(self, work: Work, ids: list[str]) -> None:
        incoming = defaultdict[str | None, list[Intent]](list)
        for body in work.connection.scalars(select(schema.intents.c.body).where(schema.intents.c.needs.is_(None))):
            if (intent := pending.read_intent(body)).to:
                incoming[intent.to].append(intent)
        for id_ in ids:
            if id_ not in self.moved and id_ not in self.left:
                self._move_family(work, _family(work, work.known(id_)), incoming)
        pending.release(work.connection, work.now)

    def _move_family(self, work: Work, family: list[Run], incoming: dict[str | None, list[Intent]]) -> None:
        outdated = [run for run in family if self._build.of(run) is None]
        misfits = {run.id: why for run in outdated if (why := self._misfit(work, run, incoming.get(run.id, [])))}
        for run in outdated:
            if not self._dry_run:
                withdraw(work, run)
            if misfits:
                why = misfits.get(run.id) or f"it moves only with {next(iter(misfits))!r}, which stays"
                self.left[run.id] = Left(run.id, run.machine or "", why)
            else:
                self._move(work, run)

    def _misfit(self, work: Work, run: Run, incoming: list[Intent]) -> str | None:
        if misfit := self.state_misfit(run):
            return misfit
        ties = [(run, work.known(f"{run.id}/{key}")) for key in run.ties.children]
        if run.ties.attached and run.ties.parent and self._build.of(parent := work.known(run.ties.parent)):
            ties.append((parent, run))
        of_ties = (misfit for tie in ties for misfit in self._fit.of_tie(*tie))
        running = self._build.machines[run.machine or ""]
        misfits = chain(
            self._fit.of_sorts(work, run, running), of_ties, self._fit.of_work(work, run, running, incoming)
        )
        return next(misfits, None)

    def _move(self, work: Work, run: Run) -> None:
        self.moved.add(run.id)
        if self._dry_run:
            return
        running = self._build.machines[run.machine or ""]
        body = {"what": "upgraded", "certificate": self._build.certificate, "from": run.module}
        run.module, run.state = running.module.digest, carried_state(running, run.state)
        work.append(run, "observation", body | {"module": run.module, "state": run.state})
