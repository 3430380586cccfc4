"""Which items a person has accepted, and why one cannot be signed here."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polynb.program.review.items import Item
from polynb.trust.acceptances import standing
from polynb.trust.errors import Refusal
from polynb.trust.home import Folder
from polynb.trust.manifest import Manifest, read_manifest

_NEVER = {
    "error": "an error cannot be accepted; it has to be fixed",
    "unsearched": "what was left unsearched cannot be accepted; only a finished check is admitted",
}
_NO_PROJECT = "an acceptance is signed in a project, which `poly init` makes; until then, recommend it"
_AWAY = "this notebook has no project and no key: recommend it, and `poly review --import` takes that home for signing"


class Told(Struct, frozen=True):
    """An acceptance as a review notebook was told of it. It has no ring to verify one by."""

    by: str
    digest: str


class Signatures:
    def __init__(self, root: Path | None, anchor: Folder | None, told: Mapping[str, Told] | None) -> None:
        self._told = told or {}
        self.manifest: Manifest | None = None
        self.obstacle = _NO_PROJECT if told is None else _AWAY
        if root:
            try:
                self.manifest = read_manifest(root, anchor)
            except Refusal as refusal:
                self.obstacle = refusal.message
            else:
                empty = "the `people` ring is empty, so nobody can sign; `poly keygen` makes a key to put in it"
                self.obstacle = "" if self.manifest.rings.people else empty

    def told(self, item: Item) -> Told | None:
        found = standing(self.manifest, item.digest, item.id) if self.manifest and item.kind == "finding" else None
        if not (found and found.person and found.record):
            return None
        return Told(found.person.name, found.record.subject.rpartition(":")[0])

    def judged(self, item: Item, hindrance: str) -> Item:
        """`hindrance` is what stops every signature of this review."""
        if item.kind != "finding":
            return replace(item, cannot_sign=_NEVER[item.kind])
        item = replace(item, cannot_sign=self.obstacle or hindrance)
        if told := self.told(item) or self._told.get(item.id):
            if told.digest != item.digest:
                why = f"the acceptance has lapsed: {item.module} was edited after {told.by} signed it"
                return replace(item, status="sign again", why=why)
            unverified = "" if self.manifest else ", as the project had it when this notebook was written"
            why = f"signed by {told.by}{unverified}; it lapses when {item.module} is edited"
            return replace(item, status="accepted", why=why, cannot_sign="it is accepted already")
        return replace(item, why=standing(self.manifest, item.digest, item.id).why) if self.manifest else item
