"""The programs that the doors are tried with."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
TURNSTILE = (EXAMPLES / "hello.poly").read_text()
FIXED = (EXAMPLES / "turnstile.poly").read_text().replace("module turnstile", "module hello")

TURNSTILE_REPORT = """\
hello.poly:5  PL3201 DEADLOCK  Gate
  no action is accepted in a reachable non-terminal state
  witness (4 steps):
    Coin()   Locked/0   -> Unlocked/1
    Coin()   Unlocked/1 -> Unlocked/2
    Coin()   Unlocked/2 -> Unlocked/3
    Push()   Unlocked/3 -> Locked/3      then Coin: coin-box-full, Push: locked
verdict: FINDINGS (exit 1)  over coins in 0..3; 7 states"""

POLICY = """\
policy quiet-hours {
  scope "hello"
  obligation nothing-goes-out "No effect leaves." rule {
    require proposal.kind == "send" else deny
  }
}
"""


def counters(top, fields="ab", extra=""):
    """Counters that wrap at `top`, each on its own: `(top + 1) ** len(fields)` states."""
    state = " ".join(f"{field} : 0..{top} = 0" for field in fields)
    actions = "\n".join(f"action Up_{f}() on Up_{f} {{ {f}' = ({f} + 1) % {top + 1} }}" for f in fields)
    return f"module counters\nmachine Counters {{\nstate {{ {state} }}\n{actions}\n{extra}\n}}\n"


ENDLESS = counters(9999, "abc")

QUEUE = """\
module queue
service machine Till {
  state { served : 0..2 = 0 }
  action Order()
  on Order { require served < 2 else reject "closed"  served' = served + 1 }
}
service machine Guest {
  state { asked : bool = false  till : Ref<Till> = none }
  action Ask()
  on Ask { require !asked else reject "asked"  asked' = true  send till <- Order() }
}
configuration shop {
  till : Till
  guest[2] : Guest { till: till }
  inputs { guest[*].Ask }
  bounds { transit 2 }
  invariant one-order: till.served < 2
}
"""
