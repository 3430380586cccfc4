"""Which fixes a diagnostic offers. Each is tried on a copy of the program first."""

from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from polynb.checker.options import Options
from polynb.checker.report import Entry, FileReport, Report, SearchReport
from polynb.compiler import Compilation, Unit
from polynb.diagnostics import Code, Diagnostic, Fix
from polynb.fixes import effects, moving, names
from polynb.fixes.applying import completed
from polynb.fixes.drafts import Module, Trials
from polynb.fixes.nodes import nodes_around
from polynb.syntax import tree

_STATIC: dict[Code | None, Callable[[Compilation, Module, list[tree.Node]], Iterator[Fix]]] = {
    Code.AMBIGUOUS_CONSTRUCTOR: names.qualify,
    Code.READ_OF_PRIMED_FIELD: names.read_pre_state,
    Code.NON_EXHAUSTIVE_MATCH: names.add_default_case,
    Code.UNUSED_BINDER: names.ignore_binder,
    Code.WRITE_BEFORE_REQUIRE: moving.move_require,
    Code.EFFECT_WITHOUT_CLASS: effects.declare_class,
}


def static_fixes(compilation: Compilation, unit: Unit, diagnostic: Diagnostic) -> tuple[Fix, ...]:
    """The fixes of one of a unit's diagnostics, with no search. Each costs a compilation."""
    return _static(Trials(compilation), unit, diagnostic)


def with_fixes(report: Report, compilation: Compilation, options: Options, embedded: Collection[str] = ()) -> Report:
    """`report` with the fixes of each entry. The files named in `embedded` are edited by none."""
    trials = Trials(compilation)
    editable = {unit.source.file: unit for unit in compilation.units if unit.source.file not in embedded}

    def found(entry: Entry, unit: Unit | None, search: SearchReport | None) -> tuple[Fix, ...]:
        if entry.code is Code.DOMAIN_ESCAPE and search:
            return _of_escape(trials, editable.values(), entry, search, options)
        if entry.code is Code.UNGUARDED_RETRY and unit and unit.tree:
            return _tried(trials, Module(unit, unit.tree), _of_retry(compilation, Module(unit, unit.tree), entry))
        return _static(trials, unit, entry) if unit else ()

    def offered(entries: Iterable[Entry], file: FileReport, search: SearchReport | None = None) -> tuple[Entry, ...]:
        return tuple(replace(entry, fixes=found(entry, editable.get(file.file), search)) for entry in entries)

    files = []
    for file in report.files:
        static = offered(file.diagnostics, file)
        searches = tuple(replace(each, diagnostics=offered(each.diagnostics, file, each)) for each in file.searches)
        files.append(replace(file, diagnostics=static, searches=searches))
    return replace(report, files=tuple(files))


def _static(trials: Trials, unit: Unit, found: Diagnostic | Entry) -> tuple[Fix, ...]:
    if unit.tree is None or found.code not in _STATIC or trials.spent:
        return ()
    module = Module(unit, unit.tree)
    drafts = _STATIC[found.code](trials.compilation, module, nodes_around(unit.tree, found.span))
    return _tried(trials, module, drafts, found.code)


def _of_retry(compilation: Compilation, module: Module, entry: Entry) -> Iterator[Fix]:
    """An effect that the library supplies has no text here."""
    for effect in (each for each in nodes_around(module.root, entry.span) if isinstance(each, tree.Effect)):
        machine = compilation.model.machines.get(f"{entry.module}.{entry.machine}") if compilation.model else None
        for lowered in machine.effects if machine else ():
            if lowered.name == effect.name.text == entry.property:
                yield from effects.guard_retries(module, effect, lowered.retry)


def _of_escape(
    trials: Trials, units: Iterable[Unit], entry: Entry, search: SearchReport, options: Options
) -> tuple[Fix, ...]:
    from polynb.fixes.escapes import Escape

    qualified, name = entry.escaped or ("", "")
    for unit in units if entry.witness and not trials.spent else ():
        for machine in unit.tree.declarations if unit.tree else ():
            if unit.tree and isinstance(machine, tree.Machine) and qualified == f"{unit.name}.{machine.name.text}":
                [field] = (each for each in machine.fields if each.name.text == name)
                # Only the search of a machine alone, from its own first state, is made again.
                alone = search.kind == "machine" and entry.property == name
                step, instance = (entry.witness.trace[-1], search.instance) if alone and entry.witness else (None, None)
                return tuple(Escape(trials, Module(unit, unit.tree), machine, field, step, instance, options).fixes())
    return ()


def _tried(trials: Trials, module: Module, drafts: Iterable[Fix], removes: Code | None = None) -> tuple[Fix, ...]:
    passed = []
    for fix in drafts:
        values = fix.choices or ("7d" if fix.needs else None,)
        fitting = [value for value in values if trials.compiled(module, completed(fix, value), removes)]
        # Choices that were cut short would pass for the only ones that fit.
        if fitting and (len(fitting) == len(values) or not trials.spent):
            passed.append(replace(fix, choices=tuple(each for each in fix.choices if each in fitting)))
    return tuple(passed)
