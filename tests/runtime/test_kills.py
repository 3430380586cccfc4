"""`kill -9` of a loaded process, again and again on one store. POLY_KILLS sets how often; `-s` shows the figures."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter

from sqlalchemy import select

import polynb
from polynb.admission.admitting import admit
from polynb.runtime import schema
from polynb.runtime.events import Event
from polynb.trust.founding import init
from tests.runtime import victim
from tests.support.known_answers import ROOT

TILL = """
module till
service machine Desk {
  state { n : 0..9 = 0  paid : bool = false }
  action Count()
  action Pay()
  action Ring()
  action Later()
  action Tell(to: Ref<Desk>)
  action Done()
  action Lost()
  effect pay() {
    class irreversible
    labels { egress:external }
    retry { attempts 3, base 10ms, timeout 500ms }
    idempotent header "Idempotency-Key" window 1h
    ok -> Done()  failed -> Lost()  exhausted -> Lost()
  }
  effect ring() {
    class irreversible
    labels { egress:external }
    retry { attempts 1, base 10ms, timeout 500ms }
    ok -> Done()  failed -> Lost()  exhausted -> Lost()
  }
  on Count { n' = (n + 1) % 10 }
  on Pay { paid' = !paid  emit pay() }
  on Ring { paid' = !paid  emit ring() }
  on Later { paid' = !paid  after 20ms -> Count() as t }
  on Tell(to) { paid' = !paid  send to <- Count() }
  on Done { paid' = true }
  on Lost { paid' = false }
}
"""


def kill_once(folder, round_, dice):
    command = [sys.executable, "-m", "tests.runtime.victim", folder, str(round_)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"loaded\n"
            # Some kills fall in the recovery from the last, and a few after the journal has been signed again.
            time.sleep(dice.uniform(0, dice.choice([0.03, 0.3, 0.3, 0.3, 0.8])))
        finally:
            child.kill()
        assert child.wait() == -signal.SIGKILL


def journal(runtime):
    with runtime._kernel.store.reading() as connection:
        rows = connection.execute(select(schema.events).order_by(schema.events.c.position)).all()
    return [(row.run, row.kind, Event(*row[1:-2]).read()) for row in rows]


def check_steps(folder, runtime, events):
    """Gives how many steps were acknowledged."""
    steps = [(run, body) for run, kind, body in events if kind == "step"]
    by_id = {(run, body["via"], body["actionId"]): body for run, body in steps}
    assert len(by_id) == len(steps), "a step was taken twice"
    lines = [line for path in folder.glob("caller-*") for line in victim.notes(path)]
    answered = [line[1:] for line in lines if line[0] == "answered"]
    for instance, action, action_id, *answer in answered:
        step = by_id[instance, "host", action_id]
        assert [step["result"], step["state"], step["reason"], step["step"]] == answer
        assert list(victim.send(runtime, instance, action, action_id)) == answer
    assert {key[2] for key in by_id if key[1] == "host"} <= {line[3] for line in lines}
    for each in runtime.instances():
        assert each.state["n"] == sum(run == each.id and body["action"] == "Count" for run, body in steps) % 10
    caused = [intent["id"] for _, body in steps for intent in body["intents"] if intent["op"] != "after"]
    assert sorted(caused) == sorted(key[2] for key in by_id if key[1] in ("outcome", "message"))
    return len(answered)


def check_effects(folder, events):
    """Gives the counts of attempts."""
    lines = victim.notes(folder / "target")
    begun, ended = ([tuple(line[1:]) for line in lines if line[0] == word] for word in ("begun", "ended"))
    for (kind, intent), times in Counter(each[:2] for each in begun).items():
        assert times <= {"ring": 1, "pay": 3}[kind], f"{kind} {intent} ran {times} times"
    moves = [body for _, kind, body in events if kind == "effect"]
    started = {(each["kind"], each["intent"], each["attempt"]) for each in moves if each["move"] == "Start"}
    assert len({each[:3] for each in begun}) == len(begun)
    assert {each[:3] for each in begun} <= started, "a handler ran before its start was committed"
    ends = {body["intent"]: body["end"] for _, kind, body in events if kind == "outcome"}
    assert {intent for intent, end in ends.items() if end == "ok"} <= {each[1] for each in ended}
    assert "failed" not in ends.values()
    return {
        "effects": len(ends),
        "exhausted": list(ends.values()).count("exhausted"),
        "attempts that lapsed": sum(each.get("why") == "timeout" for each in moves),
        "kills inside a handler": len({each[3] for each in set(begun) - set(ended)}),
    }


def test_no_kill_loses_an_acknowledged_step_or_repeats_one(tmp_path, stores):
    project, dice = tmp_path / "project", random.Random(0)
    rounds = int(os.environ.get("POLY_KILLS", stores.pick(sqlite=5, postgres=3)))
    init(project, tmp_path / "anchor")
    stores.set_in(project, stores.unmade())
    (project / "till.poly").write_text(TILL, encoding="utf-8")
    assert admit(project, anchor=tmp_path / "anchor").obstacles == ()
    for round_ in range(rounds):
        kill_once(tmp_path, round_, dice)
    with victim.loaded(tmp_path, rounds) as runtime:
        while runtime.run_until_idle():
            time.sleep(0.05)
        events = journal(runtime)
        figures = {"kills": rounds, "acknowledged steps": check_steps(tmp_path, runtime, events)}
        assert journal(runtime) == events
    figures |= check_effects(tmp_path, events) | {"events": len(events)}
    print(figures)
    assert figures["acknowledged steps"] > 0
    for audit in (polynb.verify_journal, polynb.replay):
        assert (report := audit(project=project)).verdict.name == "CLEAN", str(report)
