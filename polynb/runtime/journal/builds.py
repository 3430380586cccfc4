"""The certified builds that a journal names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import Connection, select

from polynb.runtime import schema
from polynb.runtime.build import Build
from polynb.trust.errors import Refusal
from polynb.trust.keys import Signer
from polynb.trust.records import Rings

_NOBODY = Rings()


class Certified(NamedTuple):
    build: Build
    rings: Rings
    ledger_keys: Mapping[str, Ed25519PublicKey]


# From a certificate's digest. It raises Refusal for one that it does not trust, and must not read the store.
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
