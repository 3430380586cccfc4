"""The report as the command line prints it."""

from collections.abc import Iterator

from polynb.diagnostics import Fix
from polynb.views.report_data import UNREACHED, EntryData, ReportData, RowData, WitnessData
from polynb.views.words import counted, pad, state_text, value_text, visible, width


def report_text(report: ReportData) -> str:
    lines = [line for entry in report.entries for line in entry_lines(entry)]
    lines += (f"{note.label}: {note.text}" if note.label else note.text for note in report.notes)
    return "\n".join([*lines, *verdict_lines(report)])


def verdict_lines(report: ReportData) -> list[str]:
    verdict = f"verdict: {report.verdict} (exit {report.verdict.exit_code})"
    match report.covers:
        case []:
            return [verdict]
        case [only]:
            return [f"{verdict}  over {only.instance}"]
        case covers:
            starts = [verdict, *[" " * len(verdict)] * (len(covers) - 1)]
            return [
                f"{start}  over {cover.name}: {cover.instance}" for start, cover in zip(starts, covers, strict=True)
            ]


def entry_lines(entry: EntryData) -> Iterator[str]:
    yield f"{entry.place}  {entry.title}  {entry.subject}".rstrip()
    yield from (f"  {line}" for line in entry.message)
    if entry.excerpt:
        before, marked, after = entry.excerpt.before, entry.excerpt.marked, entry.excerpt.after
        yield f"    {entry.line} | {before}{marked}{after}"
        yield f"    {' ' * len(str(entry.line))} | {' ' * width(before)}{'^' * max(1, width(marked))}"
    if entry.witness:
        yield from (f"  {line}" for line in witness_lines(entry.witness))
    for number, line in enumerate(entry.hint):
        yield f"  {'hint:' if number == 0 else '     '} {line}".rstrip()
    yield from (f"  fix: {fix_text(fix)}" for fix in entry.fixes)


def fix_text(fix: Fix) -> str:
    flag = f" (needs --{fix.needs})" if fix.needs else ""
    return visible(f"{fix.id}  {fix.title}{flag}")


def witness_lines(witness: WitnessData) -> Iterator[str]:
    yield f"{witness.title}:"
    if not witness.reached:
        yield f"  {UNREACHED}"
    elif witness.instances is not None:
        yield from (f"  {'         ' if at else 'initially'} {line}" for at, line in enumerate(witness.instances))
    elif witness.of_proposals:
        if witness.initial:
            yield f"  initially {', '.join(f'{name} = {value_text(at)}' for name, at in witness.initial.items())}"
    elif not witness.rows:
        yield f"  initially {state_text(witness.initial)}    {witness.ending or ''}".rstrip()
    table = [_cells(row, witness) for row in witness.rows]
    columns = [max(map(width, column)) for column in zip(*table, strict=True)]
    previous = 0
    for row, cells in zip(witness.rows, table, strict=True):
        if row.number > previous + 1:
            yield f"  ... {counted(row.number - previous - 1, 'step')} not shown"
        previous = row.number
        if row.number == witness.cycle:
            yield "  cycle, repeated for ever:"
        ending = [witness.ending] if witness.ending and row is witness.rows[-1] else []
        action, *states = map(pad, cells, columns)
        number = f"{row.number:>{len(str(witness.rows[-1].number))}}. " if witness.numbered else ""
        change = f"{' -> '.join(states)}    " if states else ""
        yield f"  {number}{action}   {change}{'; '.join([*row.changes, *row.remarks, *ending])}".rstrip()
        yield from (f"    {' ' * len(number)}{line}" for line in row.details)
    yield from witness.footnotes


def _cells(row: RowData, witness: WitnessData) -> tuple[str, ...]:
    stateless = witness.instances is not None or (witness.of_proposals and not witness.initial)
    return (row.input,) if stateless else (row.input, state_text(row.pre), state_text(row.post))
