"""What must be true of every report. Each function says how one falls short."""

from polynb.diagnostics import Verdict
from tests.generated.findings import was_stopped, witnessed

BOUNDS = {"PL3901", "PL5301", "PL5302"}
OTHER_OPTIONS = (
    {"symmetry": True},
    {"sample": 3},
    {"sample": 3, "symmetry": True},
    {"representatives": 1},
    {"representatives": 4},
    {"max_states": 5},
    {"max_states": 5, "symmetry": True},
    {"reference": "auto"},
)


def witness_faults(trial, file):
    """Each witness is a run that shows its finding. For a lasso: it closes, is fair and breaks its property."""
    for search, entry in witnessed(file):
        witness, where = entry.witness, f"{entry.code} {entry.property} in {search.name}"
        states = [witness.initial, *(step.post for step in witness.trace)]
        if [step.pre for step in witness.trace] != states[:-1]:
            yield f"chain: a step of {where} does not start where the last one ended"
        if entry.code == "PL3301" and witness.cycle is None:
            yield f"lasso: {where} has no cycle"
        if witness.cycle is not None and (witness.cycle >= witness.length or states[witness.cycle] != states[-1]):
            yield f"lasso: {where} does not close"
        is_warning = entry.code is None and witness.cycle is None
        if not is_warning and (fault := trial.replay(search, entry)):
            yield f"replay: {where}: {fault}"


def bounded(file):
    """The searches that hit a bound of the program's own."""
    hits = (search for search in file.searches if any(entry.code in BOUNDS for entry in search.diagnostics))
    return {(search.kind, search.name) for search in hits if not was_stopped(search)}


def bound_faults(trial, file, choices=None):
    """A bound that is hit is never CLEAN, under any option. Without `choices`, the seed picks one set of options."""
    if not (hit := bounded(file)):
        return
    for options in [{}, *(choices or [OTHER_OPTIONS[trial.sample.seed % len(OTHER_OPTIONS)]])]:
        other = trial.check(**options) if options else file
        if other.verdict in (Verdict.CLEAN, Verdict.REFUSED):
            errors = [entry.message for entry in other.in_order() if entry.severity == "error"]
            yield f"bound: the program is {other.verdict} with {options} {errors}"
        # With too few representatives, it is the machines that are marked as underpowered.
        for search in other.searches if "representatives" not in options else ():
            if search.verdict == Verdict.CLEAN and (search.kind, search.name) in hit:
                yield f"bound: {search.name} is CLEAN with {options}"
