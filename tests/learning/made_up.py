"""Traces written by a test, and the rules that a direct count finds in them."""

from collections import Counter

from polynb.learning.episodes import Effect, Episode, Header, Machine, Step
from polynb.learning.mining import mine_episodes

MACHINE = "shop.Order"
FIELDS = {"stage": ("Open", "Held", "Done"), "rush": (False, True)}
MACHINES = {MACHINE: Machine(FIELDS)}


def episode(number, steps, gapped=False):
    """A step is its kinds, or (kinds, stage, rush). The kind `note` has the class `none`."""
    made, state = [], {"stage": "Open", "rush": False}
    for at, step in enumerate(steps, 1):
        kinds, stage, rush = step if isinstance(step, tuple) else (step, "Open", False)
        effects = tuple(Effect(kind, (), "none" if kind == "note" else "irreversible", "allow") for kind in kinds)
        made.append(Step(at, "Go", "accepted", {}, state, state := {"stage": stage, "rush": rush}, effects=effects))
    return Episode(f"t{number:06}", MACHINE, gapped, tuple(made))


def episodes(runs):
    return [episode(number, steps) for number, steps in enumerate(runs)]


def mined(made, machines=MACHINES):
    return mine_episodes(Header("polynb.traces", 1, machines, 0, 0, {}), made)


def rule(candidate):
    bound = candidate.bindings
    about = bound.get("y") if "field" not in bound else (bound["field"], *bound["values"])
    return candidate.family, bound["x"], about


def supports(candidates):
    return {rule(each): (each.support.holds, each.support.of) for each in candidates}


def direct_count(made, fields):
    """For each rule that must be proposed, its cases as (holds, episode, steps)."""
    runs = {e.instance: [(f, s) for s in e.steps for f in s.effects] for e in made if not e.gapped}
    states = [state for e in made if not e.gapped for s in e.steps for state in (s.pre, s.post)]
    effects = [f for run in runs.values() for f, _ in run]
    found = {}

    def steps(run, *kinds):
        return [s.number for f, s in run if f.kind in kinds]

    def offer(key, tenths, cases):
        if len(cases) >= 5 and 10 * sum(holds for holds, _, _ in cases) >= tenths * len(cases):
            found[key] = cases

    for x in {f.kind for f in effects if f.effect_class != "none"}:
        having = [(name, run) for name, run in runs.items() if steps(run, x)]
        emitted = [(name, run[:at], s) for name, run in having for at, (f, s) in enumerate(run) if f.kind == x]
        offer(("at-most-one-X", x, None), 6, [(len(steps(run, x)) == 1, n, steps(run, x)) for n, run in having])
        for y in {f.kind for f in effects} - {x}:
            offer(("no-X-without-prior-Y", x, y), 9, [(bool(steps(past, y)), n, [s.number]) for n, past, s in emitted])
            cases = [(len(steps(run, x)) == len(steps(run, y)), n, steps(run, x, y)) for n, run in having]
            offer(("exactly-one-Y-per-X", x, y), 6, cases)
        for field, declared in fields.items():
            left = Counter(s.post[field] for _, _, s in emitted)
            ranked = sorted(declared, key=lambda value: -left[value])
            sets = (ranked[:size] for size in range(1, len(ranked) + 1))
            usual = next(each for each in sets if 10 * sum(left[v] for v in each) >= 9 * len(emitted))
            if any(state[field] not in usual for state in states):
                key = ("no-X-unless-state", x, (field, *(v for v in declared if v in usual)))
                offer(key, 9, [(s.post[field] in usual, n, [s.number]) for n, _, s in emitted])
    return found


def assert_counted_directly(candidates, made, fields, most_listed=20):
    expected = direct_count(made, fields)
    assert supports(candidates) == {key: (sum(c[0] for c in cases), len(cases)) for key, cases in expected.items()}
    for each in candidates:
        sides = [(True, each.supporting, each.episodes_for), (False, each.opposing, each.episodes_against)]
        for side, listed, count in sides:
            steps = {}
            for holds, name, numbers in expected[rule(each)]:
                if holds == side:
                    steps.setdefault(name, set()).update(numbers)
            assert count == len(steps)
            first = [(name, tuple(sorted(numbers)[:most_listed])) for name, numbers in steps.items()][:most_listed]
            assert [(one.episode, one.steps) for one in listed] == first
