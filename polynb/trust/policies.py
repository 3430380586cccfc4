"""A person's signature on the policies of a scope."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from polynb.diagnostics import Code, did_you_mean
from polynb.model.build import spelt_out
from polynb.model.modules import Model
from polynb.trust.anchor import Anchor, Count, keep_anchor
from polynb.trust.digests import digest, digest_of_bytes
from polynb.trust.errors import Refusal
from polynb.trust.files import file_stem, json_bytes, read_json, replace_file
from polynb.trust.home import Folder
from polynb.trust.keyrings import anchored, require_anchor
from polynb.trust.manifest import Manifest
from polynb.trust.people import now, person_signer
from polynb.trust.records import Record, Rings, sign, signatory

_UNSIGNED = Code.POLICY_NOT_SIGNED


class SignedPolicy(Struct, frozen=True, forbid_unknown_fields=True):
    """The record, beside what its subject digests. With no `bundle`, the person signed that the scope is open."""

    scope: str
    sequence: Count
    bundle: str | None
    sources: dict[str, str]  # the digest of the module that holds the policies, by its name
    record: Record


class _Content(NamedTuple):
    bundle: str | None
    sources: dict[str, str]


_OPEN = _Content(None, {})


def policy_file(manifest: Manifest, scope: str) -> Path:
    return manifest.root / "policies" / f"{file_stem(scope)}.sig.json"


def signed_policies(manifest: Manifest, model: Model, anchor: Anchor | None) -> dict[str, SignedPolicy]:
    """The project's records for each scope that needs one, verified."""
    paths = {scope: policy_file(manifest, scope) for scope in _contents(model, anchor)}
    signed = {scope: _read(path) for scope, path in paths.items() if os.path.lexists(path)}
    verify_policies(signed, model, manifest.rings, anchor)
    return signed


def policy_faults(manifest: Manifest, model: Model, anchor: Anchor | None) -> dict[str, str]:
    """What is wrong with each scope whose record does not count, in words that follow "the policy"."""
    faults = {}
    for scope, content in _contents(model, anchor).items():
        path = policy_file(manifest, scope)
        try:
            signed = _read(path) if os.path.lexists(path) else None
            faults[scope] = _fault(scope, signed, content, manifest.rings, anchor)
        except Refusal as refusal:
            faults[scope] = f"has a record that does not count, as {refusal.message}"
    return {scope: fault for scope, fault in faults.items() if fault}


def verify_policies(signed: Mapping[str, SignedPolicy], model: Model, rings: Rings, anchor: Anchor | None) -> None:
    faults = [
        f"the policy of the scope {scope!r} {fault}; a person runs `poly sign policy {shlex.quote(scope)}`"
        for scope, content in _contents(model, anchor).items()
        if (fault := _fault(scope, signed.get(scope), content, rings, anchor))
    ]
    if faults:
        raise Refusal(". Also, ".join(faults), _UNSIGNED)


def sign_scope(
    manifest: Manifest, model: Model, scope: str, by: str | None, key: Folder | None
) -> tuple[SignedPolicy, bool]:
    """Also gives whether the record is new: one that still holds is kept."""
    signer = person_signer(manifest, by, key)
    with manifest.home.locked():
        anchor = require_anchor(manifest) or anchored(manifest)
        contents = _contents(model, anchor)
        if scope not in contents:
            listed = f"these have one: {', '.join(contents)}" if contents else "the project has none"
            raise Refusal(f"no policy has the scope {scope!r:.80}; {did_you_mean(scope, contents) or listed}")
        path, content = policy_file(manifest, scope), contents[scope]
        signed = earlier = _genuine(path, manifest.rings)
        if (
            signed is None
            or signed.record.by != signer.key_id
            or _fault(scope, signed, content, manifest.rings, anchor)
        ):
            sequence = 1 + max(anchor.sequences.get(scope, 0), earlier.sequence if earlier else 0)
            record = sign("policy", _subject(scope, sequence, content), signer, now())
            signed = SignedPolicy(scope, sequence, content.bundle, content.sources, record)
            replace_file(path, json_bytes(signed))
        keep_anchor(anchor.having_seen({scope: signed.sequence}), manifest.root, manifest.home)
    return signed, signed is not earlier


def sequences_on_file(manifest: Manifest) -> dict[str, int]:
    found = (_genuine(path, manifest.rings) for path in manifest.root.glob("policies/*.sig.json"))
    return {each.scope: each.sequence for each in sorted(filter(None, found), key=lambda each: each.sequence)}


def _contents(model: Model, anchor: Anchor | None) -> dict[str, _Content]:
    """A scope that was once signed stays here, or deleting its policy would open the gate with nobody's word."""
    governed = {
        bundle.scope: _Content(digest_of_bytes(json_bytes(spelt_out(bundle))), {module.name: module.digest})
        for module in model.modules
        for bundle in module.bundles
    }
    return dict.fromkeys(anchor.sequences if anchor else (), _OPEN) | governed


def _fault(scope: str, signed: SignedPolicy | None, content: _Content, rings: Rings, anchor: Anchor | None) -> str:
    if content == _OPEN and (signed is None or signed.bundle):
        return "was signed and is now gone, and nobody has signed that the scope is open"
    if signed is None:
        return "is not signed"
    try:
        _verify(signed, rings)
    except Refusal as refusal:
        return f"has a record that does not count, as {refusal.message}"
    if signed.scope != scope:
        return f"has the record of the scope {signed.scope!r:.80}"
    if anchor and signed.sequence < (highest := anchor.sequences.get(scope, 0)):
        return f"has an older signature: it is number {signed.sequence}, and number {highest} has been signed"
    return "" if (signed.bundle, signed.sources) == content else "has changed since it was signed"


def _verify(signed: SignedPolicy, rings: Rings) -> None:
    signatory(signed.record, "policy", rings)
    if signed.record.subject != _subject(signed.scope, signed.sequence, _Content(signed.bundle, signed.sources)):
        raise Refusal("its file was edited after it was signed")


def _genuine(path: Path, rings: Rings) -> SignedPolicy | None:
    with suppress(Refusal):
        _verify(signed := _read(path), rings)
        return signed
    return None


def _read(path: Path) -> SignedPolicy:
    return read_json(path, SignedPolicy, "a signed policy", _UNSIGNED)


def _subject(scope: str, sequence: int, content: _Content) -> str:
    return digest({"scope": scope, "sequence": sequence, "bundle": content.bundle, "sources": content.sources})
