"""Finds the declaration that a name stands for. Where that turns on a type, the compiler's answer is used."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from polynb.lsp.scopes import binders
from polynb.lsp.symbols import Symbol
from polynb.model.types import Record, Ref, Union
from polynb.syntax import tree
from polynb.syntax.tree.traversal import children, walk

Kind = TypeVar("Kind", bound=tree.Node)

_CALLED = ("effect", "decision")
_MEMBERS = ("field", "constructor", "slot", "action", *_CALLED, "machine", "type", "channel")
# The lines whose name is that of a declaration of the module, and the attribute that holds it.
_OF_THE_MODULE: dict[type[tree.Node], tuple[str, str]] = {
    tree.RouteLine: ("route", "route"),
    tree.BudgetLine: ("budget", "budget"),
    tree.PricesLine: ("budget", "budget"),
    tree.AudienceLine: ("audience", "audience"),
    tree.CredentialLine: ("credential", "credential"),
    tree.UsesLine: ("credential", "credential"),
    tree.RetrieveLine: ("source", "source"),
    tree.RememberLine: ("source", "source"),
    tree.Caller: ("claims", "type"),
}
_OF_A_PARAMETER = (
    tree.ToLine, tree.OneLine, tree.CitesLine, tree.EnvelopeLine, tree.UsesLine, tree.RememberLine, tree.Filter,
)  # fmt: skip


class Resolver:
    """`path` runs from the root of `module` to the name that is asked about."""

    def __init__(self, modules: Mapping[str, Symbol], module: Symbol, path: Sequence[tree.Node]) -> None:
        self._modules, self._module, self._path = modules, module, path
        self._types = module.unit.types
        self._declarations = [each for each in module.everything() if any(each.node is node for node in path)]
        self._machine = self._around("machine")

    def symbol(self) -> Symbol | None:
        leaf = self._path[-1]
        own = (each for each in self._declarations if each.kind != "handler")
        if declared := next((each for each in own if each.at == leaf.span), None):
            return declared
        match leaf:
            case tree.String():
                return self._quoted(leaf.value, self._path[-2])
            case tree.Primed():
                return _member(self._machine, leaf.text, "field")
            case tree.Name() if isinstance(dotted := self._path[-2], tree.Dotted):
                return self._dotted(dotted, dotted.parts.index(leaf) + 1, self._path[-3])
            case tree.Name():
                return self._named(leaf, self._path[-2], self._path[-3])
        return None

    def _named(self, name: tree.Name, parent: tree.Node, above: tree.Node) -> Symbol | None:
        text, machine = name.text, self._machine
        attribute, kind = _OF_THE_MODULE.get(type(parent), ("span", ""))
        if getattr(parent, attribute) is name:
            return self._module.member(text, kind)
        match parent:
            case tree.Handler():
                action = _member(machine, parent.action.text, "action")
                return action if name is parent.action else _member(action, text, "parameter")
            case tree.Write(field) | tree.WriteEntry(field) if field is name:
                return _member(machine, text, "field")
            case tree.Decide() | tree.Adjudicate():
                return _member(machine, text, "decision")
            case tree.Invocation():
                return _member(self._receiver(above), text, "action")
            case tree.Spawn():
                return _member(machine if name is parent.on_complete else self._receiver(parent), text, "action")
            case tree.Tag() if name is parent.name:
                return self._tag(text, tree.After if isinstance(above, tree.After | tree.Cancel) else tree.Spawn)
            case tree.Argument() if name is parent.name:
                return _member(self._callee(above), text, "parameter")
            case tree.Named() | tree.Part() if name is parent.name:
                return self._inside(self._filled(above), text, "slot", "field")
            case tree.Pair() if name is parent.key and isinstance(self._types.get(above.span), Record):
                return _member(self._type_of(above), text, "slot")
            case tree.Input():
                instance = _member(self._around("configuration"), parent.instance.text, "instance")
                return instance if name is parent.instance else self._inside(instance, text, "action")
            case tree.FairOne():
                return _member(machine, text, "action")
            case tree.Filter() if name is parent.key and isinstance(above, tree.RetrieveLine):
                return _member(self._module.member(above.source.text, "source"), text, "key")
            case _ if isinstance(parent, _OF_A_PARAMETER):
                return _member(self._around(*_CALLED, "source"), text, "parameter", "key")
            case tree.Tracker() | tree.Move() | tree.Block() if name is not getattr(parent, "condition", None):
                return _member(self._around("obligation"), text, "state")
            case tree.Attribute() if name is parent.name:
                return self._value(parent)
            case tree.Call() | tree.Channel() | tree.BindingLine() | tree.PrincipalLine() | tree.CapLine():
                return None
        return self._value(name)

    def _dotted(self, dotted: tree.Dotted, count: int, parent: tree.Node) -> Symbol | None:
        """What the first `count` parts mean."""
        first, names = dotted.parts[0], [part.text for part in dotted.parts]
        if isinstance(parent, tree.Module | tree.ScopesLine):
            return self._declarations[-1]
        if isinstance(parent, tree.UsesLine):
            return _member(self._module.member(parent.credential.text, "credential"), dotted.text, "scope")
        if isinstance(parent, tree.Emit | tree.Never) and len(names) > 1 and self._module.member(first.text, "channel"):
            return self._module.member(first.text, "channel")  # its effects are the library's
        if isinstance(parent, tree.Binder) and names[0] == "children":
            return self._tag(names[-1], tree.Spawn) if count > 1 else None
        if len(names) == 1:
            match parent:
                case tree.Emit() | tree.Never():
                    return _member(self._machine, first.text, *_CALLED)
                case tree.Part() if first.span in self._types:
                    return self._local(first.text)
                case tree.Case() | tree.Is() | tree.Construct() | tree.Part() | tree.Narrowing():
                    return self._constructor(first.text, self._subject(parent))
        if isinstance(parent, tree.Binder | tree.Never) and (instance := self._instance(first.text)):
            return instance if count == 1 else self._inside(instance, names[count - 1], *_CALLED)
        # A part of a module's dotted name leads to that module.
        prefixes = (".".join(names[:length]) for length in range(count, len(names) + 1))
        found = self._qualified(names[:count], local=not isinstance(parent, tree.Use))
        return found or _first(map(self._modules.get, prefixes))

    def _qualified(self, names: Sequence[str], *, local: bool = True) -> Symbol | None:
        found = self._module.member(names[0], "type", "machine", "channel") if local else None
        used = 1
        if found is None:
            used = max((n for n in range(1, len(names) + 1) if ".".join(names[:n]) in self._modules), default=0)
            found = self._modules.get(".".join(names[:used]))
        for name in names[used:]:
            found = _member(found, name, *_MEMBERS)
        return found

    def _value(self, node: tree.Node) -> Symbol | None:
        match node:
            case tree.Name():
                return self._bare(node)
            case tree.Index():
                return self._value(node.base)
            case tree.Call(tree.Name("machine"), [tree.Argument(_, tree.String(name))]):
                return self._qualified(name.split("."))
            case tree.Attribute(tree.Name("pre" | "post" | "parent"), name) if self._machine:
                return self._machine.member(name.text, "field")
            case tree.Attribute(tree.Name("children"), name) if self._machine:
                return self._tag(name.text, tree.Spawn)
            case tree.Attribute(base, name):
                if isinstance(self._types.get(base.span), Record):
                    return _member(self._type_of(base), name.text, "slot")
                return self._inside(self._value(base), name.text, *_MEMBERS) or self._qualified(_names_in(node))
        return None

    def _bare(self, name: tree.Name) -> Symbol | None:
        text, machine, parent = name.text, self._machine, self._path[-2]
        if isinstance(parent, tree.Compare | tree.In) and any(_names_in(each) == ["action"] for each in walk(parent)):
            return _member(machine, text, "action")
        return (
            self._local(text)
            or _member(self._around(*_CALLED, "policy"), text, "parameter", "variable")
            or _member(machine, text, "field")
            or self._instance(text)
            or _first(action.member(text, "parameter") for action in self._actions_spoken_of())
            or self._constructor(text, self._type_of(name))
            or _member(machine, text, "action", *_CALLED)
            or self._qualified([text])
            or self._tag(text, tree.Spawn)
        )

    def _local(self, text: str) -> Symbol | None:
        for name, form in binders(self._path):
            is_constructor = isinstance(form, tree.Part) and name.span not in self._types and self._constructor(text)
            if name.text != text or is_constructor:
                continue
            if isinstance(form, tree.Handler):
                declared = _member(_member(self._machine, form.action.text, "action"), text, "parameter")
                if declared:
                    return Symbol(text, "parameter", name.span, declared.node, declared.unit, declared.owner)
            return Symbol(text, "local", name.span, form, self._module.unit)
        return None

    def _actions_spoken_of(self) -> Iterator[Symbol]:
        """Those whose parameters can be read here: the ones that the handler, guard or property names come first."""
        if self._machine and isinstance(form := self._path[2], tree.Guard | tree.Handler | tree.Property):
            said = {each.text for each in walk(form) if isinstance(each, tree.Name)}
            actions = (each for each in self._machine.members if each.kind == "action")
            yield from sorted(actions, key=lambda action: action.name not in said)

    def _constructor(self, name: str, wanted: Symbol | None = None) -> Symbol | None:
        uses = [each.path.text for each in children(self._module.node) if isinstance(each, tree.Use)]
        used = (self._qualified(use.split("."), local=False) for use in uses)
        places = (wanted, self._module, *used)
        declared = (each for place in places if place for each in place.everything())
        return next((each for each in declared if each.name == name and each.kind in ("constructor", "audience")), None)

    def _subject(self, form: tree.Node) -> Symbol | None:
        """The type whose constructor `form` names, if it is known."""
        match form:
            case tree.Is():
                return self._type_of(form.value)
            case tree.Case() if match := self._innermost(tree.Match):
                return self._type_of(match.value)
            case tree.Part() if case := self._innermost(tree.Case):
                return self._declared_type(_member(self._filled(case), form.name.text, "slot"))
            case tree.Narrowing():
                return self._declared_type(self._declarations[-1])
        return self._type_of(form)

    def _filled(self, form: tree.Node) -> Symbol | None:
        """The constructor or instance whose fields `form` gives."""
        if isinstance(form, tree.Construct | tree.Case):
            return self._dotted(form.constructor, len(form.constructor.parts), form)
        return self._around("instance")

    def _callee(self, form: tree.Node) -> Symbol | None:
        match form:
            case tree.Emit() | tree.Never():
                return self._dotted(form.effect, len(form.effect.parts), form)
            case tree.Decide():
                return _member(self._machine, form.decision.text, "decision")
            case tree.Invocation():
                return _member(self._receiver(self._path[-4]), form.action.text, "action")
            case tree.Call(_, [tree.Argument(None, tree.Name(called)), *_]):
                return _member(self._machine, called, *_CALLED, "action")
        return None

    def _receiver(self, statement: tree.Node) -> Symbol | None:
        match statement:
            case tree.Send():
                return self._type_of(statement.receiver)
            case tree.Spawn():
                return self._qualified(_names_in(statement.machine))
            case tree.Signal():
                child = self._tag(statement.tag.name.text, tree.Spawn)
                return self._receiver(child.node) if child else None
        return self._machine

    def _inside(self, outer: Symbol | None, name: str, *kinds: str) -> Symbol | None:
        """An instance, a child and a name that ranges over them all have the members of their machine."""
        match outer and outer.node:
            case tree.Instance(machine=machine) | tree.Spawn(machine=machine):
                outer = self._qualified(_names_in(machine))
            case tree.Binder(domain=domain) as binder:
                return self._inside(self._dotted(domain, len(domain.parts), binder), name, *kinds)
        return _member(outer, name, *kinds)

    def _tag(self, name: str, form: type[tree.After] | type[tree.Spawn]) -> Symbol | None:
        for each in walk(self._machine.node) if self._machine else ():
            if isinstance(each, form) and each.tag.name.text == name:
                kind = "timer" if form is tree.After else "child"
                return Symbol(name, kind, each.tag.name.span, each, self._module.unit, self._machine)
        return None

    def _quoted(self, text: str, parent: tree.Node) -> Symbol | None:
        everything = [each for module in self._modules.values() for each in module.everything()]
        if isinstance(parent, tree.Policy | tree.Instance):
            other = tree.Instance if isinstance(parent, tree.Policy) else tree.Policy
            mates = (e for e in everything if isinstance(e.node, other) and e.node.scope and e.node.scope.value == text)
            return (self._qualified(text.split("."), local=False) if other is tree.Instance else None) or _first(mates)
        if isinstance(parent, tree.Argument) and isinstance(call := self._path[-3], tree.Call):
            return self._value(call)
        if self._around("policy") and isinstance(parent, tree.Compare | tree.In):
            for effect in (each for each in everything if each.kind == "effect"):
                if any(isinstance(line, tree.KindLine) and line.kind.value == text for line in walk(effect.node)):
                    return effect
        return None

    def _type_of(self, node: tree.Node) -> Symbol | None:
        match self._types.get(node.span):
            case Union(name=name) | Record(name=name) | Ref(machine=name):
                return self._qualified(name.split("."), local=False)
        return None

    def _declared_type(self, typed: Symbol | None) -> Symbol | None:
        written = getattr(typed.node, "type", None) if typed else None
        return self._qualified(_names_in(written)) if isinstance(written, tree.Dotted) else None

    def _instance(self, name: str) -> Symbol | None:
        return _member(self._around("configuration"), name, "instance")

    def _around(self, *kinds: str) -> Symbol | None:
        return next((each for each in self._declarations if each.kind in kinds), None)

    def _innermost(self, kind: type[Kind]) -> Kind | None:
        return next((each for each in reversed(self._path) if isinstance(each, kind)), None)


def _member(owner: Symbol | None, name: str, *kinds: str) -> Symbol | None:
    return owner.member(name, *kinds) if owner else None


def _first(symbols: Iterable[Symbol | None]) -> Symbol | None:
    return next(filter(None, symbols), None)


def _names_in(node: tree.Node) -> list[str]:
    return [each.text for each in walk(node) if isinstance(each, tree.Name)]
