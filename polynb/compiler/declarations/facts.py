"""What the policies of one scope can read, and which strings mean something there."""

from collections.abc import Collection, Iterable, Sequence

from polynb.compiler.declarations.labels import LABELS
from polynb.compiler.library import CHANNEL_KINDS, declare_conversation
from polynb.compiler.names import find_machine
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.compiler.types import BOOL, INVALID
from polynb.model.types import Conf, Int, Part, Record, String, Type, Union
from polynb.syntax import tree

LABEL_SET: Type = Union("a set of labels", ())
_GROUP = "a group of facts"
_SCOPED = (tree.Channel, tree.Route, tree.Budget, tree.Credential)
_LIBRARY_MACHINES = {tree.Channel: "Conversation", tree.Route: "Route", tree.Budget: "Budget", tree.Credential: "Grant"}


def is_group(type_: Type) -> bool:
    return isinstance(type_, Record) and type_.name == _GROUP


def _group(strings: str = "", **others: Type) -> Record:
    parts = dict.fromkeys(strings.split(), String()) | others
    return Record(_GROUP, tuple(Part(name, type_) for name, type_ in parts.items()))


class Program:
    """The modules that are checked together. Unless it is `known`, a policy may name what is not in sight."""

    def __init__(self, modules: Sequence[ModuleScope], *, complete: bool) -> None:
        self.modules = modules
        self.machines = {machine.qualified: machine for module in modules for machine in module.machines.values()}
        self.known = complete and bool(self.machines)
        self.scopes = {module.name: list(module.machines.values()) for module in modules if module.machines}
        self.library_machines: set[str] = set()
        self.conversations: dict[str, MachineScope] = {}
        self.kinds: set[str] = set()
        for module in modules:
            for declaration in module.tree.declarations:
                self._add(module, declaration)
        for machine in self.machines.values():
            self.kinds |= {effect.kind for effect in machine.lowered_effects.values()}
            self.kinds |= {f"{prefix}.{name}" for name in machine.decisions for prefix in ("decision", "outcome")}

    def _add(self, module: ModuleScope, declaration: tree.Declaration) -> None:
        if isinstance(declaration, _SCOPED):
            name = declaration.name.text
            self.scopes.setdefault(f"{module.name}.{name}", [])
            self.library_machines.add(f"{module.name}.{name}.{_LIBRARY_MACHINES[type(declaration)]}")
            if isinstance(declaration, tree.Channel):
                self.kinds.add(f"channel.{name}.send")
                if declaration.kind.text in CHANNEL_KINDS:
                    conversation = declare_conversation(module, declaration)
                    self.conversations[conversation.qualified] = conversation
            elif isinstance(declaration, tree.Route):
                self.kinds.add(f"route.{name}.call")
        elif isinstance(declaration, tree.Configuration):
            for line in declaration.lines:
                if isinstance(line, tree.Instance) and line.scope:
                    # The configuration's own check reports a machine that is missing.
                    machine = find_machine(module, line.machine, Reporter(module.name))
                    self.scopes.setdefault(line.scope.value, []).extend([machine] if machine else [])

    def vocabulary(self, fact: tuple[str, ...]) -> tuple[str, Collection[str]] | None:
        """The noun for the strings that `fact` can hold, and all of them; None if it can hold any."""
        match fact:
            case ("proposal", "kind"):
                return "kind of proposal", ("effect", "send")
            case ("effect", "class"):
                return "class", ("none", "reversible", "compensable", "irreversible")
            case ("effect", "labels"):
                return "label", LABELS
            case ("effect", "kind") if self.known:
                return "effect kind", self.kinds
            case ("effect", "machine") | ("send", "to") if self.known:
                return "machine", {*self.machines, *self.library_machines}
            case ("effect", "taint" | "items", "class") if self.known:
                return "audience class", {
                    name for each in self.modules if each.audience for name in each.audience.names
                }
        return None

    def facts(self, scope: str) -> dict[str, Type]:
        """The type of each name that a fact can start with."""
        claims = self._claims(scope)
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
            "lineage": _group("intent", origin=claims),
        }

    def _claims(self, scope: str) -> Type:
        """A chain of steps can start in any module, so all claims count, but the scope's own have the last word."""
        if not self.known:
            return INVALID
        own = [machine.module for machine in self.scopes.get(scope, ())]
        fields = _claim_fields(self.modules) | _claim_fields(own)
        for conversation in self.conversations.values():
            fields = _claim_fields([conversation.module]) | fields
        return Record(_GROUP, tuple(Part(name, type_) for name, type_ in fields.items()))

    def deciders(self, scope: str, decision: str) -> list[MachineScope]:
        """The machines that have this decision: those of the scope, or else any."""
        own = [machine for machine in self.scopes.get(scope, ()) if decision in machine.decisions]
        return own or [machine for machine in self.machines.values() if decision in machine.decisions]


def state_facts(machine: MachineScope) -> Type:
    return Record(_GROUP, tuple(Part(name, field.type) for name, field in machine.fields.items()))


def decision_facts(answers: Iterable[Type]) -> Type:
    answer = _agreed(answers)
    certainty: Type = INVALID if answer is INVALID else Conf()
    if isinstance(answer, Record):
        certainty = Record(_GROUP, tuple(Part(part.name, Conf()) for part in answer.parts))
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


def _agreed(types: Iterable[Type]) -> Type:
    """The one type among `types`. Where they differ, any use may be right for one of them, so all are let through."""
    first, *rest = types
    return first if all(other == first for other in rest) else INVALID
