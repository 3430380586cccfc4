"""A grant's chain, and its moves through the Grant machine that was checked. No other move is possible."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select, update

from polynb.diagnostics import Code, did_you_mean
from polynb.model.declarations import Credential
from polynb.model.domains import Input
from polynb.model.types import State
from polynb.runtime.build import Build
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.grants.tables import grants
from polynb.runtime.grants.vaults import Slot
from polynb.runtime.kernel import Kernel
from polynb.runtime.runs import Run, Work, read_run
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal

CHAINS = "runtime:grant:"
_OF_A_REFRESH = ("Refresh", "RefreshFailed", "Refreshed")


class Grant(NamedTuple):
    """One holder's grant of a credential, which need not have been requested. `credential` is qualified."""

    credential: str
    holder: str | None

    @classmethod
    def named(cls, name: str) -> Grant:
        credential, slash, holder = name.partition("/")
        return cls(credential, holder if slash else None)

    @property
    def name(self) -> str:
        return self.credential if self.holder is None else f"{self.credential}/{self.holder}"

    @property
    def chain(self) -> str:
        return CHAINS + self.name

    def subject(self, anchor: str | None) -> str:
        """What a `revocation` record signs."""
        return digest({"anchor": anchor, "grant": self.name})

    def slot(self, kernel: Kernel) -> Slot:
        return Slot(kernel.store.id, self.credential, self.holder, credentials_of(kernel.build)[self.credential])


def credentials_of(build: Build) -> dict[str, Credential]:
    return {f"{module.name}.{each.name}": each for module in build.written for each in module.credentials}


def qualified(build: Build, given: object) -> str:
    """A credential may go by its bare name while only one module has it."""
    known = credentials_of(build)
    found = [name for name, each in known.items() if given in (name, each.name)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"several modules have a credential {given!r}; say which: {', '.join(found)}")
    hint = did_you_mean(str(given), [each.name for each in known.values()]) or f"it has {', '.join(known) or 'none'}"
    raise ValueError(f"the program has no credential {given!r:.80}; {hint}")


def scope_map(declared: Credential, granted: Collection[str]) -> dict[str, bool]:
    return {scope.replace(".", "_"): scope in granted for scope in declared.scopes}


def scopes_in(declared: Credential, state: State) -> tuple[str, ...]:
    return tuple(scope for scope in declared.scopes if state["scopes"].get(scope.replace(".", "_")))


def newborn(build: Build, grant: Grant) -> Run:
    return Run(grant.chain, None, state=build.machines[f"{grant.credential}.Grant"].machine.initial)


def step(build: Build, run: Run, action: str, data: State) -> None:
    """Replay takes its steps here too. A grant outlives a build: a scope that is new to it was not granted."""
    grant = Grant.named(run.id.removeprefix(CHAINS))
    evaluator, declared = build.machines[f"{grant.credential}.Grant"].evaluator, credentials_of(build)[grant.credential]
    before = run.state | {"scopes": scope_map(declared, scopes_in(declared, run.state))}
    result = evaluator.step(before, Input(action, data, None))
    if result.kind != "accepted":
        message = f"a grant has no move `{action}` from {before['phase']}, which {grant.name!r} is in"
        raise Refusal(message, Code.RUNTIME_MODEL_DRIFT)
    run.state, run.steps = result.post, run.steps + 1
    # `accepted` is what makes an allow stale. No intent moves during a refresh, and one that succeeds leaves the grant
    # just as the allow read it, so it does not count.
    run.accepted += action not in _OF_A_REFRESH or result.post["phase"] == "Expired"
    if evaluator.is_terminal(result.post):
        run.status = "terminal"


def begin(kernel: Kernel, work: Work, grant: Grant) -> Run:
    """The grant's chain, which this starts if there is none."""
    if (run := work.run(grant.chain)) is None:
        run = work.add(newborn(kernel.build, grant))
        body = {"what": "grant", "store": kernel.store.id, "certificate": kernel.build.certificate}
        work.append(run, "observation", body | grant._asdict() | {"state": run.state})
        work.connection.execute(insert(grants), {"name": grant.name})
    return run


def move(kernel: Kernel, work: Work, grant: Grant, action: str, data: State | None = None, **more: object) -> State:
    run = work.known(grant.chain)
    step(kernel.build, run, action, data or {})
    note(kernel, work, grant, "grant-move", action=action, data=data or {}, state=run.state, **more)
    return run.state


def note(kernel: Kernel, work: Work, grant: Grant, what: str, **more: object) -> None:
    work.append(work.known(grant.chain), "observation", {"what": what, "certificate": kernel.build.certificate} | more)


def read_state(kernel: Kernel, grant: Grant) -> State | None:
    with kernel.store.reading() as connection:
        run = read_run(connection, grant.chain)
    return run.state if run else None


def read_row(connection: Connection, grant: Grant) -> Any:
    if (row := connection.execute(select(grants).where(grants.c.name == grant.name)).first()) is None:
        raise StoreDamaged(f"the store has lost the grant {grant.name!r}")
    return row


def save_row(connection: Connection, grant: Grant, **values: object) -> None:
    connection.execute(update(grants).where(grants.c.name == grant.name).values(values))


def all_grants(connection: Connection) -> list[Grant]:
    return [Grant.named(name) for name in sorted(connection.scalars(select(grants.c.name)))]
