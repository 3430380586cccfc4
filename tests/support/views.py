"""Programs for the views, and a reader of their saved form."""

import json

from polynb.views.explorer.saved import MIME

# As written between poly's quotes.
HOSTILE = r"<script>window.hit=1</script><img src=x onerror=hit=1><a href='//x.test'>\"]; x -> y \\N\\l $x$ &lt;"
HOSTILE_TEXT = HOSTILE.replace(r"\"", '"').replace("\\\\", "\\")
HOSTILE_PROGRAM = f"""module hostile machine M {{
  state {{ s : string check {{ "a", "{HOSTILE}" }} = "a" }}
  action Set(to: string check {{ "{HOSTILE}" }})
  on Set {{
    require s == "a" else reject "{HOSTILE}"
    s' = to
  }}
}}"""

HOSTILE_CONFIGURATION = f"""module hostile
service machine Ear {{
  state {{ open : bool = false }}
  action Hear(what: string check {{ "{HOSTILE}" }})
  on Hear {{ require open else reject "{HOSTILE}"  open' = false }}
}}
machine Mouth {{
  state {{ done : bool = false  s : string check {{ "a", "{HOSTILE}" }} = "a"  ear : Ref<Ear> = none }}
  terminal done
  action Say() action Finish()
  on Say {{ require s == "a" else reject "said"  s' = "{HOSTILE}"  send ear <- Hear(what: "{HOSTILE}") }}
  on Finish {{ done' = true }}
}}
configuration talk {{ ear : Ear  mouth : Mouth {{ ear: ear }}  inputs {{ mouth.Say }}  bounds {{ transit 1 }} }}"""

RELAY = """module relay
enum Stage { Idle, Asking, Served }
service machine Desk {
  state { busy : bool = false }
  action Ask(from: Ref<Client>) action Rest()
  on Ask(from) { busy' = true  send from <- Later() }
  on Rest { busy' = false }
}
machine Client {
  state { stage : Stage = Idle  desk : Ref<Desk> = none }
  terminal stage is Served
  action Start() action Later() action Retry() action Quit()
  on Start { require stage is Idle else reject "started"  stage' = Asking  send desk <- Ask(from: self) }
  on Later { after 5s -> Retry() as again }
  on Retry { send desk <- Ask(from: self) }
  on Quit { stage' = Served }
}
configuration office {
  desk : Desk
  client[2] : Client { desk: desk }
  inputs { client[*].Start }
  bounds { transit 2 }
  liveness served: forall i in client: eventually client[i] is Served
    under fair { client[*].Start, client[*].Retry }
}
"""

SHOP = """module shop
enum Stage { Open, Paying, Closed }
machine Basket {
  state { stage : Stage = Open  apples : 0..9 = 0  pears : 0..9 = 0 }
  terminal stage is Closed
  action Apple() action Pear() action Pay() action Close()
  on Apple { require stage is Open && apples < 9 else reject "no-apple"  apples' = apples + 1 }
  on Pear { require stage is Open && pears < 9 else reject "no-pear"  pears' = pears + 1 }
  on Pay { require stage is Open else reject "not-open"  stage' = Paying }
  on Close { require stage is Paying else reject "not-paying"  stage' = Closed  apples' = 0 }
}"""


def saved_view(forms):
    return json.loads(forms[MIME]["view"])


# An unguarded retry, which has two fixes, and a broken invariant, which has none.
PAYOUT = """\
module payout
enum Stage { Draft, Sending, Paid, Failed }
machine Payout {
  state { stage : Stage = Draft  approved : bool = false }
  terminal stage is Paid | Failed
  action Approve()
  action Send()
  action Done(paid: bool)
  on Approve { approved' = true }
  on Send {
    require stage is Draft else reject "sent"
    stage' = Sending
    emit transfer()
  }
  on Done(paid) {
    require stage is Sending else reject "not-sending"
    if paid { stage' = Paid } else { stage' = Failed }
  }
  effect transfer() {
    kind "bank.transfer"  // über 🏦
    labels { egress:external }
    targets { egress: "https://bank.example/transfer" }
    class irreversible
    ok -> Done(paid: true)
    failed -> Done(paid: false)
  }
  invariant approved-first: stage is Paid implies approved
}
"""
