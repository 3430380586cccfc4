"""Opens a stored journal: a saved simulation to go on with, or a runtime's store to read."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from polynb.admission import auditing
from polynb.diagnostics import Verdict
from polynb.model.build import UnreadableBuild
from polynb.program.display import Forms
from polynb.program.simulation import saving, showing, timeline
from polynb.program.simulation.scratch import length
from polynb.program.simulation.simulation import Simulation
from polynb.program.simulation.timeline import Event
from polynb.runtime import journal
from polynb.runtime.errors import RefusedDispatch, StoreError
from polynb.runtime.journal import Certified, JournalReport
from polynb.runtime.store import Store
from polynb.trust.addresses import is_for_a_server
from polynb.views.explorer.simulator import Simulator
from polynb.views.simulator import simulator_text
from polynb.views.words import visible

Audit = Callable[[], JournalReport]

_UNVERIFIED = "Nothing here is verified until you ask. Bodies are shown by their digests, and times in UTC."
_CHANGED = "This saved simulation has changed since it was signed, so it cannot go on. `verify` says where."


class Journal:
    """A store's journal, read-only. It reads only the events that are asked for, and holds nothing open."""

    def __init__(self, address: str, name: str, verify: Audit, replay: Audit, why: str) -> None:
        self._address, self._name, self._verify, self._replay, self._why = address, visible(name), verify, replay, why

    def timeline(self, first: int = 1, last: int | None = None) -> list[Event]:
        """The events from number `first` to `last`."""
        with _opened(self._address) as store, store.reading() as connection:
            return timeline.events(connection, *timeline.stretch(first, last))

    def verify(self) -> JournalReport:
        return self._verify()

    def replay(self) -> JournalReport:
        return self._replay()

    def __str__(self) -> str:
        return simulator_text(self._view())

    def __repr__(self) -> str:
        return f"<Journal {self._name}, read-only>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        from polynb.program.simulation.console import Console

        return Console(self).output().for_ipython()

    def _view(self, last: int | None = None, focus: str | None = None) -> Simulator:
        with _opened(self._address) as store:
            total = length(store)
            view = Simulator(f"Journal of {self._name}", "read-only", self._why, total, read_only=True)
            with store.reading() as connection:
                return showing.of_journal(view, connection, timeline.events(connection, *showing.page(total, last)))


def open_journal(
    path: str | os.PathLike[str], *, trust: auditing.Keys | None = None, project: auditing.Place | None = None
) -> Simulation | Journal:
    """A file that `Simulation.save` wrote, to go on with; or any other store, read-only.

    Opening a store verifies nothing. Its `verify` and `replay` go by `trust`, or else by the keys of `project`,
    which by default is the one that a file lies in, or else the working folder's.
    """
    if is_for_a_server(given := os.fspath(path)):
        with _opened(given) as store:
            return _unverified(given, store.address, trust, project)
    file = Path(given.removeprefix("sqlite:")).expanduser().absolute()
    with _opened(f"sqlite:{file}") as store:
        if saving.SETTING in store.settings:
            try:
                return _reopened(file, store)
            except (*timeline.DAMAGE, UnreadableBuild, RefusedDispatch) as fault:
                raise StoreError(f"{file} is a saved simulation that cannot be opened: {fault}") from None
    if trust is None and project is None:
        project = next((folder for folder in file.parents if (folder / "poly.json").is_file()), None)
    return _unverified(f"sqlite:{file}", file.name, trust, project)


def _unverified(address: str, name: str, trust: auditing.Keys | None, project: auditing.Place | None) -> Journal:
    verify, replay = (
        partial(audit, address, trust=trust, project=project) for audit in (auditing.verify_journal, auditing.replay)
    )
    return Journal(address, name, verify, replay, _UNVERIFIED)


def _opened(address: str) -> closing[Store]:
    return closing(Store(address, read_only=True))


def _reopened(path: Path, store: Store) -> Simulation | Journal:
    """Its moves are made again under new keys, and must give the steps that the file has."""
    saved, certified = saving.read_saved(store)
    verify, replay = (partial(_audit, audit, path, certified) for audit in (journal.verify, journal.replay))
    stored = Journal(f"sqlite:{path}", path.name, verify, replay, _CHANGED)
    if stored.verify().verdict is not Verdict.CLEAN:
        return stored
    sim = Simulation(certified.build, saved.subject)
    sim._repeat(saved.moves, saved.now)
    made, kept = ([each[:5] for each in its.timeline() if each.kind == "step"] for its in (sim, stored))
    if made != kept:
        raise ValueError("its moves do not give its journal")
    return sim


def _audit(audit: Callable[[Store, journal.Builds], JournalReport], path: Path, built: Certified) -> JournalReport:
    with _opened(f"sqlite:{path}") as store:
        return audit(store, lambda _: built)
