"""What is known inside one machine, and inside one of its methods."""

import ast
import copy

from msgspec import Struct

from polynb.diagnostics import did_you_mean
from polynb.embed.annotations import Type
from polynb.embed.marks import Located, Outside
from polynb.embed.names import Names, own_name

UNKNOWN = Type("")
_MOST_REPEATED = 200_000  # characters, with their marks


class Method(Struct, frozen=True):
    """`kind` is its decorator's name. `hidden` are the members above it, which its decorator and annotations see."""

    node: ast.FunctionDef
    kind: str
    decorator: ast.expr
    hidden: frozenset[str]


class Members:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.fields: dict[str, Type] = {}
        self.children: dict[str, Type] = {}
        self.methods: dict[str, Method] = {}
        self._repeated = 0

    def spend(self, at: Located, text: str) -> None:
        """Counts text that is written out once for each use, which a few lines could make endless."""
        self._repeated += len(text)
        if self._repeated > _MOST_REPEATED:
            raise Outside(at, "written out in full, this is too long", "use a smaller range, or fewer @property reads")

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, method in self.methods.items() if method.kind in kinds]


class Write(Struct, frozen=True):
    """`key` is the poly text of a map entry's key, if that is a constant or a loop's variable."""

    field: str
    line: int
    key: str | None = None
    in_other_rounds: bool = False  # of the loop that is being read


class Scope:
    def __init__(self, members: Members, method: Method | None = None) -> None:
        self.members, self.names, self.mark = members, members.names, members.names.mark
        self.kind = method.kind if method else ""
        self.locals: dict[str, Type] = {}
        self.counters: set[str] = set()
        self.writes: list[Write] = []
        # In Python a name that is bound anywhere in a function is local to all of it.
        self.hidden = _bound_in(method.node) if method else set()
        self.post = False
        self._within: tuple[Method, ...] = ()

    def inside(self, method: Method, at: Located) -> "Scope":
        """For a @property that is written out here: it sees this step's writes, and none of this method's names."""
        if method in self._within:
            raise Outside(at, f"`{method.node.name}` is defined by itself", "write it in terms of fields")
        inner = copy.copy(self)
        inner.locals, inner.post, inner._within = {}, False, (*self._within, method)
        inner.hidden = self.hidden | _bound_in(method.node)
        return inner

    def bind(self, name: str, at: Located, type: Type = UNKNOWN) -> str:
        if name in self.locals:
            raise Outside(at, f"`{name}` already has a value, and a poly name never changes", "use a new name")
        self.locals[own_name(name, at)] = type
        return self.mark(at, name)

    def member(self, node: ast.expr, *kinds: str) -> str:
        """The name of the method in `self.name`."""
        known, what = self.members.of_kind(*kinds), " or ".join(f"@{kind}" for kind in kinds)
        name = of_self(node)
        if name not in known:
            hint = did_you_mean(name, known) or f"write `self.NAME`, where NAME is marked {what}"
            raise Outside(node, f"`{ast.unparse(node):.60}` is no {what} of this machine", hint)
        return self.mark(node, name)

    def require_unwritten(self, node: ast.expr, field: str, key: str | None = None) -> None:
        """Poly reads the state before the step, where Python would read what was just written."""
        for write in self.writes:
            if write.field == field and not self._apart(write, key):
                message = f"`self.{field}` is read after line {write.line} may have written it"
                hint = "a step reads only the state before it: put the value in a local first, and use that"
                raise Outside(node, message, hint)

    def _apart(self, write: Write, key: str | None) -> bool:
        if key is None or write.key is None:
            return False
        if write.in_other_rounds and key in self.counters:
            return key == write.key and len(self.counters) == 1
        return key != write.key and key not in self.hidden and write.key not in self.hidden


def of_self(node: ast.expr) -> str:
    match node:
        case ast.Attribute(ast.Name("self"), name):
            return name
    return ""


def _bound_in(function: ast.FunctionDef) -> set[str]:
    bound = set()
    for node in ast.walk(function):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.MatchAs(_, str(name)):
                bound.add(name)
    return bound
