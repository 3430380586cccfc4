"""Holds the journal against what the callers were told and what the target saw. Each check yields its faults."""

from collections import Counter
from typing import NamedTuple

from tests.runtime.chaos.project import PAY_ATTEMPTS, PRICE


class Evidence(NamedTuple):
    jobs: list
    cap: int
    answers: list  # a job's number, and then the result that its caller got
    calls: list
    events: list  # instance, kind and body
    states: dict
    accounts: list  # spent, reserved and overrun
    audits: list
    exits: list
    upsets: list
    seconds: float

    def bodies(self, kind):
        return [body for _, each, body in self.events if each == kind]

    def steps(self):
        return [(run, body) for run, kind, body in self.events if kind == "step"]

    def calls_of(self, kind):
        return [call for call in self.calls if call.kind == kind]


def nothing_acknowledged_is_lost(seen):
    taken = {(run, step["via"], step["actionId"]): step for run, step in seen.steps()}
    if unanswered := {job.number for job in seen.jobs} - {number for number, *_ in seen.answers}:
        yield f"{len(unanswered)} jobs were never acknowledged"
    for number, *answer in seen.answers:
        job = seen.jobs[number]
        step = taken.get((job.instance, "host", job.action_id))
        if step is None or [step[part] for part in ("result", "state", "reason", "step")] != answer:
            yield f"{job.action_id} was answered {answer}, and the journal has {step}"
    delivered = {action_id for _, via, action_id in taken if via != "host"}
    for run, step in seen.steps():
        yield from (f"{run} never heard of {each}" for each in step["intents"] if each["id"] not in delivered)


def no_step_is_taken_twice(seen):
    steps = seen.steps()
    causes = Counter(step["actionId"] for _, step in steps)
    yield from (f"{cause} took {times} steps" for cause, times in causes.items() if times > 1)
    if len(steps) > 2 * len(seen.jobs):  # each job's own, and that of its outcome, message or timer
        yield f"{len(seen.jobs)} jobs took {len(steps)} steps"
    for run, count in Counter(run for run, _ in steps).items():
        if seen.states[run] != ({"n": count % 10} if run.startswith("desk") else {"armed": True, "rung": True}):
            yield f"{run} is at {seen.states[run]} after {count} steps"


def no_effect_runs_too_often(seen):
    for kind, most in {"ring": 1, "pay": PAY_ATTEMPTS}.items():
        runs = Counter(call.intent for call in seen.calls_of(kind))
        yield from (f"{kind} {intent} ran {times} times" for intent, times in runs.items() if times > most)
    attempts = Counter((call.intent, call.attempt) for call in seen.calls if call.intent)
    yield from (f"the attempt {attempt} ran {times} times" for attempt, times in attempts.items() if times > 1)
    yield from (f"{call} has another key than its intent" for call in seen.calls_of("pay") if call.key != call.intent)


def the_journal_agrees_with_the_target(seen):
    started = [move for move in seen.bodies("effect") if move["move"] == "Start"]
    attempts = {(move["intent"], move["attempt"]) for move in started}
    for call in seen.calls:
        if call.intent and (call.intent, call.attempt) not in attempts:
            yield f"{call} has no start in the journal"
    if (asked := len(seen.calls_of("judge"))) > (allowed := sum("judge" in move["kind"] for move in started)):
        yield f"the model was asked {asked} times, and the journal starts {allowed} calls"
    reached = {call.intent for call in seen.calls}
    for end in seen.bodies("outcome"):
        if end["kind"] in ("pay", "ring") and end["end"] == ("failed" if end["intent"] in reached else "ok"):
            yield f"{end['intent']} ended {end['end']}, and the target saw otherwise"


def no_budget_is_passed(seen):
    billed = PRICE * len(seen.calls_of("judge"))
    spent, reserved, overrun = (sum(account[part] for account in seen.accounts) for part in range(3))
    if max(billed, spent) > seen.cap * len(seen.accounts):  # a run that spans the end of a month has two
        yield f"{billed} was billed and {spent} charged, under a cap of {seen.cap}"
    if spent < billed or reserved or overrun:
        yield f"{billed} was billed, and the account has {spent} spent, {reserved} reserved and {overrun} overrun"
    if not any(verdict["reason"] == "budget" for verdict in seen.bodies("verdict")):
        yield "no call was denied, so the budget was not put to the test"


def each_worker_works_and_stops(seen):
    callers = {call.worker for call in seen.calls}
    for worker, status in enumerate(seen.exits):
        if str(worker) not in callers:
            yield f"worker {worker} ran no effect"
        if status != 0:
            yield f"worker {worker} ended with {status}"


def the_journal_verifies_and_replays(seen):
    for report in seen.audits:
        if report.verdict != "CLEAN" or report.events != len(seen.events):
            yield f"{report.command}, of {len(seen.events)} events: {report}"


CHECKS = (
    nothing_acknowledged_is_lost,
    no_step_is_taken_twice,
    no_effect_runs_too_often,
    the_journal_agrees_with_the_target,
    no_budget_is_passed,
    each_worker_works_and_stops,
    the_journal_verifies_and_replays,
)


def faults_in(seen):
    """By the name of each check that fails."""
    return {check.__name__: found for check in CHECKS if (found := list(check(seen)))}


def figures_of(seen):
    ends, paid = seen.bodies("outcome"), seen.calls_of("pay")
    return {
        "seconds": round(seen.seconds, 1),
        "upsets": dict(Counter(seen.upsets)),
        "effects": len(ends),
        "outcomes": dict(sorted(Counter(f"{end['kind']} {end['end']}" for end in ends).items())),
        "steps": dict(Counter(step["via"] for _, step in seen.steps())),
        "acknowledgements": len(seen.answers),
        "events": len(seen.events),
        "calls by kind": dict(Counter(call.kind for call in seen.calls)),
        "calls by worker": dict(sorted(Counter(call.worker for call in seen.calls).items())),
        "keyed calls that repeated a key": len(paid) - len({call.key for call in paid}),
        "attempts whose lease ran out": sum(move.get("why") == "timeout" for move in seen.bodies("effect")),
        "budget": {
            "cap": seen.cap,
            "charged": sum(spent for spent, *_ in seen.accounts),
            "billed": PRICE * len(seen.calls_of("judge")),
            "denials": sum(verdict["reason"] == "budget" for verdict in seen.bodies("verdict")),
        },
    }
