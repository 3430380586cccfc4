"""Signing that needs the program as it now is: its policies, and the findings of its last check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from polynb.checker.identity import finding_id
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Code, Severity
from polynb.model.modules import Model
from polynb.project import load
from polynb.trust.acceptances import Standing, sign_acceptance, standing
from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, read_json
from polynb.trust.home import Folder
from polynb.trust.keyrings import require_anchor
from polynb.trust.manifest import Manifest
from polynb.trust.people import person_signer
from polynb.trust.policies import SignedPolicy, sign_scope
from polynb.trust.records import Record

SHORT_ID = 12
_AGAIN = "run `poly check` again"


class _Witness(Struct, frozen=True):
    id: str


class _At(Struct, frozen=True):
    line: int = 1
    machine: str | None = None


class _Entry(Struct, frozen=True):
    code: Code | None
    severity: Severity
    message: str
    at: _At
    subject: str = ""
    property: str | None = None
    id: str | None = None
    witness: _Witness | None = None


class _Search(Struct, frozen=True):
    diagnostics: tuple[_Entry, ...]
    machine: str | None = None
    configuration: str | None = None


class _Policy(Struct, frozen=True):
    scope: str


class _File(Struct, frozen=True, rename="camel"):
    """A file's part of a report. The report of a project has only `files`."""

    files: tuple[_File, ...] = ()
    module: str | None = None
    module_digest: str | None = None
    diagnostics: tuple[_Entry, ...] = ()
    machines: tuple[_Search, ...] = ()
    configurations: tuple[_Search, ...] = ()
    policies: tuple[_Policy, ...] = ()


class _Report(Struct, frozen=True):
    report: _File


class Finding(NamedTuple):
    """One id can stand for several diagnostics, such as each deadlock of a machine. An acceptance covers them all."""

    id: str
    code: Code
    module: str
    module_digest: str
    subject: str
    messages: tuple[str, ...]
    witnesses: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.id[:SHORT_ID]}  {self.code.value} {self.code.name}  {self.module}: {self.subject}"


class Accepted(NamedTuple):
    finding: Finding
    record: Record


def current_model(manifest: Manifest) -> Model:
    documents = load(None, manifest.root).documents
    faults = [(document.label, fault) for document in documents for fault in document.faults]
    if not faults:
        compilation = compile_sources([Source(each.label, each.text, each.folder, each.located) for each in documents])
        if compilation.model is not None:
            return compilation.model
        faults = [(unit.source.file, fault) for unit in compilation.units for fault in unit.diagnostics]
    first = (f" ({file}:{each.span.line}: {each.message})" for file, each in faults if each.severity == Severity.ERROR)
    raise Refusal(f"the program has errors{next(first, '')}; `poly check` lists them")


def sign_policy(manifest: Manifest, scope: str, *, by: str | None = None, key: Folder | None = None) -> SignedPolicy:
    """Signs the scope's policies as they now are, or that it is open if they were signed once and are gone."""
    return sign_scope(manifest, current_model(manifest), scope, by, key)[0]


def findings(manifest: Manifest, report: Mapping[str, Any] | None = None) -> list[tuple[Finding, Standing]]:
    """Those of `report`, as `poly check --json` prints it, or else of .poly/report.json."""
    return [(each, standing(manifest, each.module_digest, each.id)) for each in _findings(_files(manifest, report))]


def accept(
    manifest: Manifest,
    prefix: str,
    *,
    by: str | None = None,
    key: Folder | None = None,
    report: Mapping[str, Any] | None = None,
) -> Accepted:
    """`prefix` starts the id of one finding, or of one of its witnesses."""
    finding = _chosen(prefix, _findings(_files(manifest, report)))
    require_anchor(manifest)
    signer = person_signer(manifest, by, key)
    return Accepted(finding, sign_acceptance(manifest, finding.module_digest, finding.id, signer))


def _files(manifest: Manifest, given: Mapping[str, Any] | None) -> tuple[_File, ...]:
    path = manifest.root / ".poly" / "report.json"
    if given is not None:
        try:
            whole = msgspec.convert(given, _Report).report
        except msgspec.ValidationError as broken:
            raise Refusal(f"this is not a report as `poly check --json` prints it: {broken}") from broken
    elif os.path.lexists(path):
        whole = read_json(path, _Report, "a report of `poly check`", limit=256 * MEGABYTE).report
    else:
        raise Refusal(f"there is no {path} to take findings from; run `poly check` first")
    files = whole.files or (whole,)
    digests = {module.name: module.digest for module in current_model(manifest).modules}
    for file in files:
        if file.module not in digests or file.module_digest != digests[file.module]:
            changed = f"the module {file.module}" if file.module else "the program"
            raise Refusal(f"the report is stale: {changed} has changed since that check; {_AGAIN}")
    return files


def _findings(files: tuple[_File, ...]) -> list[Finding]:
    found: dict[str, Finding] = {}
    for each in (finding for file in files for finding in _in_file(file)):
        if first := found.get(each.id):
            each = first._replace(messages=first.messages + each.messages, witnesses=first.witnesses + each.witnesses)
        found[each.id] = each
    return list(found.values())


def _in_file(file: _File) -> Iterator[Finding]:
    searches = (*file.machines, *file.configurations)
    owned = [(each.machine or each.configuration, entry) for each in searches for entry in each.diagnostics]
    for search, entry in [*((None, entry) for entry in file.diagnostics), *owned]:
        if entry.severity != Severity.FINDING or entry.id is None or entry.code is None:
            continue
        # Whoever can write the report must not be able to show a person one finding and have them sign another.
        owners = [search, entry.at.machine, *(policy.scope for policy in file.policies)]
        genuine = [each for each in owners if finding_id(file.module, each, entry.code, entry.property) == entry.id]
        if not genuine:
            raise Refusal(f"the report was edited: {entry.id[:SHORT_ID]} is not the id of its finding; {_AGAIN}")
        subject = ".".join(filter(None, [genuine[0], entry.property]))
        witnesses = (entry.witness.id,) if entry.witness else ()
        module, digest = file.module or "", file.module_digest or ""
        yield Finding(entry.id, entry.code, module, digest, subject, (entry.message,), witnesses)


def _chosen(prefix: str, found: list[Finding]) -> Finding:
    start = prefix.lower()
    matches = [each for each in found if start and any(id_.startswith(start) for id_ in (each.id, *each.witnesses))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Refusal(f"{prefix!r} fits {len(matches)} findings; give more of the id: {_listed(matches)}")
    listed = f"The findings are: {_listed(found)}" if found else "It has no finding"
    never = "A warning needs no acceptance, and a bound hit or a vacuous property can have none"
    raise Refusal(
        f"no finding of the last check has an id or a witness that starts with {prefix!r:.80}. {listed}. {never}"
    )


def _listed(found: list[Finding]) -> str:
    return ", ".join(
        [
            *(f"{each.id[:SHORT_ID]} ({each.code.name} {each.subject})" for each in found[:10]),
            *["…"] * (len(found) > 10),
        ]
    )
