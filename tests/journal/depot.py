"""A program, and a history of it that has every kind of event and leaves every kind of work waiting."""

from polynb.runtime.models.calls import performer_key
from polynb.trust import records

DEPOT = """\
module depot
enum Stage { Idle, Asking, Paying, Paid, Refused }
enum Role { Guest, Staff }
claims Who { role: Role, id: Principal }
service machine Switch {
  state { live : bool = true }
  action Flip()
  on Flip by who: Who { require who.role is Staff else reject "staff-only"  live' = !live }
}
machine Order {
  state { stage : Stage = Idle  large : bool = false  note : Content = none }
  terminal stage is Paid || stage is Refused
  action Place(note: Content, large: bool)
  action Screened(fine: bool)
  action Done()
  action Failed()
  action Late()
  decision screen(note: Content) -> bool {
    provider "small"  timeout 3s  labels { egress:external }
    ok(r) -> Screened(r.answer)
    failed -> Failed()
  }
  effect pay(large: bool) {
    class compensable  labels { egress:external }
    retry { attempts 3, base 1s, timeout 10s }
    ok -> Done()
    failed -> Failed()
  }
  on Place(note, large) {
    require stage is Idle else reject "placed"
    stage' = Asking  large' = large  note' = note
    decide screen(note)
    after 72h -> Late() as limit
  }
  on Screened(fine) {
    require stage is Asking else reject "not-asked"
    if fine { stage' = Paying  emit pay(large) } else { stage' = Refused  cancel limit }
  }
  on Done { require stage is Paying else reject "not-paying"  stage' = Paid  cancel limit }
  on Failed { stage' = Refused  cancel limit }
  on Late { stage' = Refused }
}
machine Van {
  state { back : bool = false  out : bool = false  told : bool = false }
  terminal back
  action Leave()
  action Unload()
  action Unloaded()
  action Recall()
  on Leave {
    require !out else reject "out"
    out' = true
    spawn Crate as crate on complete -> Unloaded on parent terminal -> Open
  }
  on Unload { require out && !told else reject "in"  told' = true  signal crate -> Open() }
  on Unloaded { back' = true }
  on Recall { back' = true }
}
machine Crate {
  state { open : bool = false }
  terminal open
  action Open()
  on Open { open' = true }
}
machine Desk {
  state { sent : bool = false  bell : Ref<Bell> = none }
  terminal sent
  action Call(to: Ref<Bell>)
  on Call(to) { require to != none else reject "nobody"  sent' = true  bell' = to  send to <- Ring() }
}
machine Bell {
  state { rings : 0..3 = 0 }
  terminal rings == 3
  action Ring()
  on Ring { rings' = rings + 1 }
}
"""
POLICY = """\
policy spending {
  scope "depot"
  obligation large "A person sees each large payment." rule {
    when effect.kind == "pay" require !machine("depot.Order").large else escalate
  }
  obligation live "Only while the depot is open." rule {
    when effect.kind == "pay" require machine("depot.Switch").live else deny
  }
  obligation parity "Payments are counted in pairs." machine {
    states Even, Odd
    initial Even
    from Even when effect.kind == "pay" -> Odd
    from Odd when effect.kind == "pay" -> Even
    end Even, Odd
  }
}
"""


def place(rt, id_, large=False):
    rt.create("Order", id=id_)
    rt.dispatch(id_, "Place", {"note": rt.put_content(f"note of {id_}"), "large": large}, action_id=f"place-{id_}")


def flip(rt, person, action_id):
    signed = records.sign("invocation", records.invocation_subject("switch", "Flip", {}, action_id), person, "today")
    assert rt.dispatch("switch", "Flip", action_id=action_id, credentials=signed).step_kind == "accepted"


def answer_yes(rt):
    rt.provide("small", lambda question: {"answer": True, "distribution": {True: 1.0}})


def live(rt, clock, person):
    """`pay` must be bound, and fail at its first attempt only."""
    answer_yes(rt)
    rt.create("Switch", id="switch")
    place(rt, "paid")
    place(rt, "approved", large=True)
    place(rt, "late", large=True)
    rt.run_until_idle()
    rt.approve(records.sign("approval", rt.escalations()[0].subject, person, "today"))
    rt.dispatch("late", "Place", {"note": None, "large": False})
    rt.dispatch("late", "Place", {"note": "sha256:" + "0" * 64, "large": False})
    for hours in (0, 1, 24):
        clock.advance(hours * 3_600_000)
        rt.run_until_idle()
    flip(rt, person, "close")
    place(rt, "denied")
    rt.run_until_idle()
    flip(rt, person, "open")
    for id_, last in (("van", "Unload"), ("recalled", "Recall"), ("out", None)):
        rt.create("Van", id=id_)
        rt.dispatch(id_, "Leave")
        if last:
            rt.dispatch(id_, last)
    rt.create("Bell", id="bell")
    for id_, to in (("desk", "bell"), ("lost", "nobody")):
        rt.dispatch(rt.create("Desk", id=id_).id, "Call", {"to": to})
    del rt._kernel.performers[performer_key("small")]
    place(rt, "timed-out")
    clock.advance(72 * 3_600_000)
    rt.run_until_idle()
    answer_yes(rt)
    place(rt, "retrying")
    place(rt, "escalated", large=True)
    rt.run_until_idle()
    place(rt, "unasked")
    rt.dispatch(rt.create("Desk", id="calling").id, "Call", {"to": "bell"})


def pay(payload, caps, ctx):
    if ctx.attempt == 1:
        raise TimeoutError
