"""Makes keys, and a new project with keys of its own."""

from __future__ import annotations

import getpass
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from polynb.trust.anchor import anchor_at, keep_anchor, require_outside
from polynb.trust.anchoring import first_anchor
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, json_bytes
from polynb.trust.home import USUAL, Folder, Home, find_home, real
from polynb.trust.keyfiles import public_pem, require_private_place, write_private
from polynb.trust.keyrings import HISTORY
from polynb.trust.manifest import MANIFEST, Manifest, project_root, read_manifest
from polynb.trust.records import Member, Rings
from polynb.trust.rings import entry_of, require_name

_IGNORED = b"""\
# The store holds bodies and private data. The build and the certificate may be committed.
store.sqlite*
approvals/
report.json
"""
_AS_CERTIFIED = b"# A certificate covers the bytes of these files, so git must not change their line ends.\n"
_FOR_GIT = {
    ".poly/.gitignore": _IGNORED,
    ".poly/.gitattributes": _AS_CERTIFIED + b"* -text\n",
    ".gitattributes": _AS_CERTIFIED + b"*.poly -text\n*.py -text\n",
}


class NewKey(NamedTuple):
    member: Member
    file: Path


class Founded(NamedTuple):
    manifest: Manifest
    person: Member
    written: tuple[Path, ...]


def keygen(
    name: str | None = None,
    *,
    key_id: str | None = None,
    out: Folder | None = None,
    project: Folder | None = None,
    anchor: Folder | None = None,
) -> NewKey:
    """Writes a private key, by default where `--by` will find it. It joins no ring."""
    file = None if out is None else Path(out).absolute()
    root = project_root(project)
    if file is not None:
        root = next((each for each in real(file).parents if os.path.lexists(each / MANIFEST)), root)
    return _new_key(_user() if name is None else name, root, find_home(anchor), key_id, file)


def init(folder: Folder, anchor: Folder | None = None, name: str | None = None, person: str | None = None) -> Founded:
    """It overwrites nothing, and a failure leaves no file. `name` defaults to the folder's, `person` to the user's."""
    root, home = real(folder), find_home(anchor)
    name = root.name if name is None else name
    require_name(name, "the project's name")
    _require_room(root, home)
    with home.locked(), ExitStack() as undo:
        _require_room(root, home)  # another process may have been first
        keys = []
        for role in ("admission", "journal", _user() if person is None else person):
            keys.append(_new_key(role, root, home))
            undo.callback(keys[-1].file.unlink)
        new_anchor, history = first_anchor(Rings([keys[-1].member]))
        files = {root / HISTORY: json_bytes(history), root / MANIFEST: json_bytes(_manifest(name, home, *keys))}
        files |= {root / name: content for name, content in _FOR_GIT.items() if not os.path.lexists(root / name)}
        for path, content in files.items():
            create_file(path, content)
            undo.callback(path.unlink)
        keep_anchor(new_anchor, root, home)
        undo.pop_all()
    return Founded(read_manifest(root, anchor), keys[-1].member, (*files, *(key.file for key in keys)))


def _require_room(root: Path, home: Home) -> None:
    if os.path.lexists(root) and not os.path.isdir(root):
        raise Refusal(f"{root} is not a folder")
    for path in (root / MANIFEST, root / HISTORY):
        if os.path.lexists(path):
            raise Refusal(f"{path} exists already, and `poly init` never overwrites")
    require_private_place(home.key_file("…"), root, home)
    require_outside(root, home)
    if (earlier := anchor_at(root, home)) and earlier.production:
        raise Refusal(f"{root} has a production anchor in {home.folder}, which `poly init` does not replace")


def _new_key(name: str, root: Path | None, home: Home, key_id: str | None = None, file: Path | None = None) -> NewKey:
    require_name(name, "the name")
    key = Ed25519PrivateKey.generate()
    if key_id is None:
        word = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "key"
        key_id = f"{word}-{digest_of_bytes(key.public_key().public_bytes_raw())[-8:]}"
    require_name(key_id, "the key's id")
    write_private(file := file or home.key_file(key_id), key, root, home)
    return NewKey(Member(name, key_id, key.public_key()), file)


def _manifest(name: str, home: Home, admission: NewKey, journal: NewKey, person: NewKey) -> dict[str, Any]:
    def location(key: NewKey) -> str:
        return f"file:{USUAL}/{key.file.relative_to(home.folder)}"

    ledger = {"keyId": journal.member.key_id, "signer": location(journal), "publicKey": public_pem(journal.member.key)}
    return {
        "poly": "1",
        "name": name,
        "modules": ["*.poly"],
        "handlers": ["handlers/*.py"],
        "people": [entry_of(person.member)],
        "agents": [],
        "keys": {"admission": {"id": admission.member.key_id, "location": location(admission)}},
        "run": {
            "store": "sqlite:.poly/store.sqlite",
            "trust": {admission.member.key_id: public_pem(admission.member.key)},
            "ledger": ledger,
            "approvals": ".poly/approvals",
        },
    }


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "developer"
