"""Finds the rules that recorded runs nearly always obey."""

from __future__ import annotations

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from polynb.learning.candidates import Candidate, Mined, require_replaceable, write_candidates
from polynb.learning.episodes import Episode, Header, Step
from polynb.learning.families import LEAST_SUPPORT, Family, quoted, rule_of
from polynb.learning.support import LEAST_CASES, Support
from polynb.learning.tallies import FieldTally, MachineTally, Sides, Value
from polynb.learning.traces import read_traces
from polynb.trust.errors import within

_BATCH = 1000


def mine_file(traces: Path, out: Path | None, *, synthetic: bool) -> Mined:
    if out is not None and os.path.lexists(out):
        require_replaceable(out)
    mined = mine_episodes(*read_traces(traces), synthetic=synthetic)
    if out is not None:
        write_candidates(out, mined)
    return mined


def mine_episodes(header: Header, episodes: Iterable[Episode], *, synthetic: bool = False) -> Mined:
    tallies, gapped, traces = _tallied(header, episodes)
    candidates: list[Candidate] = []
    thin: list[str] = []
    for machine, tally in sorted(tallies.items()):
        thin += _thin(machine, tally)
        for family, bindings, (holding, failing) in _rules(tally):
            support = Support(holding.cases, holding.cases + failing.cases)
            if support.reaches(LEAST_SUPPORT[family]):
                bindings = {"machine": machine, **bindings}
                with within("the header of the traces"):
                    rule = rule_of(family, bindings)
                candidate = Candidate(
                    **rule._asdict(),
                    family=family,
                    bindings=bindings,
                    support=support,
                    supporting=tuple(holding.listed.values()),
                    opposing=tuple(failing.listed.values()),
                    traces=traces,
                    evidence="synthetic" if synthetic else "recorded",
                    episodes_for=holding.episodes,
                    episodes_against=failing.episodes,
                )
                candidates.append(candidate)
    if not tallies:
        thin.append("every episode is gapped, so none was mined" if gapped else "the traces have no episode")
    mined = sum(tally.episodes for tally in tallies.values())
    return Mined("polynb.candidates", 1, tuple(candidates), tuple(thin), mined, gapped)


def _tallied(header: Header, episodes: Iterable[Episode]) -> tuple[dict[str, MachineTally], int, str]:
    """Also gives the number of gapped episodes, and a digest that line ends and blank lines do not change."""
    tallies: dict[str, MachineTally] = {}
    encode, gapped = msgspec.json.Encoder().encode, 0
    content = hashlib.sha256(encode(header))

    def digested(episode: Episode) -> Iterator[Sequence[Step]]:
        content.update(encode((episode.instance, episode.machine, episode.gapped)))
        steps = iter(episode.steps)
        while batch := tuple(islice(steps, _BATCH)):
            content.update(encode(batch))
            yield batch

    for episode in episodes:
        if episode.gapped:
            gapped += 1
            deque(digested(episode), maxlen=0)
            continue
        if episode.machine not in tallies:
            tallies[episode.machine] = MachineTally(header.machines[episode.machine].fields)
        tallies[episode.machine].add(episode.instance, digested(episode))
    for tally in tallies.values():
        tally.settle()
    return tallies, gapped, f"sha256:{content.hexdigest()}"


def _rules(tally: MachineTally) -> Iterator[tuple[Family, dict[str, Any], Sides]]:
    for x in sorted(tally.risky):
        kind = tally.kinds[x]
        yield "at-most-one-X", {"x": x}, kind.once
        for y, sides in sorted(kind.after.items()):
            yield "no-X-without-prior-Y", {"x": x, "y": y}, sides
        for name, left in sorted(kind.fields.items()):
            usual = _usual(left, tally.fields[name], kind.emissions.cases)
            if not tally.unseen[name].union(usual).issuperset(tally.fields[name]):
                sides = left.among(usual), left.among(left.values.keys() - usual)
                yield "no-X-unless-state", {"x": x, "field": name, "values": usual}, sides
        for y, sides in sorted(kind.matched.items()):
            yield "exactly-one-Y-per-X", {"x": x, "y": y}, sides


def _usual(left: FieldTally, declared: Sequence[Value], emissions: int) -> list[Value]:
    """The fewest most frequent values that reach the least support. Declared order settles a tie."""
    chosen, holds = set(), 0
    for value in sorted(declared, key=lambda each: -left.values[each].cases):
        chosen.add(value)
        holds += left.values[value].cases
        if holds >= LEAST_SUPPORT["no-X-unless-state"] * emissions:
            break
    return [value for value in declared if value in chosen]


def _thin(machine: str, tally: MachineTally) -> Iterator[str]:
    if not tally.risky:
        yield f"{machine} emits no effect of a class other than `none` in its {_counted(tally.episodes, 'episode')}"
    for x in sorted(tally.risky):
        kind = tally.kinds[x]
        emissions, episodes = kind.emissions.cases, kind.episodes.cases
        seen = f"{machine} emits {quoted(x)} {_counted(emissions, 'time')}, in {_counted(episodes, 'episode')}"
        if emissions < LEAST_CASES:
            yield f"{seen}; a rule about it needs {LEAST_CASES}"
        elif episodes < LEAST_CASES:
            yield f"{seen}; a rule about how often it happens in a run needs {LEAST_CASES} episodes"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
