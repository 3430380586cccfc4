"""A loaded process that works until it is killed: `python -m tests.runtime.victim FOLDER ROUND`.

Its callers and the effects' target each keep their own record, a line to a write, which a kill cannot tear.
"""

import json
import os
import sys
import threading
import time
from itertools import count
from pathlib import Path

import polynb
from polynb.runtime.handlers import performer_of

ACTIONS = ("Count", "Pay", "Count", "Ring", "Later", "Tell")
CALLERS = 3


def note(path, *parts):
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(parts).encode() + b"\n")


def notes(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def loaded(folder, round_):
    runtime = polynb.load(project=folder / "project", anchor=folder / "anchor")

    def target(kind):
        def act(payload, caps, ctx):
            note(folder / "target", "begun", kind, ctx.intent_id, ctx.attempt, round_)
            time.sleep(0.005)
            note(folder / "target", "ended", kind, ctx.intent_id, ctx.attempt, round_)

        return act

    # Bound directly, since a certified handler may not open a file.
    for kind in ("pay", "ring"):
        runtime._kernel.performers[kind] = performer_of(runtime._kernel, target(kind))
    return runtime


def send(runtime, instance, action, action_id):
    return runtime.dispatch(instance, action, {"to": "d0"} if action == "Tell" else {}, action_id=action_id)


def call(runtime, folder, name):
    """Like a client, it first sends again what its last life sent and got no answer to."""
    record = folder / f"caller-{name}"
    earlier = notes(record)
    for number in count(sum(each[0] == "answered" for each in earlier)):
        request = (f"d{number % 2}", ACTIONS[number // 2 % len(ACTIONS)], f"{name}-{number}")
        note(record, "sent", *request)
        note(record, "answered", *request, *send(runtime, *request))
        time.sleep(0.01)  # so that the workers keep up


def main(folder, round_):
    threading.excepthook = lambda failure: (threading.__excepthook__(failure), os._exit(1))
    runtime = loaded(folder, round_)
    for instance in ("d0", "d1"):
        runtime.create("Desk", id=instance)
    print("loaded", flush=True)
    runtime.start_workers()
    for name in range(CALLERS):
        threading.Thread(target=call, args=(runtime, folder, name), daemon=True).start()
    sys.stdin.read()  # so that it ends with the test, whatever becomes of that


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
