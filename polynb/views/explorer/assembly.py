"""Puts a verdict, its entries and its machines together, within what a notebook should keep."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from polynb.checker.report import Entry, Report, Witness
from polynb.project.document import Document, split_lines
from polynb.views.casting import Casting
from polynb.views.comparison import ComparisonData
from polynb.views.explorer import saved
from polynb.views.explorer.atlas import Atlas
from polynb.views.explorer.traces import Setting, trace_of
from polynb.views.fix_data import MOST_WITH_DIFFS, fix_data
from polynb.views.instances import is_of_instances
from polynb.views.report_data import MEANINGS, UNREACHED, ReportData, entry_data, listed, searches
from polynb.views.words import visible

_MOST_ENTRIES = 100
# In characters. Witnesses come first, and pictures past each machine's first take what is left of a smaller room.
_ROOM_FOR_WITNESSES = 120_000
ROOM = 64_000
_MOST_FURTHER_PICTURES = 12
_LONGEST_WHOLE_SOURCE = 10_000
_MOST_LINES_OF_A_HANDLER = 80


class Item(Struct, frozen=True):
    """A diagnostic to show."""

    entry: Entry
    document: Document
    casting: Casting
    prefix: str = ""
    search: str = ""  # the name of the state space whose search found it

    @property
    def machine(self) -> str:
        if self.entry.stage == "policy":
            return f"{self.entry.module}.policy {self.entry.subject}"
        return self.search or f"{self.entry.module}.{self.entry.machine}"

    @property
    def witness(self) -> Witness | None:
        """None also where the search never reached the fault, and so has no steps to show."""
        witness = self.entry.witness
        return None if witness and witness.reach else witness


class Picture(Struct, frozen=True):
    atlas: Atlas
    first: saved.Request


def items_of(report: Report, documents: Mapping[str, Document], casting: Casting) -> list[Item]:
    found_by = {id(entry): name for name, (_, search) in searches(report).items() for entry in search.diagnostics}
    return [
        Item(entry, documents[file.file], casting, prefix, found_by.get(id(entry), ""))
        for file, entry, prefix in listed(report)
    ]


def comparison_of(comparison: ComparisonData) -> saved.Comparison:
    changes = tuple(
        saved.Change(
            change.status,
            change.title,
            change.subject,
            tuple(filter(None, [change.note, change.replay.text if change.replay else None])),
            (change.replay and change.replay.line) or 0,
            (change.replay and change.replay.source) or "",
        )
        for change in comparison.changes[:_MOST_ENTRIES]
    )
    return saved.Comparison(comparison.summary, changes, len(comparison.changes) - len(changes))


def room_beside(forms: Mapping[str, str]) -> int:
    """The room that keeps a whole output under 100 kB. A view grows by about a quarter when its quotes are escaped."""
    return min(ROOM, (95_000 - sum(map(len, forms.values()))) * 4 // 5)


def verdict_of(report: ReportData) -> saved.Verdict:
    return saved.Verdict(
        report.verdict,
        MEANINGS[report.verdict],
        tuple(saved.Cover(cover.name, cover.verdict, cover.instance) for cover in report.covers),
        tuple(saved.Note(note.label, note.text) for note in report.notes),
    )


def view_of(
    items: Sequence[Item], atlases: Mapping[str, Atlas], pictures: Sequence[Picture], room: int = ROOM
) -> saved.View:
    """`atlases` say why actions are refused, and only the machines of `pictures` are drawn."""
    shown = items[:_MOST_ENTRIES]
    documents = {item.machine: item.document for item in shown if item.witness}
    documents |= {picture.atlas.name: picture.atlas.document for picture in pictures}
    names = list(documents)
    entries: list[saved.Entry] = []
    spent = 0
    for item in shown:
        trace = (
            _trace(item, item.witness, atlases.get(item.machine))
            if item.witness and spent < _ROOM_FOR_WITNESSES
            else None
        )
        entries.append(_entry(item, names.index(item.machine) if trace else None, trace, len(entries)))
        spent += len(saved.encoded(entries[-1]))

    scenes: dict[str, list[saved.Scene]] = {}
    for picture in pictures:
        first = picture.atlas.scene(picture.first)
        scenes[picture.atlas.name] = [first] if first else []
        spent += len(saved.encoded(first)) if first else 0
    spent += sum(min(len(document.written), _LONGEST_WHOLE_SOURCE) for document in set(documents.values()))
    further = ((p.atlas, request) for p in pictures for request in _further(p, entries, names.index(p.atlas.name)))
    for _, (atlas, request) in zip(range(_MOST_FURTHER_PICTURES), further, strict=False):
        if spent < room and (scene := atlas.scene(request)):
            spent += len(saved.encoded(scene))
            if spent <= room:
                scenes[atlas.name].append(scene)

    steps = ((item.casting, step) for item in shown if item.witness for step in item.witness.trace)
    others = [casting.document(step.machine) for casting, step in steps]
    settings = (picture.atlas.setting for picture in pictures)
    others += (each.casting.document(role.qualified) for each in settings for role in each.roles.values())
    sources = list(dict.fromkeys([*documents.values(), *filter(None, others)]))
    machines = tuple(
        saved.Machine(
            name,
            sources.index(documents[name]),
            _offered_folds(atlases[name], scenes[name]) if name in scenes else (),
            atlases[name].count if name in scenes else 0,
            tuple(scenes.get(name, ())),
        )
        for name in names
    )
    return saved.View(
        entries=tuple(entries),
        more_entries=len(items) - len(shown),
        machines=machines,
        sources=tuple(
            _source(each, _lit(number, visible(each.label), machines, entries)) for number, each in enumerate(sources)
        ),
    )


def _offered_folds(atlas: Atlas, scenes: Sequence[saved.Scene]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*atlas.fields, *(name for scene in scenes for name in scene.folded_by)]))


def _trace(item: Item, witness: Witness, atlas: Atlas | None) -> saved.Trace:
    if atlas and witness.id in atlas.witnesses:
        return atlas.trace(witness)
    roles = item.casting.of_witness(witness, item.machine) if is_of_instances(witness) else {}
    return trace_of(witness, Setting(item.document, item.casting, roles))


def _further(picture: Picture, entries: Sequence[saved.Entry], machine: int) -> Iterator[saved.Request]:
    others = [entry.trace.graph for entry in entries if entry.machine == machine and entry.trace and entry.trace.graph]
    seen = {picture.first}
    for requests in (others[:4], picture.atlas.further(picture.first)):
        for request in requests:
            if request not in seen:
                seen.add(request)
                yield request


def _entry(item: Item, machine: int | None, trace: saved.Trace | None, number: int) -> saved.Entry:
    data = entry_data(item.entry, item.document, split_lines(item.document.written), longest=0, prefix=item.prefix)
    unshown: tuple[str, ...] = ()
    if data.witness and not trace:
        too_many = (f"{data.witness.title}: print the report to see it",)
        unshown = too_many if item.witness else (UNREACHED, *data.witness.footnotes)
    return saved.Entry(
        data.title,
        data.severity,
        data.subject,
        data.place,
        (*data.message, *unshown),
        data.hint,
        data.line,
        item.entry.span.line,
        (data.excerpt.before, data.excerpt.marked, data.excerpt.after) if data.excerpt else None,
        machine,
        trace,
        fixes=tuple(fix_data(fix, item.document) for fix in data.fixes if number < MOST_WITH_DIFFS),
    )


def _lit(
    source: int, name: str, machines: Sequence[saved.Machine], entries: Sequence[saved.Entry]
) -> Iterator[saved.Lines]:
    """The stretches of one source that the cursor can light."""
    for entry in entries:
        if entry.trace and entry.machine is not None:
            if own := machines[entry.machine].source == source:
                yield entry.at, entry.at + 3
            for move in entry.trace.moves:
                if move.file == ("" if own else name):
                    yield from filter(None, [move.handler, (move.refused_at, move.refused_at)])
    for machine in machines:
        file = "" if machine.source == source else name
        yield from (hop.handler for scene in machine.scenes for hop in scene.hops if hop.handler and hop.file == file)


def _source(document: Document, lit: Iterator[saved.Lines]) -> saved.Source:
    lines = split_lines(document.written.rstrip())
    kept: Sequence[int] = range(1, len(lines) + 1)
    if len(document.written) > _LONGEST_WHOLE_SOURCE:
        stretches = (range(first, min(last, first + _MOST_LINES_OF_A_HANDLER) + 1) for first, last in set(lit))
        kept = sorted({at for stretch in stretches for at in stretch if at in kept})
    return saved.source_of(document, lines, kept)
