"""Finds the routine that sessions repeat, and counts the support of each rule over its steps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import permutations
from typing import NamedTuple

from polynb.compiler.declarations.effects import RESERVED_KIND
from polynb.learning.drafting import machine_name
from polynb.learning.families import quoted
from polynb.learning.proposals import Evidence, Rule
from polynb.learning.support import LEAST_CASES, Support, places_of, split_at_first
from polynb.trust.errors import Refusal

MOST_STEPS = 100
MOST_KINDS = 30  # each pair can become a property, and each property is a search


class Attempt(NamedTuple):
    step: str
    ok: bool


Session = Sequence[Attempt]


class Thin(NamedTuple):
    why: str


def find_routine(sessions: Sequence[Session], last: str, *, synthetic: bool) -> Evidence | Thin:
    """The order of `sessions` changes nothing."""
    seen = Counter(filter(None, (_leading_to(last, session) for session in sessions)))
    most = max(seen.values(), default=0)
    if most < LEAST_CASES:
        return Thin(_why_thin(sessions, last, seen.total(), most))
    rivals = [steps for steps, number in seen.items() if number == most]
    steps = min(rivals, key=lambda each: (len(each), each))
    if len(steps) > MOST_STEPS or len(set(steps)) > MOST_KINDS:
        raise Refusal(
            f"the routine has {len(steps):,} steps of {len(set(steps)):,} kinds, and the limit is {MOST_STEPS} steps "
            f"of {MOST_KINDS} kinds; name an earlier step, or cut the sessions into shorter ones"
        )
    kinds = _kinds(steps)
    counted = list(_rules(sessions, steps, kinds))
    return Evidence(
        format="polynb.proposal",
        v=1,
        machine=machine_name(last),
        evidence="synthetic" if synthetic else "recorded",
        sessions=len(sessions),
        steps=tuple(kinds[step] for step in steps),
        support=Support(most, seen.total()),
        tied=len(rivals) - 1,
        rules=tuple(rule for rule, fits in counted if fits),
        contradicted=tuple(rule for rule, fits in counted if not fits and rule.is_supported),
    )


def _leading_to(last: str, session: Session) -> tuple[str, ...]:
    """The steps that succeeded, up to the first success of `last`. Empty if there is none."""
    steps = [attempt.step for attempt in session if attempt.ok]
    return tuple(steps[: steps.index(last) + 1]) if last in steps else ()


def _why_thin(sessions: Sequence[Session], last: str, reached: int, most: int) -> str:
    names = {attempt.step for session in sessions for attempt in session}
    if not names:
        return "no session has a step"
    if last not in names:
        near = get_close_matches(last, names, 1)
        return f"no session has the step {quoted(last)}" + (f"; did you mean {quoted(near[0])}?" if near else "")
    why = f"{quoted(last)} succeeded in {reached:,} of {len(sessions):,} sessions"
    if reached > most:
        why += f", but the most common way to it was taken in {most}"
    return f"{why}; a routine needs {LEAST_CASES} sessions with the same steps"


def _kinds(steps: Iterable[str]) -> dict[str, str]:
    """A step's name is its kind, unless the toolchain keeps that kind for itself."""
    kinds = {step: step for step in steps}
    for step in kinds:
        if re.fullmatch(RESERVED_KIND, step, re.DOTALL):
            kind = f"step.{step}"
            while kind in kinds.values():
                kind = f"step.{kind}"
            kinds[step] = kind
    return kinds


def _rules(sessions: Iterable[Session], steps: Sequence[str], kinds: dict[str, str]) -> Iterator[tuple[Rule, bool]]:
    """Each rule, and whether the routine obeys it. A failed attempt counts, as a path property would count it."""
    holds: Counter[tuple[str, str | None]] = Counter()
    having: Counter[str] = Counter()
    emissions: Counter[str] = Counter()
    runs = Counter(tuple(attempt.step for attempt in session if attempt.step in kinds) for session in sessions)
    for run, times in runs.items():
        places = places_of(run)
        for x, xs in places.items():
            having[x] += times
            emissions[x] += times * len(xs)
            holds[x, None] += times * (len(xs) == 1)
        for x, y in permutations(places, 2):
            holds[x, y] += times * len(split_at_first(places[x], places[y])[0])
    for x in kinds:
        yield Rule(kinds[x], None, Support(holds[x, None], having[x])), steps.count(x) == 1
    for x, y in permutations(kinds, 2):
        yield Rule(kinds[x], kinds[y], Support(holds[x, y], emissions[x])), steps.index(y) < steps.index(x)
