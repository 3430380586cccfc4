"""The entries under `promotions/`, and how admission reads them back."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from polynb.compiler import Compilation, Unit
from polynb.diagnostics import Code
from polynb.learning import adjudications
from polynb.learning.candidates import Candidate, require_genuine
from polynb.learning.rule_text import Holder, Rule, marker, markers, named, read_rule
from polynb.syntax import tree
from polynb.trust.anchor import Anchor
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal, within
from polynb.trust.files import file_stem, read_json, refusing
from polynb.trust.manifest import Manifest
from polynb.trust.records import Member, Record, signatory

FOLDER = "promotions"
_UNSIGNED = Code.PROMOTION_NOT_SIGNED


class Refinement(Struct, frozen=True, forbid_unknown_fields=True):
    reason: str
    mined: str
    record: Record | None = None  # admission refuses a refinement with none


class Entry(Struct, frozen=True, forbid_unknown_fields=True):
    """It holds the whole candidate, so that the record can be verified when the file of candidates is gone."""

    format: Literal["polynb.promotion"]
    v: Literal[1]
    file: str  # where the rule was put, within the project; it may move since
    scope: str | None  # of an obligation
    text: str
    refinement: Refinement | None
    record: Record
    candidate: Candidate

    @property
    def marker(self) -> str:
        return marker(self.candidate.id, digest(self.record.to_dict()))

    @property
    def rule(self) -> Rule:
        return read_rule(self.text, "its `text`")

    @property
    def place(self) -> str:
        machine = self.candidate.bindings.get("machine")
        return f"the machine `{machine}`" if self.scope is None else f"the policy of the scope `{self.scope}`"

    def stands_in(self, compilation: Compilation) -> bool:
        rule, (_, found) = self.rule, holders(compilation, self.candidate, self.scope)
        written = named(found, rule.name)
        return written is not None and rule.is_same(written)


def refinement_subject(anchor_id: str, candidate: Candidate, scope: str | None, text: str, reason: str) -> str:
    return digest({"anchor": anchor_id, "candidate": candidate.digest, "scope": scope, "text": text, "reason": reason})


def refiner(manifest: Manifest, anchor: Anchor | None, entry: Entry) -> Member | None:
    """Who signed the refinement, or None if there is none. The adjudication covers only the mined text."""
    if (refinement := entry.refinement) is None:
        return None
    with within("its refinement does not count"):
        if refinement.record is None:
            raise Refusal("nobody has signed it; promote it again with `--refine`")
        person = signatory(refinement.record, "refinement", manifest.rings)
        covered = entry.candidate, entry.scope, entry.text, refinement.reason
        if anchor is None or refinement.record.subject != refinement_subject(anchor.id, *covered):
            raise Refusal(f"{person.name} signed for another project, candidate, scope, text or reason")
    return person


def entry_file(root: Path, candidate_id: str) -> Path:
    return root / FOLDER / f"{file_stem(candidate_id)}.json"


def read_entry(path: Path) -> Entry:
    return read_json(path, Entry, "the entry of a promotion", _UNSIGNED)


def promoted(root: Path) -> list[str]:
    """The ids of the candidates that have an entry."""
    if not (folder := root / FOLDER).exists():
        return []
    with refusing(folder, "read", _UNSIGNED):
        return sorted(path.stem for path in folder.iterdir() if path.suffix == ".json" and path.name[0] != ".")


def holders(compilation: Compilation, candidate: Candidate, scope: str | None) -> tuple[Unit | None, list[Holder]]:
    """The policies of `scope`, or without one the candidate's machine. They are always in one module."""

    def holds(unit: Unit, each: Holder) -> bool:
        if isinstance(each, tree.Policy):
            return each.scope.value == scope
        return scope is None and f"{unit.name}.{each.name.text}" == candidate.bindings.get("machine")

    for unit in compilation.units:
        declared = unit.tree.declarations if unit.tree else ()
        if found := [each for each in declared if isinstance(each, Holder) and holds(unit, each)]:
            return unit, found
    return None, []


def review(
    manifest: Manifest, anchor: Anchor | None, compilation: Compilation
) -> tuple[list[dict[str, Any]], list[Refusal]]:
    """What the certificate cites, and each fault."""
    ids = promoted(manifest.root)
    citations, faults = [], list(_unrecorded(compilation, ids))
    for id_ in ids:
        try:
            with within(f"{FOLDER}/{id_}.json", _UNSIGNED):
                entry = read_entry(manifest.root / FOLDER / f"{id_}.json")
                person = _signer(manifest, anchor, entry, id_)
                citations.append(_citation(entry, person, refiner(manifest, anchor, entry)))
                faults += _faults(anchor, compilation, entry)
        except Refusal as refusal:
            faults.append(Refusal(refusal.message, _UNSIGNED))
    return citations, faults


def _unrecorded(compilation: Compilation, ids: list[str]) -> Iterator[Refusal]:
    for unit in compilation.units:
        for line, id_ in markers(unit.source.text):
            if id_ not in ids:
                fault = f"line {line} of the module `{unit.name}` says that {id_} was promoted"
                step = "promote it again, or delete that comment"
                yield Refusal(f"{fault}, but there is no {FOLDER}/{id_}.json; {step}", _UNSIGNED)


def _signer(manifest: Manifest, anchor: Anchor | None, entry: Entry, id_: str) -> Member:
    candidate = entry.candidate
    if candidate.id != id_:
        raise Refusal(f"it holds another candidate, {candidate.id!r:.40}")
    require_genuine(candidate)
    person = signatory(entry.record, "adjudication", manifest.rings)
    if anchor is None or entry.record.subject != adjudications.subject(anchor.id, candidate.digest, "real"):
        raise Refusal("its record was signed for another project, candidate or verdict")
    if (latest := adjudications.standing(manifest, anchor, candidate)) is None:
        raise Refusal(f"adjudications/{id_}.json no longer holds its record; restore that file")
    if latest.word != "real":
        raise Refusal(f"{latest.person.name} has since said `{latest.word}` of the candidate; {_withdraw(entry)}")
    if entry.rule.is_obligation != (entry.scope is not None):
        raise Refusal("an obligation has a scope, and a property has none")
    if (entry.refinement.mined if entry.refinement else entry.text) != candidate.source:
        raise Refusal(f"its text is not what {person.name} signed for")
    return person


def _faults(anchor: Anchor | None, compilation: Compilation, entry: Entry) -> Iterator[Refusal]:
    rule = f"`{entry.rule.name}`, promoted from {entry.candidate.id},"
    if not entry.stands_in(compilation):
        fault = f"{rule} is no longer in {entry.place} as it was promoted"
        yield Refusal(f"{fault}; put it back, or {_withdraw(entry)}", Code.PROMOTION_MISSING)
    if entry.candidate.evidence == "synthetic" and anchor and anchor.production:
        fault = f"{rule} rests on synthetic evidence, and this project is in production"
        yield Refusal(f"{fault}; mine it from real journals, or {_withdraw(entry)}", Code.SYNTHETIC_EVIDENCE)


def _withdraw(entry: Entry) -> str:
    return f"withdraw it: delete {FOLDER}/{entry.candidate.id}.json and its `// promoted:` comment"


def _citation(entry: Entry, person: Member, refined_by: Member | None) -> dict[str, Any]:
    candidate = entry.candidate
    return {
        "candidate": candidate.id,
        "candidateDigest": candidate.digest,
        "sentence": candidate.sentence,
        "support": msgspec.to_builtins(candidate.support),
        "evidence": candidate.evidence,
        "traces": candidate.traces,
        "record": entry.record.to_dict(),
        "signer": person.name,
        "machine": candidate.bindings.get("machine"),
        "scope": entry.scope,
        "rule": entry.rule.name,
        "text": entry.text,
        "refinement": refined_by and {**msgspec.to_builtins(entry.refinement), "signer": refined_by.name},
    }
