"""The history of a project's rings, which must lead from the anchor to the manifest."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from polynb.trust.anchor import UNSIGNED, Anchor, AnchorId, find_anchor, keep_anchor
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal, within
from polynb.trust.files import MEGABYTE, json_bytes, read_json, replace_file
from polynb.trust.home import Folder
from polynb.trust.manifest import MANIFEST, Manifest
from polynb.trust.people import now, signer_among
from polynb.trust.records import Record, Rings, sign, signatory
from polynb.trust.rings import Listed, differences, listing, rings_digest, rings_of

if TYPE_CHECKING:
    from polynb.trust.policies import SignedPolicy

HISTORY = Path("keyrings", "history.json")


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    rings: Listed
    record: Record


class History(Struct, frozen=True, forbid_unknown_fields=True):
    v: Literal[1]
    anchor: AnchorId
    first: Listed
    changes: tuple[Change, ...] = ()


class Chain(NamedTuple):
    """A history whose records all verify, and the rings at each point of it."""

    history: History
    rings: list[Rings]

    def end(self, anchor: Anchor) -> Anchor:
        return replace(anchor, latest=rings_digest(self.rings[-1]), changes=len(self.history.changes))


class SignedRings(NamedTuple):
    """`record` is None if there was nothing to sign."""

    record: Record | None
    differences: list[str]


def require_anchor(manifest: Manifest) -> Anchor | None:
    """The anchor, once the manifest's rings are shown to follow from it. None for empty rings that never had one."""
    return anchor_and_changes(manifest)[0]


def anchor_and_changes(manifest: Manifest) -> tuple[Anchor | None, int]:
    """With the number of signed changes to the rings, which may be more than the anchor has seen."""
    if find_anchor(manifest) is None and not any(manifest.rings):
        return None, 0
    anchor = anchored(manifest)
    require_end(chain := chain_from(anchor, manifest), manifest)
    return anchor, len(chain.history.changes)


def advance_anchor(manifest: Manifest, policies: Mapping[str, SignedPolicy]) -> None:
    """After an admission. It writes only if the anchor moves, so a home that is read-only serves until then."""
    if _advanced(manifest, policies):
        with manifest.home.locked():
            if moved := _advanced(manifest, policies):
                keep_anchor(moved, manifest.root, manifest.home)


def _advanced(manifest: Manifest, policies: Mapping[str, SignedPolicy]) -> Anchor | None:
    if (anchor := require_anchor(manifest)) is None:
        return None
    moved = chain_from(anchor, manifest).end(anchor).having_seen({s: each.sequence for s, each in policies.items()})
    return None if moved == anchor else moved


def sign_keyrings(manifest: Manifest, *, by: str | None = None, key: Folder | None = None) -> SignedRings:
    """Signs the change from the last signed rings to the manifest's, with a key of the old `people` ring."""
    with manifest.home.locked():
        anchor = anchored(manifest)
        history, points = chain_from(anchor, manifest)
        old, new = points[-1], manifest.rings
        if rings_digest(old) == rings_digest(new):
            return SignedRings(None, [])
        if not new.people:
            raise Refusal("`people` would be empty, and then nobody could sign anything again")
        with within("the rings as they were last signed"):
            signer = signer_among(old, manifest, by, key)
        record = sign("keyring", _subject(anchor.id, len(points), old, new), signer, now())
        history = replace(history, changes=(*history.changes, Change(listing(new), record)))
        # The history goes first: an anchor may lag behind it, but must never be ahead.
        replace_file(manifest.root / HISTORY, json_bytes(history))
        keep_anchor(Chain(history, [*points, new]).end(anchor), manifest.root, manifest.home)
    return SignedRings(record, differences(old, new))


def anchored(manifest: Manifest) -> Anchor:
    if anchor := find_anchor(manifest):
        return anchor
    if os.path.lexists(manifest.root / HISTORY):
        remedy = (
            "if it was moved or copied on this machine, a person runs `poly anchor keyrings` in it; "
            "if it came from another, `poly anchor import`"
        )
    else:
        remedy = "a person who has read the rings runs `poly anchor keyrings`"
    raise Refusal(f"the project {manifest.root} has no anchor in {manifest.home.folder}; {remedy}", UNSIGNED)


def read_chain(manifest: Manifest) -> Chain:
    path = manifest.root / HISTORY
    history = read_json(path, History, "a history of key rings", UNSIGNED, 64 * MEGABYTE)
    with within(path, UNSIGNED):
        points = [rings_of(history.first)]
        for number, change in enumerate(history.changes, 1):
            with within(f"change {number}"):
                new = rings_of(change.rings)
                signatory(change.record, "keyring", points[-1])
                if change.record.subject != _subject(history.anchor, number, points[-1], new):
                    raise Refusal(
                        "its record was signed for other rings, another point in the history or another project"
                    )
            points.append(new)
    return Chain(history, points)


def chain_from(anchor: Anchor, manifest: Manifest) -> Chain:
    chain = read_chain(manifest)
    with within(manifest.root / HISTORY, UNSIGNED):
        if chain.history.anchor != anchor.id:
            raise Refusal(f"it belongs to the anchor {chain.history.anchor}, and this project's is {anchor.id}")
        if rings_digest(chain.rings[0]) != anchor.first:
            raise Refusal("it does not start from the rings that were anchored")
        if (held := len(chain.history.changes)) < anchor.changes:
            raise Refusal(f"it was rolled back: it ends at change {held}, and the anchor has seen {anchor.changes}")
        if rings_digest(chain.rings[anchor.changes]) != anchor.latest:
            raise Refusal("it does not lead through the latest rings that the anchor has seen")
    return chain


def require_end(chain: Chain, manifest: Manifest) -> None:
    if rings_digest(chain.rings[-1]) != rings_digest(manifest.rings):
        changed = "; ".join(differences(chain.rings[-1], manifest.rings))
        remedy = "If that is meant, a person of the old `people` ring runs `poly sign keyrings`"
        raise Refusal(f"nobody has signed this change to the rings of {MANIFEST}: {changed}. {remedy}", UNSIGNED)


def _subject(anchor_id: str, number: int, old: Rings, new: Rings) -> str:
    """Without the change's number, the record that once let a key in could let it in again after it was taken out."""
    return digest({"anchor": anchor_id, "change": number, "old": rings_digest(old), "new": rings_digest(new)})
