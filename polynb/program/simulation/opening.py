"""Starts a simulation of a program, or of a witness."""

from __future__ import annotations

from msgspec.structs import replace

from polynb.checker.report import Entry, Witness
from polynb.diagnostics import Severity, Verdict
from polynb.program.checking import compile_documents
from polynb.program.limits import BadArgument
from polynb.program.simulation import starts
from polynb.program.simulation.playing import Parted, Player
from polynb.program.simulation.simulation import Simulation
from polynb.program.simulation.subject import build_of, subject_of
from polynb.project import Project
from polynb.views.words import counted, visible

_WHY = {
    None: "It has not been checked.",
    Verdict.CLEAN: "It is `CLEAN`, and runs here with a throwaway key and no certificate.",
    Verdict.FINDINGS: "Its check has findings.",
}
_NO_RUN = (
    "this witness is a list of proposals to a policy's gate, and no run of a machine, so it cannot be simulated; "
    "`program.policy()` shows the gate's table, and `program.simulate()` its verdicts on real steps"
)


def of_project(project: Project, verdict: Verdict | None, start: str | None, empty: bool) -> Simulation | None:
    """None if the program is refused."""
    if not isinstance(start, str | None) or (start is not None and empty):
        raise BadArgument(
            "start", start, "left out with `empty`" if empty else "the name of a machine or configuration"
        )
    if verdict is Verdict.REFUSED or any(document.faults for document in project.documents):
        return None
    if not project.documents:
        raise ValueError("the program has no machine to simulate")
    compilation = compile_documents(project.documents)
    if (build := build_of(compilation)) is None:
        return None
    sim = Simulation(build, subject_of(compilation, _WHY.get(verdict, f"Its check is `{verdict}`.")))
    modules = [unit.name or "" for unit in compilation.units]
    sim._subject = replace(sim._subject, title=modules[0] if empty else starts.start(sim, modules, start))
    return sim


def of_witness(project: Project, entry: Entry, witness: Witness, search: str, steps: int | None) -> Simulation:
    if witness.of_proposals:
        raise ValueError(_NO_RUN)
    if steps is not None and (type(steps) is not int or not 0 <= steps <= witness.length):
        raise BadArgument("steps", steps, f"a whole number from 0 to {witness.length}")
    verdict = Verdict.FINDINGS if entry.severity is Severity.FINDING else None
    if (sim := of_project(project, verdict, None, empty=True)) is None:
        raise ValueError("the program is refused, so it cannot be simulated")
    steps, player = witness.length if steps is None else steps, Player(sim, witness, entry, search)
    name = f"{entry.code.value} {entry.subject}" if entry.code else entry.subject
    played = "to its end" if steps == witness.length else f"to step {steps:,}"
    notes = [f"The witness of {name} has {counted(witness.length, 'step')}, and was played {played}."]
    if witness.cycle is not None:
        notes[0] += f" Its loop, from step {witness.cycle + 1:,}, may repeat for ever."
    if witness.delivery and witness.trace:
        notes[0] += " Lose the answer to see the second attempt."
    try:
        player.play(steps)
    except Parted as parted:
        notes = [f"The witness of {name}. {parted}"]
    why = sim._subject.why if verdict else "It runs here with a throwaway key and no certificate."
    sim._subject = replace(sim._subject, title=player.title, why=why, notes=tuple(map(visible, notes)))
    return sim
