"""What the machine models and the liveness obligations should hold."""

from collections.abc import Iterable, Iterator

from polynb.reference.artefacts.comparing import LOGIC, Described, line_of, logic, plain
from polynb.reference.expressions import Expressions
from polynb.reference.library import find_machine, library_machines
from polynb.reference.types import Data, Names, Slot, Union, Value, expect, only
from polynb.syntax import tree

PLAIN_TYPES = {"bool": "Bool", "int": "Int", "string": "String", "Conf": "Conf", "Items": "Items"}
SAFETY = {
    tree.Invariant: "invariant", tree.StepProperty: "step", tree.RejectProperty: "reject",
    tree.ComposeInvariant: "compose",
}  # fmt: skip


class Types:
    """Describes the types that one module writes. `title` is the module that its own types are named after."""

    def __init__(self, names: Names, title: str | None = None) -> None:
        self.names, self.title = names, title or names.name
        self._definitions = {node.name.text: node for node in names.declarations if isinstance(node, tree.TypeDef)}
        self._named: dict[str, Described] = {}

    def of(self, node: tree.Type) -> Described:
        match node:
            case tree.Range(low, high):
                return Described("Range", low=low, high=high)
            case tree.RefType(machine):
                return Described("Ref", machine=self.names.qualify(machine.text))
            case tree.MapType(key, value):
                return Described("Map", key=self.of(key), entry=self.of(value))
        return self.named(node.text)

    def named(self, dotted: str) -> Described:
        if dotted not in self._named:
            module, _, name = dotted.rpartition(".")
            self._named[dotted] = Types(self.names.modules[module]).named(name) if module else self._define(name)
        return self._named[dotted]

    def _define(self, name: str) -> Described:
        match self._definitions.get(name):
            case tree.EnumDef(_, constructors):
                return self._union(f"{self.title}.{name}", [(each.text, ()) for each in constructors])
            case tree.UnionDef(_, variants):
                return self._union(f"{self.title}.{name}", [(each.name.text, each.slots) for each in variants])
            case tree.RecordDef(_, slots) | tree.ClaimsDef(_, slots):
                return Described("Record", name=f"{self.title}.{name}", parts=self._parts(slots))
        if name in ("Tri", "Audience"):
            return self._union(name, [(each, ()) for each in expect(self.names.named(name), Union).variants])
        return Described(PLAIN_TYPES[name]) if name in PLAIN_TYPES else Described("Opaque", sort=name)

    def _union(self, name: str, variants: Iterable[tuple[str, Iterable[tree.Slot]]]) -> Described:
        constructors = [Described("Constructor", name=each, payload=self._parts(slots)) for each, slots in variants]
        return Described("Union", name=name, constructors=constructors)

    def _parts(self, slots: Iterable[tree.Slot]) -> list[Described]:
        return [Described("Part", name=slot.name.text, type=self.of(slot.type)) for slot in slots]


class Subject:
    """A written machine, a conversation, or a library machine such as `x.Route`, of the module `owner`."""

    def __init__(self, owner: Names, name: str) -> None:
        self.owner, self.name, self.qualified = owner, name, f"{owner.name}.{name}"
        self.names, self.node = find_machine(owner, name)
        self.library = self.names is not owner
        self.types = Types(self.names, f"std.{self.node.name.text.lower()}" if self.library else None)
        self.expressions = Expressions(self.names, self.node)

    def parameters(self, nodes: Iterable[tree.Param]) -> list[Described]:
        return [self.slot("Parameter", node) for node in nodes]

    def slot(self, kind: str, node: tree.Param | tree.Field, **more: Value) -> Described:
        [slot] = self.names.slots([node]).values()
        return Described(kind, name=node.name.text, type=self.types.of(node.type), check=_check(slot), **more)


def subjects_of(names: Names) -> list[Subject]:
    return [Subject(names, name) for name in [*names.machines, *library_machines(names)]]


def machine_model(subject: Subject) -> Described:
    node = subject.node
    handlers = {handler.action.text: handler for handler in only(tree.Handler, node.members)}
    declaration = library_machines(subject.owner)[subject.name] if subject.library else None
    return Described(
        "Machine",
        module=subject.owner.name,
        name=subject.name,
        service=node.service,
        version=plain(node.version),
        fields=[_field(subject, field) for field in node.fields],
        actions=[_action(subject, each, handlers.get(each.name.text)) for each in only(tree.Action, node.members)],
        terminal=logic(line_of(tree.Terminal, node.members)),
        guards=[Described("Guard", condition=LOGIC, reason=g.reason.value) for g in only(tree.Guard, node.members)],
        properties=safety_of(node.members),
        stands_for=declaration and f"{type(declaration).__name__.lower()}/{declaration.name.text}",
    )


def _check(slot: Slot) -> Described | None:
    if slot.domain is None:
        return None
    if isinstance(slot.domain, range):
        return Described(
            "Check", values=Described("Range", low=slot.domain[0], high=slot.domain[-1]), strict=slot.strict
        )
    return Described("Check", values=list(slot.domain), strict=slot.strict)


def _field(subject: Subject, node: tree.Field) -> Described:
    initial = subject.expressions.constant(node.initial, subject.expressions.fields[node.name.text].type)
    return subject.slot("Field", node, initial=initial, marker=node.mark)


def _action(subject: Subject, node: tree.Action, written: tree.Handler | None) -> Described:
    claims = subject.types.named(written.caller.claims.text) if written and written.caller else None
    handler = written and Described("Handler", body=LOGIC, claims=claims)
    return Described("Action", name=node.name.text, parameters=subject.parameters(node.params), handler=handler)


def _properties(members: Iterable[tree.Node]) -> list[tree.Property]:
    return [node for node in members if isinstance(node, tree.Property)]


def safety_of(members: Iterable[tree.Node]) -> list[Described]:
    found = []
    for node in _properties(members):
        name = node.name.text
        match node:
            case tree.Never():
                emits = Described("Emits", effect=node.effect.text)
                found.append(Described("Never", name=name, emits=emits, during=logic(node.condition)))
            case tree.PathProperty():
                found.append(Described("PathProperty", name=name, terms=LOGIC))
            case _ if type(node) in SAFETY:
                found.append(Described("Safety", name=name, kind=SAFETY[type(node)], body=LOGIC))
    return found


def liveness_of(sort: str, owner: str, members: Iterable[tree.Node]) -> Iterator[Data]:
    for position, node in enumerate(_properties(members)):
        if isinstance(node, tree.Liveness):
            fair = [[offer(one.target, one.starred) for one in group.members] for group in node.fairness]
            binder = next(([each.quantifier, LOGIC, each.domain.text] for each in node.binders), None)
            parts = {"name": node.name.text, "goal": LOGIC, "trigger": logic(node.trigger), "binder": binder}
            yield {sort: owner, "position": position, "property": Described("Liveness", fair=fair, **parts)}


def offer(target: tree.Name | tree.Input, each_input: bool = False) -> Described:
    if isinstance(target, tree.Name):
        return Described("Offer", action=target.text, group=None, index=None, each_input=each_input)
    index = target.index.value if isinstance(target.index, tree.Int) else None
    return Described("Offer", action=target.action.text, group=target.instance.text, index=index, each_input=each_input)
