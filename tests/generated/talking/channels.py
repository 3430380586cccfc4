"""An application with one or two channels, of any kind."""

from tests.generated.handlers import indent
from tests.generated.outline import Request
from tests.generated.shapes import CONTENT, PRINCIPAL, Record, Slot, Unbounded
from tests.generated.talking.claims import ConfigurationClaims, Crowd
from tests.generated.talking.roles import Role
from tests.generated.vocabulary import Vocabulary

# Each kind's address field, and the reasons for which it bars a body.
KINDS = {
    "whatsapp": ("from", ('"window-closed"',)),
    "slack": ("channel", ('"channel-archived"', '"rate-limited"')),
    "sms": ("from", ('"opted-out"',)),
    "email": ("from", ('"suppressed"', '"unsubscribed"')),
    "webhook": ("source", ('"endpoint-disabled"',)),
}
SIGNED = Record("Signed", (Slot("principal", PRINCIPAL),))


def channel_parts(dice):
    application = _Application(dice)
    channels = [application.channel(name) for name in application.channels]
    machine = application.role.text()
    configurations = [application.configuration()] if dice.chance(0.25) else []
    claims = [f"claims Signed {{ {SIGNED.slots[0].text} }}"] * ("Signed" in machine)
    return [*application.vocabulary.declarations, *claims, *channels, machine, *configurations]


class _Application:
    def __init__(self, dice):
        self.dice, self.vocabulary = dice, Vocabulary(dice, [], sources=False)
        self.role = role = Role(
            self.vocabulary,
            "Desk",
            dice.randint(2, 3),
            dice.choice([1, 1, 2]),
            dice.weighted((4, "service"), (1, "terminal")),
        )
        role.meet([role])
        role.add_data()
        self.channels = dice.shuffled(["line", "chat"])[: 1 + dice.chance(0.2)]
        self.start = role.add_action("Open")
        role.answer(
            self.start,
            not dice.slips(0.1),
            lambda scope, path: self._say(self.channels[0], "none", 0.1 * dice.slips(0.5)),
        )

    def channel(self, name):
        dice, role = self.dice, self.role
        kind = dice.choice(list(KINDS))
        address, bars = KINDS[kind]
        clause = f"check {{ {', '.join(bars)} }}{' disclosed' * dice.chance(0.3)}"
        if dice.slips(0.15):
            bars, clause = ('"other"',), 'check { "other" }'
        bound = {
            "Message": role.add_action("Heard", [Slot("body", CONTENT)], SIGNED if dice.chance(0.25) else None),
            "Delivered": role.add_action("Sent"),
            "Rejected": role.add_action("Barred", [Slot("reason", Unbounded("string", bars), clause, bars)]),
            "Failed": role.add_action("Lost"),
        }
        for message, action in bound.items():
            answered = dice.choice(self.channels) if dice.chance(0.5) else name
            answers = (
                (lambda *_, to=answered: self._answer(to))
                if message == "Message"
                else lambda *_: self._say(name, "none", 0.08)
            )
            role.answer(action, dice.slips(0.12), answers)
        lines = [f'thread "{{{address}}}"', f"starts Desk.{self.start.name}{' on inbound' * dice.chance(0.5)}"]
        lines += ["principal from principal"] * dice.chance(0.35)
        lines += [f"{message} -> Desk.{action.name}" for message, action in bound.items()]
        return "\n".join([f"channel {name}: {kind} {{", *indent(lines), "}"])

    def _say(self, channel, body, likelihood):
        form = self.dice.weighted((4, "reply"), (1, "template"))
        return [f"emit {channel}.{form}(body: {body})"] * self.dice.chance(likelihood)

    def _answer(self, channel):
        """At once, or when an effect's outcome comes."""
        dice, role = self.dice, self.role
        if dice.chance(0.6):
            return self._say(channel, dice.choice(["body", "none"]), 0.95) + self._say(channel, "none", 0.1)
        name, lines = dice.numbered("look"), ["labels { read:store }"]
        for word in dice.some(["ok", "failed"], 2):
            action = role.add_action("Found")
            lines.append(f"{word} -> {action.name}()")
            role.answer(action, dice.slips(0.5), lambda *_: self._say(channel, "none", 0.9))
        role.machine.effects.append(Request(name, name, (), [f"effect {name}() {{", *indent(lines), "}"]))
        return [f"emit {name}()"] * (1 + dice.chance(0.25))

    def configuration(self):
        dice, role = self.dice, self.role
        grouped = dice.chance(0.3)
        singles, crowds = ([], [Crowd("desk", "desk", role)]) if grouped else ([(role, "desk")], [])
        lines = [
            "desk[2]: Desk" if grouped else "desk: Desk",
            f"inputs {{ desk{'[*]' * grouped}.{self.start.name} }}",
            f"bounds {{ transit {1 if grouped else dice.randint(2, 3)}, instances {1 + grouped} }}",
            f"invariant kept: {ConfigurationClaims(dice, singles, crowds).invariant()}",
        ]
        return "\n".join(["configuration office {", *indent(lines), "}"])
