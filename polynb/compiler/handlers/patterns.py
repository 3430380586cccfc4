"""The patterns of a `match`, and whether its cases cover every value exactly when they should."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from msgspec import Struct

from polynb.compiler.arguments import listed
from polynb.compiler.expressions import constant
from polynb.compiler.expressions.constructors import constructor_in
from polynb.compiler.expressions.context import Context
from polynb.compiler.expressions.typed import WRONG, Typed
from polynb.compiler.types import BOOL, INVALID, constructor_of, inside, misuse_code, spell_value
from polynb.diagnostics import Code
from polynb.model.expressions import Compare, Constant, Expression, Get, Is, Logic
from polynb.model.types import Bool, Constructor, Items, Opaque, Range, String, Type, Union, Value
from polynb.model.values import least
from polynb.syntax import tree

# Coverage is as hard as satisfiability, so a match built to be slow has to meet a bound.
_MOST_COVERAGE_WORK = 2_000_000

Literals = Mapping[str, Value]


class Pattern(Struct, frozen=True):
    """`constructor` is None for `_`. A pattern with a mistake is not `valid`, and says nothing about coverage."""

    constructor: Constructor | None
    literals: Literals
    condition: Expression
    binders: tuple[tuple[tree.Name, Typed], ...] = ()
    valid: bool = True


def lower_pattern(context: Context, case: tree.Case, subject: Typed) -> Pattern:
    always = Constant(True, BOOL)
    if case.constructor.text == "_" and not case.parts:
        return Pattern(None, {}, always)
    errors = context.report.error_count
    union = subject.type
    constructor = constructor_in(context, case.constructor, union) if isinstance(union, Union) else None
    if constructor is None or not isinstance(union, Union):
        words = [word for part in case.parts if (word := _bare(part.value)) and word.text != "_"]
        guessed = tuple((word, WRONG) for word in words if not context.module.types_with(word.text))
        return Pattern(None, {}, always, guessed, valid=False)
    types = {part.name: part.type for part in constructor.payload}
    tests: list[Expression] = [Is(subject.expression, union, (constructor.name,))]
    literals: dict[str, Value] = {}
    binders: list[tuple[tree.Name, Typed]] = []
    for name, part in context.report.unique("the pattern's field", case.parts, lambda part: part.name).items():
        if name not in types:
            hint = f"it has {listed(list(types))}" if types else "it has no payload"
            context.report.unknown(part.name, f"`{constructor.name}` has no field `{name}`", types, hint)
        type_ = types.get(name, INVALID)
        absent = None if any(each is INVALID for each in inside(type_)) else least(type_)
        field = Typed(Get(subject.expression, name, absent), type_)
        bare = _bare(part.value)
        if bare and bare.text == "_":
            continue
        if bare and bare.text == "none" and not constructor_of(field.type, "none"):
            context.report.mismatch(
                bare, "a pattern cannot test for `none`", "bind the field, and compare it in an `if`"
            )
        elif bare and not constructor_of(field.type, bare.text) and not context.module.types_with(bare.text):
            binders.append((bare, field))
        elif test := _literal(context, part.value, field):
            literals[name] = test[0]
            tests.append(test[1])
    context.report.unique("the binder", (name for name, _ in binders), lambda name: name)
    valid = context.report.error_count == errors and all(each is not INVALID for each in types.values())
    condition = tests[0] if len(tests) == 1 else Logic("&&", tuple(tests))
    return Pattern(constructor, literals, condition, tuple(binders), valid)


def _bare(written: tree.Constant) -> tree.Name | None:
    return written.parts[0] if isinstance(written, tree.Dotted) and len(written.parts) == 1 else None


def _literal(context: Context, written: tree.Constant, field: Typed) -> tuple[Value, Expression] | None:
    if isinstance(field.type, Union) and isinstance(written, tree.Dotted):
        inner = constructor_in(context, written, field.type)
        return (inner.name, Is(field.expression, field.type, (inner.name,))) if inner else None
    if isinstance(field.type, Opaque | Items):
        message = f"a `{context.module.spell(field.type)}` can be bound to a name, but not matched"
        context.report.error(misuse_code(field.type), written, message)
        return None
    value = constant(context.module, written, field.type, context.report)
    return None if value.type is INVALID else (value.value, Compare("==", field.expression, value))


def check_coverage(context: Context, match: tree.Match, union: Union, patterns: Sequence[Pattern]) -> None:
    if not all(pattern.valid for pattern in patterns):
        return
    try:
        _check_coverage(context, match, union, patterns)
    except _TooMuchWork:
        message = f"this `match` takes more than {_MOST_COVERAGE_WORK:,} steps to test for coverage"
        context.report.error(Code.LIMIT_EXCEEDED, match.value, message, "bind some fields and test them with `if`")


def _check_coverage(context: Context, match: tree.Match, union: Union, patterns: Sequence[Pattern]) -> None:
    coverage = _Coverage(union)
    for case, pattern in zip(match.cases, patterns, strict=True):
        if not coverage.add(pattern):
            head = case.constructor.span
            context.report.error(
                Code.UNREACHABLE_ARM, head, "earlier cases already take every value that this one fits"
            )
    missing = coverage.missing()
    if missing:
        message = f"this `match` has no case for {listed(missing)}"
        context.report.error(Code.NON_EXHAUSTIVE_MATCH, match.value, message, "add the missing cases, or one for `_`")


class _TooMuchWork(Exception):
    pass


class _Coverage:
    """The literal parts of the cases so far, by constructor. A constructor that is wholly taken has no entry."""

    def __init__(self, union: Union) -> None:
        self._rows: dict[str, list[Literals]] = {name: [] for name in union.names}
        self._types = {part.name: part.type for each in union.constructors for part in each.payload}
        self._work = 0

    def add(self, pattern: Pattern) -> bool:
        """False if the pattern fits nothing new."""
        if pattern.constructor is None:
            useful = bool(self.missing())
            self._rows.clear()
            return useful
        rows = self._rows.get(pattern.constructor.name)
        if rows is None:
            return False
        useful = self._uncovered(rows, pattern.literals) is not None
        rows.append(pattern.literals)
        if not pattern.literals:
            del self._rows[pattern.constructor.name]
        return useful

    def missing(self) -> list[str]:
        """One example for each constructor that is not covered."""
        examples = ((name, self._uncovered(rows, {})) for name, rows in self._rows.items())
        return [self._spell(name, example) for name, example in examples if example is not None]

    def _spell(self, constructor: str, example: Literals) -> str:
        parts = ", ".join(f"{name}: {spell_value(value, self._types[name])}" for name, value in example.items())
        return f"{constructor} {{ {parts} }}" if parts else constructor

    def _uncovered(self, rows: list[Literals], fixed: Literals) -> Literals | None:
        """Some values that agree with `fixed` and that no row fits. Splits on one field at a time."""
        pending = [(rows, fixed)]
        while pending:
            rows, fixed = pending.pop()
            self._work += 1 + sum(map(len, rows))
            if self._work > _MOST_COVERAGE_WORK:
                raise _TooMuchWork
            rows = [row for row in rows if all(fixed.get(name, value) == value for name, value in row.items())]
            if not rows:
                return fixed
            if any(row.keys() <= fixed.keys() for row in rows):
                continue
            name = next(name for name in rows[0] if name not in fixed)
            by_value: dict[Value, list[Literals]] = {}
            for row in rows:
                by_value.setdefault(row.get(name), []).append(row)
            silent = by_value.pop(None, [])
            # A value that no row names is fitted by the fewest rows, so if it is covered then all are.
            unnamed = _another(self._types[name], by_value)
            for value in reversed(by_value) if unnamed is None else [unnamed]:
                pending.append((silent + by_value.get(value, []), {**fixed, name: value}))
        return None


def _another(type_: Type, taken: Mapping[Value, object]) -> Value:
    """A value of the type that is not taken, or None."""
    values: Iterable[Value]
    match type_:
        case Bool():
            values = (False, True)
        case Range():
            values = range(type_.low, type_.high + 1)
        case Union():
            values = type_.names
        case String():
            values = map(str, count())
        case _:
            values = count()
    return next((value for value in values if value not in taken), None)
