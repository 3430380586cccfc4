"""From the bytes of a certificate and its artefacts to a build that may run."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from polynb.diagnostics import Code
from polynb.model.build import UnreadableBuild
from polynb.runtime.build import Build
from polynb.trust.certificate import FILE, Certificate, verify
from polynb.trust.certificate_files import read_file
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal

Trusted = Mapping[str, Ed25519PublicKey]


class Certified(NamedTuple):
    build: Build
    certificate: Certificate


def certified(files: Mapping[str, bytes], trusted: Trusted) -> Certified:
    """`files` are the artefacts and the certificate, as a store keeps them."""
    if FILE not in files:
        raise Refusal(f"{FILE} is missing from the build")
    certificate = verify(files[FILE], trusted)
    _require_names(certificate, files.keys() - {FILE}, Path())
    return _built(certificate, dict(files), Path())


def read_certified(folder: Path, certificate_path: Path, trusted: Trusted) -> Certified:
    """Each file is read once, and the build is made from the bytes that were verified."""
    if not os.path.lexists(certificate_path):
        raise Refusal(f"there is no certificate at {certificate_path}; `poly admit` writes one")
    content = read_file(certificate_path)
    certificate = verify(content, trusted, str(certificate_path))
    _require_names(certificate, set(_listed(folder, certificate_path)), folder)
    files = {path: read_file(folder / path) for path in certificate.artefacts}
    return _built(certificate, files | {FILE: content}, folder)


def _listed(folder: Path, certificate_path: Path) -> Iterator[str]:
    if not folder.is_dir():
        raise Refusal(f"there is no build at {folder}; `poly admit` writes one")
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in (*names, *(f for f in folders if Path(parent, f).is_symlink()))):
            # Python leaves bytecode beside the host types when a host imports them. Load never reads it.
            is_bytecode = path.parent == folder / "types" / "__pycache__" and path.suffix == ".pyc"
            if not is_bytecode and os.path.abspath(path) != os.path.abspath(certificate_path):
                yield path.relative_to(folder).as_posix()


def _require_names(certificate: Certificate, found: Collection[str], folder: Path) -> None:
    faults = [f"the artefact {folder / path} is missing" for path in certificate.artefacts if path not in found]
    extra = sorted(path for path in found if path not in certificate.artefacts)
    faults += [f"{folder / path} is in the build and not in its certificate" for path in extra]
    _refuse(faults)


def _built(certificate: Certificate, files: dict[str, bytes], folder: Path) -> Certified:
    changed = (path for path, digest in certificate.artefacts.items() if digest_of_bytes(files[path]) != digest)
    _refuse([f"the artefact {folder / path} has changed since it was certified" for path in changed])
    try:
        build = Build(files, certificate.digest)
    except UnreadableBuild as error:
        raise Refusal(str(error)) from error
    _require_guarded_retries(build, certificate)
    return Certified(build, certificate)


def _refuse(faults: list[str], most: int = 12) -> None:
    if faults:
        listed = [*faults[:most], *[f"and {len(faults) - most:,} more"] * (len(faults) > most)]
        raise Refusal("; ".join([*listed, "`poly admit` writes the build and its certificate afresh"]))


def _require_guarded_retries(build: Build, certificate: Certificate) -> None:
    """Admission has seen to this already. It is tested again on the manifest that will run, as money rides on it."""
    accepted = {(each.machine, each.subject) for each in certificate.accepted if each.code == Code.UNGUARDED_RETRY}
    for machine in build.model.machines.values():
        for effect in machine.effects:
            unguarded = effect.risk == "irreversible" and effect.idempotent is None and effect.retry.attempts > 1
            if unguarded and (machine.qualified, effect.name) not in accepted:
                raise Refusal(
                    f"effects.json: `{effect.kind}` of {machine.qualified} is irreversible and may be attempted "
                    f"{effect.retry.attempts} times with no key, and no person has accepted that",
                    Code.RETRY_UNSAFE_MANIFEST,
                )
