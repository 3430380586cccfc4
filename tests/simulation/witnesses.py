"""Compares a played witness with its journal, up to a renaming that this works out for itself."""

import re

REPRESENTATIVE = re.compile(r"c[1-9]\d*")


class Renaming:
    """Each body and item set of the witness has one digest, and no two have the same."""

    def __init__(self, root):
        self.root, self.digests = root, {}

    def address(self, name):
        if self.root is None:
            return name
        return self.root if name in (None, "parent") else f"{self.root}/{name}"

    def bind(self, name, digest):
        return self.digests.setdefault(name, digest) == digest and list(self.digests.values()).count(digest) == 1

    def same(self, theirs, ours):
        if isinstance(ours, dict) and ours.keys() == {"name", "count"} and str(ours["name"]).startswith("sha256:"):
            named = "name" not in theirs or self.bind((theirs["name"], theirs["count"]), ours["name"])
            return named and theirs["count"] == ours["count"]
        if isinstance(ours, dict):
            return theirs.keys() == ours.keys() and all(self.same(theirs[key], ours[key]) for key in ours)
        if isinstance(ours, list):
            return all(self.same(*pair) for pair in zip(theirs, ours, strict=True))
        if isinstance(theirs, str) and isinstance(ours, str) and theirs != ours:
            if theirs == "self":  # in a family, that of any member
                return ours.partition("/")[0] == self.root
            if theirs.startswith("self/"):
                return ours.endswith(theirs.removeprefix("self"))
            return bool(REPRESENTATIVE.fullmatch(theirs)) and self.bind(theirs, ours)
        return type(theirs) is type(ours) and theirs == ours


def play(diagnostic):
    """Plays the witness, asserts that each of its states was reached, and gives the simulation."""
    witness, sim = diagnostic.witness._witness, diagnostic.witness.simulate()
    events = sim.timeline()
    configured = "(transit)" in witness.initial
    renaming = Renaming(None if configured else events[0].instance)
    states = {each.instance: each.body["state"] for each in events if each.witness_step is None}
    several = configured or states[renaming.root].keys() != witness.initial.keys()

    def reached(wanted):
        wanted = wanted if several else {None: wanted}
        named = {renaming.address(name): state for name, state in wanted.items() if not (name or "").startswith("(")}
        return all(renaming.same(state, states[name]) for name, state in named.items())

    assert reached(witness.initial)
    for number, step in enumerate(witness.trace, 1):
        own = [each for each in events if each.witness_step == number]
        states |= {each.instance: each.body["state"] for each in own if "state" in each.body}
        taken = [each for each in own if each.kind == "step"]
        if step.action != "(stutter)" and step.via not in ("deny", "escalate") and step.action != "SendDenied":
            assert taken, f"step {number} was not taken: {sim}"
            assert (taken[0].instance, taken[0].body["action"]) == (renaming.address(step.target), step.action)
        if taken and "fault" in taken[0].body:
            assert step.result == "cut"
            assert {each.id: each.status for each in sim.instances()}[taken[0].instance] == "poisoned"
        else:
            assert diagnostic.code != "PL3102" or number < len(witness.trace), "an escape must poison the instance"
            assert reached(step.post), f"step {number} led elsewhere: {sim}"
    assert "does not take" not in str(sim)
    assert sim.verify().verdict == "CLEAN"
    report = sim.replay()
    assert report.verdict == "CLEAN" or any("alone" in each.body for each in events), str(report)
    return sim


def runs_of(report):
    return [each for each in report.diagnostics if each.witness and not each.witness._witness.of_proposals]
