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
        ("PL6814 twice", "Desk.Lost", "Desk.Lost Failed -> Desk.Open"),
        ("PL6814 must go to `Desk`", "Desk.Lost", "Other.Lost"),
        ("PL6815", "body: Content", "body: Key"),
        ("PL6815", "body: Content", "text: Content"),
        ("PL6815", "action Sent()", "action Sent(n: bool)"),
    ],
    ids=str,
)
def test_rule(case):
    assert_only(case[0], edited(CHAT, *case[1:]))
