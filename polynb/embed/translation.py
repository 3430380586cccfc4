"""From the source of a Python module to poly text. Nothing in the source is run."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from polynb import syntax
from polynb.diagnostics import Code, Diagnostic, Severity, Span
from polynb.embed.annotations import type_of
from polynb.embed.constructors import alternatives
from polynb.embed.machines import machine
from polynb.embed.marks import Outside, Python, SourceMap, unmarked
from polynb.embed.names import Names, arguments, meaningful, own_name
from polynb.syntax import tree

_START = Span(1, 1, 1, 1)
_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*(?!utf[-_]?8)[-\w.]+", re.IGNORECASE)
_DECLARED = (
    *(tree.Configuration, tree.Policy, tree.Audiences, tree.Source),
    *(tree.Credential, tree.Channel, tree.Route, tree.Budget),
)
_CLASSES = "derive it from Machine, Enum or Claims, or mark it @dataclass, and import that name here"
_MOST_FAULTS = 20


class Translation(Struct, frozen=True):
    """With faults, `text` only names the module."""

    text: str
    places: SourceMap = SourceMap()
    faults: tuple[Diagnostic, ...] = ()


def translate(source: str, module: str) -> Translation:
    source = re.sub(r"\r\n?", "\n", source)
    reader = _Reader(Python(source))
    header = f"module {module}\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            root = ast.parse(source)
        declarations = reader.read(root, module)
    except (SyntaxError, ValueError) as broken:
        line, col = getattr(broken, "lineno", None) or 1, max(1, getattr(broken, "offset", None) or 1)
        message = f"this is not valid Python: {getattr(broken, 'msg', broken)}"
        reader.faults = [Diagnostic(Code.SYNTAX, Severity.ERROR, message, Span(line, col, line, col + 1))]
    except (RecursionError, MemoryError):
        reader.faults = [Diagnostic(Code.LIMIT_EXCEEDED, Severity.ERROR, "the Python nests too deeply", _START)]
    if reader.faults:
        return Translation(header, faults=tuple(sorted(reader.faults, key=lambda each: each.span)[:_MOST_FAULTS]))
    return Translation(*unmarked("\n".join([header, *(f"{each}\n" for each in declarations)])))


class _Reader:
    def __init__(self, python: Python) -> None:
        self._python = python
        self._names = Names(python)
        self._classes: dict[str, ast.ClassDef] = {}
        self.faults: list[Diagnostic] = []

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except Outside as outside:
            span = self._python.span(outside.at)
            fault = Diagnostic(Code.OUTSIDE_EMBEDDED_SUBSET, Severity.ERROR, outside.message, span, hint=outside.hint)
            if fault not in self.faults:
                self.faults.append(fault)

    def read(self, root: ast.Module, module: str) -> list[str]:
        with self._noting():
            self._preamble(module)
        body, uses = meaningful(root.body), []
        for node in body:
            with self._noting():
                uses += self._bind(node)
        # A name that could not be bound would be reported again at each of its uses.
        if self.faults:
            return []
        declarations = []
        for node in body:
            with self._noting():
                declarations += self._declaration(node)
        with self._noting():
            if not declarations and not self.faults:
                raise Outside(_START, "this declares no machine and no type", "write `class Name(Machine):`")
        return ["\n".join(uses), *declarations] if uses else declarations

    def _preamble(self, module: str) -> None:
        if not re.fullmatch(r"[^\W\d]\w*(\.[^\W\d]\w*)*", module):
            hint = "rename the file, or start it with a comment that names the module: `# poly: orders`"
            raise Outside(_START, f"{module!r} cannot be the name of a module", hint)
        for number, line in enumerate(self._python.lines[:2], 1):
            if _CODING.match(line):
                at = Span(number, 1, number, len(line) + 1)
                raise Outside(at, "polynb reads only UTF-8", "save the file as UTF-8, and remove this line")

    def _bind(self, node: ast.stmt) -> list[str]:
        """Learns what the statement names. Returns its `use` lines."""
        names = self._names
        match node:
            case ast.Import() | ast.ImportFrom():
                return names.take_import(node)
            case ast.If(test, body, []) if names.path(test) == "typing.TYPE_CHECKING":
                imports = [each for each in body if isinstance(each, ast.Import | ast.ImportFrom)]
                if len(imports) == len(body):
                    return [line for each in imports for line in names.take_import(each)]
            case ast.ClassDef():
                self._bind_class(node)
                return []
            case ast.Assign([ast.Name() as target], value) | ast.AnnAssign(
                ast.Name() as target, _, ast.expr() as value
            ):
                self._bind_value(target, value)
                return []
            case ast.Expr(ast.Call(function)) if names.word(function) == "declare":
                return []
        hint = "a module holds imports, classes, constants and `declare(…)`; keep other code in a file of its own"
        raise Outside(node, "this has no poly form, and would never be run", hint)

    def _bind_value(self, target: ast.Name, value: ast.expr) -> None:
        names, name = self._names, target.id
        cases = [ast.unparse(each) for each in alternatives(value)]
        if isinstance(value, ast.BinOp) and all(case in names.records for case in cases):
            names.bind(own_name(name, target), target)
            for case in cases:
                if names.union_of.setdefault(case, name) != name:
                    raise Outside(value, f"`{case}` is already a case of another union", "give each its own dataclass")
            names.unions[name] = cases
            return
        if (number := names.folded(value)) is not None:
            value = ast.copy_location(ast.Constant(number), value)
        match names.expanded(value):
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                pass
            case ast.Attribute(ast.Name(enum), member) if member in names.enums.get(enum, ()):
                pass
            case ast.Attribute(base) if names.foreign(base):
                pass
            case ast.Subscript() | ast.BinOp(_, ast.BitOr()) | ast.Name() | ast.Attribute():
                type_of(names, value, extras=True)
            case _:
                hint = "give it a literal, an Enum's member, a type, or a union of the dataclasses above it"
                raise Outside(value, "this would have to be run to know its value", hint)
        names.bind(name, target)
        names.values[name] = value

    def _bind_class(self, node: ast.ClassDef) -> None:
        names, at = self._names, self._python.name_span(node)
        bases = [names.path(base) for base in node.bases]
        is_dataclass = [self._is_dataclass(each) for each in node.decorator_list] == [True]
        if own_name(node.name, at) in ("bool", "int", "string", "map", "Ref") or getattr(node, "type_params", None):
            raise Outside(at, f"this `{node.name}` cannot be a type in poly", "use another name, and no type parameter")
        if bases == ["polynb.embed.Machine"] and not node.decorator_list:
            names.machines.add(node.name)
        elif bases == ["enum.Enum"] and not (node.decorator_list or node.keywords):
            names.enums[node.name] = self._enum_members(node)
        elif bases == ["polynb.embed.Claims"] and (is_dataclass or not node.decorator_list) and not node.keywords:
            names.claims[node.name] = _slots(node)
        elif is_dataclass and not (bases or node.keywords):
            names.records[node.name] = _slots(node)
        else:
            raise Outside(at, f"`{node.name}` is not a kind of class that poly has", _CLASSES)
        names.bind(node.name, at)
        self._classes[node.name] = node

    def _is_dataclass(self, node: ast.expr) -> bool:
        if self._names.path(node.func if isinstance(node, ast.Call) else node) != "dataclasses.dataclass":
            return False
        if isinstance(node, ast.Call):
            arguments(node, 0, "@dataclass(frozen=True)", ["frozen", "slots", "kw_only"])
        return True

    def _enum_members(self, node: ast.ClassDef) -> list[str]:
        members: dict[str, object] = {}
        for statement in meaningful(node.body):
            match statement:
                case ast.Assign([ast.Name(name)], ast.Call(function, [], [])) if (
                    self._names.path(function, members) == "enum.auto"
                ):
                    value: object = max((each for each in members.values() if isinstance(each, int)), default=0) + 1
                case ast.Assign([ast.Name(name)], ast.Constant(int() | str() as literal)):
                    value = literal
                case _:
                    raise Outside(statement, "an Enum holds only its members", "write `Name = auto()`")
            if own_name(name, statement).startswith("_"):
                raise Outside(statement, "Python may not count this as a member", "drop the leading `_`")
            if name in members or value in members.values():
                raise Outside(statement, f"in Python `{name}` is the same member as one above", "use `auto()` for all")
            members[name] = value
        if not members:
            raise Outside(node, "an Enum needs a member", "add `Name = auto()`")
        return list(members)

    def _declaration(self, node: ast.stmt) -> list[str]:
        names, mark = self._names, self._python.mark
        match node:
            case ast.ClassDef(name) if name in names.machines:
                return [machine(names, node, self._noting)]
            case ast.ClassDef(name) if name not in names.union_of:
                named = mark(self._python.name_span(node), name)
                if name in names.enums:
                    members = map(mark, meaningful(node.body), names.enums[name])
                    return [mark(node, f"enum {named} {{ {', '.join(members)} }}")]
                if not (slots := self._slots_text(name)):
                    raise Outside(node, f"`{name}` has no fields", "add one, or make it a case of a union")
                return [mark(node, f"claims {named}{slots}" if name in names.claims else f"type {named} ={slots}")]
            case ast.Assign([ast.Name(name) as target]) | ast.AnnAssign(ast.Name(name) as target) if (
                name in names.unions
            ):
                cases = (mark(self._classes[case], case + self._slots_text(case)) for case in names.unions[name])
                return [mark(node, f"type {mark(target, name)} = {' | '.join(cases)}")]
            case ast.Expr(ast.Call() as call):
                return [self._verbatim(arguments(call, 1, 'declare("""POLY""")')[0][0])]
        return []

    def _slots_text(self, name: str) -> str:
        names = self._names
        slots = (names.records | names.claims)[name]
        written = zip(meaningful(self._classes[name].body), slots.items(), strict=True)
        parts = [names.mark(at, f"{slot}: {type_of(names, type).text}") for at, (slot, type) in written]
        return f" {{ {', '.join(parts)} }}" if parts else ""

    def _verbatim(self, node: ast.expr) -> str:
        """It is parsed alone, so that it cannot run into its neighbours."""
        text = self._names.text(node)
        lines, python = text.split("\n"), self._python
        if re.search("[\x00-\x08\x0b-\x1f]", text):
            raise Outside(node, "this text holds a control character", 'use a raw string: `r"""…"""`')

        def place(span: Span) -> Span:
            """Where the text's line is in the file, unless an escape has changed it."""
            number = node.lineno + span.line - 1
            shift = python.lines[number - 1].find(lines[span.line - 1]) if number <= (node.end_lineno or 0) else -1
            end = span.end_col if span.end_line == span.line else len(lines[span.line - 1]) + 1
            return python.span(node) if shift < 0 else Span(number, span.col + shift, number, end + shift)

        def moved(span: Span) -> Span:
            return place(Span(span.line - 1, span.col, span.end_line - 1, span.end_col))

        parsed = syntax.parse(f"module declared\n{text}")
        if isinstance(parsed, tuple):
            for each in parsed:
                at = moved(each.span) if 1 < each.span.line <= len(lines) + 1 else python.span(node)
                self.faults.append(Diagnostic(each.code, each.severity, each.message, at, hint=each.hint))
            return ""
        for declared in parsed.declarations or [parsed]:
            if not isinstance(declared, _DECLARED) or parsed.name.text != "declared":
                hint = "write types, machines and imports in Python, or in a .poly file"
                message = "`declare` takes configurations, policies, audiences, sources and the like"
                raise Outside(moved(declared.span) if declared.span.line > 1 else node, message, hint)

        def word(number: int, found: re.Match[str]) -> str:
            return python.mark(place(Span(number, found.start() + 1, number, found.end() + 1)), found[0])

        marked = (
            "".join(word(number, found) for found in re.finditer(r"\w+|\W", line))
            for number, line in enumerate(lines, 1)
        )
        return "\n".join(marked).strip("\n")


def _slots(node: ast.ClassDef) -> dict[str, ast.expr]:
    slots: dict[str, ast.expr] = {}
    for statement in meaningful(node.body):
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, None) if name not in slots:
                slots[own_name(name, statement)] = annotation
            case _:
                hint = "write `name: TYPE`, once each, with no default and no method"
                raise Outside(statement, f"`{node.name}` may hold only fields", hint)
    return slots
