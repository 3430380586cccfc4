"""The key rings as JSON, in the one form that is digested."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from polynb.trust.digests import canonical, digest
from polynb.trust.errors import Refusal, within
from polynb.trust.keyfiles import public_from_pem, public_pem
from polynb.trust.records import Member, Rings


class Entry(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    name: str
    key_id: str
    public_key: str
    claims: dict[str, Any] = {}


class Listed(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    people: tuple[Entry, ...] = ()
    agents: tuple[Entry, ...] = ()


def entry_of(member: Member) -> Entry:
    return Entry(member.name, member.key_id, public_pem(member.key), dict(member.claims))


def listing(rings: Rings) -> Listed:
    """It holds the keys themselves, in order of id: neither their order nor where they are kept is signed."""
    return Listed(*(tuple(sorted(map(entry_of, ring), key=lambda entry: entry.key_id)) for ring in rings))


def rings_json(rings: Rings) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(listing(rings)), type=dict[str, Any])


def rings_digest(rings: Rings) -> str:
    return digest(rings_json(rings))


def rings_from_json(value: object) -> Rings:
    try:
        return rings_of(msgspec.convert(value, Listed))
    except msgspec.ValidationError as broken:
        raise Refusal(f"these are not key rings: {broken}") from broken


def rings_of(
    listed: Listed, read: Callable[[str], Ed25519PublicKey] = lambda text: public_from_pem(text, "the text")
) -> Rings:
    rings: dict[str, list[Member]] = {"people": [], "agents": []}
    places: dict[str | bytes, str] = {}
    for ring, members in rings.items():
        for position, entry in enumerate(getattr(listed, ring)):
            place = f"`{ring}[{position}]`"
            with within(place):
                member = _member(entry, read)
            for mark, noun in ((member.key.public_bytes_raw(), "key"), (member.key_id, "key id")):
                if (first := places.setdefault(mark, place)) != place:
                    raise Refusal(f"{place} ({member.key_id}) has the same {noun} as {first}; no key appears twice")
            members.append(member)
    return Rings(tuple(rings["people"]), tuple(rings["agents"]))


def _member(entry: Entry, read: Callable[[str], Ed25519PublicKey]) -> Member:
    require_name(entry.name, "`name`")
    require_name(entry.key_id, "`keyId`")
    try:
        canonical(entry.claims)
    except ValueError as broken:
        raise Refusal(f"`claims` cannot be signed: {broken}") from broken
    with within("`publicKey`"):
        return Member(entry.name, entry.key_id, read(entry.public_key), entry.claims)


def require_name(name: str, what: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= 200):
        raise Refusal(f"{what} must be one line of 1 to 200 visible characters")


def differences(old: Rings, new: Rings) -> list[str]:
    """In words, for whoever is to sign the change or is refused over it."""
    return list(_differences("people", old, new)) + list(_differences("agents", old, new))


def _differences(ring: str, old: Rings, new: Rings) -> Iterator[str]:
    before, after = ({member.key_id: entry_of(member) for member in getattr(each, ring)} for each in (old, new))
    for key_id in sorted(before | after):
        was, now = before.get(key_id), after.get(key_id)
        if was and not now:
            yield f"{was.name} ({key_id}) leaves `{ring}`"
        elif now and not was:
            yield f"{now.name} ({key_id}) joins `{ring}`" + (f" with {_claims(now)}" if now.claims else "")
        elif was and now:
            if was.public_key != now.public_key:
                yield f"{was.name} ({key_id}) in `{ring}` gets another public key"
            if was.name != now.name:
                yield f"{was.name} ({key_id}) in `{ring}` is renamed {now.name}"
            if _claims(was) != _claims(now):
                yield f"{now.name} ({key_id}) in `{ring}` gets {_claims(now)}"


def _claims(entry: Entry) -> str:
    return f"the claims {canonical(entry.claims).decode()}"
