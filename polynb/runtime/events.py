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
        return msgspec.json.decode(self.body, type=Body)


def hash_of(v: int, run: str, seq: int, kind: str, at: int, body: str, prev: str | None) -> str:
    """The body goes in as it is stored, so that even a change of its spacing shows."""
    rest = {"v": v, "run": run, "seq": seq, "kind": kind, "at": at, "body": msgspec.Raw(body), "prev": prev}
    return digest_of_bytes(_encoder.encode(rest))


def once_key(via: str, action_id: str) -> str:
    """The host's action ids are kept apart from the runtime's, so that no dispatch can use up a message's."""
    return f"{via}:{action_id}"


def about_key(intent: str, seq: int) -> str:
    """Stands where a step has its action id, so that one index also finds an intent's events, in order."""
    return f"about:{intent}:{seq:016d}"
