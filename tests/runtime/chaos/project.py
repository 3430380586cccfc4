"""The program that the workers run, admitted in a folder of its own."""

import json
import os
from unittest.mock import patch

import polynb
from polynb.trust.founding import init

# A call is billed exactly what it reserves, so one call too many passes the cap.
USAGE, PRICE = {"input": 1000, "output": 100}, 2000
PAY_ATTEMPTS = 5
PROGRAM = """
module fair
budget models { cap USD CAP per month }
service machine Desk {
  state { n : 0..9 = 0 }
  action Pay()
  action Ring()
  action Ask()
  action Tell(to: Ref<Desk>)
  action Told()
  action Answered(yes: bool)
  action Done()
  action Lost()
  effect pay() {
    class irreversible
    labels { egress:external, read:private }
    targets { egress: "TARGET/pay", secrets: "WORKER" }
    retry { attempts ATTEMPTS, base 20ms, timeout LEASE }
    idempotent header "Idempotency-Key" window 24h
    ok -> Done()  failed -> Lost()  exhausted -> Lost()
  }
  effect ring() {
    class irreversible
    labels { egress:external, read:private }
    targets { egress: "TARGET/ring", secrets: "WORKER" }
    retry { attempts 1, base 20ms, timeout LEASE }
    ok -> Done()  failed -> Lost()  exhausted -> Lost()
  }
  decision judge() -> bool {
    provider "small" prices "small.json" max input tokens 1000 max tokens 100 budget models
    labels { egress:external }
    timeout LEASE
    ok(r) -> Answered(r.answer)
    failed -> Lost()
  }
  on Pay { n' = (n + 1) % 10  emit pay() }
  on Ring { n' = (n + 1) % 10  emit ring() }
  on Ask { n' = (n + 1) % 10  decide judge() }
  on Tell(to) { n' = (n + 1) % 10  send to <- Told() }
  on Told { n' = (n + 1) % 10 }
  on Answered(yes) { n' = (n + 1) % 10 }
  on Done { n' = (n + 1) % 10 }
  on Lost { n' = (n + 1) % 10 }
}
machine Alarm {
  state { rung : bool = false  armed : bool = false }
  terminal rung
  action Set()
  action Fire()
  on Set { require !armed else reject "armed"  armed' = true  after 50ms -> Fire() as alarm }
  on Fire { rung' = true }
}
"""
# With a tracker, replay notices two verdicts of the scope that were not given one after the other.
POLICY = """
policy pairs {
  scope "fair"
  obligation ringing "A ring is no payment." rule { when effect.kind == "ring" require true else deny }
  obligation parity "Payments are counted in pairs." machine {
    states Even, Odd
    initial Even
    from Even when effect.kind == "pay" -> Odd
    from Odd when effect.kind == "pay" -> Even
    end Even, Odd
  }
}
"""
HANDLERS = """
def call(kind, caps, ctx):
    said = {"worker": caps.secrets.get("WORKER"), "intent": ctx.intent_id, "attempt": ctx.attempt}
    if not caps.egress.post("TARGET/" + kind, json=said).ok:
        raise RuntimeError("unclear")

def pay(payload, caps, ctx):
    call("pay", caps, ctx)

def ring(payload, caps, ctx):
    call("ring", caps, ctx)
"""
PRICES = {
    "v": 1,
    "provider": "small",
    "model": "small-1",
    "currency": "USD",
    "perMillionTokens": {"input": 1_000_000, "output": 10_000_000},
    "source": "https://models.example/prices",
    "readOn": "2026-01-31",
}


class Project:
    """`cap` is in millionths of a dollar."""

    def __init__(self, folder, target, *, cap=PRICE, lease_seconds=60):
        self.root, self.environment = folder / "project", {"POLY_HOME": str(folder / "home")}
        blanks = {"TARGET": target, "CAP": f"{cap / 1e6:.3f}", "LEASE": f"{lease_seconds}s", "ATTEMPTS": PAY_ATTEMPTS}
        files = {
            "fair.poly": PROGRAM + POLICY,
            "handlers/calls.py": HANDLERS,
            "small.json": json.dumps(PRICES),
            "host.py": "from tests.runtime.chaos.host import connect",
        }
        with patch.dict(os.environ, self.environment):
            init(self.root, None, person="ada")
            for name, text in files.items():
                for blank, value in blanks.items():
                    text = text.replace(blank, str(value))
                (self.root / name).parent.mkdir(exist_ok=True)
                (self.root / name).write_text(text, encoding="utf-8")
            program = polynb.Program.from_path(self.root)
            program.sign_policy("fair")
            assert (admission := program.admit()), str(admission)

    def load(self, address, **options):
        with patch.dict(os.environ, self.environment):
            return polynb.load(project=self.root, store=address, **options)

    def audits(self, address):
        with patch.dict(os.environ, self.environment):
            return [audit(address, project=self.root) for audit in (polynb.verify_journal, polynb.replay)]
