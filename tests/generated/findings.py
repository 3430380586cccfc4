"""A report's findings in the reference's terms, and the reference's view of the search that gave each."""

import json
import re

from polynb import reference
from polynb.checker import check
from polynb.checker.options import Options
from polynb.compiler import Source, compile_sources
from tests.generated.programs import MODULE

_OVERRIDDEN = re.compile(r"^\w+ as \w+\.?")  # before the subject of a finding from an overridden first state


class Trial:
    """One generated program, with both checkers at hand."""

    def __init__(self, sample):
        self.sample = sample
        self.compilation = compile_sources([Source("sample.poly", sample.text)])
        self._program = None

    def check(self, **options):
        given = {"representatives": self.sample.representatives, "max_states": self.sample.max_states} | options
        [file] = check(self.compilation, Options(**given)).report.files
        return file

    def reference(self, kind, name, **more):
        """`kind` is "machine", "family" or "configuration"."""
        self._program = self._program or reference.Program([unit.tree for unit in self.compilation.units])
        module, _, name = f"{MODULE}.{name}".rpartition(".")
        return getattr(self._program, kind)(module, name, representatives=self.sample.representatives, **more)

    def replay(self, search, entry):
        """What the reference finds wrong with an entry's witness, or None."""
        kind, name, more = searched_in(search, entry), search.name, {}
        if kind == "machine" and search.kind == "configuration":
            name, more = entry.machine, {"initial": entry.witness.initial}
        if entry.stage == "flow":
            return self.reference(kind, name).replay_flow(as_finding(entry))
        return self.reference(kind, name, **more).replay(as_finding(entry), [step.post for step in entry.witness.trace])


def searched_in(search, entry):
    """Which kind of search an entry comes from. An overridden state is searched alone, under its configuration."""
    if entry.witness is None:
        return "machine" if _OVERRIDDEN.match(entry.property or "") else search.kind
    if "(transit)" in entry.witness.initial:
        return "configuration"
    return "family" if "parent" in entry.witness.initial else "machine"


def was_stopped(search):
    return any("--max-states" in entry.message or "10,000" in entry.message for entry in search.diagnostics)


def witnessed(file):
    for search in file.searches:
        yield from ((search, entry) for entry in [*search.diagnostics, *search.ruled_out] if entry.witness)


def as_finding(entry):
    code, subject, witness = str(entry.code or ""), _OVERRIDDEN.sub("", entry.property or ""), entry.witness
    if witness is None:
        return reference.Finding(code, subject, None, None, None)
    return reference.Finding(code, subject, tuple(map(_as_input, witness.trace)), witness.cycle, witness.environment)


def _as_input(step):
    if "(transit)" not in step.pre and "parent" not in step.pre:
        return reference.Input(step.action, step.data, step.claims)
    return reference.Move(step.via, step.target, step.action, step.data, step.claims, step.message, step.timer)


def as_text(finding):
    """As JSON, which unlike Python tells `true` from 1."""
    code, subject, inputs, cycle, environment = finding
    return json.dumps([code, subject, inputs, cycle, environment == "unconstrained"], sort_keys=True)
