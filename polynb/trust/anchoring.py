"""Gives a project its anchor: a new one, the one that it had in another place, or one from another machine."""

from __future__ import annotations

import os
import secrets
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from polynb.trust.anchor import UNSIGNED, Anchor, anchor_by_id, find_anchor, keep_anchor, read_anchor, require_outside
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, json_bytes
from polynb.trust.home import Folder
from polynb.trust.keyrings import HISTORY, History, anchored, chain_from, read_chain, require_end
from polynb.trust.manifest import Manifest
from polynb.trust.policies import sequences_on_file
from polynb.trust.records import Rings
from polynb.trust.rings import listing, rings_digest

Origin = Literal["new", "kept", "moved", "adopted"]


class Anchored(NamedTuple):
    anchor: Anchor
    origin: Origin


def first_anchor(rings: Rings) -> tuple[Anchor, History]:
    anchor = Anchor(id=secrets.token_hex(16), first=rings_digest(rings), latest=rings_digest(rings))
    return anchor, History(1, anchor.id, listing(rings))


def anchor_keyrings(manifest: Manifest, *, production: bool = False) -> Anchored:
    """It never replaces an anchor, so it is no way around `sign keyrings`."""
    require_outside(manifest.root, manifest.home)
    with manifest.home.locked():
        anchor, origin = _origin(manifest)
        chain = chain_from(anchor, manifest)
        require_end(chain, manifest)
        anchor = replace(chain.end(anchor), production=anchor.production or production)
        anchor = anchor.having_seen(sequences_on_file(manifest))
        keep_anchor(anchor, manifest.root, manifest.home)
    return Anchored(anchor, origin)


def _origin(manifest: Manifest) -> Anchored:
    if anchor := find_anchor(manifest):
        return Anchored(anchor, "kept")
    if os.path.lexists(manifest.root / HISTORY):
        history, points = read_chain(manifest)
        if anchor := anchor_by_id(history.anchor, manifest.home):
            return Anchored(anchor, "moved")
        return Anchored(replace(first_anchor(points[0])[0], id=history.anchor), "adopted")
    if not manifest.rings.people:
        raise Refusal("the `people` ring is empty, so nobody could sign a change to it; `poly keygen` makes a key")
    anchor, history = first_anchor(manifest.rings)
    create_file(manifest.root / HISTORY, json_bytes(history))
    return Anchored(anchor, "new")


def export_anchor(manifest: Manifest, *, production: bool = False) -> Anchor:
    """`production` marks the copy only."""
    anchor = anchored(manifest)
    return replace(anchor, production=anchor.production or production)


def import_anchor(manifest: Manifest, file: Folder, *, production: bool = False) -> Anchor:
    """With an anchor of the same id that is here already, it keeps the further of the two in each respect."""
    given = read_anchor(Path(file))
    require_outside(manifest.root, manifest.home)
    with manifest.home.locked():
        held = find_anchor(manifest) or anchor_by_id(given.id, manifest.home) or given
        if held.id != given.id:
            raise Refusal(f"{file} is the anchor {given.id}, and this project has the anchor {held.id}", UNSIGNED)
        # Both must lie on the project's one history, or else they have parted ways.
        chain_from(held, manifest)
        chain_from(given, manifest)
        further = max(held, given, key=lambda each: each.changes)
        anchor = replace(further, production=production or held.production or given.production)
        anchor = anchor.having_seen(held.sequences).having_seen(given.sequences)
        keep_anchor(anchor, manifest.root, manifest.home)
    return anchor
