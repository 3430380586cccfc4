"""A person's word that a program may run in spite of a finding."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal, NamedTuple

from polynb.trust.errors import Refusal
from polynb.trust.files import file_stem, json_bytes, read_json, replace_file
from polynb.trust.keys import Signer
from polynb.trust.manifest import Manifest
from polynb.trust.people import now
from polynb.trust.records import Member, Record, Rings, sign, signatory


class Standing(NamedTuple):
    """`why` says what is wrong with a record that is there and does not count."""

    status: Literal["accepted", "sign again", "not accepted"]
    record: Record | None = None
    person: Member | None = None
    why: str = ""


def acceptance_file(manifest: Manifest, finding_id: str) -> Path:
    """A finding's id outlives edits, so the record of an earlier text is found, and replaced when signed again."""
    return manifest.root / "accepted" / f"{file_stem(finding_id)}.json"


def standing(manifest: Manifest, module_digest: str, finding_id: str) -> Standing:
    if not os.path.lexists(path := acceptance_file(manifest, finding_id)):
        return Standing("not accepted")
    try:
        record = read_json(path, Record, "a signed record")
        person = signatory(record, "acceptance", manifest.rings)
    except Refusal as refusal:
        return Standing("not accepted", why=f"its record does not count: {refusal.message}")
    if record.subject == f"{module_digest}:{finding_id}":
        return Standing("accepted", record, person)
    if record.subject.endswith(f":{finding_id}"):
        return Standing("sign again", record, person, f"the module has changed since {person.name} accepted it")
    return Standing("not accepted", why="its record was signed for another finding")


def verify_acceptance(record: Record, rings: Rings, module_digest: str, finding_id: str) -> Member:
    person = signatory(record, "acceptance", rings)
    if record.subject != f"{module_digest}:{finding_id}":
        raise Refusal(f"the acceptance of {finding_id[:12]} was signed for another finding, or before an edit")
    return person


def sign_acceptance(manifest: Manifest, module_digest: str, finding_id: str, signer: Signer) -> Record:
    record = sign("acceptance", f"{module_digest}:{finding_id}", signer, now())
    replace_file(acceptance_file(manifest, finding_id), json_bytes(record))
    return record
