"""Reads the host types as Python source, without running them, and compares what each name stands for."""

import ast
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from polynb.reference.types import Data

Shape = frozenset[Hashable]  # The alternatives of a type, with every name spelt out.
Machine = tuple[Data, Sequence[Data]]  # Its model, and its effects and decisions.
BUILTINS = {"Bool": "bool", "Int": "int", "Range": "int", "Conf": "int", "String": "str"}
IMPORTS = {"Literal", "TypeAlias", "TypedDict"}


def host_type_differences(module: str, machines: Sequence[Machine], files: dict[str, bytes]) -> list[str]:
    """Takes this module's file out of `files`. Two modules may want one name, and either may gain a `_`."""
    stem = _spelt(module).lower()
    expected = _Expected(module, machines).types
    candidates = [name for name in files if re.fullmatch(rf"types/{stem}_*_types\.py", name)]
    if not candidates:
        return [f"the build lacks the host types of {module}"]
    found = {name: [f"in {name}, {each}" for each in _departures(files[name], expected)] for name in candidates}
    best = min(candidates, key=lambda name: len(found[name]))
    del files[best]
    return found[best]


def _spelt(name: str) -> str:
    """As Python may write it, less the `_` that a taken name gains."""
    return re.sub(r"[^A-Za-z0-9_]", "_", name).rstrip("_")


def _one(alternative: Hashable) -> Shape:
    return frozenset([alternative])


def _dict(entries: Iterable[tuple[object, Shape]]) -> Shape:
    return _one(("dict", frozenset(entries)))


def _literal(values: Iterable[object]) -> Shape:
    return frozenset(("literal", value) for value in values)


class _Expected:
    """`types` holds each name that a module's file must define, with its shape."""

    def __init__(self, module: str, machines: Iterable[Machine]) -> None:
        self.module = module
        self.types: dict[tuple[str, Shape], None] = {}
        for model, effects in machines:
            self._machine(model, effects)

    def _machine(self, model: Data, effects: Sequence[Data]) -> None:
        def add(part: str, suffix: str, shape: Shape) -> None:
            self._add(f"{model['name']}{part[:1].upper()}{part[1:]}{suffix}", shape)

        actions = {action["name"]: action for action in model["actions"]}
        add("", "State", _dict(self._entries(model["fields"])))
        if actions:
            add("", "Action", _literal(actions))
        for name, action in actions.items():
            add(name, "Data", _dict(self._entries(action["parameters"])))
            if action["handler"] and action["handler"]["claims"]:
                self._shape(action["handler"]["claims"])
        for effect in effects:
            add(effect["name"], "Payload", _dict(self._entries(effect["parameters"])))
            if effect["answer"]:
                add(effect["name"], "Answer", self._shape(effect["answer"]))
            else:
                add(effect["name"], "Result", _dict(dict(self._results(effect, actions)).items()))

    def _results(self, effect: Data, actions: Data) -> Iterator[tuple[str, Shape]]:
        for outcome in effect["outcomes"].items:
            for filling, param in zip(outcome["fillings"], actions[outcome["action"]]["parameters"], strict=True):
                if outcome["end"] == "ok" and filling["reply"]:
                    yield filling["reply"][0], self._shape(param["type"])

    def _add(self, name: str, shape: Shape) -> Shape:
        self.types[name, shape] = None
        return shape

    def _entries(self, parts: Iterable[Data]) -> list[tuple[str, Shape]]:
        return [(part["name"], self._shape(part["type"])) for part in parts]

    def _shape(self, kind: Data) -> Shape:
        match kind:
            case {"is": "Union", "name": name, "constructors": constructors}:
                return self._add(self._local(name), frozenset().union(*map(self._constructor, constructors)))
            case {"is": "Record", "name": name, "parts": parts}:
                return self._add(self._local(name), _dict(self._entries(parts)))
            case {"is": "Map", "key": {"constructors": keys}, "entry": entry}:
                shape = self._shape(entry)
                return _dict((key["name"], shape) for key in keys)
            case {"is": "Map", "entry": entry}:
                return _one(("list", self._shape(entry)))
            case {"is": "Items"}:
                return self._add("Items", _dict([("name", _one("str")), ("count", _one("int"))])) | {None}
        return _one(BUILTINS[kind["is"]]) if kind["is"] in BUILTINS else frozenset(["str", None])

    def _constructor(self, constructor: Data) -> Shape:
        tag = _literal([constructor["name"]])
        return _dict([("$", tag), *self._entries(constructor["payload"])]) if constructor["payload"] else tag

    def _local(self, name: str) -> str:
        module, _, own = name.rpartition(".")
        return own if module == self.module else name


class _UnreadableError(Exception):
    pass


class _Defined:
    """The types that a file defines. `used` holds those that another one is made of."""

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        self.shapes: dict[str, Shape] = {}
        self.used: set[str] = set()
        self.imported: set[str] = set()
        for statement in statements:
            match statement:
                case ast.Expr(ast.Constant(str())):
                    pass
                case ast.ImportFrom("typing", aliases, 0) if all(a.name in IMPORTS and not a.asname for a in aliases):
                    self.imported.update(alias.name for alias in aliases)
                case ast.AnnAssign(ast.Name(name), ast.Name("TypeAlias") as word, ast.expr() as value):
                    self._define(name, word, self._shape(value))
                case ast.Assign(
                    [ast.Name(name)],
                    ast.Call(ast.Name("TypedDict") as word, [ast.Constant(title), ast.Dict() as body], []),
                ) if name == title:
                    self._define(
                        name, word, _dict(zip(map(_text, body.keys), map(self._shape, body.values), strict=True))
                    )
                case _:
                    raise _UnreadableError(statement.lineno)

    def _define(self, name: str, word: ast.Name, shape: Shape) -> None:
        if word.id not in self.imported or name in self.shapes or name in IMPORTS:
            raise _UnreadableError(word.lineno)
        self.shapes[name] = shape

    def _shape(self, node: ast.expr) -> Shape:
        alternatives: Shape = frozenset()
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):  # A union may have thousands.
            alternatives |= self._shape(node.right)
            node = node.left
        match node:
            case ast.Name(name) if name in self.shapes:
                self.used.add(name)
                return alternatives | self.shapes[name]
            case ast.Name("bool" | "int" | "str" as name):
                return alternatives | {name}
            case ast.Constant(None):
                return alternatives | {None}
            case ast.Subscript(ast.Name("list"), entry) if "list" not in self.shapes:
                return alternatives | {("list", self._shape(entry))}
            case ast.Subscript(ast.Name("Literal"), inner) if "Literal" in self.imported:
                return alternatives | _literal(map(_text, inner.elts if isinstance(inner, ast.Tuple) else [inner]))
        raise _UnreadableError(node.lineno)


def _text(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def _departures(content: bytes, expected: Mapping[tuple[str, Shape], None]) -> Iterator[str]:
    try:
        defined = _Defined(ast.parse(content).body)
    except (SyntaxError, ValueError):
        yield "the text is not Python"
        return
    except _UnreadableError as error:
        yield f"line {error} defines no type"
        return
    held = {(_spelt(name), shape) for name, shape in defined.shapes.items()}
    spellings = {name for name, _ in held}
    for name, shape in expected:
        if _spelt(name) not in spellings:
            yield f"`{name}` is missing"
        elif (_spelt(name), shape) not in held:
            yield f"`{name}` is not the type that the source gives"
    called_for = {_spelt(name) for name, _ in expected}
    extra = [name for name in defined.shapes if name not in defined.used and _spelt(name) not in called_for]
    yield from (f"`{name}` is defined, which the source does not call for" for name in extra)
