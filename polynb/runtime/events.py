"""One event of the journal, and its hash. docs/journal.md lists the bodies."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import msgspec

from polynb.trust.digests import digest_of_bytes

FORMAT = 1

Kind = Literal["step", "proposal", "verdict", "effect", "observation", "decision", "outcome", "closure"]
Body = dict[str, Any]

# For whole numbers, and keys that are poly's names, this writes the canonical JSON of RFC 8785.
_encoder = msgspec.json.Encoder(order="sorted")
_encode_in_order = msgspec.json.Encoder().encode
_decode_body = msgspec.json.Decoder(Body).decode


def json_text(value: Any) -> str:
    return _encoder.encode(value).decode()


class Event(NamedTuple):
    """A chain starts at `seq` 0, whose `prev` is None. `body` is canonical JSON."""

    v: int
    run: str
    seq: int
    kind: str
    at: int
    body: str
    prev: str | None
    hash: str

    def read(self) -> Body:
        return _decode_body(self.body)


class _Hashed(msgspec.Struct, gc=False):
    """The fields are in canonical order, which saves sorting them for each event."""

    at: int
    body: msgspec.Raw
    kind: str
    prev: str | None
    run: str
    seq: int
    v: int


def hash_of(v: int, run: str, seq: int, kind: str, at: int, body: str, prev: str | None) -> str:
    """The body goes in as it is stored, so that even a change of its spacing shows."""
    return digest_of_bytes(_encode_in_order(_Hashed(at, msgspec.Raw(body), kind, prev, run, seq, v)))


def once_key(via: str, action_id: str) -> str:
    """The host's action ids are kept apart from the runtime's, so that no dispatch can use up a message's."""
    return f"{via}:{action_id}"


def about_key(intent: str, seq: int) -> str:
    """Stands where a step has its action id, so that one index also finds an intent's events, in order."""
    return f"about:{intent}:{seq:016d}"
