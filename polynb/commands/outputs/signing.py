"""The JSON of the commands that make keys and sign with them."""

from typing import Literal, NotRequired, TypedDict

from polynb.commands.outputs.common import Object
from polynb.trust.anchor import Anchor
from polynb.trust.records import Record


class _Done(TypedDict):
    exit: int


class _Signed(_Done):
    record: Record


class Founded(_Done):
    project: str
    home: str
    person: dict[str, str]
    written: list[str]


class KeyMade(_Done):
    file: str
    entry: Object


class Anchored(_Done):
    anchor: Anchor
    origin: NotRequired[Literal["new", "kept", "moved", "adopted"]]
    file: NotRequired[str]


Exported = Anchored | Anchor


class RingsSigned(_Done):
    changes: list[str]
    record: Record | None
    file: str


class PolicySigned(_Signed):
    scope: str
    sequence: int
    open: bool
    file: str


class FindingSigned(_Signed):
    finding: Object
    file: str


class Findings(_Done):
    findings: list[Object]


class IntentSigned(_Signed):
    escalation: Object
    file: str


class Escalations(_Done):
    waiting: list[Object]


class GrantRevoked(_Signed):
    grant: Object


class Grants(_Done):
    grants: list[Object]


class Erased(_Signed):
    bodies: int
    memories: int
    told: list[str]
    untold: list[str]
    scrubbed: bool


Accepted = FindingSigned | Findings
Approved = IntentSigned | Escalations
Revoked = GrantRevoked | Grants
