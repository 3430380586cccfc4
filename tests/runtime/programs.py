"""A program with one of each thing that the kernel does, and what several tests ask of a store."""

from polynb.runtime.journal import replay, trusting, verify
from tests.support.running import LEDGER, RINGS, Rig

WORKS = """
module works
service machine Desk {
  state { n : 0..9 = 0  note : Content = none  paid : bool = false }
  action Count()
  action Note(body: Content)
  action Pay()
  action Ring()
  action Wire()
  action Later()
  action Tell(to: Ref<Desk>)
  action Done()
  action Declined()
  action Lost()
  effect pay() {
    class irreversible
    labels { write:store }
    retry { attempts 3, base 1s, timeout 10s }
    idempotent header "Idempotency-Key" window 1h
    ok -> Done()  failed -> Declined()  exhausted -> Lost()
  }
  effect ring() {
    class irreversible
    labels { write:store }
    retry { attempts 1, base 1s, timeout 10s }
    ok -> Done()  failed -> Declined()  exhausted -> Lost()
  }
  effect wire() {
    class irreversible
    labels { write:store }
    retry { attempts 1, base 1s, timeout 10s }
    ok -> Done()  failed -> Declined()  exhausted -> Lost()
  }
  on Count { n' = (n + 1) % 10 }
  on Note(body) { note' = body }
  on Pay { emit pay() }
  on Ring { emit ring() }
  on Wire { emit wire() }
  on Later { after 5s -> Count() as t }
  on Tell(to) { send to <- Count() }
  on Done { paid' = true }
  on Declined { paid' = false }
  on Lost { paid' = false }
}
machine Parent {
  state { done : 0..1 = 0 }
  terminal done == 1
  action Begin()
  action Finished()
  on Begin { spawn Child as a -> Quit() on complete -> Finished }
  on Finished { done' = 1 }
}
machine Child {
  state { over : bool = false }
  terminal over
  action Quit()
  on Quit { over' = true }
}
policy oversight {
  scope "works"
  obligation wires "A person sees each wire." rule {
    when proposal.kind == "effect" require effect.kind != "wire" else escalate
  }
}
"""


def desk(store=None, text=WORKS, **options):
    """With the instance `d`. `calls` is the target's own record."""
    rig = Rig(text, store=store, **options)
    rig.calls = []
    for kind in ("pay", "ring", "wire"):
        rig.bind(kind, lambda payload, caps, ctx: rig.calls.append(ctx))
    rig.create("Desk", id="d")
    return rig


def actions(rig, run="d"):
    return [each["action"] for each in rig.events("step", run)]


def drain(rig):
    """Moves the clock on until nothing waits for it."""
    while times := [each.until for each in rig.run_until_idle() if each.until and each.why != "approval"]:
        rig.clock.now_ms = max(min(times), rig.clock() + 1)


def assert_sound(rig):
    rig._seal()
    builds = trusting(rig.kernel.build, rings=RINGS, signer=LEDGER)
    for report in (verify(rig.kernel.store, builds), replay(rig.kernel.store, builds)):
        assert report.verdict.name == "CLEAN", str(report)
