"""What a host holds: the runtime's public face."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, NamedTuple, Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import select

from polynb.model.types import State
from polynb.runtime import approvals, arrivals, content, hosting, leaving, newest, schema, sealing, working
from polynb.runtime.channels.face import Channels
from polynb.runtime.claims import Request, Verifier
from polynb.runtime.errors import RefusedDispatch, StoreBusy, StoreError
from polynb.runtime.events import Body
from polynb.runtime.grants import tending
from polynb.runtime.grants.face import Grants
from polynb.runtime.kernel import Kernel
from polynb.runtime.models.face import Decisions
from polynb.runtime.runs import read_run, read_step, run_of
from polynb.runtime.setbacks import GIVEN_UP
from polynb.runtime.sources.face import Sources
from polynb.runtime.waiting import Backlog, Escalation, Waiting, all_escalations, all_waiting, backlog
from polynb.trust.keys import Signer

_SEAL_EVERY_SECONDS = 2.0
_log = logging.getLogger("polynb")


class Instance(NamedTuple):
    id: str
    machine: str
    scope: str
    state: State
    seq: int  # how many steps it has taken
    status: Literal["live", "terminal", "poisoned"]


class StepResult(NamedTuple):
    step_kind: Literal["accepted", "rejected", "unhandled"]
    state: State
    reject_reason: str | None
    seq: int  # the step's number in its instance, from 1

    @classmethod
    def _of(cls, step: Body) -> StepResult:
        return cls(step["result"], step["state"], step["reason"], step["step"])


class Runtime(Decisions, Sources, Grants, Channels):
    """Made by `polynb.load`. Any thread may call it."""

    def __init__(
        self,
        kernel: Kernel,
        *,
        verifier: Verifier | None = None,
        signer: Signer | None = None,
        ledger_keys: Mapping[str, Ed25519PublicKey] = {},
        approvals_folder: Path | None = None,
    ) -> None:
        self._kernel, self._verifier, self._signer, self._ledger_keys = kernel, verifier, signer, ledger_keys
        self._folder = approvals.Folder(kernel, approvals_folder) if approvals_folder else None
        self._workers: working.Workers | None = None
        self._seal_due = 0.0
        self._closed = self._told_behind = False
        self._forgo_last_signing: Callable[[], object] = lambda: None
        if signer:
            sealing.begin(kernel.store, signer)

    def create(
        self,
        machine: str,
        *,
        id: str | None = None,
        scope: str | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> Instance:
        """Makes an instance, or gives the one that has this id already.

        `overrides` start it as one of the program's configurations does, with real ids for its addresses.
        """
        with self._naming_the_older(id):
            run = hosting.create(self._kernel, machine, id, scope, overrides)
        return Instance(run.id, run.machine or "", run.scope, _copy(run.state), run.steps, run.status)

    def dispatch(
        self,
        id: str,
        action: str,
        data: Mapping[str, Any] | None = None,
        *,
        action_id: str | None = None,
        credentials: object = None,
    ) -> StepResult:
        """Takes one step, which is durable when this returns. A repeated `action_id` gives the first result again."""
        request = Request(id, action, {} if data is None else data, action_id)  # type: ignore[arg-type]
        if credentials is not None and self._verifier is None:
            self._require_newest_rings()
        with self._naming_the_older(id):
            result = StepResult._of(hosting.dispatch(self._kernel, request, credentials, self._verifier))
        return result._replace(state=_copy(result.state))

    def state(self, id: str, seq: int | None = None) -> State:
        """The state now, or after step `seq`. Step 0 is the start."""
        with self._kernel.store.reading() as connection:
            run = read_run(connection, id) if arrivals.is_address(id) else None
            if run is None or run.machine is None:
                raise KeyError(_pass_its_id(id) or f"there is no instance {id!r:.80}")
            if seq is None:
                return run.state
            if type(seq) is not int or not 0 <= seq <= run.steps:
                raise ValueError(f"seq must be from 0 to {run.steps}, the steps of {id!r}, not {seq!r:.40}")
            return dict(read_step(connection, run, seq).read()["state"])

    def instances(self, machine: str | None = None) -> list[Instance]:
        """Those of one machine, or of all, by id."""
        runs = schema.runs.c
        name = machine if machine is None or machine in self._kernel.build.machines else self._qualified(machine)
        with self._kernel.store.reading() as connection:
            rows = connection.execute(select(schema.runs).where(runs.machine == name if name else runs.machine != ""))
            found = sorted(map(run_of, rows), key=lambda run: run.id)
        return [Instance(run.id, run.machine or "", run.scope, run.state, run.steps, run.status) for run in found]

    def put_content(self, body: str | bytes) -> str:
        """Stores a body, and gives the digest that stands for it as a `Content`."""
        if not isinstance(body, str | bytes):
            raise TypeError(f"body must be a str or bytes, not a {type(body).__name__}")
        if not content.is_body(body):
            raise ValueError(f"a body is valid Unicode or bytes, of at most {content.MOST_BYTES >> 20} MB")
        return self._kernel.store.beside(lambda connection: content.put_body(connection, body))

    def get_content(self, digest: str) -> str | bytes:
        """The body that a `Content` stands for, as it was stored. The host must choose who may see it."""
        with self._kernel.store.reading() as connection:
            stored = content.read(connection, digest) if arrivals.is_address(digest) else None
        if stored is None or stored.body is None or stored.form in ("items", "address"):
            raise KeyError(f"no body is stored as {digest!r:.80}; it may have been forgotten")
        return stored.body

    def escalations(self) -> list[Escalation]:
        """The intents that wait for a person, oldest first."""
        return all_escalations(self._kernel.store)

    def approve(self, record: object) -> str:
        """Lifts one escalation by a person's signed `approval`, and gives the intent's id."""
        return approvals.approve(self._kernel, record)

    def run_until_idle(self, *, max_moves: int = 100_000) -> list[Waiting]:
        """Does all the work that is due, in this thread. Gives what still waits, and why."""
        if type(max_moves) is not int or max_moves < 0:
            raise ValueError(f"max_moves must be a whole number that is not negative, not {max_moves!r:.40}")
        if self._folder:
            self._folder.collect()
        tending.tend(self._kernel)
        self._tell_if_behind()
        working.run_until_idle(self._kernel, max_moves)
        return all_waiting(self._kernel)

    def backlog(self) -> Backlog:
        """How much waits, and for how long."""
        return backlog(self._kernel)

    def start_workers(self, count: int = 4) -> None:
        """Does the work in the background from now on, with up to `count` handlers running at once."""
        if type(count) is not int or count < 1:
            raise ValueError(f"count must be a whole number above 0, not {count!r:.40}")
        if self._workers or self._closed:
            raise RuntimeError("this runtime is closed" if self._closed else "the workers have been started already")
        chores = [self._seal_if_due, self._tell_if_behind, *([self._folder.collect] if self._folder else [])]
        chores.append(lambda: tending.tend_aside(self._kernel))
        self._workers = working.Workers(self._kernel, count, chores)

    def close(self, *, grace: float = 30.0) -> None:
        """Waits up to `grace` seconds for running handlers, signs the journal and closes the store."""
        if self._closed:
            return
        self._closed = True
        self._forgo_last_signing()
        try:
            if self._workers and (left := self._workers.stop(grace)):
                _log.warning(GIVEN_UP, left)
            self._seal()
        finally:
            self._kernel.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            self.close()
        except StoreError:
            if error is None:  # otherwise it would hide its own cause
                raise

    def __repr__(self) -> str:
        modules = ", ".join(module.name for module in self._kernel.build.written)
        return f"<Runtime of {modules} on {self._kernel.store.address}{', closed' * self._closed}>"

    def _enter_service(self, admitted: newest.Admitted) -> None:
        """The last step of a load, so that one which fails puts no other process behind."""
        store = self._kernel.store
        with store.reading() as connection:
            is_news = newest.is_news(connection, admitted)
        if is_news:  # only then need the other processes wait
            with store.transaction() as connection:
                newest.record(connection, admitted)
        self._kernel.admitted = admitted
        if self._signer and store.lasting:
            self._forgo_last_signing = leaving.when_left(
                self, partial(sealing.seal, store, self._signer, self._ledger_keys)
            )

    def _abandon(self) -> None:
        """In place of `close`, where nothing may be waited for. It leaves the store as a crash would."""
        self._closed = True
        self._kernel.stopping.set()
        self._forgo_last_signing()

    def _tell_if_behind(self) -> None:
        with self._kernel.store.reading() as connection:
            why = self._kernel.why_behind(connection)
        if why and not self._told_behind:
            _log.error("all work waits: %s", why)
        self._told_behind = bool(why)

    def _require_newest_rings(self) -> None:
        """A refusal, unlike a rejected step, leaves the action id free for a process that has the right rings."""
        with self._kernel.store.reading() as connection:
            why = self._kernel.why_behind(connection, only_rings=True)
        if why:
            self._kernel.audit("dispatch", "other-build", why)
            raise RefusedDispatch("other-build", why)

    @contextmanager
    def _naming_the_older(self, id_: object) -> Iterator[None]:
        """Adds what the kernel cannot know to a refusal: which of two builds is the older, and a host's slip."""
        try:
            yield
        except RefusedDispatch as refusal:
            better = _pass_its_id(id_)
            if refusal.reason == "other-build" and isinstance(id_, str):
                with self._kernel.store.reading() as connection:
                    if (run := read_run(connection, id_)) and self._kernel.build.of(run) is None:
                        better = newest.why_other_build(connection, id_)
            if better:
                raise RefusedDispatch(refusal.reason, better) from None
            raise

    def _qualified(self, machine: str) -> str:
        return arrivals.machine_named(self._kernel.build, machine).machine.qualified

    def _seal(self, *, brief: bool = False) -> None:
        if self._signer:
            sealing.seal(self._kernel.store, self._signer, self._ledger_keys, brief=brief)

    def _seal_if_due(self) -> None:
        if (start := time.monotonic()) >= self._seal_due:
            try:
                with suppress(StoreBusy):  # another process is signing, or writing; the next time will do
                    self._seal(brief=True)
            finally:
                # A checkpoint costs more as chains grow in number, and may take at most a twentieth of the time.
                self._seal_due = time.monotonic() + max(_SEAL_EVERY_SECONDS, 20 * (time.monotonic() - start))


def _pass_its_id(given: object) -> str | None:
    return f"an instance is named by its id; pass its `.id`, {given.id!r}" if isinstance(given, Instance) else None


def _copy(state: State) -> State:
    """A state may share its maps with the model's constants."""
    return dict(msgspec.json.decode(msgspec.json.encode(state)))
