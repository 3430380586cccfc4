"""A report as its readers see it: plain data, worded and in order, from which text and HTML are both drawn."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct

from polynb.checker.report import Entry, FairGroup, FileReport, Json, Report, SearchReport, Step, Witness
from polynb.diagnostics import Fix, Severity, Span, Verdict
from polynb.project.document import NOWHERE, Document, split_lines
from polynb.views import instances
from polynb.views.excerpt import Excerpt, excerpt
from polynb.views.flow_words import flow_notes, taint_lines
from polynb.views.policy_words import fact_lines, policy_notes, table_text
from polynb.views.words import counted, input_text, instance_text, refusals_text, step_remarks, visible


class RowData(Struct, frozen=True):
    number: int  # from 1; a gap in the numbers is steps left out
    input: str
    pre: dict[str, Json]
    post: dict[str, Json]
    remarks: tuple[str, ...]
    changes: tuple[str, ...] = ()  # in a step of several instances, which is too wide to show whole
    details: tuple[str, ...] = ()  # lines under it: a cascade, taints, or a proposal's facts


class WitnessData(Struct, frozen=True):
    title: str
    initial: dict[str, Json]
    rows: tuple[RowData, ...]
    cycle: int | None  # the number of the cycle's first step
    ending: str | None
    footnotes: tuple[str, ...]
    reached: bool = True
    numbered: bool = False  # its footnotes cite steps
    instances: tuple[str, ...] | None = None  # the first state, if it is of several instances
    whole: Witness | None = None  # likewise, for its diagram
    of_proposals: bool = False


class EntryData(Struct, frozen=True):
    place: str
    line: int
    title: str  # "PL3201 DEADLOCK"
    subject: str
    severity: Severity
    message: tuple[str, ...]
    excerpt: Excerpt | None
    hint: tuple[str, ...]
    witness: WitnessData | None
    fixes: tuple[Fix, ...] = ()
    document: Document | None = None  # which the fixes edit


class NoteData(Struct, frozen=True):
    label: str  # "vacuous", "not run", "retry-safe", or "" for a remark
    text: str


class CoverData(Struct, frozen=True):
    name: str
    verdict: Verdict
    instance: str


class ReportData(Struct, frozen=True):
    verdict: Verdict
    entries: tuple[EntryData, ...]
    notes: tuple[NoteData, ...]
    covers: tuple[CoverData, ...]


MEANINGS = {
    Verdict.CLEAN: "every check finished and found nothing",
    Verdict.FINDINGS: "a rule or property is broken",
    Verdict.INCONCLUSIVE: "something was left unchecked",
    Verdict.UNDERPOWERED: "the check was weaker than the language requires",
    Verdict.REFUSED: "the program has errors",
}
UNREACHED = "no step of this instance emits it"
MOST_PRINTED_STEPS = 300
STALE = "the source has changed since this report was made; run the check again"


def report_data(
    report: Report, documents: Mapping[str, Document], *, stale: bool = False, longest: int | None = None
) -> ReportData:
    """A witness of more than `longest` steps loses its middle."""
    lines = {file.file: split_lines(documents[file.file].written) for file in report.files}
    entries = tuple(
        entry_data(entry, documents[file.file], lines[file.file], longest=longest, prefix=prefix)
        for file, entry, prefix in listed(report)
    )
    notes = [NoteData(label, visible(text)) for label, text in _notes(report, documents)]
    if stale:
        notes.append(NoteData("stale", STALE))
    return ReportData(report.verdict, entries, tuple(notes), _covers(report.files))


def listed(report: Report) -> list[tuple[FileReport, Entry, str]]:
    """Each entry in the order shown, with the prefix of its title. Warnings and what was ruled out come last."""
    found: list[tuple[FileReport, Entry, str]] = []
    aside: list[tuple[FileReport, Entry, str]] = []
    for file in report.files:
        for entry in [*file.in_order(), *file.warnings]:
            (aside if entry.severity is Severity.WARNING else found).append((file, entry, ""))
        aside += [(file, entry, "ruled out: ") for search in file.searches for entry in search.ruled_out]
    return found + aside


def searches(report: Report) -> dict[str, tuple[FileReport, SearchReport]]:
    """By the name of its state space. A configuration that is named like a machine gives way to it."""
    found = {}
    for file in report.files:
        for search in file.searches:
            name = f"{file.module}.{search.name}"
            found[f"{file.module}.configuration {search.name}" if name in found else name] = file, search
    return found


def entry_data(
    entry: Entry, document: Document, lines: list[str], *, longest: int | None = None, prefix: str = ""
) -> EntryData:
    title = f"{entry.code} {entry.code.name}" if entry.code else "warning"
    searched = entry.witness is not None or entry.severity in (Severity.FINDING, Severity.NOTE)
    return EntryData(
        place=_place(document, entry.span),
        line=document.place(entry.span.line).line,
        title=prefix + title,
        subject=visible(entry.subject),
        severity=Severity.WARNING if prefix else entry.severity,  # what is ruled out does not count
        message=(visible(entry.message),) if entry.code != "PL2501" else _lines(entry.message),
        excerpt=None if searched else excerpt(lines, entry.span),
        hint=_lines(entry.hint) if entry.hint else (),
        witness=witness_data(entry.witness, longest) if entry.witness else None,
        fixes=entry.fixes,
        document=document,
    )


def witness_data(witness: Witness, longest: int | None = None) -> WitnessData:
    qualities = [counted(witness.length, "step")]
    if witness.environment == "unconstrained":
        qualities.append("environment: unconstrained")
    if witness.reach:
        qualities.append(witness.reach)
    shown: list[int] | range = range(witness.length)
    if longest is not None and witness.length > longest:
        cited = [group.step for group in fair_groups(witness)] + ([] if witness.cycle is None else [witness.cycle])
        shown = sorted({*shown[: longest // 4], *cited, *shown[witness.length - longest + longest // 4 :]})
    together = instances.is_of_instances(witness)
    waiting = instances.transit_lines(witness.trace[-1].post) if together and witness.trace else []
    left = [f"{'left' if witness.cycle is None else 'at the start of each round,'} in transit: {', '.join(waiting)}"]
    fairness = (
        f"fair to {group.name}: {group.status} at {'the start of ' * (group.status != 'taken')}step {group.step + 1}"
        for group in fair_groups(witness)
    )
    row = _proposal_row if witness.of_proposals else _joint_row if together else _row
    return WitnessData(
        title=f"witness ({', '.join(qualities)})",
        initial=witness.initial,
        rows=tuple(row(index + 1, witness.trace[index]) for index in shown),
        cycle=None if witness.cycle is None else witness.cycle + 1,
        ending=refusals_text(witness.then) if witness.then else None,
        footnotes=tuple(map(visible, (*(left if waiting else ()), *fairness, *witness.delivery))),
        reached=witness.reach is None,
        numbered=bool(witness.fairness),
        instances=tuple(instances.state_lines(witness.initial)) if together else None,
        whole=witness if together else None,
        of_proposals=witness.of_proposals,
    )


def fair_groups(witness: Witness) -> list[FairGroup]:
    """Each message is a group of its own. Several that are out of transit at the same step are told as one."""

    def is_absent(group: FairGroup) -> bool:
        return group.status == "disabled" and group.name.startswith("deliver ")

    absent = Counter(group.step for group in witness.fairness if is_absent(group))
    told = [group for group in witness.fairness if not is_absent(group) or absent[group.step] == 1]
    return told + [FairGroup(f"{count} deliveries", "disabled", step) for step, count in absent.items() if count > 1]


def _row(number: int, step: Step) -> RowData:
    call = input_text(step.action, step.data, step.claims)
    return RowData(number, call, step.pre, step.post, tuple(step_remarks(step)), details=tuple(taint_lines(step)))


def _proposal_row(number: int, step: Step) -> RowData:
    said = (visible(step.reason),) if step.reason else ()
    return RowData(number, visible(step.action), step.pre, step.post, said, details=tuple(fact_lines(step)))


def _joint_row(number: int, step: Step) -> RowData:
    remarks = [*map(instances.effect_text, instances.told_intents(step)), step.target and instances.result_text(step)]
    return RowData(
        number,
        instances.move_text(step.via, instances.call_text(step.action, step.data, step.claims), step.target),
        step.pre,
        step.post,
        tuple(filter(None, remarks)),
        tuple(instances.change_texts(step)),
        (*instances.cascade_lines(step), *taint_lines(step)),
    )


def _lines(text: str) -> tuple[str, ...]:
    return tuple(map(visible, text.split("\n")))


def _place(document: Document, span: Span) -> str:
    whole_file = span == NOWHERE and bool(document.faults) and not document.text
    return visible(str(document.origin if whole_file else document.place(span.line)))


def _notes(report: Report, documents: Mapping[str, Document]) -> Iterator[tuple[str, str]]:
    searches = [search for file in report.files for search in file.searches]
    for file in report.files:
        for vacuous in file.vacuous:
            place = _place(documents[file.file], vacuous.span)
            yield "vacuous", f"{vacuous.subject}.{vacuous.property} ({place}) was never tested: {vacuous.condition}"
    for file in report.files:
        for skipped in file.not_run:
            yield "not run", f"{skipped.subject}: {skipped.reason}"
    if report.verdict is Verdict.CLEAN and not searches:
        yield "", "there was no machine to search"
    for search in searches:
        for effect in search.retry:
            yield "retry-safe", f"{effect.kind}, {counted(effect.attempts, 'attempt')}: {effect.text}"
    yield from flow_notes([search.flow for search in searches if search.flow])
    for search in searches:
        for remark in search.remarks:
            yield "", remark
    for file in report.files:
        for policy in file.policies:
            yield from policy_notes(policy)


def _covers(files: tuple[FileReport, ...]) -> tuple[CoverData, ...]:
    names = Counter(search.name for file in files for search in file.searches)
    searched = tuple(
        CoverData(search.name if names[search.name] == 1 else f"{file.module}.{search.name}", search.verdict, instance)
        for file in files
        for search in file.searches
        if (instance := instance_text(search))
    )
    policies = (policy for file in files for policy in file.policies)
    return searched + tuple(
        CoverData(visible(f"policy {', '.join(policy.policies)} (scope {policy.scope})"), policy.verdict, table)
        for policy in policies
        if (table := table_text(policy))
    )
