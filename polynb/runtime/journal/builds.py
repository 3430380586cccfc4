"""The certified builds that a journal names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import Connection, select

from polynb.runtime import schema
from polynb.runtime.build import Build
from polynb.runtime.loading.builds import Trusted, certified
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal
from polynb.trust.keys import Signer
from polynb.trust.records import Rings
from polynb.trust.rings import rings_from_json

_NOBODY = Rings()
_ADVICE = "; `poly admit` writes the build and its certificate afresh"  # it does not mend a store's copy


class Certified(NamedTuple):
    build: Build
    rings: Rings
    ledger_keys: Mapping[str, Ed25519PublicKey]
    anchor: str | None = None


# From a certificate's digest. It raises Refusal for one that it does not trust.
Builds = Callable[[str], Certified]


def trusting(*builds: Build, rings: Rings = _NOBODY, signer: Signer | None = None) -> Builds:
    """For builds that the caller made, and so needs no certificate for."""
    keys = {signer.key_id: signer.key.public_key()} if signer else {}
    known = {build.certificate: Certified(build, rings, keys) for build in builds}

    def find(certificate: str) -> Certified:
        if certificate not in known:
            raise Refusal(f"the build {certificate!r:.80} is not among those given")
        return known[certificate]

    return find


def kept_certificates(connection: Connection) -> list[str]:
    return list(connection.scalars(select(schema.builds.c.certificate).distinct()))


def kept_builds(store: Store, trusted: Trusted) -> Builds:
    """Those that the store keeps, each verified when it is first asked for."""

    @cache
    def read(digest: str) -> Certified | Refusal:
        kept = schema.builds.c
        with store.reading() as connection:
            found = connection.execute(select(kept.path, kept.content).where(kept.certificate == digest)).all()
        if not found or not all(isinstance(path, str) and isinstance(content, bytes) for path, content in found):
            return Refusal(f"the store has lost the build {digest!r:.80}")
        try:
            build, certificate = certified({row.path: row.content for row in found}, trusted)
        except Refusal as refusal:
            return Refusal(f"in the store's copy of {digest}, {refusal.message.removesuffix(_ADVICE)}")
        if certificate.digest != digest:
            return Refusal(f"the store keeps another certificate under the name {digest}")
        return Certified(build, rings_from_json(certificate.rings), certificate.ledger_keys, certificate.anchor)

    def find(digest: str) -> Certified:
        if isinstance(found := read(digest), Refusal):
            raise Refusal(found.message)
        return found

    return find
