"""What the policies of one scope can read, and which strings mean something there."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from polynb.compiler.declarations.labels import LABELS
from polynb.compiler.library import CHANNEL_KINDS, declare_conversation
from polynb.compiler.names import find_machine
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.compiler.types import BOOL, INVALID, is_enum, is_integer
from polynb.model.machines import Effect
from polynb.model.proposals import WORDS, services_used
from polynb.model.types import Conf, Int, Part, Range, Record, String, Type, Union
from polynb.model.walk import parts_of
from polynb.syntax import tree

LABEL_SET: Type = Union("a set of labels", ())
# The type of a fact whose declarations disagree past mending.
DISPUTED: Type = Union("<disputed>", ())
EITHER = " or "
_GROUP = "a group of facts"
_SCOPED = (tree.Channel, tree.Route, tree.Budget, tree.Credential)
_LIBRARY_MACHINES = {tree.Channel: "Conversation", tree.Route: "Route", tree.Budget: "Budget", tree.Credential: "Grant"}
_NOUNS = {
    "proposal.kind": "kind of proposal",
    "effect.kind": "effect kind",
    "effect.class": "class",
    "effect.machine": "machine",
    "effect.labels": "label",
    "effect.taint.class": "audience class",
    "effect.items.class": "audience class",
    "effect.items.provenance": "provenance",
    "effect.credential.name": "credential",
    "effect.credential.grantState": "state of a grant",
    "effect.route.route": "route",
    "effect.route.tier": "tier",
    "effect.budget.budget": "budget",
    "effect.channel.name": "channel",
    "effect.channel.kind": "kind of channel",
    "effect.channel.messageKind": "kind of message",
    "effect.channel.recipientClass": "class of recipient",
    "send.to": "machine",
    "send.action": "action",
    "send.scope": "scope",
    "lineage.intent": "action",
}


def is_group(type_: Type) -> bool:
    return isinstance(type_, Record) and type_.name == _GROUP


def _group(strings: str = "", /, **others: Type) -> Record:
    parts = dict.fromkeys(strings.split(), String()) | others
    return Record(_GROUP, tuple(Part(name, type_) for name, type_ in parts.items()))


class Program:
    """The modules that are checked together. Unless it is `known`, a policy may name what is not in sight."""

    def __init__(self, modules: Sequence[ModuleScope], *, complete: bool) -> None:
        self.modules = modules
        self.machines = {machine.qualified: machine for module in modules for machine in module.machines.values()}
        self.known = complete and bool(self.machines)
        self.scopes = {module.name: list(module.machines.values()) for module in modules if module.machines}
        self.conversations: dict[str, MachineScope] = {}
        self._services: set[str] = set()  # the scopes of channels, routes, budgets and credentials
        self._words: dict[str, set[str]] = {noun: set() for noun in _NOUNS.values()}
        for module in modules:
            self._words["audience class"].update(module.audience.names if module.audience else ())
            for declaration in module.tree.declarations:
                self._add(module, declaration)
        for machines in self.scopes.values():
            for machine in machines:  # it grows, since a child has its parent's scope
                machines += dict.fromkeys(child for child, _ in machine.children.values() if child not in machines)
        kinds = self._words["effect kind"]
        for machine in self.machines.values():
            kinds |= {effect.kind for effect in machine.lowered_effects.values()}
            kinds |= {f"{prefix}.{name}" for name in machine.decisions for prefix in ("decision", "outcome")}
        self._words["machine"].update(self.machines)
        self._words["scope"].update(self.scopes)
        self._listed = {
            f'machine("{machine.qualified}").{name}': field.check.values
            for machine in self.machines.values()
            for name, field in machine.fields.items()
            if field.check and field.check.strict and isinstance(field.check.values, tuple)
        }

    def _add(self, module: ModuleScope, declaration: tree.Declaration) -> None:
        words = self._words
        if isinstance(declaration, _SCOPED):
            name = declaration.name.text
            self.scopes.setdefault(f"{module.name}.{name}", []).extend(module.machines.values())
            self._services.add(f"{module.name}.{name}")
            words["machine"].add(f"{module.name}.{name}.{_LIBRARY_MACHINES[type(declaration)]}")
            words[type(declaration).__name__.lower()].add(name)
            if isinstance(declaration, tree.Channel):
                words["effect kind"].add(f"channel.{name}.send")
                words["kind of channel"].add(declaration.kind.text)
                if declaration.kind.text in CHANNEL_KINDS:
                    conversation = declare_conversation(module, declaration)
                    self.conversations[conversation.qualified] = conversation
                    if (kind := conversation.effects["send"].parameter("kind")) and isinstance(kind.type, Union):
                        words["kind of message"].update(kind.type.names)
            elif isinstance(declaration, tree.Route):
                words["effect kind"].add(f"route.{name}.call")
                words["tier"].update(line.name.text for line in declaration.lines if isinstance(line, tree.TierLine))
        elif isinstance(declaration, tree.Configuration):
            for line in declaration.lines:
                if isinstance(line, tree.Instance) and line.scope:
                    # The configuration's own check reports a machine that is missing.
                    machine = find_machine(module, line.machine, Reporter(module.name))
                    self.scopes.setdefault(line.scope.value, []).extend([machine] if machine else [])

    def vocabulary(self, key: str) -> tuple[str, Collection[str]] | None:
        """The noun for the strings that a fact can hold, and all of them; None if it can hold any."""
        if key in WORDS or key == "effect.labels":
            return _NOUNS[key], WORDS.get(key, LABELS)
        if key in self._listed:
            return "value of this field", self._listed[key]
        if key not in _NOUNS or not self.known:
            return None
        if _NOUNS[key] != "action":
            return _NOUNS[key], self._words[_NOUNS[key]]
        actions = [(name, each) for name, its in (self.machines | self.conversations).items() for each in its.actions]
        return "action", {action if key == "send.action" else f"{name}.{action}" for name, action in actions}

    def governed(self, scope: str) -> Iterator[tuple[MachineScope, Effect]]:
        """The written effects and decisions that cross the gate of `scope`."""
        for machine in self.scopes.get(scope, ()):
            routes = {each.name.text: each for each in machine.module.declared(tree.Route)}
            for effect in (*machine.lowered_effects.values(), *machine.lowered_decisions.values()):
                used = services_used(effect)
                if effect.asks and (route := routes.get(effect.asks.route or "")):
                    used += [line.budget.text for line in route.lines if isinstance(line, tree.BudgetLine)]
                if scope not in self._services or scope in (f"{machine.module.name}.{name}" for name in used):
                    yield machine, effect

    def facts(self, scope: str) -> dict[str, Type]:
        """The type of each name that a fact can start with."""
        return root_facts(*self._claims(scope))

    def _claims(self, scope: str) -> tuple[Type, Type]:
        """Those of a step, where the scope's own come first, and those of a chain, which can start in any module."""
        if not self.known:
            return INVALID, INVALID
        senders = [conversation.module for conversation in self.conversations.values()]
        everywhere = _claim_fields([*self.modules, *senders])
        own = _claim_fields([*(machine.module for machine in self.scopes.get(scope, ())), *senders])
        settled = {name: own.get(name, type_) if type_ is DISPUTED else type_ for name, type_ in everywhere.items()}
        return _group("", **(everywhere | own)), _group("", **settled)

    def deciders(self, scope: str, decision: str) -> list[MachineScope]:
        """The machines that have this decision: those of the scope, or else any."""
        own = [machine for machine in self.scopes.get(scope, ()) if decision in machine.decisions]
        return own or [machine for machine in self.machines.values() if decision in machine.decisions]


def root_facts(claims: Type, origin: Type) -> dict[str, Type]:
    return {
        "proposal": _group("kind"),
        "effect": _group(
            "kind class machine",
            labels=LABEL_SET,
            taint=_group("class"),
            items=_group("class provenance", count=Int(), age=Int()),
            credential=_group("name grantState"),
            route=_group("route tier"),
            budget=_group("budget"),
            channel=_group("name kind messageKind recipient recipientClass"),
        ),
        "send": _group("to action scope"),
        "step": _group(claims=claims, mandate=_group("delegate delegator")),
        "lineage": _group("intent", origin=origin),
    }


def state_facts(machine: MachineScope) -> Type:
    return Record(_GROUP, tuple(Part(name, field.type) for name, field in machine.fields.items()))


def decision_facts(answers: Sequence[Type]) -> Type:
    answer = _agreed(answers)
    certainty = _agreed(
        [_group(**dict.fromkeys(parts_of(each), Conf())) if isinstance(each, Record) else Conf() for each in answers]
    )
    if any(each is INVALID for each in answers):
        answer = certainty = INVALID
    return _group(
        taken=BOOL,
        answer=answer,
        conf=certainty,
        margin=certainty,
        model=_group("id reported"),
        calibration=_group("fittedFor"),
    )


def _claim_fields(modules: Iterable[ModuleScope]) -> dict[str, Type]:
    types: dict[str, list[Type]] = {}
    for module in dict.fromkeys(modules):
        for definition in module.declared(tree.ClaimsDef):
            claims = module.types.get(definition.name.text)
            for part in claims.parts if isinstance(claims, Record) else ():
                types.setdefault(part.name, []).append(part.type)
    return {name: _agreed(each) for name, each in types.items()}


def _agreed(types: Sequence[Type]) -> Type:
    """A type that has the values of all of `types`."""
    first = types[0]
    if all(other == first for other in types):
        return first
    if any(each is INVALID for each in types):
        return INVALID
    if all(map(is_integer, types)):
        ranges = [each for each in types if isinstance(each, Range)]
        hull = Range(min((each.low for each in ranges), default=0), max((each.high for each in ranges), default=0))
        return hull if len(ranges) == len(types) else Int()
    if len(enums := list(filter(is_enum, types))) == len(types):
        constructors = dict.fromkeys(constructor for each in enums for constructor in each.constructors)
        return Union(EITHER.join(dict.fromkeys(each.name for each in enums)), tuple(constructors))
    records = [parts_of(each) for each in types if isinstance(each, Record)]
    if isinstance(first, Record) and len(records) == len(types) and len({frozenset(each) for each in records}) == 1:
        return Record(first.name, tuple(Part(name, _agreed([each[name] for each in records])) for name in records[0]))
    return DISPUTED
