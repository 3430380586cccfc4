"""The certificate: what admission found, and the digests of all that it covers, under one signature."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from polynb.trust.digests import canonical, digest
from polynb.trust.errors import Refusal
from polynb.trust.keyfiles import ANY_ID
from polynb.trust.keys import Signer, verifies
from polynb.trust.policies import SignedPolicy
from polynb.trust.records import Record

FORMAT = 1
FILE = "certificate.json"

Count = int | str  # in digits, past what a JSON number can hold


class Part(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Source(Part, frozen=True):
    """`digest` is that of the file's bytes. `used` says that another module has it in a `use` line."""

    path: str
    module: str
    digest: str
    module_digest: str
    used: bool


class Key(Part, frozen=True):
    key_id: str
    public_key: str  # PEM


class Result(Part, frozen=True):
    """One check. For a policy, `states` are those of its trackers and `transitions` are the rows of its table."""

    kind: Literal["machine", "configuration", "flow", "policy", "outbox"]
    subject: str
    verdict: str
    states: Count
    transitions: Count
    compared: Count  # with the reference
    stages: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    domains: dict[str, str] = {}
    representatives: dict[str, int] = {}
    bounds: dict[str, int] = {}
    notes: tuple[str, ...] = ()


class Accepted(Part, frozen=True):
    id: str
    code: str
    module: str
    machine: str | None  # qualified
    subject: str
    message: str
    signer: str
    record: Record


class Retry(Part, frozen=True):
    machine: str
    kind: str
    attempts: int
    guarantee: Literal["at-most-once", "keyed", "by-nature", "none"]
    text: str


class Assumption(Part, frozen=True):
    """`id` is `K1` for one of the kernel's, and otherwise names what it is about."""

    kind: Literal["kernel", "fairness", "completions", "environment", "handler", "declared"]
    id: str
    text: str
    status: Literal["open", "discharged"] = "open"
    subjects: tuple[str, ...] = ()  # the parts of the program that rely on it


class Release(Part, frozen=True):
    """A finite answer or a count that is drawn from tainted data, and so gives away up to `bits` of it a call."""

    subject: str
    audience: str  # the highest class read
    answers: Count
    bits: float


class Limit(Part, frozen=True):
    id: str
    text: str
    subjects: tuple[str, ...] = ()


class Tags(Part, frozen=True):
    entry: str
    mitigates: tuple[str, ...]
    implements: tuple[str, ...]


class Certificate(Part, frozen=True, kw_only=True):
    """Paths are relative: an artefact's to the build, and all others to the project."""

    v: int = FORMAT
    name: str
    verdict: Literal["CLEAN", "FINDINGS"]
    test: bool
    production: bool
    toolchain: str
    anchor: str | None  # its id
    sources: tuple[Source, ...]
    artefacts: dict[str, str]
    handlers: dict[str, str]
    handler_packages: dict[str, str]
    rings: dict[str, Any]  # as `rings_json` gives them
    ledger: Key | None
    policies: tuple[SignedPolicy, ...]
    results: tuple[Result, ...]
    accepted: tuple[Accepted, ...]
    promotions: tuple[dict[str, Any], ...] = ()
    # Absent when there are none, so that a certificate from before the field keeps its digest.
    refits: tuple[dict[str, Any], ...] | msgspec.UnsetType = msgspec.UNSET
    retry: tuple[Retry, ...]
    assumptions: tuple[Assumption, ...]
    declassifying: tuple[Release, ...]
    counts_read: tuple[Release, ...]
    limits: tuple[Limit, ...]
    open_scopes: tuple[str, ...]
    skipped_rules: tuple[str, ...]
    unenforced: tuple[str, ...]
    tags: tuple[Tags, ...]
    by: str = ""  # the id of the admission key
    sig: str = ""

    @property
    def digest(self) -> str:
        return _covered(self.to_dict())

    @property
    def content(self) -> bytes:
        return _written(self.to_dict())

    @property
    def ledger_keys(self) -> dict[str, Ed25519PublicKey]:
        """The key that signs the journal, if the project has one."""
        key = load_pem_public_key(self.ledger.public_key.encode()) if self.ledger else None
        return {self.ledger.key_id: key} if self.ledger and isinstance(key, Ed25519PublicKey) else {}

    def __repr__(self) -> str:
        return f"<Certificate of {self.name}: {self.verdict}>"

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self), type=dict)

    def signed(self, signer: Signer) -> Certificate:
        named = msgspec.structs.replace(self, by=signer.key_id)
        return msgspec.structs.replace(named, sig=signer.sign("certificate", named.digest))


def verify(content: bytes, trusted: Mapping[str, Ed25519PublicKey], name: str = FILE) -> Certificate:
    """Raises Refusal unless these are the very bytes that an admission wrote with one of the trusted keys."""
    try:
        fields = msgspec.json.decode(content, type=dict[str, Any])
        covered, by, sig = _covered(fields), fields["by"], fields["sig"]
    except (msgspec.DecodeError, ValueError, KeyError, RecursionError) as error:
        raise Refusal(f"{name} has been changed, or is not a certificate") from error
    if fields.get("v") != FORMAT:
        raise Refusal(f"{name} has format {fields.get('v')!r:.20}, and this polynb reads format {FORMAT}")
    if not isinstance(by, str) or (key := trusted.get(by, trusted.get(ANY_ID))) is None:
        known = ", ".join(map(repr, trusted)) or "none"
        raise Refusal(f"{name} is signed by the key {by!r:.80}, which is not trusted; the trusted keys are: {known}")
    if not isinstance(sig, str) or not verifies(key, "certificate", covered, sig):
        raise Refusal(f"{name} has been changed since it was signed, or {by!r} is another key than the trusted one")
    if _written(fields) != content:
        raise Refusal(f"{name} has been changed since it was signed: its layout or its line ends differ")
    try:
        return msgspec.convert(fields, Certificate)
    except msgspec.ValidationError as error:
        raise Refusal(f"{name} is not a certificate: {error}") from error


def _covered(fields: Mapping[str, Any]) -> str:
    return digest({name: value for name, value in fields.items() if name != "sig"})


def _written(fields: Mapping[str, Any]) -> bytes:
    """One spelling for each value, so that no byte can change while the signature stands."""
    return json.dumps(json.loads(canonical(fields)), indent=1).encode() + b"\n"
