"""Declares a machine's effects and decisions, with their outcomes."""

from tests.generated.outline import Action, Request
from tests.generated.shapes import (
    BOOL,
    CONTENT,
    INT,
    ITEMS,
    PRINCIPAL,
    STRING,
    TRI,
    Compared,
    Range,
    Record,
    Slot,
    members,
)

KEYED = 'idempotent header "Idempotency-Key" window'
SAFE_RETRIES = (
    ["retry { attempts 1 }"],
    [f"{KEYED} 24h"],
    [f"{KEYED} 157500ms"],
    ["retry { attempts 3, base 10s, timeout 10s }", f"{KEYED} 1m"],
    ["retry { attempts 20, base 1m }", f"{KEYED} 7d"],
)
UNSAFE_RETRIES = (
    [],
    ["retry { attempts 2, timeout 1s }"],
    [f"{KEYED} 157s"],
    ["retry { attempts 3, base 10001ms, timeout 10s }", f"{KEYED} 1m"],
    ['idempotent by nature "it sets a value"'],
)


def add_effect(vocabulary, machine):
    dice = vocabulary.dice
    name = dice.name("e")
    params = _parameters(vocabulary, machine)
    if dice.chance(0.12):
        clause, domain = dice.choice([("check 1..40", ("1", "40")), ("check { 3, 0, 41 }", ("3", "0", "41"))])
        params += (Slot(dice.name("q"), INT, clause + dice.choice(["", " strict", " disclosed"]), domain),)
    kind = f"{machine.name.lower()}.{dice.numbered('k')}" if dice.chance(0.6) else name
    lines = [f'kind "{kind}"'] * (kind != name)
    risk = dice.weighted((1, None), (1, "none"), (1, "reversible"), (2, "compensable"), (4, "irreversible"))
    if risk:
        lines.append(f"class {risk}")
    if risk and dice.chance(0.4):
        lines += ["labels { egress:external }", 'targets { egress: "https://shop.example/orders" }']
    elif dice.chance(0.9):
        lines.append("labels { write:store }")
    if risk == "irreversible" or dice.chance(0.2):
        lines += dice.choice(UNSAFE_RETRIES if dice.slips(0.5) else SAFE_RETRIES)
    lines += [f"one {param.name}" for param in params if param.shape == ITEMS and dice.chance(0.7)][:1]
    if machine.callable and dice.chance(0.6):
        lines += [_outcome(dice, word, machine) for word in dice.some(["ok", "failed", "exhausted"], 3)]
    twin = kind != name and dice.chance(0.1)
    for each in [name, dice.name("e")] if twin else [name]:
        machine.effects.append(_request("effect", each, kind, params, dice.shuffled(lines)))
        machine.effects[-1].shares_kind = twin


def add_retrieval(vocabulary, machine):
    dice = vocabulary.dice
    name = dice.name("e")
    found = Action(dice.name("Found"), (Slot(dice.name("p"), ITEMS),), role="retrieved")
    params = (Slot("who", PRINCIPAL),) * vocabulary.owned_source
    lines = [
        f"retrieve archive {'where owner == who ' * len(params)}limit {dice.randint(1, 3)}",
        f"ok(r) -> {found.name}(r.items)",
    ]
    machine.actions.append(found)
    machine.effects.append(_request("effect", name, "source.archive.retrieve", params, lines))


def add_decision(vocabulary, machine):
    dice = vocabulary.dice
    name = dice.name("d")
    answer = dice.weighted(
        (3, lambda: vocabulary.enum(dice.randint(2, 3))),
        (2, lambda: BOOL),
        (1, lambda: Range(1, 3)),
        (1, lambda: TRI),
        (0.5, lambda: CONTENT),
        (1, lambda: vocabulary.record([Slot(dice.name("x"), BOOL), Slot(dice.name("x"), Range(0, 1))])),
    )()
    parts = [(f".{slot.name}", slot.shape) for slot in answer.slots] if isinstance(answer, Record) else [("", answer)]
    filled = [(Slot(dice.name("p"), shape), f"r.answer{part}") for part, shape in parts]
    for reading, likelihood in [("conf", 0.85), ("margin", 0.2)]:
        if dice.chance(likelihood):
            filled.append((vocabulary.confidence(), f"r.{reading}{parts[0][0]}"))
    if dice.chance(0.2):
        fixed = dice.choice([Slot(dice.name("p"), BOOL), vocabulary.wide_parameter()])
        filled.append((fixed, BOOL.constant(dice) if fixed.shape == BOOL else "7"))
    filled = dice.shuffled(filled)
    answered = Action(dice.name("Answer"), tuple(slot for slot, _ in filled), role="answer")
    undecided = Action(dice.name("Undecided"), role="undecided")
    lines = [
        'provider "small"',
        "labels { egress:external }",
        "timeout 3s",
        f"ok(r) -> {answered.name}({', '.join(f'{slot.name}: {reply}' for slot, reply in filled)})",
        f"failed -> {undecided.name}()",
        *["band 0.3..0.7"] * (answer == TRI),
    ]
    params = _parameters(vocabulary, machine)
    machine.actions += [answered, undecided]
    machine.decisions.append(
        _request("decision", name, f"decision.{name}", params, dice.shuffled(lines), f" -> {answer.text}")
    )


def _request(word, name, kind, params, lines, answer=""):
    head = f"{word} {name}({', '.join(param.text for param in params)}){answer} {{"
    return Request(name, kind, params, [head, *(f"  {line}" for line in lines), "}"])


def _parameters(vocabulary, machine):
    dice = vocabulary.dice
    slots = [*machine.fields, *(param for action in machine.actions for param in action.params)]
    at_hand = [slot.shape for slot in slots if not isinstance(slot.shape, Compared) and slot.name != "childState"]
    shapes = [*at_hand, *[ITEMS] * 12 * (ITEMS in at_hand), INT, STRING, Range(0, 90), Range(2, 40), Range(0, 2)]
    return tuple(Slot(dice.name("q"), dice.choice(shapes)) for _ in range(dice.weighted((3, 0), (4, 1), (2, 2))))


def _outcome(dice, word, machine):
    action = dice.choice(machine.callable)
    from_reply = [param for param in action.params if not (members(param.shape) or param.domain)]
    if word == "ok" and (from_reply or dice.chance(0.5)):
        return f"ok(r) -> {action.name}({', '.join(f'{param.name}: r.{param.name}' for param in action.params)})"
    if from_reply:
        bare = [action for action in machine.callable if not action.params]
        return f"{word} -> {dice.choice(bare).name}()" if bare else ""
    return f"{word} -> {action.name}({', '.join(param.constant(dice) for param in action.params)})"
