import pytest

from tests.support.edits import assert_only, compiled, edited

CHAT = """module chat
audience { public }
channel line: whatsapp {
  thread "wa:{from}"  audience public  starts Desk.Open on inbound
  Message -> Desk.Heard  Delivered -> Desk.Sent  Rejected -> Desk.Barred  Failed -> Desk.Lost
}
machine Other { state { x: bool = true } action Lost() }
service machine Desk {
  state { open: bool = false }
  action Open()  action Heard(body: Content)  action Sent()  action Lost()
  action Barred(reason: string check { "window-closed" })
  on Open { open' = true }
  on Heard { open' = true }
}"""


def test_a_channel_names_its_application():
    [channel] = compiled(CHAT).model.module("chat").declarations
    assert (channel.kind, channel.name, channel.machine) == ("channel", "line", "chat.Desk")


@pytest.mark.parametrize(
    "case",
    [
        ("PL6811 did you mean `whatsapp`?", "whatsapp", "whatsap"),
        ("PL6812", "{from}", "{body}"),
        ("PL6812", "{from}", "{from"),
        ("PL6812 `{channel}`", "whatsapp", "slack"),
        ("ok", "whatsapp", "webhook", "{from}", "{source}"),
        ("PL6812 needs a `thread`", 'thread "wa:{from}"', ""),
        ("PL6833", "audience public", "audience staff"),
        ("PL6813 starts", "starts Desk.Open on inbound", ""),
        ("PL1001", "Desk.Open", "Dsek.Open"),
        ("PL1001", "Desk.Open", "Desk.Opne"),
        ("PL1201 Machine.Action", "Desk.Open", "Open"),
        ("PL1201 has parameters", "Desk.Open", "Desk.Heard"),
        ("PL1201 has no handler", "Desk.Open", "Desk.Sent"),
        ("PL1002", "on inbound", "starts Desk.Open"),
        ("PL6813 `Failed`", "Failed -> Desk.Lost", ""),
        ("PL1001 did you mean `Failed`?", "Failed ->", "Faild ->"),
        ("PL6814 already receives", "Desk.Lost", "Desk.Sent"),
        ("PL6813 `Failed`", "Failed -> Desk.Lost", "", "on Heard {", "on Lost { } on Heard {"),
        ("PL6813 starts", "starts Desk.Open on inbound", "", "on Open { open' = true }", "on Open { }"),
        ("PL6814 already receives", "Desk.Lost", "Desk.Sent", "on Heard {", "on Lost { } on Heard {"),
        ("PL6814 must go to `Desk`", "Desk.Lost", "Other.Lost", "on Heard {", "on Lost { } on Heard {"),
        ("PL2201", "on Open {", "action Idle() on Idle { } on Open {"),
        ("PL6814 twice", "Desk.Lost", "Desk.Lost Failed -> Desk.Open"),
        ("PL6814 must go to `Desk`", "Desk.Lost", "Other.Lost"),
        ("PL6815", "body: Content", "body: Key"),
        ("PL6815", "body: Content", "text: Content"),
        ("PL6815", "action Sent()", "action Sent(n: bool)"),
        ("ok", "Desk.Heard", "Heard"),
        ("ok", "audience public  starts", "principal from principal  starts"),
        ("PL0901 attached children", "on Heard { open' = true }", "on Heard { spawn Other as k }"),
        (
            "PL1002 belongs to the conversation",
            "on Heard { open' = true }",
            "on Heard { spawn detached Other as line }",
        ),
        (
            "PL1002 `line1`",
            *("channel line:", "channel line1:"),
            *("on Heard { open' = true }", "on Heard { for i in 0..1 { spawn detached Other as line[i] } }"),
        ),
    ],
    ids=str,
)
def test_rule(case):
    assert_only(case[0], edited(CHAT, *case[1:]))


@pytest.mark.parametrize(
    ("expected", "fields"),
    [
        ("ok", "principal: Principal"),
        ("ok", "principal: Principal, verified: Trust"),
        ("PL6815 did you mean `principal`?", "principle: Principal"),
        ("PL6815 a sender has no `role`", "role: Trust"),
        ("PL6815 make it a `Principal`", "principal: Trust"),
        ("PL6815 an enum with `Unverified` and `Verified`", "verified: bool"),
        ("PL6815 does not fit `Half`", "verified: Half"),
        ("PL1001", "verified: Missing"),
    ],
)
def test_a_bound_handler_reads_only_what_a_sender_has(expected, fields):
    types = f"enum Trust {{ Staff, Verified, Unverified }}  enum Half {{ Verified }}  claims Caller {{ {fields} }}"
    assert_only(expected, edited(CHAT, "on Heard {", "on Heard by caller: Caller {") + types)


def test_the_starting_handler_has_claims_of_its_own():
    assert_only("ok", edited(CHAT, "on Open {", "on Open by host: Host {") + "claims Host { level: 0..2 }")


def test_principal_from_another_name_is_a_warning():
    compilation = compiled(edited(CHAT, "audience public  starts", "principal from sender  starts"))
    [warning] = compilation.units[0].diagnostics
    assert warning.hint == "write `principal from principal`"
    assert compilation.model.module("chat").channels[0].fixes_principal


def test_no_module_is_named_like_a_conversation():
    assert_only("PL1002 the module `chat.line`, which 1.poly is too", CHAT, "module chat.line")


def test_a_channel_stands_in_its_applications_module():
    head, machines = CHAT.split("machine Other")
    channel = head.replace("Desk.", "desk.Desk.") + "use desk"
    assert_only("PL0901 declare the channel in `desk`", channel, f"module desk  machine Other{machines}")


def test_conversations_need_no_instance_bound():
    assert_only("ok", CHAT + "configuration c { desk[2]: Desk  inputs { desk[*].Open }  bounds { transit 3 } }")


@pytest.mark.parametrize(
    ("expected", "condition"),
    [
        ("ok", 'machine("chat.line.Conversation").window == Open'),
        ("ok", 'machine("chat.line.Conversation").queued < 2 && step.claims.verified == Verified'),
        ("PL1001 did you mean `window`?", 'machine("chat.line.Conversation").windo == Open'),
        ("PL1001", 'machine("chat.line.Conversation").consent'),
        ("PL1201", 'machine("chat.line.Conversation").queued'),
        ("PL1001", "lineage.origin.verified == Verfied"),
    ],
)
def test_a_policy_reads_the_conversations_fields(expected, condition):
    policy = f'policy p {{ scope "chat.line"  obligation o "Why." rule {{ require {condition} else deny }} }}'
    assert_only(expected, CHAT + policy)
