"""Sends, children and channels."""

import pytest

from polynb.model.expressions import ChildAddress, Self, Tag
from polynb.model.statements import Send, Signal
from polynb.model.walk import find
from tests.support.compiling import machine_of, marked

PROGRAM = """module m
type Mirror = { on: bool, n: 0..1 }
type Wrong = { n: 0..2, on: bool }
machine Parent {
  state { peer: Ref<Child> = none  flag: bool = false }
  action Go(k: 0..2)
  action Done(childKey: string, childState: Mirror)
  action Plain()
  action Odd(n: 0..1)
  on Plain { flag' = true }
  %s
}
machine Child {
  state { n: 0..1 = 0  on: bool = false }
  action Start(from: Ref<Parent>)
  action Poke()
  action Nudge()
  action Stop(reason: string check { "parent-terminal" })
}
machine Judge {
  state { yes: bool = false }
  action Said(yes_: bool)  action Mute()
  on Said { yes' = yes_ }  on Mute { yes' = false }
  decision ask() -> bool { provider "p" labels { exec } timeout 1s ok(r) -> Said(r.answer) failed -> Mute() }
}"""


def handler(statements, members=""):
    """`Done` needs no `check` only as a completion, so some handler always makes it one."""
    return PROGRAM % f"on Go {{ {statements} }}  on Odd {{ spawn Child as z on complete -> Done }}  {members}"


@pytest.mark.parametrize(
    "statements",
    [
        "send peer <- Start(self)  send peer <- Start(from: none)  send peer <- Start(self)",
        "spawn detached Child as c -> Start(from: self)  peer' = c  send c <- Poke()",
        "spawn detached Child as c[k]  send c <- Poke()",
        "spawn Child as c -> Poke() on complete -> Plain on parent terminal -> Stop  signal c -> Poke()",
        "if flag { spawn Child as c on parent terminal -> Poke } else { spawn Child as c }",
        "signal z -> Poke()  signal z -> Nudge()",
        "for i in 0..2 { spawn Child as c[i]  signal c[i] -> Poke() }  signal c1 -> Nudge()",
    ],
)
def test_messages_are_accepted(statements):
    machine_of(handler(statements))


@pytest.mark.parametrize(
    ("code", "statements"),
    [
        ("PL1201", "send «flag» <- Poke()"),
        ("PL1201", "send «none» <- Poke()"),
        ("PL1001", "send peer <- «Plain»()"),
        ("PL1201", "send peer <- Start(«peer»)"),
        ("PL1201", "send peer <- Stop(«self»)"),
        ("PL0901", "send «self» <- Plain()"),
        ("PL0901", "let me = «self»  send peer <- Start(me)"),
        ("PL0901", "spawn Child as c -> Start(«self»)"),
        ("PL0901", "signal z -> Start(«self»)"),
        ("PL6204", "spawn detached Judge as j  send j <- «Said»(true)"),
        ("PL6204", "spawn detached Judge as j  send j <- «Mute»()"),
        ("PL1001", "spawn «Chld» as c -> Poke()  signal c -> Poke()"),
        ("PL1001", "if flag { spawn detached Child as c }  send «c» <- Poke()"),
        ("PL1201", "spawn detached Child as c on complete -> «Plain»"),
        ("PL1201", "spawn detached Child as c  signal «c» -> Poke()"),
        ("PL0901", "spawn «Parent» as c"),
        ("PL5101", "spawn Child as c  spawn Child as «c»"),
        ("PL5101", "for i in 0..1 { spawn detached Child as «c» }"),
        ("PL5105", "signal z -> Poke()  if flag { «signal z -> Poke()» }"),
        ("PL1001", "signal «y» -> Poke()"),
        ("PL1201", "signal «z[0]» -> Poke()"),
        ("PL1201", "spawn Child as c[0]  spawn Judge as c[1]  signal «c[k]» -> Poke()"),
        ("PL1002", "if flag { spawn Child as c } else { spawn Judge as «c» }"),
        ("PL1002", "if flag { spawn detached Child as c1 } else { spawn detached Judge as «c[1]» }"),
        ("PL1002", "if flag { spawn Child as c[k] } else { spawn Judge as «c2» }"),
        ("PL1201", "spawn Child as c on complete -> «Odd»"),
        ("PL1201", "spawn Judge as c on complete -> «Done»"),
        ("PL1001", "spawn Child as c on parent terminal -> «Plain»"),
        ("PL1201", "spawn Child as c on parent terminal -> «Start»"),
        ("PL6102", "spawn Child as c on complete -> «Plain»  after 1s -> Plain() as t"),
    ],
)
def test_messages_are_refused(code, statements):
    assert marked(handler(statements)).code == code


def test_a_completion_is_no_outcome():
    text = handler("spawn Child as c on complete -> «Plain»", "effect e() { ok -> Plain() }")
    assert marked(text).code == "PL6102"


def test_the_mirror_has_exactly_the_childs_types():
    text = handler("flag' = true").replace("childState: Mirror", "childState: Wrong").replace("-> Done", "-> «Done»")
    assert marked(text).hint == "they are `{ n: 0..1, on: bool }`"


def test_a_parent_has_no_decision():
    decision = 'decision d() -> bool { provider "p" timeout 1s ok(r) -> Plain() failed -> Plain() }'
    assert marked(handler("flag' = true", decision).replace("Child as z", "«Child» as z")).code == "PL0901"


def test_a_completion_is_offered_its_keys_in_text_order():
    machine = machine_of(handler("for i in 9..10 { spawn Child as c[i] on complete -> Done }  spawn Child as a"))
    assert machine.action("Done").parameters[0].keys == ("c10", "c9", "z")


def test_a_detached_tag_is_its_childs_address():
    machine = machine_of(handler("spawn detached Child as c  send c <- Start(self)  signal z -> Poke()"))
    [send], [signal] = find(machine, Send), find(machine, Signal)
    assert (send.target, send.arguments) == (ChildAddress("m.Child", Tag("c")), (("from", Self()),))
    assert send.machine == signal.machine == "m.Child"


CHANNEL = """module m
channel desk: sms {
  adapter "twilio" thread "{from}" starts App.Begin
  Message -> App.Got  Delivered -> App.Fine  Rejected -> App.Barred  Failed -> App.Lost
}
service machine App {
  state { flag: bool = false }
  action Begin()  action Got(body: Content)  action Fine()  action Lost()
  action Barred(reason: string check { "opted-out" })
  on Begin {}  on Fine {}  on Barred {}  on Lost {}
  on Got { %s }
}"""


def test_a_reply_is_a_message_to_the_conversation():
    [send] = find(machine_of(CHANNEL % "emit desk.reply(body: body)").action("Got"), Send)
    assert (send.target, send.action) == (ChildAddress("m.desk.Conversation", Tag("desk")), "Reply")


@pytest.mark.parametrize(
    ("code", "statements"),
    [
        ("PL1001", "emit «desk.answer»(body)"),
        ("PL1209", 'emit desk.template(«"hello"»)'),
        ("PL1002", "spawn detached App as «desk»"),
        ("PL1002", "signal «desk» -> Ack()"),
        ("PL1001", "flag' = true }  never n: emit «desk.reply»  on Begin2 { flag' = true"),
    ],
)
def test_channel_messages_are_refused(code, statements):
    assert marked((CHANNEL % statements).replace("action Begin()", "action Begin() action Begin2()")).code == code
