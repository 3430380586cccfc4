"""Plays each task with and without the mechanisms, and says no more than the pairs can show."""

from collections.abc import Callable, Iterable, Sequence
from math import comb

from msgspec import Struct

from .accounting import Line, Meter, dollars, read_prices, reconcile
from .exercises import Exercise
from .host import Harness
from .interfaces import ALL_OFF, ALL_ON, Agent, Mechanisms, Outcome, Sandbox, Usage

WINDOW = 12_000  # tokens: small, like the tasks, so that compaction has a part to play
LEVEL = 0.05
FEWEST_PAIRS = 6  # with fewer, not even a clean sweep reaches the level


class Trial(Struct, frozen=True):
    outcome: Outcome
    lines: Sequence[Line]


class Pair(Struct, frozen=True):
    off: Trial
    on: Trial


def play_pairs(
    harness: Harness,
    sandbox: Sandbox,
    exercises: Iterable[Exercise],
    agent_for: Callable[[Exercise], Agent],
    mechanisms: Mechanisms = ALL_ON,
    window: int = WINDOW,
) -> list[Pair]:
    prices = read_prices(harness.project.folder / "prices")

    def trial(exercise: Exercise, switches: Mechanisms) -> Trial:
        meter = Meter(agent_for(exercise))
        outcome = harness.play(exercise.task, meter, sandbox, switches, window)
        return Trial(outcome, reconcile(meter.bill, outcome.calls, prices))

    pairs = []
    for number, exercise in enumerate(exercises):
        # The second trial may find a provider's cache warm, so the sides take turns to go first.
        if number % 2:
            pairs.append(Pair(on=trial(exercise, mechanisms), off=trial(exercise, ALL_OFF)))
        else:
            pairs.append(Pair(off=trial(exercise, ALL_OFF), on=trial(exercise, mechanisms)))
    return pairs


def sign_test(gains: Sequence[int]) -> str:
    """Exact and two-sided. A gain is positive where the mechanisms did better."""
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    differing = better + worse
    counts = f"of {len(gains)} pairs, {better} better with the mechanisms and {worse} worse"
    if differing < FEWEST_PAIRS:
        return f"INCONCLUSIVE: {counts}; a verdict needs {FEWEST_PAIRS} that differ"
    p = min(1, 2 * sum(comb(differing, k) for k in range(min(better, worse) + 1)) / 2**differing)
    verdict = "INCONCLUSIVE" if p > LEVEL else "BETTER" if better > worse else "WORSE"
    return f"{verdict}: {counts}; p = {p:.2g}"


def verdicts(pairs: Sequence[Pair]) -> str:
    outcomes = [(pair.off.outcome, pair.on.outcome) for pair in pairs]
    stages = [on.stages_finished - off.stages_finished for off, on in outcomes]
    # Giving up is cheap, so costs count only where both trials finished.
    savings = [off.cost - on.cost for off, on in outcomes if off.stages_finished == on.stages_finished == on.stages]
    return f"stages finished: {sign_test(stages)}\ncost: {sign_test(savings)}"


def table(pairs: Sequence[Pair]) -> str:
    rows = [("task", "mechanisms", "stages", "cap", "calls", "fused", "compacted", "archived", "receipts", "USD")]
    for pair in pairs:
        for side, outcome in (("off", pair.off.outcome), ("on", pair.on.outcome)):
            fired = outcome.fired
            rows.append(
                (
                    outcome.task,
                    side,
                    f"{outcome.stages_finished}/{outcome.stages}",
                    outcome.cap or "-",
                    str(len(outcome.calls)),
                    f"{fired.fused}/{fired.fusion_chances}",
                    str(fired.compactions),
                    str(fired.archived),
                    f"{fired.receipts_verified}/{fired.receipts_verified + fired.receipts_rejected}",
                    dollars(outcome.cost),
                )
            )
    return aligned(rows)


def calls(trial: Trial) -> str:
    rows = [("call", "input", "output", "cache read", "cache write", "at its prices", "charged")]
    for line in trial.lines:
        used = line.usage or Usage()
        tokens = str(used.input), str(used.output), str(used.cache_read), str(used.cache_write)
        rows.append((line.purpose, *tokens, dollars(line.billed), dollars(line.charged)))
    return aligned(rows)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def accounts(pairs: Sequence[Pair]) -> str:
    """Names each call whose charge is not the price of the provider's usage."""
    count, odd = 0, []
    for pair in pairs:
        for side, trial in (("off", pair.off), ("on", pair.on)):
            count += len(trial.lines)
            odd += [
                f"  {trial.outcome.task}, {side}, call {number} ({line.error or line.purpose}): "
                f"charged {dollars(line.charged)}, and the provider reported {dollars(line.billed)}"
                for number, line in enumerate(trial.lines, 1)
                if not line.matches
            ]
    return "\n".join([f"accounting: {count - len(odd)} of {count} charges match the provider's usage", *odd])
