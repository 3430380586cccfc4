"""Programs that move a source's data about: alone, to attached children, in configurations and through channels."""

from tests.generated.dice import Dice
from tests.generated.programs import MODULE, Sample

CLASSES = ("public", "member", "staff")
MOST_STATES = 4_000
# The parameters of each action that a machine may have. Every one of them is handled.
ACTIONS = {
    "Go": {"who": "Principal"},
    "Got": {"rows": "Items"},
    "Said": {"text": "Content"},
    "Lost": {},
    "Picked": {"yes": "bool"},
    "Ring": {"text": "Content", "rows": "Items"},
    "Take": {"rows": "Items"},
    "Hear": {"texts": "map<0..1, Content>"},
    "Message": {"body": "Content"},
}
FIELDS = {"asker": "Principal", "note": "Content", "kept": "Items", "box": "map<0..1, Content>"}


def tainted_program(seed):
    dice = Dice(seed)
    shape = dice.weighted((4, "alone"), (2, "strangers"), (3, "family"), (5, "configuration"), (2, "channel"))
    parts = [
        f"audience {{ {' < '.join(CLASSES)} }}",
        "claims Caller { user: Principal, role: Audience }  claims Person { principal: Principal }",
        *(f'source {name}: records {{ adapter "postgres" {_audience(dice)} }}' for name in ("left", "right")),
        f"source notes: memory {{ {_audience(dice)} }}",
    ]
    owned = {name for name, line in zip(("left", "right"), parts[2:], strict=False) if "owned" in line}
    parts.append(_Machine(dice, "Desk", owned, shape).text())
    if shape in ("strangers", "family", "configuration"):
        parts.append(_Machine(dice, "Helper", owned, f"{shape} helper").text())
    parts += {"configuration": [_configuration(dice)], "channel": [_channel(dice)]}.get(shape, [])
    count = dice.choice([1, 2, 2]) if shape in ("alone", "strangers", "configuration") else 1
    header = [f"// seed: {seed}", f"// options: --representatives {count} --max-states {MOST_STATES}"]
    return Sample(seed, "\n".join([*header, f"module {MODULE}", *parts]) + "\n", count, MOST_STATES)


def _audience(dice):
    return f"audience {dice.choice(CLASSES)}{' owned' * dice.chance(0.6)}"


def _configuration(dice):
    desks = dice.choice(["", "", "[2]"])
    each = "desk[*]" if desks else "desk"
    inputs = [f"{each}.Go", *[f"{each}.{dice.choice(['Got', 'Said'])}"] * dice.chance(0.3)]
    scope = ' scope "far"' * dice.chance(0.15)
    return (
        f"configuration world {{\n  helper: Helper{scope}\n  desk{desks}: Desk {{ peer: helper }}\n"
        f"  inputs {{ {', '.join(inputs)} }}\n  bounds {{ transit {dice.randint(2, 4)} }}\n}}"
    )


def _channel(dice):
    lines = ["principal from principal"] * dice.chance(0.6) + [f"audience {dice.choice(CLASSES)}"] * dice.chance(0.6)
    bound = [f"{name} -> Desk.{name}" for name in ("Message", "Delivered", "Rejected", "Failed")]
    return "\n  ".join(['channel chat: whatsapp {\n  thread "{from}"', "starts Desk.Start", *lines, *bound]) + "\n}"


class _Machine:
    """Each accepted step counts `n` up, so the searches stay small unless a handler is left free."""

    def __init__(self, dice, name, owned, role):
        self.dice, self.name, self.owned, self.role = dice, name, owned, role
        self.is_helper = role.endswith("helper")
        self.decides = role != "family"  # the language refuses a decision beside attached children
        self.steps = dice.randint(1, 2) if self.is_helper else dice.randint(3, 5 if role == "alone" else 4)
        self.fields = {name: FIELDS[name] for name in dice.some(FIELDS, 2)}
        self.actions = ["Take", "Hear"] if self.is_helper else ["Message" if role == "channel" else "Go"]
        self.actions += ["Got", "Said", "Lost", *dice.some(["Ring", *["Picked"] * self.decides], 2)]

    def text(self):
        dice = self.dice
        firsts = {name: "[none, none]" if type_.startswith("map") else "none" for name, type_ in self.fields.items()}
        state = [f"n: 0..{self.steps} = 0", *(f"{name}: {self.fields[name]} = {firsts[name]}" for name in firsts)]
        state += ["peer: Ref<Helper> = none"] * (self.role in ("strangers", "configuration"))
        lines = [f"state {{ {'  '.join(state)} }}"]
        ends = self.role == "family helper" or dice.chance(0.3)
        lines += [f"terminal n == {self.steps}"] * ends
        for action in self.actions:
            parameters = ", ".join(f"{name}: {type_}" for name, type_ in ACTIONS[action].items())
            lines += [f"action {action}({parameters})", self._handler(action)]
        if self.role == "channel":
            lines += ['action Start()  on Start { require n == 0 else reject "begun"  n\' = 1 }']
            lines += ["action Delivered()  on Delivered { }", "action Failed()  on Failed { }"]
            lines += ['action Rejected(reason: string check { "window-closed" })  on Rejected { }']
        return "\n  ".join([f"{'service ' * (not ends)}machine {self.name} {{", *lines, *self._effects()]) + "\n}"

    def _effects(self):
        dice = self.dice
        for source in ("left", "right"):
            owner = " where owner == who" * (source in self.owned and dice.chance(0.8))
            yield f"effect from_{source}(who: Principal) {{ retrieve {source}{owner} limit 1  ok(r) -> Got(r.items) }}"
        limit = f"audience {dice.choice(CLASSES)}" * dice.chance(0.4)
        ask = f'provider "p" timeout 1s {limit} failed -> Lost()'
        if self.decides:
            yield f"decision write(rows: Items, text: Content) -> Content {{ {ask} ok(r) -> Said(r.answer) }}"
        if "Picked" in self.actions:
            yield f"decision pick(rows: Items) -> bool {{ {ask} ok(r) -> Picked(r.answer) }}"
        yield f'effect render(rows: Items) {{ kind "{self.name}.render" ok(r) -> Said(r.text) failed -> Lost() }}'
        yield "effect keep(who: Principal, text: Content) { remember notes as derived about who }"
        lines = ["to who"] * dice.chance(0.6) + [f"audience {dice.choice(CLASSES)}"] * dice.chance(0.5)
        lines += ["labels { egress:public } class none"] * dice.chance(0.2)
        yield f'effect post(who: Principal, text: Content, rows: Items) {{ kind "{self.name}.post" {" ".join(lines)} }}'

    def _handler(self, action):
        dice = self.dice
        self.given = ACTIONS[action]
        by = {"Go": " by caller: Caller", "Said": " by caller: Caller"}.get(action, "") * dice.chance(0.2)
        self.claimant = ["caller.user"] * bool(by)
        if action == "Message" and dice.chance(0.8):
            by, self.claimant = " by caller: Person", ["caller.principal"] * 4
        first = action in ("Go", "Message")
        test = f"n < {dice.randint(1, 2) + (action == 'Message')}" if first else f"n < {self.steps}"
        lines = [f'require {test} else reject "late"']
        if "text" in self.given and "note" in self.fields and dice.chance(0.3):
            lines.append(f'require note {dice.choice(["==", "!="])} text || n == 1 else reject "compared"')
        lines += ["n' = n + 1"] * (not first or self.role == "channel" or dice.chance(0.9))
        lines += [self._write(name) for name in self.fields if dice.chance(0.6)]
        intents = [self._intent() for _ in range(dice.randint(0 if first else 1, 2))]
        is_repeated = any(all(word in intent for intent in intents) for word in ("after", "signal"))
        lines += [self._retrieve()] * first + intents[: 1 if is_repeated else 2]
        if action == "Go" and self.role == "family":
            lines.append("if n == 0 { spawn Helper as aide }")
        return f"on {action}{by} {{ {'  '.join(lines)} }}"

    def _value(self, type_):
        """Mostly what the step was given, since that is where taints come in."""
        options = [name for name, each in self.given.items() if each == type_] * 3
        options += [name for name, each in self.fields.items() if each == type_] * 2
        if type_ == "Principal":
            options += self.claimant
        elif type_ == "Content":
            maps = [name for name, each in (self.given | self.fields).items() if each.startswith("map")]
            options += [f"{name}[{index}]" for name in maps for index in ("0", "n % 2")]
        elif type_.startswith("map"):
            options += [f"[{self._value('Content')}, {self._value('Content')}]"] * 2
        return self.dice.choice(options or ["none"])

    def _write(self, name):
        if name == "box" and self.dice.chance(0.6):
            return f"box' = box with [n % 2] = {self._value('Content')}"
        return f"{name}' = {self._value(self.fields[name])}"

    def _retrieve(self):
        return f"emit from_{self.dice.choice(['left', 'right'])}({self._value('Principal')})"

    def _intent(self):
        dice = self.dice
        who, text, rows, texts = map(self._value, FIELDS.values())
        options = [
            (1, self._retrieve()),
            (self.decides * (4 if "rows" in self.given else 1), f"decide write({rows}, {text})"),
            (1, f"emit render({rows})"),
            (3 if text != "none" else 0, f"emit keep({who}, {text})"),
            (3, f"emit post({who}, {text}, {rows})"),
            (2 * ("Picked" in self.actions), f"decide pick({rows})"),
            (3 * ("Ring" in self.actions), f"after 1s -> Ring({text}, {rows}) as bell"),
        ]
        message = f"Take({rows})" if "rows" in self.given else f"Hear({texts})"
        if self.role in ("strangers", "configuration"):
            options.append((7, f"send peer <- {message}"))
        elif self.role == "family":
            options.append((7, f"if n > 0 {{ signal aide -> {message} }}"))
        elif self.role == "channel" and text != "none":
            options.append((9, f"emit chat.reply(body: {text})"))
        intent = dice.weighted(*options)
        return f"if {rows}.count == 1 {{ {intent} }}" if rows != "none" and dice.chance(0.1) else intent
