"""`polynb.load`: its options, and the order in which it verifies."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from sqlalchemy import select

from polynb.runtime import schema
from polynb.runtime.capabilities.transports import with_defaults
from polynb.runtime.claims import Verifier
from polynb.runtime.clock import Clock, system_clock
from polynb.runtime.kernel import DAY_MS, Kernel
from polynb.runtime.loading.builds import Trusted, read_certified
from polynb.runtime.loading.code import CertifiedCode
from polynb.runtime.loading.loaded import Runtime
from polynb.runtime.loading.project import require_unchanged
from polynb.runtime.newest import Admitted, Signed
from polynb.runtime.store import MEMORY, Store
from polynb.trust.certificate import FILE, Certificate, verify
from polynb.trust.errors import Refusal, within
from polynb.trust.home import Folder, real
from polynb.trust.keyfiles import private_key, public_key, read_trust
from polynb.trust.keys import Signer
from polynb.trust.manifest import MANIFEST, Manifest, find_manifest, read_manifest

_LONGEST_WAIT = timedelta(days=36_500)


def load(
    build: Folder | None = None,
    *,
    project: Folder | None = None,
    certificate: Folder | None = None,
    store: Folder | None = None,
    trust: Mapping[str, str | Ed25519PublicKey] | Folder | None = None,
    clock: Clock | None = None,
    transports: Mapping[str, object] | None = None,
    verifier: Verifier | None = None,
    signer: str | Ed25519PrivateKey | Literal[False] | None = None,
    handlers: Mapping[str, str] | None = None,
    approvals: Folder | None = None,
    escalation_timeout: float | timedelta | None = None,
    anchor: Folder | None = None,
) -> Runtime:
    """A runtime for an admitted build. What is left out comes from `run` in the project's poly.json.

    It raises Refusal, naming the file, unless everything is as the certificate has it. docs/admission.md has the rest.
    """
    for name, path in {"build": build, "project": project, "certificate": certificate, "approvals": approvals}.items():
        _require(name, path, isinstance(path, str | os.PathLike), "a path")
    _require(
        "store", store, isinstance(store, str | os.PathLike), '"sqlite:PATH", a PostgreSQL URL, "memory" or a Path'
    )
    _require("clock", clock, callable(clock), "a function that gives milliseconds")
    _require("verifier", verifier, callable(verifier), "a function of (credentials, request)")
    _require("handlers", handlers, isinstance(handlers, Mapping), 'a dict from kind to "FILE:FUNCTION"')
    timeout_ms, carriers = _timeout_ms(escalation_timeout), with_defaults(transports)

    manifest, folder = _located(build, project, anchor)
    trusted = _trusted(trust, manifest)
    built, certified = read_certified(folder, _path(certificate) if certificate else manifest.run.certificate, trusted)
    files, production, ring_changes = require_unchanged(manifest, certified, built.model)
    journal_signer = _signer(signer, manifest, certified)

    with ExitStack() as undo:
        code = CertifiedCode(manifest.root, files, certified.handler_packages)
        undo.callback(code.close)
        opened = Store(store if store is not None else manifest.run.store or MEMORY)
        undo.callback(opened.close)
        kernel = Kernel(
            built, opened, clock=clock or system_clock, rings=manifest.rings, escalation_timeout_ms=timeout_ms
        )
        kernel.transports = carriers
        kernel.custody.project, kernel.custody.production = manifest.root, production
        runtime = Runtime(
            kernel,
            certified,
            code,
            verifier=verifier,
            signer=journal_signer,
            ledger_keys=_ledger_keys(opened, trusted),
            approvals_folder=_path(approvals) if approvals else manifest.run.approvals,
        )
        for kind, handler in (handlers or {}).items():
            runtime.handle(kind, handler)
        if handlers is None:
            _bind_defaults(runtime, manifest)
        signed = Signed(ring_changes, {each.scope: each.sequence for each in certified.policies})
        runtime._enter_service(Admitted(certified.anchor, signed, tuple(each.digest for each in built.model.modules)))
        undo.pop_all()
    return runtime


def _require(name: str, value: object, fits: bool, expected: str) -> None:
    if value is not None and not fits:
        raise TypeError(f"{name} must be {expected}, not a {type(value).__name__}")


def _path(given: Folder) -> Path:
    """Absolute, since the host may change its working folder later."""
    return Path(os.path.abspath(os.path.expanduser(given)))


def _timeout_ms(given: object) -> int:
    if given is None:
        return DAY_MS
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise TypeError(f"escalation_timeout must be seconds or a timedelta, not {given!r:.80}")
    if not 0 < seconds <= _LONGEST_WAIT.total_seconds():
        raise ValueError(f"escalation_timeout must be above zero and at most 100 years, not {given!r:.80}")
    return math.ceil(seconds * 1000)


def _located(build: Folder | None, project: Folder | None, anchor: Folder | None) -> tuple[Manifest, Path]:
    if build is None or project is not None:
        manifest = find_manifest(project and _path(project), anchor)
        return manifest, manifest.root / ".poly" / "build" if build is None else _path(build)
    folder = _path(build)
    # As it was written comes first, since .poly may be a link to another disk.
    around = (folder, *folder.parents, *real(folder).parents)
    root = next((each for each in around if os.path.lexists(each / MANIFEST)), None)
    if root is None:
        lacks = f"no {MANIFEST} lies above it; name its folder with `project=`"
        raise Refusal(f"{folder} cannot be loaded, as {lacks if folder.exists() else 'there is no such folder'}")
    return read_manifest(root, anchor), root / ".poly" / "build" if root == folder else folder


def _trusted(given: object, manifest: Manifest) -> Trusted:
    if given is None:
        return manifest.run.trust
    if isinstance(given, str | os.PathLike):
        return read_trust(_path(given))
    if not isinstance(given, Mapping):
        raise TypeError(f"trust must be a dict from key id to public key, or a file, not a {type(given).__name__}")
    trusted = {}
    for key_id, key in given.items():
        if not isinstance(key, str | Ed25519PublicKey):
            raise TypeError(f'trust[{key_id!r:.80}] must be PEM text, "file:PATH" or an Ed25519 public key')
        with within(f"trust[{key_id!r:.80}]"):
            trusted[key_id] = public_key(key, Path(), manifest.home) if isinstance(key, str) else key
    return trusted


def _signer(given: object, manifest: Manifest, certificate: Certificate) -> Signer | None:
    """Only the key that the certificate names will do, since a journal is verified from the certificate alone."""
    if given is False or (given is None and manifest.run.ledger is None):
        return None
    try:
        key = _private(given, manifest)
    except Refusal as refusal:
        remedy = "give the journal's key with `signer=`, or leave the journal unsigned with `signer=False`"
        raise Refusal(f"{refusal.message}; {remedy}", refusal.code) from None
    for key_id, public in certificate.ledger_keys.items():
        if public == key.public_key():
            return Signer(key_id, key)
    raise Refusal("the certificate does not name this key for the journal; put it in `run.ledger`, and admit again")


def _private(given: object, manifest: Manifest) -> Ed25519PrivateKey:
    if given is None and (default := manifest.ledger_signer()):
        return default.key
    if isinstance(given, str):
        is_relative = given.startswith("file:") and not given.startswith("file:~")
        location = f"file:{_path(given.removeprefix('file:'))}" if is_relative else given
        return private_key(location, manifest.root, manifest.home)
    if not isinstance(given, Ed25519PrivateKey):
        raise TypeError('signer must be "env:NAME", "file:PATH", an Ed25519 private key or False')
    return given


def _ledger_keys(store: Store, trusted: Trusted) -> dict[str, Ed25519PublicKey]:
    """The journal may have been signed so far by the key of an earlier certificate."""
    builds, keys = schema.builds.c, dict[str, Ed25519PublicKey]()
    with store.reading() as connection:
        kept = connection.scalars(select(builds.content).where(builds.path == FILE)).all()
    for content in kept:
        with suppress(Refusal):
            keys |= verify(content, trusted).ledger_keys
    return keys


def _bind_defaults(runtime: Runtime, manifest: Manifest) -> None:
    for kind, handler in manifest.run.handlers.items():
        with within(f"`run.handlers` of {manifest.root / MANIFEST}"):
            try:
                runtime.handle(kind, handler)
            except (TypeError, ValueError) as misfit:
                raise Refusal(str(misfit)) from None
