"""Puts one generated program to both checkers, and lists every way in which they differ."""

import json
import re

from msgspec import Struct, structs

from polynb import reference
from polynb.checker import check
from polynb.checker.options import Options
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Verdict
from tests.generated.programs import MODULE


class Comparison(Struct, frozen=True):
    reached: frozenset[str]  # the verdict, the codes and the rarer kinds of witness
    differences: tuple[str, ...]
    transitions: int = 0


def compare(sample):
    compilation = compile_sources([Source("sample.poly", sample.text)])
    options = Options(reference="full", representatives=sample.representatives, batch=256)
    report = check(compilation, options).report
    [file] = report.files
    if report.verdict == Verdict.REFUSED:
        errors = [entry for entry in file.in_order() if entry.severity == "error"]
        refusals = [f"refused with {entry.code}: {entry.message} (line {entry.span.line})" for entry in errors]
        return Comparison(frozenset({"REFUSED"}), tuple(refusals) or ("refused: no error is listed",))

    differences = []
    if check(compilation, structs.replace(options, batch=1)).report != report:
        differences.append("batches: sizes 1 and 256 give different reports")
    program = reference.Program([unit.tree for unit in compilation.units])
    searches = [search for search in file.searches if search.kind == "machine"]
    for search in searches:
        summary = program.machine(MODULE, search.name, representatives=sample.representatives).check()
        differences += _differences(file, search, summary)
    if len(searches) != len(re.findall(r"^(?:service )?machine ", sample.text, re.MULTILINE)):
        differences.append("searches: a machine is missing from the report")
    transitions = sum(search.instance.transitions for search in searches)
    return Comparison(frozenset(_reached(file)), tuple(differences), transitions)


def reached_by(sample):
    """What `compare` would reach, from one check alone."""
    compilation = compile_sources([Source("sample.poly", sample.text)])
    [file] = check(compilation, Options(representatives=sample.representatives)).report.files
    return set(_reached(file))


def _differences(file, search, summary):
    instance = search.instance
    vacuous = {each.property for each in file.vacuous if each.subject == search.name}
    # The reference reports these two with the rest, though no search finds them.
    declared = [e for e in file.diagnostics if e.machine == search.name and e.code in ("PL4004", "PL4005")]
    found = [_from_entry(entry) for entry in [*search.diagnostics, *declared] if entry.code or entry.witness]
    expected = [_from_finding(finding) for finding in summary.findings]
    for what, ours, theirs in [
        ("counts", (instance.states, instance.transitions), (summary.states, summary.transitions)),
        ("vacuous", vacuous, set(summary.vacuous)),
        ("number of findings", len(found), len(expected)),
        ("findings", sorted(set(found) - set(expected)), sorted(set(expected) - set(found))),
    ]:
        if ours != theirs:
            yield f"{what}: in {search.name} the checker has {ours}, and the reference {theirs}"
    if instance.compared < instance.transitions:
        yield f"compared: only {instance.compared} of {search.name}'s {instance.transitions} transitions"


def _from_entry(entry):
    witness = entry.witness
    if witness is None:
        return _finding(entry.code, entry.property, None, None, False)
    inputs = [(step.action, step.data, step.claims) for step in witness.trace]
    return _finding(entry.code, entry.property, inputs, witness.cycle, witness.environment == "unconstrained")


def _from_finding(finding):
    unconstrained = finding.environment == "unconstrained"
    return _finding(finding.code, finding.subject, finding.inputs, finding.cycle, unconstrained)


def _finding(code, subject, inputs, cycle, unconstrained):
    """As JSON text, which unlike Python tells `true` from 1."""
    return json.dumps([code or "", subject or "", inputs, cycle, unconstrained], sort_keys=True)


def _reached(file):
    yield str(file.verdict)
    if file.vacuous:
        yield "vacuous"
    if file.not_run:
        yield "not run"
    for entry in file.in_order():
        if entry.code:
            yield str(entry.code)
        if witness := entry.witness:
            kinds = {
                "deep witness": witness.length >= 6,
                "lasso only when constrained": entry.code is None,
                "unconstrained": witness.environment == "unconstrained",
                "not reached": witness.reach is not None,
            }
            yield from (kind for kind, present in kinds.items() if present)
