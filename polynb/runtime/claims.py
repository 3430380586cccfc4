"""Turns a caller's credentials into claims."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from polynb.model.types import LARGEST_INTEGER, Opaque, Record, State
from polynb.runtime.arrivals import fits, tidied
from polynb.trust.errors import Refusal
from polynb.trust.records import Rings, as_record, invocation_subject, signatory


class Request(NamedTuple):
    """The dispatch that the credentials come with."""

    instance: str
    action: str
    data: State
    action_id: str | None


class Verified(NamedTuple):
    """What a verifier vouches for. The times are those at which the claims, and their status, were last verified."""

    claims: Mapping[str, Any]
    verified_at: int | None = None
    status_at: int | None = None
    mandates: Sequence[Mapping[str, Any]] = ()


# It gives None for credentials that it does not accept. A bare mapping stands for claims with no times.
Verifier = Callable[[Any, Request], Verified | Mapping[str, Any] | None]


def invoked(credentials: object, request: Request, wanted: Record, rings: Rings, now: int) -> Verified:
    """The default: a person's `invocation` record for this very dispatch. Raises Refusal."""
    record = as_record(credentials)
    person = signatory(record, "invocation", rings)
    # Without an action id, the same record could be used again and again.
    if request.action_id is None or record.subject != invocation_subject(*request[:3], request.action_id):
        raise Refusal("the invocation was signed for another instance, action, data or action id")
    named = {part.name: person.name for part in wanted.parts if part.type == Opaque("Principal")}
    return Verified(named | dict(person.claims), now, now)


def narrowed(verified: Verified, wanted: Record) -> State | None:
    """The fields of the claims type, or None if one is missing or ill-typed."""
    claims = {part.name: verified.claims.get(part.name) for part in wanted.parts}
    return tidied(wanted, claims) if fits(wanted, claims) else None


def times(verified: Verified) -> dict[str, int]:
    given = {"verifiedAt": verified.verified_at, "statusAt": verified.status_at}
    return {name: at for name, at in given.items() if type(at) is int and abs(at) <= LARGEST_INTEGER}
