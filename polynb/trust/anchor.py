"""The anchor: what a project's own files cannot be trusted to say about it.

`anchors.json` in the home folder gives the anchor's id for a project's real path, and `anchors/<id>.json` is the
anchor. Nothing in the project takes part in finding it.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from polynb.diagnostics import Code
from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, json_bytes, read_json, refusing, replace_file
from polynb.trust.home import Home
from polynb.trust.manifest import Manifest

UNSIGNED = Code.KEYRING_NOT_SIGNED

AnchorId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Digest = Annotated[str, msgspec.Meta(pattern=r"\Asha256:[0-9a-f]{64}\Z")]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**52)]


class Anchor(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`changes` counts those from the first rings to the latest, since rings can return to what they once were."""

    v: Literal[1] = 1
    id: AnchorId
    first: Digest
    latest: Digest
    changes: Count = 0
    sequences: dict[str, Count] = {}
    production: bool = False

    def having_seen(self, sequences: Mapping[str, int]) -> Anchor:
        highest = {scope: max(number, self.sequences.get(scope, 0)) for scope, number in sequences.items()}
        return msgspec.structs.replace(self, sequences=self.sequences | highest)


class _Index(msgspec.Struct, frozen=True):
    v: Literal[1] = 1
    projects: dict[str, AnchorId] = {}


def find_anchor(manifest: Manifest) -> Anchor | None:
    return anchor_at(manifest.root, manifest.home)


def anchor_at(root: Path, home: Home) -> Anchor | None:
    if (id_ := _index(home).projects.get(_key(root))) is None:
        return None
    require_outside(root, home)
    return read_anchor(_file(id_, home))


def anchor_by_id(id_: str, home: Home) -> Anchor | None:
    return read_anchor(_file(id_, home)) if _exists(_file(id_, home)) else None


def read_anchor(path: Path) -> Anchor:
    return read_json(path, Anchor, "an anchor", UNSIGNED)


def keep_anchor(anchor: Anchor, root: Path, home: Home) -> None:
    """Makes it the project's. The caller holds the home's lock."""
    index = _index(home)
    replace_file(_file(anchor.id, home), json_bytes(anchor))
    if index.projects.get(_key(root)) != anchor.id:
        replace_file(home.folder / "anchors.json", json_bytes(_Index(1, index.projects | {_key(root): anchor.id})))


def require_outside(root: Path, home: Home) -> None:
    if home.folder.is_relative_to(root):
        reason = f"the anchor's folder {home.folder} lies inside the project, whose writers could change it"
        raise Refusal(f"{reason}; {home.advice} outside {root}", UNSIGNED)


def _index(home: Home) -> _Index:
    path = home.folder / "anchors.json"
    return read_json(path, _Index, "a list of anchors", UNSIGNED, 16 * MEGABYTE) if _exists(path) else _Index()


def _exists(path: Path) -> bool:
    """A folder that cannot be read must not pass for one with no anchor."""
    with refusing(path, "read", UNSIGNED):
        return path.exists()


def _key(root: Path) -> str:
    return str(root).encode(errors="backslashreplace").decode()


def _file(id_: str, home: Home) -> Path:
    return home.folder / "anchors" / f"{id_}.json"
