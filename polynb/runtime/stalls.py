"""What stands between this process and work that is due: a newer admission, or an allow from an older one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sqlalchemy import select

from polynb.model.build import UnreadableBuild, read_artefacts
from polynb.runtime import gate, newest, pending, schema
from polynb.runtime.events import Body
from polynb.runtime.kernel import Kernel
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work

if TYPE_CHECKING:
    from polynb.runtime.waiting import Waiting


def policy_has_changed(kernel: Kernel, work: Work, intent: Intent, verdict: Body | None) -> bool:
    """Whether the scopes that would hear it now, or their policies, are not those that allowed it."""
    build = kernel.build
    if verdict is None or (certificate := verdict["certificate"]) == build.certificate:
        return False
    scopes = {scope for scope, _ in gate.proposals_of(build, work, work.known(intent.run), intent)}
    if certificate not in kernel.changed_scopes:
        kernel.changed_scopes[certificate] = _changed_scopes(kernel, work, certificate)
    changed = kernel.changed_scopes[certificate]
    return changed is None or scopes != verdict["numbers"].keys() or not changed.isdisjoint(scopes)


def _changed_scopes(kernel: Kernel, work: Work, certificate: str) -> frozenset[str] | None:
    """None if the earlier build cannot be read."""
    builds, now = schema.builds.c, kernel.build.bundles
    kept = work.connection.execute(select(builds.path, builds.content).where(builds.certificate == certificate))
    try:
        model = read_artefacts({row.path: row.content for row in kept})
    except UnreadableBuild:
        return None
    then = {bundle.scope: bundle for module in model.modules for bundle in module.bundles}
    return frozenset(scope for scope in then | now if then.get(scope) != now.get(scope))


def marked(kernel: Kernel, waiting: Iterable[Waiting]) -> list[Waiting]:
    """With `blocked` for each that this process could not move, though it has not tried."""
    with kernel.store.reading() as connection:
        work, behind = Work(connection, 0), kernel.why_behind(connection)
        return [
            each._replace(why="blocked", text=why, until=None)
            if each.why != "running" and (why := behind or (each.why == "due" and _other_build(kernel, work, each)))
            else each
            for each in waiting
        ]


def _other_build(kernel: Kernel, work: Work, waiting: Waiting) -> str | None:
    message = pending.find_intent(work.connection, waiting.id) if waiting.kind == "send" else None
    for id_ in filter(None, (waiting.instance, message.to if message else None)):
        if (run := work.run(id_)) and run.machine and kernel.build.of(run) is None:
            return newest.why_other_build(work.connection, id_)
    return None
