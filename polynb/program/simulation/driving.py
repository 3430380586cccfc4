"""The moves that come from outside: creating instances and giving them inputs. Each is kept, to be made again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any

import msgspec

from polynb.model.domains import Input
from polynb.program.simulation import samples
from polynb.program.simulation.scratch import Scratch, length
from polynb.runtime import arrivals, content, outbox, pending
from polynb.runtime.build import Build, Running
from polynb.runtime.cascade import Delivery, Taken, Via, judge, newborn
from polynb.runtime.claims import Verified, narrowed
from polynb.runtime.clock import ManualClock
from polynb.runtime.crashes import Commit
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.kernel import Kernel
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Run, Ties, read_run
from polynb.runtime.runtime import Instance, Runtime, StepResult
from polynb.trust.keys import Signer
from polynb.trust.records import Member, Rings

PERSON = "you"
INBOUND = "Inbound"
# A denial's outcome may emit the effect again, for ever.
_MOST_PROPOSALS = 100

Data = Mapping[str, Any]


class Move(msgspec.Struct, frozen=True):
    """One call of a public method. `last` is the number of the journal's last event after it."""

    method: str
    args: list[Any]
    options: dict[str, Any]
    now: int
    held: bool
    last: int
    witness_step: int | None = None


def plain(value: Any) -> Any:
    """A copy that holds only what a saved run and a Python literal can."""
    return msgspec.msgpack.decode(msgspec.msgpack.encode(value, enc_hook=_as_dict))


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"a simulation keeps only JSON values and bytes, and not a {type(value).__name__}")
    return dict(value)


def rings_of(person: Any) -> Rings:
    return Rings([Member(PERSON, PERSON, person)])


class Driving(Runtime):
    def __init__(self, build: Build) -> None:
        self.clock = ManualClock()
        self.hold_gate = False
        self._moves: list[Move] = []
        self._witness_step: int | None = None
        self._store, self._person = Scratch(), Signer.fresh(PERSON)
        kernel = Kernel(build, self._store, clock=self.clock, rings=rings_of(self._person.key.public_key()))
        kernel.custody.assumed = True
        kernel.performers.clear()  # a memory is settled by hand too
        self._ledger = Signer.fresh("simulator")
        super().__init__(kernel, signer=self._ledger, verifier=lambda claims, _: self._vouch(claims))

    def create(
        self, machine: str, *, id: str | None = None, scope: str | None = None, overrides: Data | None = None
    ) -> Instance:
        """As the runtime's. With no `id`, it is named after its machine. It also makes the library's machines."""
        build = self._kernel.build
        written = {each.qualified for module in build.written for each in module.machines}
        from_library = isinstance(machine, str) and machine in build.machines and machine not in written
        running = build.machines[machine] if from_library else arrivals.machine_named(build, machine)
        id = self._free_id(running.machine.name) if id is None else id
        if from_library and (scope or overrides or not arrivals.is_id(id) or self._find(id)):
            raise RefusedDispatch("bad-id", f"{machine} takes only an id, which must be new")
        with self._move("create", machine, id=id, scope=scope, overrides=overrides):
            if not from_library:
                return super().create(machine, id=id, scope=scope, overrides=overrides)
            with self._kernel.commit(Commit.CREATE) as work:
                self._kernel.steps.begin(work, run := newborn(build, id, machine, running.machine.module, Ties()))
            return Instance(id, machine, run.scope, plain(run.state), 0, run.status)

    def dispatch(
        self,
        id: str,
        action: str,
        data: Data | None = None,
        *,
        action_id: str | None = None,
        credentials: object = None,
    ) -> StepResult:
        """As the runtime's. `credentials` are the claims themselves, as a dict."""
        _require_claims("credentials", credentials)
        with self._move("dispatch", id, action, data, action_id=action_id, credentials=credentials):
            return super().dispatch(id, action, data, action_id=action_id, credentials=credentials)

    def put_content(self, body: str | bytes) -> str:
        with self._move("put_content", body):
            return super().put_content(body)

    def act(self, id: str, action: str, data: Data | None = None, *, claims: Data | None = None) -> StepResult:
        """`dispatch`, with each body as its text and each item set as a list. It also writes in to a conversation."""
        _require_claims("claims", claims)
        with self._move("act", id, action, data, claims=claims):
            if self._running(id).module.expands and action == INBOUND:
                return self._take(id, action, data, claims, "channel")
            return super().dispatch(id, action, self._stored(id, action, data), credentials=claims)

    def inject(
        self, id: str, action: str, data: Data | None = None, *, claims: Data | None = None, alone: bool = False
    ) -> StepResult:
        """`act`, for an outcome or a timer's action that nothing asked for. The journal marks it as injected.

        `alone` leaves the instance's children out of the step, as the check of one machine does. No real run does so.
        """
        _require_claims("claims", claims)
        with self._move("inject", id, action, data, claims=claims, alone=alone):
            return self._take(id, action, data, claims, "injected", alone)

    def start_workers(self, count: int = 4) -> None:
        raise RuntimeError("a simulation has no workers, as only you move its clock; call `run_until_idle`")

    @contextmanager
    def _move(self, method: str, *args: Any, **options: Any) -> Iterator[None]:
        """Keeps the move, if the block does not raise. Unless the gate is held, it hears the new intents."""
        now, kept = self._kernel.now(), list(args)
        yield
        while kept and kept[-1] is None:
            kept.pop()
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        try:
            for _ in range(0 if self.hold_gate else _MOST_PROPOSALS):
                if (intent := self._next_for_the_gate()) is None:
                    break
                self._propose(intent)
        finally:
            move = Move(method, plain(kept), plain(given), now, self.hold_gate, length(self._store), self._witness_step)
            self._moves.append(move)

    def _next_for_the_gate(self) -> Intent | None:
        now = self._kernel.now()
        with self._store.reading() as connection:
            due = pending.due(connection, now, (), 2**31)
            found = [pending.find_intent(connection, each.which) for each in due if isinstance(each.which, str)]
        return next((each for each in found if each and self._awaits_the_gate(each)), None)

    def _awaits_the_gate(self, intent: Intent) -> bool:
        if intent.phase == "Escalated":
            return bool(intent.life["approved"])
        if intent.phase not in ("Pending", "Proposed"):
            return False
        if intent.op != "send":
            return True
        sender, target = self._find(intent.run), self._find(intent.to)
        return bool(sender and target and target.machine in intent.receivers and target.scope != sender.scope)

    def _propose(self, intent: Intent) -> None:
        outbox.advance(self._kernel, intent.id, may_start=lambda _: False, early=True)

    def _vouch(self, claims: Data) -> Verified:
        return Verified(claims, self.clock(), self.clock())

    def _find(self, id_: object) -> Run | None:
        with self._store.reading() as connection:
            return read_run(connection, str(id_)) if arrivals.is_address(id_) else None

    def _running(self, id_: str) -> Running:
        if (run := self._find(id_)) is None or run.machine is None:
            raise RefusedDispatch("unknown-instance", f"there is no instance {id_!r:.80}")
        return self._kernel.build.machines[run.machine]

    def _free_id(self, machine: str) -> str:
        name = machine[:1].lower() + machine[1:]
        return next(id_ for n in count(1) if self._find(id_ := f"{name}-{n}" if n > 1 else name) is None)

    def _stored(self, id_: str, action: str, data: Any) -> Any:
        parameters = arrivals.action_named(self._running(id_), action).parameters
        if not isinstance(data, Mapping):
            return {} if data is None else data
        with self._store.transaction() as connection:
            return samples.each_mapped(parameters, data, samples.storing(connection, self.clock()))

    def _take(
        self, id_: str, name: str, data: Data | None, claims: Data | None, via: Via, alone: bool = False
    ) -> StepResult:
        running, steps = self._running(id_), self._kernel.steps
        action = arrivals.action_named(running, name)
        wanted = action.handler and action.handler.claims
        verified = narrowed(self._vouch(claims), wanted) if wanted and claims is not None else None
        input_ = Input(name, arrivals.typed_data(action, self._stored(id_, name, data)), verified)
        with self._kernel.commit(Commit.STEP) as work:
            run = work.known(id_)
            delivery = Delivery(run, input_, via)
            present = content.all_present(work.connection, action.parameters, input_.data)
            result = judge(running, id_, run.state, input_, content_present=present) if alone else None
            if result is None or run.status == "poisoned" or running.escaped(run.state, result.post):
                step = steps.take(work, delivery, None)
            else:
                origin = {"run": id_, "seq": run.seq + 1, "intent": f"{run.machine}.{name}"}
                lineage = origin | {"claims": verified, "mandates": []}
                step = steps._record(work, Taken(delivery, result), lineage, {"alone": True}, {})
        return StepResult._of(plain(step))


def _require_claims(name: str, given: object) -> None:
    try:
        if given is None or (isinstance(given, Mapping) and isinstance(plain(dict(given)), dict)):
            return
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(f"in a simulation, {name} must be a dict of the claims' fields, not {given!r:.80}")
