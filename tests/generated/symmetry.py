"""Symmetry changes no answer, and searches exactly one state of each orbit."""

import json
import re
from itertools import combinations, pairwise

from polynb.diagnostics import Verdict
from tests.generated.findings import was_stopped
from tests.generated.laws import witness_faults

MOST_STATES_COUNTED = 600


def symmetry_faults(trial, plain):
    if not any(search.kind == "configuration" for search in plain.searches):
        return
    reduced = trial.check(symmetry=True)
    if reduced.verdict == Verdict.REFUSED:
        yield f"symmetry refused: {[entry.message for entry in reduced.in_order() if entry.severity == 'error']}"
        return
    yield from (f"symmetry {fault}" for fault in witness_faults(trial, reduced))
    if any(map(was_stopped, plain.searches)):
        return
    for what, whole, short in zip(_ANSWERS, _answers(plain), _answers(reduced), strict=True):
        if whole != short:
            yield f"symmetry {what}: {whole} without it, and {short} with it"
    for search in reduced.searches:
        if search.kind == "configuration" and search.instance.states <= MOST_STATES_COUNTED:
            searched = search.instance.arrangements or search.instance.states
            if searched not in (counts := orbit_counts(trial, search.name)):
                yield f"symmetry orbits: {search.name} has {counts}, and {searched} were searched"


_ANSWERS = ("verdict", "findings", "states", "vacuity", "assumptions")


def _answers(file):
    findings = [
        (search.name, entries is search.ruled_out, entry.code or "", entry.property or "", length)
        for search in file.searches
        for entries in (search.diagnostics, search.ruled_out)
        for entry in entries
        for length in [entry.witness.length if entry.witness else -1]
    ]
    states = [(search.instance.states, search.flow and search.flow.states) for search in file.searches]
    return file.verdict, sorted(findings), states, file.vacuous, [search.assumptions for search in file.searches]


def orbit_counts(trial, name):
    """By brute force on the reference's states. More than one count, where a group may or may not be reduced."""
    world = trial.reference("configuration", name)
    states = [world.state(index) for index in range(world.check().states)]
    sure, doubtful = interchangeable(trial.sample.text, name)
    choices = (dict(some) for size in range(len(doubtful) + 1) for some in combinations(doubtful.items(), size))
    return {count_orbits(states, sure | choice) for choice in choices}


def interchangeable(text, name):
    """For each group, the indices that nothing in the configuration's text tells apart: surely, and perhaps."""
    body = "".join(re.findall(rf"^configuration {name} {{\n(.*?)^}}", text, re.MULTILINE | re.DOTALL))
    declaration = re.compile(r"^ *(\w+)\[(\d+)\]:", re.MULTILINE)
    uses = declaration.sub("", body)
    overrides = "".join(re.findall(r"^ *\S*:? [A-Z]\w* {.*$", uses, re.MULTILINE))
    numbered = {
        group
        for line in uses.splitlines()
        for binder, group in re.findall(r"(?:forall|exists) (\w+) in (\w+):", line)
        if re.search(rf"(?<!forall )(?<!exists )(?<!{group}\[)\b{binder}\b", line)
    }
    groups = {group: int(size) for group, size in declaration.findall(body)}
    # A denial may spell out a member's name, and a spawned instance's number depends on its parent's name.
    in_doubt = " scope " in body or bool(numbered - groups.keys())
    sure, doubtful = {}, {}
    for group, size in groups.items():
        if group not in numbered and f" {group}[" not in overrides:
            named = set(map(int, re.findall(rf"\b{group}\[(\d+)\]", uses)))
            (doubtful if in_doubt else sure)[group] = sorted(set(range(size)) - named)
    return sure, doubtful


def count_orbits(states, groups):
    """Swaps of neighbours make every permutation, so an orbit is what they connect."""
    swaps = [
        {f"{group}[{one}]": f"{group}[{other}]", f"{group}[{other}]": f"{group}[{one}]"}
        for group, indices in groups.items()
        for one, other in pairwise(indices)
    ]
    unseen, orbits = set(map(_text, states)), 0
    while unseen:
        orbit = [unseen.pop()]
        for state in orbit:
            images = unseen.intersection(_renamed(state, swap) for swap in swaps)
            unseen -= images
            orbit += images
        orbits += 1
    return orbits


def _text(state):
    transit = sorted(json.dumps(message, sort_keys=True) for message in state["(transit)"])
    return json.dumps(state | {"(transit)": list(map(json.loads, transit))}, sort_keys=True)


def _renamed(text, swap):
    return _text(json.loads(re.sub(r"\w+\[\d+\]", lambda found: swap.get(found[0], found[0]), text)))
