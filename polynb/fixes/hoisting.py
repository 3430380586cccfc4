"""Writes a test that stands deep in a handler so that it means the same before the first write."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from polynb.compiler.spelling import spell
from polynb.fixes.names import bound_by
from polynb.project.document import NOWHERE
from polynb.syntax import tree

_MOST_NODES = 400  # past this, a test with its `let`s written out is too long to read
_MOST_TURNS = 32
_LABELS = ("name", "function", "binder")

Names = Mapping[str, tree.Expr | None]  # what stands for each local; None for one that cannot be had earlier


class CannotHoist(Exception):
    pass


class Stop(NamedTuple):
    """A statement, and the block that holds it."""

    body: tree.Body
    position: int

    @property
    def statement(self) -> tree.Statement:
        return self.body.statements[self.position]


Route = tuple[Stop, ...]


class Arm(NamedTuple):
    """`case` of a `match` on `value`."""

    value: tree.Expr
    cases: tuple[tree.Case, ...]
    case: tree.Case


def blocks_of(statement: tree.Statement) -> list[tree.Body]:
    if isinstance(statement, tree.Match):
        return [case.body for case in statement.cases]
    return [each for each in tree.children(statement) if isinstance(each, tree.Body)]


def routes_within(route: Route) -> Iterator[Route]:
    """To the statement that `route` ends at, and to each inside it, in source order."""
    yield route
    for body in blocks_of(route[-1].statement):
        yield from routes_in(body, route)


def routes_in(body: tree.Body, above: Route = ()) -> Iterator[Route]:
    for position in range(len(body.statements)):
        yield from routes_within((*above, Stop(body, position)))


def before_first_write(route: Route) -> tuple[int, Stop]:
    """The last place on the way to a statement that no write comes before, and its level in the route."""
    for level, (body, position) in enumerate(route):
        for earlier in range(position):
            if any(isinstance(each, tree.Write | tree.WriteEntry) for each in tree.walk(body.statements[earlier])):
                return level, Stop(body, earlier)
        if isinstance(route[level].statement, tree.For):
            break
    return level, route[level]


def mentioned(*nodes: tree.Node) -> set[str]:
    return {each.text for node in nodes for each in tree.walk(node) if isinstance(each, tree.Name)}


def name(text: str) -> tree.Name:
    return tree.Name(text, span=NOWHERE)


def number(value: int) -> tree.Int:
    return tree.Int(value, span=NOWHERE)


class Hoister(NamedTuple):
    constructors: Set[str]  # in a pattern, any other name is a binder
    last_turn: Callable[[tree.For], int | None] = lambda _: None

    def guards(
        self, route: Route, start: tuple[int, Stop], test: tree.Expr | None, reason: str, arms: Sequence[Arm] = ()
    ) -> list[str]:
        """Statements for `start` that reject just when `route`'s end is reached, `arms` fit and `test` fails."""
        level, first = start
        steps: list[tree.Statement | Arm | _Branch] = []
        for depth, (body, position) in enumerate(route[level:], level):
            passed = body.statements[first.position if depth == level else 0 : position]
            steps += [each for each in passed if bound_by(each)]
            if depth + 1 < len(route):
                steps.append(_entering(body.statements[position], route[depth + 1].body))
        texts = (self._written(*each, reason) for each in self._paths([*steps, *arms], test, {}, ()))
        return list(dict.fromkeys(texts))

    def binder(self, part: tree.Part) -> str | None:
        text = part.value.text if isinstance(part.value, tree.Dotted) else "_"
        return None if text == "_" or "." in text or text in self.constructors else text

    def _paths(
        self, steps: Sequence["_Step"], test: tree.Expr | None, names: Names, taken: tuple[tree.Expr | Arm, ...]
    ) -> Iterator[tuple[tuple[tree.Expr | Arm, ...], tree.Expr | None]]:
        for at, step in enumerate(steps):
            match step:
                case _Branch(condition):
                    taken += (_substituted(condition, names),)
                case Arm():
                    arm, names = self._renamed(step, names)
                    taken += (arm,)
                case tree.For():
                    yield from self._turns(step, steps[at + 1 :], test, names, taken)
                    return
                case tree.Let():
                    try:
                        names = {**names, step.name.text: _substituted(step.value, names)}
                    except CannotHoist:  # which matters only if it is read
                        names = {**names, step.name.text: None}
                case _:
                    names = {**names, **dict.fromkeys(bound_by(step))}
        yield taken, test and _substituted(test, names)

    def _turns(
        self,
        loop: tree.For,
        inside: Sequence["_Step"],
        test: tree.Expr | None,
        names: Names,
        taken: tuple[tree.Expr | Arm, ...],
    ) -> Iterator[tuple[tuple[tree.Expr | Arm, ...], tree.Expr | None]]:
        first, last = loop.first.value, self.last_turn(loop)
        read = mentioned(*([test] if test else []), *(each.last for each in inside if isinstance(each, tree.For)))
        last = last if loop.name.text in read else first
        if last is None or last - first >= _MOST_TURNS:
            raise CannotHoist
        end = _substituted(loop.last, names)
        for turn in range(first, last + 1):
            certain = isinstance(end, tree.Int) and turn <= end.value
            runs = () if certain else (tree.Compare(end, ">=", number(turn), span=NOWHERE),)
            yield from self._paths(inside, test, {**names, loop.name.text: number(turn)}, (*taken, *runs))

    def _renamed(self, arm: Arm, names: Names) -> tuple[Arm, Names]:
        """A binder gets another name if it would capture one that a `let` reads."""
        used = mentioned(*filter(None, names.values()))
        inner, parts = dict(names), []
        for part in arm.case.parts:
            if binder := self.binder(part):
                fresh = binder
                while fresh in used or (fresh != binder and fresh in mentioned(arm.case)):
                    fresh += "_"
                inner[binder] = name(fresh)
                part = replace(part, value=tree.Dotted((name(fresh),), span=NOWHERE))
            parts.append(part)
        case = replace(arm.case, parts=tuple(parts))
        cases = tuple(case if each is arm.case else each for each in arm.cases)
        return Arm(_substituted(arm.value, names), cases, case), inner

    def _written(self, taken: Sequence[tree.Expr | Arm], test: tree.Expr | None, reason: str) -> str:
        read, conditions, text = mentioned(test) if test else set(), list[tree.Expr](), None
        for each in reversed(taken):
            plain = self._as_condition(each, read) if isinstance(each, Arm) else each
            if plain is not None:
                conditions.insert(0, plain)
            elif isinstance(each, Arm):
                inner = _under(conditions, text) if text else _rejection(conditions, test, reason)
                conditions, text = [], self._match(each, read, inner)
            read |= mentioned(each.value if isinstance(each, Arm) else each)
        return _under(conditions, text) if text else _rejection(conditions, test, reason)

    def _rivals(self, arm: Arm) -> list[tree.Case]:
        """The earlier cases that may take a value from this one."""
        own, earlier = arm.case.constructor.parts[-1].text, arm.cases[: [*map(id, arm.cases)].index(id(arm.case))]
        return [each for each in earlier if own in ("_", each.constructor.parts[-1].text)]

    def _parts(self, case: tree.Case, read: Set[str] = frozenset()) -> list[str]:
        """Those that test a value, or bind one that is read."""
        texts = ((p, p.value.text if isinstance(p.value, tree.Dotted) else spell(p.value)) for p in case.parts)
        return [f"{p.name.text}: {text}" for p, text in texts if text != "_" and (text in read or not self.binder(p))]

    def _as_condition(self, arm: Arm, read: Set[str]) -> tree.Expr | None:
        rivals = self._rivals(arm)
        if self._parts(arm.case, read) or any(map(self._parts, rivals)):
            return None
        if arm.case.constructor.text != "_":
            return tree.Is(arm.value, (arm.case.constructor,), span=NOWHERE)
        others = tuple(each.constructor for each in rivals)
        return _negated(tree.Is(arm.value, others, span=NOWHERE)) if others else tree.Bool(True, span=NOWHERE)

    def _match(self, arm: Arm, read: Set[str], inner: str) -> str:
        def head(case: tree.Case, parts: list[str]) -> str:
            return f"{case.constructor.text} {{ {', '.join(parts)} }}" if parts else case.constructor.text

        cases = [f"{head(each, self._parts(each))} => {{ }}" for each in self._rivals(arm)]
        own = f"{head(arm.case, self._parts(arm.case, read))} =>"
        cases.append(_block(own, inner) if "\n" in inner else f"{own} {inner}")
        cases += ["_ => { }"] * (len(cases) < len(arm.cases))
        return _block(f"match {spell(arm.value)}", "\n".join(cases))


class _Branch(NamedTuple):
    condition: tree.Expr


_Step = tree.Statement | Arm | _Branch


def _entering(statement: tree.Statement, body: tree.Body) -> _Step:
    if isinstance(statement, tree.If):
        return _Branch(statement.condition if body is statement.then else _negated(statement.condition))
    if isinstance(statement, tree.Match):
        return Arm(statement.value, statement.cases, next(each for each in statement.cases if each.body is body))
    return statement


def _negated(condition: tree.Expr) -> tree.Expr:
    return condition.operand if isinstance(condition, tree.Not) else tree.Not(condition, span=NOWHERE)


def _all(conditions: Sequence[tree.Expr]) -> tree.Expr:
    return conditions[0] if len(conditions) == 1 else tree.And(tuple(conditions), span=NOWHERE)


def _block(head: str, inner: str) -> str:
    return "\n".join([f"{head} {{", *(f"  {line}" for line in inner.split("\n")), "}"])


def _under(conditions: Sequence[tree.Expr], text: str) -> str:
    return _block(f"if {spell(_all(conditions))}", text) if conditions else text


def _rejection(conditions: Sequence[tree.Expr], test: tree.Expr | None, reason: str) -> str:
    reject = f"reject {spell(tree.String(reason, span=NOWHERE))}"
    if test is None:
        return f"require {spell(_negated(_all(conditions)))} else {reject}" if conditions else reject
    if not conditions:
        return f"require {spell(test)} else {reject}"
    loose = tree.And | tree.Or | tree.Implies | tree.Quantified
    sides = (f"({spell(each)})" if isinstance(each, loose) else spell(each) for each in (_all(conditions), test))
    return f"require {' implies '.join(sides)} else {reject}"


def _substituted(expression: tree.Expr, names: Names) -> tree.Expr:
    result: tree.Expr = _rewritten(expression, names) if names else expression
    if result != expression and any(count > _MOST_NODES for count, _ in enumerate(tree.walk(result))):
        raise CannotHoist
    return result


def _rewritten(node: Any, names: Names) -> Any:
    match node:
        case tuple():
            return tuple(_rewritten(each, names) for each in node)
        case tree.Name(text) if text in names:
            if names[text] is None:
                raise CannotHoist
            return names[text]
        case tree.Pair(key=tree.Name(text)) if text in names:  # a record's field, or a map's key: only types can tell
            raise CannotHoist
        case tree.Quantified(binder):
            names = {key: value for key, value in names.items() if key != binder.name.text}
            if binder.name.text in mentioned(*filter(None, names.values())):
                raise CannotHoist
    if not isinstance(node, tree.Node) or isinstance(node, tree.Dotted):
        return node
    return replace(node, **{key: _rewritten(value, names) for key, value in asdict(node).items() if key not in _LABELS})
