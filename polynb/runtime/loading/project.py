"""Compares the project around a build with what its certificate says of it."""

from __future__ import annotations

from typing import NamedTuple

from polynb.diagnostics import Code
from polynb.model.modules import Model
from polynb.trust.acceptances import verify_acceptance
from polynb.trust.anchor import Anchor
from polynb.trust.certificate import Certificate
from polynb.trust.certificate_files import package_digest, placeholders, read_file
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal
from polynb.trust.keyrings import anchor_and_changes
from polynb.trust.manifest import Manifest
from polynb.trust.policies import signed_policies
from polynb.trust.rings import rings_json

_AGAIN = "put it back, or run `poly admit` again"


class Unchanged(NamedTuple):
    handlers: dict[str, bytes]  # as the bytes that were verified
    production: bool
    ring_changes: int


def require_unchanged(manifest: Manifest, certificate: Certificate, model: Model) -> Unchanged:
    if certificate.test and not manifest.home.is_test:
        raise Refusal(
            "the certificate is marked `test`, as it was admitted with an anchor folder; "
            "load it with that same `anchor=`, or run `poly admit`"
        )
    _require_rings(manifest, certificate)
    anchor, ring_changes = anchor_and_changes(manifest)
    _require_same_anchor(anchor, certificate)
    # The admission key may be within an agent's reach, so people's signatures are verified again.
    signed_policies(manifest, model, anchor)
    for each in certificate.accepted:
        verify_acceptance(each.record, manifest.rings, model.module(each.module).digest, each.id)
    if anchor and anchor.production and (made_up := placeholders(model)):
        raise Refusal(f"the anchor is for production, and the build rests on the placeholder {', '.join(made_up)}")
    for source in certificate.sources:
        if source.used:
            _unchanged(manifest, source.path, source.digest, "used module", Code.TYPE_MODULE_CHANGED)
    for name, digest in certificate.handler_packages.items():
        if (found := package_digest(name)) != digest:
            fault = "is not installed" if found is None else "differs from the one that was certified"
            raise Refusal(f"the handler package `{name}` {fault}; {_AGAIN}", Code.HANDLER_CHANGED)
    handlers = certificate.handlers.items()
    files = {path: _unchanged(manifest, path, digest, "handler", Code.HANDLER_CHANGED) for path, digest in handlers}
    return Unchanged(files, bool(anchor and anchor.production), ring_changes if certificate.anchor else 0)


def _unchanged(manifest: Manifest, path: str, digest: str, noun: str, code: Code) -> bytes:
    content = read_file(manifest.root / path, code)
    if digest_of_bytes(content) != digest:
        raise Refusal(f"the {noun} {path} has changed since it was certified; {_AGAIN}", code)
    return content


def _require_rings(manifest: Manifest, certificate: Certificate) -> None:
    now = rings_json(manifest.rings)
    if changed := [f"`{ring}`" for ring in now if now[ring] != certificate.rings.get(ring)]:
        raise Refusal(
            f"in poly.json, {' and '.join(changed)} must be as certified, and the keys differ; "
            "put them back, or run `poly sign keyrings` and `poly admit`",
            Code.KEYRING_CHANGED,
        )


def _require_same_anchor(anchor: Anchor | None, certificate: Certificate) -> None:
    if certificate.anchor not in (None, anchor and anchor.id):
        raise Refusal(
            "the certificate was admitted under another anchor than this project has here; "
            "`poly anchor export` and `poly anchor import` carry it over",
            Code.KEYRING_NOT_SIGNED,
        )
