"""Mandates: what a person lets an agent do, and the check that holds an intent to it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

import msgspec
from sqlalchemy import Connection, insert, select

from polynb.model.gate import Stance
from polynb.model.types import LARGEST_INTEGER, State
from polynb.runtime.arrivals import LONGEST_ID
from polynb.runtime.build import Build
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.events import Body, json_text
from polynb.runtime.kernel import Kernel
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work
from polynb.runtime.sources.tables import revoked_mandates

LONGEST_CHAIN = 32
_log = logging.getLogger("polynb")

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_ID, pattern="^[^\0\ud800-\udfff]*$")]
Whole = Annotated[int, msgspec.Meta(ge=-LARGEST_INTEGER, le=LARGEST_INTEGER)]


class Scope(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`actions` are kinds of effect. `values` and `max` are by field of a payload."""

    actions: list[Name]
    values: dict[Name, list[Name | Whole | bool | None]] = {}
    max: dict[Name, Whole] = {}

    def gap(self, kind: str, payload: State) -> str | None:
        """What it does not cover, by name and never by value."""
        if kind not in self.actions:
            return "that kind"
        return next((f"its `{field}`" for field, value in payload.items() if not self._admits(field, value)), None)

    def is_within(self, parent: Scope) -> bool:
        return set(self.actions) <= set(parent.actions) and all(
            self._is_as_tight(field, parent) for field in {*parent.values, *parent.max}
        )

    def _admits(self, field: str, value: Any) -> bool:
        # As text, since to Python `true` equals 1.
        listed = field not in self.values or json_text(value) in map(json_text, self.values[field])
        return listed and (field not in self.max or (type(value) is int and value <= self.max[field]))

    def _is_as_tight(self, field: str, parent: Scope) -> bool:
        if field in self.values:
            return all(parent._admits(field, value) for value in self.values[field] if self._admits(field, value))
        return field not in parent.values and field in self.max and self.max[field] <= parent.max[field]


class Mandate(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`expires` is in milliseconds since 1970, or None for never."""

    id: Name
    delegator: Name
    delegate: Name
    scope: Scope
    expires: Whole | None

    def widens(self, parent: Mandate) -> str | None:
        if self.delegator != parent.delegate:
            return "was not delegated by the delegate of"
        if parent.expires is not None and (self.expires is None or self.expires > parent.expires):
            return "outlasts"
        return None if self.scope.is_within(parent.scope) else "allows more than"


def checked_chain(given: object) -> list[Body]:
    """The chain as the journal keeps it, outermost first. Raises RefusedDispatch."""
    try:
        chain = msgspec.convert(given, Annotated[list[Mandate], msgspec.Meta(max_length=LONGEST_CHAIN)])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise RefusedDispatch("mandate-malformed", f"the verifier gave no chain of mandates: {error}") from None
    for parent, child in pairwise(chain):
        if fault := child.widens(parent):
            raise RefusedDispatch("mandate-widened", f"the mandate {child.id!r} {fault} its parent {parent.id!r}")
    return list(msgspec.to_builtins(chain))


def tell_idle_limits(build: Build, chain: Sequence[Body]) -> None:
    """A misspelt field limits nothing. It is not refused, since one mandate may serve several programs."""
    machines, inherited = build.model.machines.values(), set[str]()
    for mandate in chain:
        scope = mandate["scope"]
        covered = (e for each in machines for e in (*each.effects, *each.decisions) if e.kind in scope["actions"])
        fields = {parameter.name for effect in covered for parameter in effect.parameters}
        for field in sorted({*scope["values"], *scope["max"]} - fields - inherited):
            has = ", ".join(sorted(fields)) or "none"
            _log.warning("a mandate's limit on %r limits nothing here: the fields of what it covers are %s", field, has)
        inherited |= {*scope["values"], *scope["max"]}  # a delegate must repeat them, even for fewer kinds


def first_revoked(connection: Connection, ids: Sequence[str]) -> str | None:
    held = revoked_mandates.c.id
    return connection.scalar(select(held).where(held.in_(ids)).order_by(held).limit(1)) if ids else None


def require_unrevoked(connection: Connection, chain: Sequence[Body]) -> None:
    if id_ := first_revoked(connection, [each["id"] for each in chain]):
        raise RefusedDispatch("mandate-revoked", f"the mandate {id_!r} is revoked")


def revoke(kernel: Kernel, id_: str) -> None:
    with kernel.store.transaction() as connection:
        if first_revoked(connection, [id_]):
            return
        connection.execute(insert(revoked_mandates), {"id": id_, "at": kernel.now()})
    kernel.audit("mandate", "revoked", id_)


def check(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    if not (chain := msgspec.convert(intent.lineage["mandates"], list[Mandate])):
        return Stance()
    innermost = chain[-1]
    if innermost.expires is not None and work.now >= innermost.expires:
        fault = f"expired at {innermost.expires} ms since 1970"
    elif gap := innermost.scope.gap(intent.kind, intent.data):
        fault = f"does not cover {gap}"
    elif first_revoked(work.connection, [each.id for each in chain]):
        fault = "is revoked"
    else:
        return Stance()
    _log.info("%r: `%s` is under a mandate that %s", intent.run, intent.kind, fault)
    return Stance("deny", "outside-mandate")
