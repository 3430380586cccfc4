"""What the callers send, and their own record of what was acknowledged."""

import json
from typing import NamedTuple

EFFECTS = ("Pay", "Ring", "Ask")
_ROUND = ("Pay", "Ring", "Ask", "Tell", "Pay", "Ring", "Ask", "Set", "Pay", "Ring", "Ask", "Pay")
_DESKS = 23  # few, so that processes meet at one instance
_SENT_TWICE = 7  # one job in so many comes from two processes, under one action id


class Job(NamedTuple):
    number: int
    machine: str
    instance: str
    action: str
    data: dict

    @property
    def action_id(self):
        return f"job-{self.number}"


def desks():
    return [f"desk-{number}" for number in range(_DESKS)]


def jobs_for(effects):
    """That many effects, and a timer and a message for each ten."""
    jobs, names = [], desks()
    while effects:
        number = len(jobs)
        action = _ROUND[number % len(_ROUND)]
        where = ("Alarm", f"alarm-{number}") if action == "Set" else ("Desk", names[number % _DESKS])
        jobs.append(Job(number, *where, action, {"to": names[(7 * number + 1) % _DESKS]} if action == "Tell" else {}))
        effects -= action in EFFECTS
    return jobs


def share_of(jobs, worker, workers):
    def senders(number):
        return {number % workers, (number + (number % _SENT_TWICE == 0)) % workers}

    return [job for job in jobs if worker in senders(job.number)]


def note_answer(folder, worker, job, result):
    """One write to a line, which a kill cannot tear."""
    with (folder / f"answers-{worker}").open("ab", buffering=0) as file:
        file.write(json.dumps([job.number, *result]).encode() + b"\n")


def answers_of(folder, worker):
    path = folder / f"answers-{worker}"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def count_answers(folder):
    return sum(path.read_bytes().count(b"\n") for path in folder.glob("answers-*"))


def release(folder, count):
    """Lets the callers send the jobs below that number."""
    (folder / "releasing").write_text(str(count))
    (folder / "releasing").replace(folder / "released")


def released(folder):
    return int((folder / "released").read_text())
