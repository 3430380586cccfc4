"""Whole programs. One seed always gives one text."""

from hypothesis import strategies as st
from msgspec import Struct

from tests.generated.dice import Dice
from tests.generated.expressions import Place, Scope
from tests.generated.handlers import Handlers, indent
from tests.generated.intents import Intents
from tests.generated.outline import attach, outline_machine
from tests.generated.properties import Properties
from tests.generated.requests import add_decision, add_effect, add_retrieval
from tests.generated.shapes import Opaque, members
from tests.generated.vocabulary import Vocabulary

MODULE = "sample"
MOST_TRANSITIONS = 20_000  # as estimated from the declared types
MOST_STATES = 5_000  # for a search of several instances, whose size is not estimated


class Sample(Struct, frozen=True):
    seed: int
    text: str
    representatives: int | None = None
    max_states: int | None = None


def well_typed_programs():
    return st.integers(0, 2**32).map(program_from_seed)


def program_from_seed(seed):
    dice = Dice(seed)
    while True:
        vocabulary, machines = _outline_module(dice)
        if all(machine.transitions <= MOST_TRANSITIONS for machine in machines):
            break
    bodies = ["\n".join(_machine(dice, machine, machines)) for machine in machines]
    parts = [*vocabulary.declarations, *bodies]
    opaque = any(isinstance(slot.shape, Opaque) for slot in machines[0].fields)
    representatives = dice.choice([1, 1, 1, 3]) if dice.chance(0.5 if opaque and dice.careful else 0.06) else None
    return assemble(dice, seed, parts, representatives, MOST_STATES if machines[0].children else None)


def assemble(dice, seed, parts, representatives, max_states):
    flags = {"--representatives": representatives, "--max-states": max_states}
    options = " ".join(f"{flag} {value}" for flag, value in flags.items() if value)
    header = [f"// seed: {seed}", *[f"// options: {options}"] * bool(options), f"module {MODULE}"]
    lines = [*header, *(dice.shuffled(parts) if dice.chance(0.2) else parts)]
    return Sample(seed, "\n".join(lines) + "\n", representatives, max_states)


def _outline_module(dice):
    names = ["Main", "Peer"] if dice.chance(0.2) else ["Main"]
    vocabulary = Vocabulary(dice, names)
    main = outline_machine(vocabulary, "Main", dice.choice([20, 60, 120, 250, 500]))
    peers = [outline_machine(vocabulary, name, dice.choice([4, 10])) for name in names[1:]]
    for _ in range(dice.weighted((4, 0), (4, 1), (2, 2))):
        add_effect(vocabulary, main)
    if vocabulary.has_source:
        add_retrieval(vocabulary, main)
    if peers and dice.chance(0.35):
        attach(vocabulary, main, peers[0])
    elif dice.chance(0.25 if main.effects else 0.05):
        for _ in range(dice.weighted((6, 1), (1, 2))):
            add_decision(vocabulary, main)
    return vocabulary, [main, *peers]


def _machine(dice, machine, machines):
    handlers = Handlers(dice, machine, Intents(dice, machine, machines))
    blocks = [handlers.handler(action) for action in machine.actions if action.handled]
    properties = Properties(dice, machine, handlers.requirements)
    blocks += [request.lines for request in machine.effects + machine.decisions]
    blocks += [[properties.guard()] for _ in range(dice.weighted((14, 0), (5, 1), (1, 2)))]
    blocks += [[properties.any()] for _ in range(dice.randint(0, 2) if dice.careful else dice.randint(1, 5))]
    blocks += [[action.text] for action in machine.actions]
    ending = dice.weighted((4, "terminal"), (5 if dice.careful else 2, "service"), (2, "neither"))
    if ending == "terminal":
        blocks.append([f"terminal {_terminal(dice, machine.control)}"])
    fields = [
        f"{slot.text} = {machine.initial[slot.name]}{dice.weighted((18, ''), (1, ' internal'), (1, ' derived'))}"
        for slot in machine.fields
    ]
    members_ = [line for block in (dice.shuffled(blocks) if dice.chance(0.3) else blocks) for line in block]
    body = [*["version 2"] * dice.chance(0.05), "state {", *indent(fields), "}", *members_]
    return [f"{'service ' * (ending == 'service')}machine {machine.name} {{", *indent(body), "}"]


def _terminal(dice, control):
    place = Place(control.name, control.shape)
    return Scope(dice, [place]).test(place) if dice.chance(0.1) else f"{control.name} == {members(control.shape)[-1]}"
