"""Goes through a report: what a person has accepted, and what stands in the way."""

from __future__ import annotations

from collections.abc import Iterator

from polynb.admission.obstacles import Obstacles
from polynb.admission.results import machine_named
from polynb.checker.report import Entry, FileReport, Report
from polynb.diagnostics import Code, Severity, Verdict
from polynb.model.modules import Model
from polynb.trust.acceptances import standing
from polynb.trust.certificate import Accepted
from polynb.trust.manifest import Manifest

_CHECK = "poly check --reference full"
_ID_SHOWN = 12


def note_gaps(report: Report, names: dict[str, str], obstacles: Obstacles) -> None:
    """All that no signature can make up for. `names` are what to call the report's files."""
    before = len(obstacles)
    for file in report.files:
        name = names[file.file]
        for entry in file.in_order():
            if entry.severity in (Severity.ERROR, Severity.NOTE):
                remark = "; only a finished check is admitted" * (entry.severity is Severity.NOTE)
                hint = f" ({entry.hint.splitlines()[0]})" if entry.hint else ""
                obstacles.add(f"{name}:{entry.span.line}: {_said(entry)}{hint}{remark}", entry.code, _CHECK)
        for each in file.vacuous:
            fault = f"`{each.subject}.{each.property}` was never tested: {each.condition}"
            obstacles.add(f"{name}:{each.span.line}: {fault}; mend the property or take it out", command=_CHECK)
        for skipped in file.not_run if report.verdict is not Verdict.REFUSED else ():
            obstacles.add(f"{name}: not run for {skipped.subject}: {skipped.reason}", command=_CHECK)
    if len(obstacles) == before:
        # Each of these comes with a line above. Should one ever come alone, it must still not pass.
        for file in report.files:
            for subject in unfinished(file):
                obstacles.add(f"{names[file.file]}: the check of {subject} is not complete", command=_CHECK)


def unfinished(file: FileReport) -> Iterator[str]:
    if file.verdict not in (Verdict.CLEAN, Verdict.FINDINGS):
        yield "the module"
    for search in file.searches:
        parts = (search.instance, *filter(None, [search.flow]))
        if search.underpowered or not all(part and part.complete for part in parts):
            yield search.name
    for policy in file.policies:
        if not policy.complete or policy.runtime_only or policy.compared < policy.rows:
            yield f"the policy of {policy.scope}"


def accepted_findings(
    manifest: Manifest, model: Model | None, report: Report, names: dict[str, str], obstacles: Obstacles
) -> list[Accepted]:
    accepted, asked = [], set()
    for file in report.files:
        for entry in file.in_order():
            if entry.severity is not Severity.FINDING:
                continue
            id_, code = entry.id or "", entry.code or Code.STRICT_VALIDATE
            status, record, person, why = standing(manifest, file.module_digest or "", id_)
            if status == "accepted" and record and person:
                module, machine = file.module or "", model and machine_named(model, file.module, entry.machine)
                qualified = machine.qualified if machine else None
                accepted.append(
                    Accepted(id_, code, module, qualified, entry.subject, entry.message, person.name, record)
                )
            elif id_ not in asked:  # a machine's deadlocks have one id, and so one acceptance
                asked.add(id_)
                step = "sign again" if status == "sign again" else "fix it, or have a person accept it"
                message = f"{names[file.file]}:{entry.span.line}: {_said(entry)}; {why + ': ' if why else ''}{step}"
                short = id_[:_ID_SHOWN]
                command = f'program.accept("{short}")' if manifest.home.is_test else f"poly accept {short}"
                obstacles.add(message, code, command)
    return accepted


def _said(entry: Entry) -> str:
    named = entry.subject and entry.severity is not Severity.ERROR and f"`{entry.subject}`" not in entry.message
    return f"`{entry.subject}`: {entry.message}" if named else entry.message
