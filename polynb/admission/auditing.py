"""Verifies and replays a store, given only a trusted public key. The builds come from the store itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from polynb.runtime import journal
from polynb.runtime.journal import Builds, JournalReport
from polynb.runtime.journal.builds import kept_builds, kept_certificates
from polynb.runtime.loading.builds import Trusted, read_certified
from polynb.runtime.store import MEMORY, Store
from polynb.trust import certificate as certificates
from polynb.trust.certificate_files import read_file
from polynb.trust.errors import Refusal
from polynb.trust.keyfiles import public_key, read_trust
from polynb.trust.manifest import MANIFEST, Manifest, find_manifest, project_root

Place = str | os.PathLike[str]
Keys = Mapping[str, Ed25519PublicKey | str] | Place


def verify_journal(
    store: Place | None = None,
    *,
    trust: Keys | None = None,
    certificate: Place | None = None,
    build: Place | None = None,
    project: Place | None = None,
) -> JournalReport:
    """Tests that a store's journal is whole and is what was signed. What is not given is the project's."""
    with audited(store, trust, certificate, build, project) as (opened, builds):
        return journal.verify(opened, builds)


def replay(
    store: Place | None = None,
    *,
    trust: Keys | None = None,
    certificate: Place | None = None,
    build: Place | None = None,
    project: Place | None = None,
) -> JournalReport:
    """Works out each step and verdict of a store's journal again. What is not given is the project's."""
    with audited(store, trust, certificate, build, project) as (opened, builds):
        return journal.replay(opened, builds)


def store_of(manifest: Manifest) -> str:
    if manifest.run.store in (None, MEMORY):
        raise Refusal("the project keeps no store on disk; set `run.store` in poly.json, or give one with --db")
    return str(manifest.run.store)


@contextmanager
def audited(
    address: Place | None,
    trust: Keys | None,
    certificate: Place | None,
    build: Place | None,
    project: Place | None,
) -> Iterator[tuple[Store, Builds]]:
    """The store, open for reading, and its builds. Any build and certificate on disk are verified first."""
    named = certificate is not None or build is not None
    if address is None or trust is None or project is not None:
        try:
            manifest = find_manifest(None if project is None else Path(project))
        except Refusal as refusal:
            if project is not None or project_root(None) is not None:
                raise
            needs = "the admission's public key with --trust" if trust is None else ""
            needs = " and ".join(filter(None, ("the store with --db" * (address is None), needs)))
            raise Refusal(f"there is no {MANIFEST} here or above; outside a project, give {needs}") from refusal
        address, trust = address or store_of(manifest), manifest.run.trust if trust is None else trust
        if certificate is None and manifest.run.certificate.exists():
            certificate = manifest.run.certificate
            if build is None and (usual := manifest.root / ".poly" / "build").exists():
                build = usual
    trust = trust if isinstance(trust, Mapping) else read_trust(Path(trust))
    trusted = {name: public_key(key, Path()) if isinstance(key, str) else key for name, key in trust.items()}
    wanted = _digest_on_disk(certificate, build, trusted)
    # A second connection reads the builds, since one may be added while the first holds its moment.
    with closing(Store(address, read_only=True)) as store, closing(Store(address, read_only=True)) as shelf:
        with shelf.reading() as connection:
            if named and wanted not in kept_certificates(connection):
                raise Refusal(f"the store {store.address} has never run under the certificate {wanted}")
        yield store, kept_builds(shelf, trusted)


def _digest_on_disk(certificate: Place | None, build: Place | None, trusted: Trusted) -> str | None:
    if build is not None:
        path = Path(build).parent / certificates.FILE if certificate is None else Path(certificate)
        return read_certified(Path(build), path, trusted).certificate.digest
    if certificate is not None:
        return certificates.verify(read_file(Path(certificate)), trusted, str(certificate)).digest
    return None
