"""Tries a candidate's rule on a copy of the program in memory, and writes it only if it holds."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from polynb import checker
from polynb.admission import sources, verdicts
from polynb.admission.obstacles import Obstacle, Obstacles
from polynb.checker import report as plain
from polynb.checker.options import Options
from polynb.compiler import Compilation, Source, compile_sources
from polynb.diagnostics import Code, Severity
from polynb.learning import adjudications, placing, promotion_files, rule_text
from polynb.learning.candidates import Candidate, require_genuine
from polynb.learning.promotions import (
    FOLDER,
    Entry,
    Refinement,
    entry_file,
    holders,
    read_entry,
    refinement_subject,
    refiner,
)
from polynb.model.modules import Model
from polynb.project import Document, Project, load
from polynb.trust.anchor import Anchor
from polynb.trust.errors import Refusal, within
from polynb.trust.files import MEGABYTE, json_bytes
from polynb.trust.home import Folder
from polynb.trust.keyrings import anchored, require_anchor
from polynb.trust.manifest import Manifest
from polynb.trust.people import now, person_signer
from polynb.trust.records import Record, sign

_UNSIGNED = Code.PROMOTION_NOT_SIGNED


class Refined(NamedTuple):
    rule: rule_text.Rule
    reason: str
    by: str | None
    key: Folder | None


class Objection(NamedTuple):
    why: str
    entries: tuple[plain.Entry, ...] = ()  # of the report


class Trial(NamedTuple):
    """`project` has the rule in it, whether or not it was written. It was promoted if there is no objection."""

    entry: Entry
    project: Project
    compilation: Compilation
    report: plain.Report
    objection: Objection | None
    written: bool = False
    steps: tuple[Obstacle, ...] = ()


def promote(
    manifest: Manifest, candidate: Candidate, scope: str | None, refined: Refined | None, options: Options
) -> Trial:
    root = Path(os.path.relpath(manifest.root))
    promotion_files.recover(manifest.root)
    require_genuine(candidate)
    if candidate.source is None:
        raise Refusal(f"{candidate.id} is of the family {candidate.family}, which no property or obligation can state")
    anchor = require_anchor(manifest)
    record = _record(manifest, anchor, candidate)
    project = load(None, root)
    contents, (before, model) = sources.source_bytes(project), _as_it_stands(project)

    rule = refined.rule if refined else rule_text.read_rule(candidate.source, candidate.id)
    scope = placing.scope_for(model, candidate, rule, scope)
    label = placing.home_of(before, candidate, scope).source.file
    file, text = sources.within_project(label, project), rule.text if refined else candidate.source
    entry = Entry("polynb.promotion", 1, file, scope, text, None, record, candidate)
    earlier = _earlier(manifest, entry, before)
    if refined:
        signed = _sign_refinement(manifest, anchor or anchored(manifest), entry, refined, earlier)
        entry = replace(entry, refinement=Refinement(refined.reason, candidate.source, signed))
    if len(json_bytes(entry)) > MEGABYTE:
        raise Refusal("the rule and its reason pass the limit of 1 MB for a promotion's entry")
    home = next(each for each in project.documents if each.label == label)
    changed, content = _with_rule(project, home, contents[file], before, entry)

    after, options = _compiled(changed), replace(options, reference="full")
    report = checker.check(after, options).report
    trial = Trial(entry, changed, after, report, _objection(entry, report, changed, before, after, options))
    if trial.objection:
        return trial
    if not entry.stands_in(after):
        raise Refusal(f"`{rule.name}` reads differently inside {file} than it does alone; write it there by hand")
    if written := (earlier != entry or content != contents[file]):
        with promotion_files.locked(manifest.root):
            if sources.source_bytes(load(None, root)) != contents or _record(manifest, anchor, candidate) != record:
                raise Refusal("the project changed during the check, and nothing was written; promote again")
            promotion_files.write(manifest.root, entry, contents[file], content)
    return trial._replace(written=written, steps=tuple(_steps(manifest, anchor, trial, model)))


def _record(manifest: Manifest, anchor: Anchor | None, candidate: Candidate) -> Record:
    with within(f"the adjudication of {candidate.id} does not count", _UNSIGNED):
        said = adjudications.standing(manifest, anchor, candidate)
    if said is None:
        call = f'`learn.adjudicate("{candidate.id}", candidates, "real")`'
        step = call if manifest.home.is_test else f"`poly adjudicate {candidate.id} --candidates FILE --verdict real`"
        raise Refusal(f"no person has signed for {candidate.id} as it was mined here; {step} does", _UNSIGNED)
    if said.word != "real":
        raise Refusal(
            f"{said.person.name} said `{said.word}` of {candidate.id}; only a real rule is promoted", _UNSIGNED
        )
    return said.record


def _sign_refinement(
    manifest: Manifest, anchor: Anchor, entry: Entry, refined: Refined, earlier: Entry | None
) -> Record:
    """The same person's earlier record of the same words is kept, so that promoting again changes nothing."""
    signer = person_signer(manifest, refined.by, refined.key)
    subject = refinement_subject(anchor.id, entry.candidate, entry.scope, entry.text, refined.reason)
    if earlier and earlier.refinement and (kept := earlier.refinement.record):
        with suppress(Refusal):
            if refiner(manifest, anchor, earlier) and (kept.subject, kept.by) == (subject, signer.key_id):
                return kept
    return sign("refinement", subject, signer, now())


def _compiled(project: Project) -> Compilation:
    return compile_sources([Source(each.label, each.text, each.folder, each.located) for each in project.documents])


def _as_it_stands(project: Project) -> tuple[Compilation, Model]:
    if not any(each.faults for each in project.documents) and (compilation := _compiled(project)).model:
        return compilation, compilation.model
    raise Refusal("the project has errors even without the rule; `poly check` shows them")


def _earlier(manifest: Manifest, entry: Entry, compilation: Compilation) -> Entry | None:
    """A new entry may replace it, unless that would leave its rule in the source with no entry."""
    if not os.path.lexists(path := entry_file(manifest.root, entry.candidate.id)):
        return None
    earlier = read_entry(path)
    if earlier.stands_in(compilation) and not (earlier.scope == entry.scope and earlier.rule.is_same(entry.rule.node)):
        fault = f"{entry.candidate.id} is already promoted, as `{earlier.rule.name}` in {earlier.place}"
        raise Refusal(f"{fault}; to promote it otherwise, delete that rule and its `// promoted:` comment first")
    return earlier


def _with_rule(
    project: Project, home: Document, content: bytes, compilation: Compilation, entry: Entry
) -> tuple[Project, bytes]:
    if home.embedded:
        if not entry.stands_in(compilation):
            raise placing.refusal_for_python(entry)
        return project, content

    def holding(text: str) -> Project:
        edited = replace(home, text=text.removeprefix("\ufeff"))
        return replace(project, documents=tuple(edited if each is home else each for each in project.documents))

    text = content.decode()
    new, bare = placing.text_with(text, compilation, entry), rule_text.without_markers(text, entry.candidate.id)
    if new != text and bare != text:  # an earlier promotion's marker gives way
        new = placing.text_with(bare, _compiled(holding(bare)), entry)
    return holding(new), new.encode()


def _objection(
    entry: Entry, report: plain.Report, project: Project, before: Compilation, after: Compilation, options: Options
) -> Objection | None:
    name, (_, found) = entry.rule.name, holders(after, entry.candidate, entry.scope)
    holder = next((each.name.text for each in found if rule_text.named([each], name)), None)
    home = next(each for each in report.files if sources.within_project(each.file, project) == entry.file)

    def is_own(each: plain.Entry) -> bool:
        if entry.scope is not None:
            return each.property == f"{holder}.{name}"
        return (each.machine, each.property) == (holder, name)

    if errors := tuple(_entries(report, Severity.ERROR)):
        return Objection(f"the program is refused with `{name}` in it", errors)
    findings = tuple(_entries(report, Severity.FINDING))
    own = tuple(each for each in home.in_order() if each.severity is Severity.FINDING and is_own(each))
    if own and entry.scope is None:
        return Objection(f"the checker refuted `{name}`: the program can break it, whatever the recorded runs did", own)
    if findings:
        known = set(map(_identity, _entries(checker.check(before, options).report, Severity.FINDING)))
        if new := tuple(each for each in findings if each in own or _identity(each) not in known):
            if any(each.code is Code.UNDISCHARGEABLE_MANDATE for each in new):
                return Objection(f"with `{name}`, the policy may be left unable to finish", new)
            return Objection(f"`{name}` brings a new finding", new)
    if vacuous := next((each for each in home.vacuous if (each.subject, each.property) == (holder, name)), None):
        return Objection(f"`{name}` is vacuous, as it was never tested: {vacuous.condition}")
    if idle := tuple(filter(is_own, home.warnings)):
        return Objection(f"`{name}` is vacuous, or does not act as it reads", idle)
    gaps = Obstacles()
    verdicts.note_gaps(report, {each.file: sources.within_project(each.file, project) for each in report.files}, gaps)
    if gaps:
        return Objection(f"the check is inconclusive, so `{name}` is not proved: {'; '.join(map(str, gaps[:5]))}")
    return None


def _entries(report: plain.Report, severity: Severity) -> Iterator[plain.Entry]:
    return (each for file in report.files for each in file.in_order() if each.severity is severity)


def _identity(finding: plain.Entry) -> tuple[str | None, str | None]:
    """A policy's finding keeps its id when another obligation joins the conflict."""
    return finding.id, finding.message if finding.stage == "policy" else None


def _steps(manifest: Manifest, anchor: Anchor | None, trial: Trial, before: Model) -> Iterator[Obstacle]:
    """What admission will ask for because of the promotion."""
    entry = trial.entry
    for module in trial.compilation.model.modules if trial.compilation.model else ():
        if module.digest == before.module(module.name).digest:
            continue
        for scope in (each.scope for each in module.bundles):
            call, command = f"program.sign_policy({json.dumps(scope)})", f"poly sign policy {shlex.quote(scope)}"
            message = f"the module that holds the policy of `{scope}` has changed, so it needs a new signature"
            yield Obstacle(message, Code.POLICY_NOT_SIGNED, call if manifest.home.is_test else command)
        if any(each.module == module.name for each in _entries(trial.report, Severity.FINDING)):
            yield Obstacle(
                f"the findings that `{module.name}` had before remain, and any acceptance must be signed again"
            )
    if entry.candidate.evidence == "synthetic" and anchor and anchor.production:
        message = f"admission refuses {FOLDER}/{entry.candidate.id}.json: production takes no synthetic evidence"
        yield Obstacle(message, Code.SYNTHETIC_EVIDENCE)
