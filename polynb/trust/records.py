"""Signed records: a person's word."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from polynb.trust.digests import digest
from polynb.trust.errors import Refusal
from polynb.trust.keys import Signer, verifies

Kind = Literal[
    "policy", "approval", "acceptance", "invocation", "revocation", "forget", "keyring",
    "adjudication", "refinement", "verdict", "refit",
]  # fmt: skip


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    v: Literal[1]
    kind: Kind
    subject: str
    by: str  # a key id
    at: str  # informative
    sig: str

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


class Member(NamedTuple):
    """One key of a ring. A person's `claims` are what their `invocation` records give, beside their name."""

    name: str
    key_id: str
    key: Ed25519PublicKey
    claims: Mapping[str, Any] = {}


class Rings(NamedTuple):
    people: Sequence[Member] = ()
    agents: Sequence[Member] = ()


def sign(kind: Kind, subject: str, signer: Signer, at: str) -> Record:
    unsigned = Record(1, kind, subject, signer.key_id, at, "")
    return msgspec.structs.replace(unsigned, sig=signer.sign("record", _covered(unsigned)))


def as_record(given: object) -> Record:
    """From a Record, its dict or its JSON text."""
    try:
        if isinstance(given, str | bytes):
            return msgspec.json.decode(given, type=Record)
        return given if isinstance(given, Record) else msgspec.convert(given, Record)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f"this is not a signed record: {error}") from error


def signatory(record: Record, kind: Kind, rings: Rings) -> Member:
    """The person who signed it. The caller compares the subject."""
    if record.kind != kind:
        raise Refusal(f"the record is of kind `{record.kind}`, and one of kind `{kind}` is needed")
    if any(agent.key_id == record.by for agent in rings.agents):
        raise Refusal(f"{record.by!r} is an agent's key, and only a person's key counts")
    person = next((each for each in rings.people if each.key_id == record.by), None)
    if person is None:
        raise Refusal(f"the key {record.by!r:.80} is not in the `people` ring")
    try:
        genuine = verifies(person.key, "record", _covered(record), record.sig)
    except ValueError:  # text that has no canonical form
        genuine = False
    if not genuine:
        raise Refusal(f"the signature is not {person.name}'s over this record")
    return person


def invocation_subject(instance: str, action: str, data: Mapping[str, Any], action_id: str) -> str:
    return digest({"instance": instance, "action": action, "data": dict(data), "actionId": action_id})


def _covered(record: Record) -> str:
    return digest({name: value for name, value in record.to_dict().items() if name != "sig"})
