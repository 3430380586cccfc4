"""Puts one generated program to both checkers, and lists every way in which they differ."""

import re

from msgspec import Struct

from polynb.diagnostics import Verdict
from tests.generated.findings import Trial, as_finding, as_text, searched_in, was_stopped, witnessed
from tests.generated.laws import bound_faults, witness_faults
from tests.generated.symmetry import symmetry_faults

# What an instance may also break alone, and is then reported only there.
_BROKEN_ALONE = {"configuration": {"PL3001", "PL3002", "PL3003"}}
_BROKEN_ALONE["family"] = {*_BROKEN_ALONE["configuration"], "PL3102", "PL3901"}


class Comparison(Struct, frozen=True):
    reached: frozenset[str]  # the verdict, the codes and the rarer kinds of witness
    differences: tuple[str, ...]
    transitions: int = 0


def compare(sample):
    trial = Trial(sample)
    file = trial.check(reference="full", batch=256)
    if file.verdict == Verdict.REFUSED:
        errors = [entry for entry in file.in_order() if entry.severity == "error"]
        refusals = [f"refused with {entry.code}: {entry.message} (line {entry.span.line})" for entry in errors]
        return Comparison(frozenset({"REFUSED"}), tuple(refusals) or ("refused: no error is listed",))

    differences = [*_missing_searches(sample, file), *witness_faults(trial, file)]
    if trial.check(reference="full", batch=1) != file:
        differences.append("batches: sizes 1 and 256 give different reports")
    for search in file.searches:
        if not was_stopped(search):
            differences += _differences(trial, file, search)
    differences += [*symmetry_faults(trial, file), *bound_faults(trial, file)]
    transitions = sum(search.instance.transitions for search in file.searches)
    return Comparison(frozenset(reached_in(file)), tuple(differences), transitions)


def _missing_searches(sample, file):
    written = re.findall(r"^(?:service )?(?:machine|configuration|channel) (\w+)", sample.text, re.MULTILINE)
    if missing := set(written) - {search.name for search in file.searches if search.instance}:
        yield f"searches: the report has none for {sorted(missing)}"


def _differences(trial, file, search):
    instance, summary = search.instance, trial.reference(search.kind, search.name).check()
    # The reference reports these two with the rest, though no search finds them.
    declared = [e for e in file.diagnostics if e.machine == search.name and e.code in ("PL4004", "PL4005")]
    entries = [entry for entry in [*search.diagnostics, *search.ruled_out, *declared] if entry.code or entry.witness]
    entries = [entry for entry in entries if entry.stage != "flow"]  # the check itself compares these, in full
    expected, vacuous = _worth_reporting(trial, file, search.kind, summary), set(summary.vacuous)
    if search.kind == "configuration":
        entries = [entry for entry in entries if entry.code and searched_in(search, entry) == "configuration"]
    elif any(stage.stage == "children" for stage in search.stages):
        joint = trial.reference("family", search.name).check()
        expected, vacuous = expected + _worth_reporting(trial, file, "family", joint), vacuous | set(joint.vacuous)
    found, expected = [as_text(as_finding(entry)) for entry in entries], list(map(as_text, expected))
    for what, ours, theirs in [
        ("counts", (instance.states, instance.transitions), (summary.states, summary.transitions)),
        ("vacuous", {each.property for each in file.vacuous if each.subject == search.name}, vacuous),
        ("findings", sorted(set(found) - set(expected)), sorted(set(expected) - set(found))),
        ("number of findings", len(found), len(expected)),
    ]:
        if ours != theirs:
            yield f"{what}: in {search.name} the checker has {ours}, and the reference {theirs}"
    if (
        (flow := search.flow)
        and not any("a part of" in entry.message for entry in search.diagnostics)
        and flow.compared < flow.transitions
    ):
        yield f"compared: only {flow.compared} of the {flow.transitions} transitions of {search.name}'s flow search"
    if instance.compared < instance.transitions:
        yield f"compared: only {instance.compared} of {search.name}'s {instance.transitions} transitions"


def _worth_reporting(trial, file, kind, summary):
    """The reference's findings, less those that a machine shows alone. A generated name is unique in its module."""
    alone = {
        (str(entry.code), entry.property)
        for search, entry in witnessed(file)
        if search.kind == searched_in(search, entry) == "machine"
        # A configuration judges each `never` again, and a joint search those that may not really fail.
        if f"never {entry.property}:" not in trial.sample.text
        or (kind == "family" and entry.witness.environment != "unconstrained")
    }
    return [
        finding
        for finding in summary.findings
        if finding.code not in _BROKEN_ALONE.get(kind, ())
        or (finding.code, finding.subject.rpartition(".")[2]) not in alone
    ]


def reached_in(file):
    yield str(file.verdict)
    yield from ["vacuous"] * bool(file.vacuous) + ["not run"] * bool(file.not_run)
    yield from (str(entry.code) for entry in file.in_order() if entry.code)
    for search in file.searches:
        kinds = {
            "stopped": was_stopped(search),
            "ruled out": search.ruled_out,
            "tainted decision": search.flow and any(each.witness for each in search.flow.arrivals),
            "count read": search.flow and search.flow.counts,
            "unlisted outcome": any("never delivered" in clause for clause in search.assumptions),
            "clean configuration": search.kind == "configuration" and search.verdict == Verdict.CLEAN,
        }
        yield from (kind for kind, present in kinds.items() if present)
    for search, entry in witnessed(file):
        witness, where = entry.witness, searched_in(search, entry)
        kinds = {
            "deep witness": witness.length >= 6,
            "lasso only when constrained": entry.code is None and witness.cycle is not None,
            "unconstrained": witness.environment == "unconstrained",
            "tainted timer": any(step.action == "Ring" and step.taints for step in witness.trace),
            "not reached": witness.reach is not None,
            "overridden state": (where, search.kind) == ("machine", "configuration"),
            f"{entry.code} in a {where}": entry.code and where != "machine",
        }
        yield from (kind for kind, present in kinds.items() if present)
        yield from (f"via {step.via}" for step in witness.trace if where == "configuration")
