"""The grant check: the holder has granted the credential, with every scope that the effect uses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from polynb.model.declarations import Credential
from polynb.model.gate import Stance
from polynb.model.types import State
from polynb.runtime import pending
from polynb.runtime.build import Build
from polynb.runtime.grants.moves import Grant, credentials_of, read_row, scopes_in
from polynb.runtime.kernel import Kernel
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work

FACT = "effect.credential.grantState"
_LOOK_AGAIN_MS = 1000


class Need(NamedTuple):
    grant: Grant
    declared: Credential
    scopes: tuple[str, ...]


def need_of(build: Build, work: Work, intent: Intent) -> Need | None:
    """What an effect `uses`, or what the source of a retrieval is read with."""
    if intent.op != "emit":
        return None
    running = build.machines[work.known(intent.run).machine or ""]
    effect, module = running.machine.effect(intent.name), running.module
    if effect.uses:
        name, scopes, parameter = effect.uses.credential, effect.uses.scopes, effect.uses.holder
    elif effect.retrieves:
        source = next(each for each in module.sources if each.name == effect.retrieves.source)
        if source.credential is None:
            return None
        name, parameter = source.credential, effect.retrieves.owner
        scopes = ("gmail.readonly",) if source.adapter == "gmail" else ()
    else:
        return None
    declared = credentials_of(build)[f"{module.name}.{name}"]
    holder = intent.data[parameter] if declared.holder and parameter else None
    return Need(Grant(f"{module.name}.{name}", holder), declared, scopes)


def shortfall(declared: Credential, state: State | None, scopes: Iterable[str]) -> str | None:
    if state is None or state["phase"] != "Granted":
        return "credential-unavailable"
    return None if set(scopes) <= set(scopes_in(declared, state)) else "insufficient-scope"


def check(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    if kernel.custody.assumed or (need := need_of(kernel.build, work, intent)) is None:
        return Stance()
    # A grant that was given before the credential had a `holder` is not that of a holder who is `none`.
    run = None if need.declared.holder and need.grant.holder is None else work.run(need.grant.chain, reading=True)
    reason = shortfall(need.declared, run.state if run else None, need.scopes)
    return Stance("deny", reason) if reason else Stance()


def reads(build: Build, work: Work, intent: Intent) -> dict[str, int]:
    """For `Intent.reads`, so that a move of the grant makes the allow stale."""
    need = need_of(build, work, intent)
    run = work.run(need.grant.chain, reading=True) if need else None
    return {run.id: run.accepted} if run else {}


def phase(build: Build, work: Work, intent: Intent) -> str | None:
    """None if nobody has requested the grant."""
    need = need_of(build, work, intent)
    run = work.run(need.grant.chain, reading=True) if need else None
    return str(run.state["phase"]) if run else None


def holds_back(kernel: Kernel, work: Work, intent: Intent) -> bool:
    """Puts off an intent that would be denied, or lose an attempt, only for coming at a bad moment."""
    if (need := need_of(kernel.build, work, intent)) is None or (
        run := work.run(need.grant.chain, reading=True)
    ) is None:
        return False
    if run.state["phase"] == "Refreshing":
        why, until = f"the grant {need.grant.name!r} is being refreshed", read_row(work.connection, need.grant).due_at
    elif run.state["phase"] == "Granted" and intent.phase == "Allowed" and kernel.custody.vault is None:
        why, until = f"the grant {need.grant.name!r} needs a vault, and none is connected", 0
    else:
        return False
    pending.put_off(work.connection, intent.id, why, work.now, max(until or 0, work.now + _LOOK_AGAIN_MS))
    return True
