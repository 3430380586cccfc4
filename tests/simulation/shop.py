"""A program with each sort of pending work."""

SHOP = """\
module shop
enum Stage { Open, Screening, Paying, Paid, Refused, Unclear }
enum Role { Guest, Staff }
claims Who { role: Role, id: Principal }

machine Order {
  state { stage : Stage = Open  large : bool = false  note : Content = none  bell : Ref<Bell> = none }
  terminal stage is Paid | Refused | Unclear
  action Place(note: Content, large: bool)
  action Cancel()
  action Screened(fine: bool, conf: Conf)
  action Done(receipt: Content)
  action Failed()
  action Unknown()
  action Late()
  decision screen(note: Content) -> bool {
    provider "small"  timeout 3s  labels { egress:external }
    ok(r) -> Screened(r.answer, r.conf)
    failed -> Failed()
  }
  effect pay(large: bool, note: Content) {
    class irreversible  labels { egress:external }
    retry { attempts 3, base 1s, timeout 10s }
    idempotent header "Idempotency-Key" window 1h
    ok(r) -> Done(r.receipt)
    failed -> Failed()
    exhausted -> Unknown()
  }
  on Place(note, large) {
    require stage is Open else reject "placed"
    stage' = Screening  large' = large  note' = note
    decide screen(note)
    after 72h -> Late() as limit
  }
  on Cancel by who: Who {
    require stage is Screening else reject "not-screening"
    require who.role is Staff else reject "staff-only"
    stage' = Refused  cancel limit
  }
  on Screened(fine, conf) {
    require stage is Screening else reject "not-screening"
    if fine && conf >= 0.8 { stage' = Paying  emit pay(large, note) } else { stage' = Refused  cancel limit }
  }
  on Done(receipt) {
    require stage is Paying else reject "not-paying"
    stage' = Paid  note' = receipt  cancel limit
    if bell != none { send bell <- Ring() }
  }
  on Failed { stage' = Refused  cancel limit }
  on Unknown { stage' = Unclear  cancel limit }
  on Late { stage' = Refused }
}

service machine Bell {
  state { rings : 0..2 = 0 }
  action Ring()
  on Ring { require rings < 2 else reject "worn-out"  rings' = rings + 1 }
}

configuration counter {
  order : Order { bell: bell }
  bell : Bell
  inputs { order.Place, order.Screened, order.Done, order.Failed, order.Unknown }
  bounds { transit 2 }
}
"""
POLICY = """\
module spending
policy spending {
  scope "shop"
  obligation large "A person sees each large payment." rule {
    when effect.kind == "pay" require !machine("shop.Order").large else escalate
  }
}
"""


def to_payment(sim, large=False, note="two pears"):
    sim.act("order", "Place", {"note": note, "large": large})
    sim.answer("screen", True, conf=900)


def stage(sim):
    return sim.state("order")["stage"]


DESK = """\
module desk
audience { public < staff }
source hr: records { adapter "postgres" audience staff }
type Pick = Nothing | Some { n: 1..3 }
machine Desk {
  state { asked : bool = false  rows : Items = none  pick : Pick = Nothing }
  action Ask(pick: Pick)
  action Got(rows: Items)
  effect look() { retrieve hr limit 2  ok(r) -> Got(r.items) }
  on Ask { require !asked else reject "asked"  asked' = true  pick' = pick  emit look() }
  on Got { require asked else reject "not-asked"  asked' = false  rows' = rows }
}
"""
