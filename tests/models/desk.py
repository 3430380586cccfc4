"""Programs that ask models, with their price and calibration files."""

import json
import tempfile
from functools import cache
from pathlib import Path

from polynb.checker.outboxes import runnable
from polynb.compiler import Source, compile_sources
from polynb.runtime.build import Build
from polynb.runtime.journal import replay, trusting, verify
from polynb.trust.digests import digest
from tests.support.running import LEDGER, RINGS, Rig

# A small call reserves 1000 * 1 + 100 * 10 millionths, and a large one ten times that.
RESERVATION = 2000
USAGE, COST = {"input": 100, "output": 10}, 200
POINTS = [[0, 0], [100, 50], [600, 450], [900, 800], [990, 950]]
LIMITS = "max input tokens 1000 max tokens 100"
PRICED = f'provider "small" prices "small.json" {LIMITS} budget models'
ROUTE = f"""
route ladder {{
  tier small provider "small" prices "small.json" calibration "small.fit.json" {LIMITS}
  tier large provider "large" prices "large.json" calibration "large.fit.json" {LIMITS}
  escalate when WHEN
  budget models
}}
"""
TEXT = """
module desk
enum Topic { Spam, Question, Other }
budget models { CAPS }
ROUTE
service machine Ticket {
  state { topic: Topic = Other  end: 0..2 = 0 }
  action Open(text: Content)
  action Sorted(t: Topic, conf: Conf, margin: Conf)
  action Unsorted()
  action Close()
  decision sort(text: Content) -> Topic {
    ASKS
    labels { egress:external }
    timeout TIMEOUT
    ok(r) -> Sorted(r.answer, r.conf, r.margin)
    failed -> Unsorted()
  }
  effect close() { labels { write:store } }
  on Open(text) { decide sort(text) }
  on Sorted(t, conf, margin) { topic' = t  end' = 1 }
  on Unsorted { end' = 2 }
  on Close { emit close() }
}
"""
ANSWERED, FAILED = 1, 2


def text_of(caps="cap USD 20 per month", when=None, timeout="10s", more=""):
    text = TEXT.replace("CAPS", caps).replace("TIMEOUT", timeout).replace("ASKS", "route ladder" if when else PRICED)
    return text.replace("ROUTE", ROUTE.replace("WHEN", when) if when else "") + more


def policy(when, require="false", otherwise="deny"):
    return (
        f'policy p {{ scope "desk" obligation o "A rule." rule {{ when {when} require {require} else {otherwise} }} }}'
    )


def files_of(dearer=1):
    files = {}
    for name, scale in (("small", dearer), ("large", 10)):
        prices = {"input": 1_000_000 * scale, "output": 10_000_000 * scale, "cacheRead": 100_000 * scale}
        read = {"source": "https://models.example/prices", "readOn": "2026-01-31"}
        about = {"v": 1, "provider": name, "model": f"{name}-1", "currency": "USD"}
        files[f"{name}.json"] = json.dumps(about | read | {"perMillionTokens": prices})
        fit = {"decision": "sort", "version": 1, "fittedFor": f"{name}-1", "points": POINTS}
        files[f"{name}.fit.json"] = json.dumps(fit | {"digest": digest(fit)})
    return files


@cache
def build_of(text, dearer=1):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files_of(dearer).items():
            Path(folder, name).write_text(content)
        compilation = compile_sources([Source("desk.poly", text, Path(folder))])
        assert compilation.model, [each.message for unit in compilation.units for each in unit.diagnostics]
        return Build(runnable(compilation), digest([text, dearer]))


def reply(answer="Spam", sure=1.0, **more):
    return {"answer": answer, "distribution": {answer: sure}, "usage": USAGE} | more


class Desk(Rig):
    def __init__(self, text=None, dearer=1, **options):
        super().__init__(build_of(text or text_of(), dearer), **options)

    def open(self, id="t", text="a ticket", **options):
        self.create("Ticket", id=id, **options)
        self.dispatch(id, "Open", {"text": self.put_content(text)})

    def ask(self, id="t", text="a ticket", **options):
        self.open(id, text, **options)
        self.run_until_idle()
        return self.state(id)["end"]

    def money(self):
        """What each account has spent, reserved and overrun."""
        return [(row.spent, row.reserved, row.overrun) for row in self.cost().accounts.values()]

    def ledger(self):
        return [each["what"] for each in self.events("observation") if "currency" in each]

    def reasons(self):
        return [each["reason"] for each in self.events("outcome")]

    def assert_sound(self, *earlier):
        self._seal()
        builds = trusting(self.kernel.build, *earlier, rings=RINGS, signer=LEDGER)
        for report in (verify(self.kernel.store, builds), replay(self.kernel.store, builds)):
            assert report.verdict == "CLEAN", str(report)
