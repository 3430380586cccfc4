"""`move-require`. Rejections that stand in between go along, so that each step keeps its reason."""

from collections.abc import Iterator, Sequence

from polynb.compiler import Compilation
from polynb.diagnostics import Fix
from polynb.fixes.drafts import Module, Step
from polynb.fixes.hoisting import (
    CannotHoist,
    Hoister,
    Route,
    Stop,
    before_first_write,
    mentioned,
    routes_in,
    routes_within,
)
from polynb.fixes.names import bound_by, constructors
from polynb.syntax import tree

_Rejection = tree.Require | tree.Reject
_WITHOUT_DEEDS = (tree.Require, tree.Reject, tree.Let, tree.If, tree.Match)


def move_require(compilation: Compilation, module: Module, around: list[tree.Node]) -> Iterator[Fix]:
    handler, late = next((each for each in around if isinstance(each, tree.Handler)), None), around[-1]
    if handler is None or not isinstance(late, _Rejection):
        return
    route = next(each for each in routes_in(handler.body) if each[-1].statement is late)
    start = before_first_write(route)
    hoister = Hoister({name for _, name in constructors(compilation, module)})
    try:
        steps = _moved_whole(route, start) or _rewritten(hoister, route, start)
    except CannotHoist:
        return
    word = "require" if isinstance(late, tree.Require) else "reject"
    yield module.fix("move-require", f"Move the `{word}` before the first write", steps)


def _moved_whole(route: Route, start: tuple[int, Stop]) -> list[Step]:
    """Statements that only reject can move as they are written, with the `let`s that they read."""
    level, (body, first) = start
    moved, read = list[tree.Statement](), set[str]()
    for position in range(route[level].position, first - 1, -1):
        statement = body.statements[position]
        inside = [each[-1].statement for each in routes_within((Stop(body, position),))]
        if read.intersection(bound_by(statement)) or any(isinstance(each, _Rejection) for each in inside):
            captures = mentioned(*body.statements[first:position]).intersection(bound_by(statement))
            if captures or not all(isinstance(each, _WITHOUT_DEEDS) for each in inside):
                return []
            moved.insert(0, statement)
            read |= mentioned(statement)
    return [Step("move", each, before=body.statements[first]) for each in moved]


def _rewritten(hoister: Hoister, route: Route, start: tuple[int, Stop]) -> list[Step]:
    level, first = start
    rejections = [
        each
        for depth, (body, position) in enumerate(route[level:], level)
        for earlier in range(first.position if depth == level else 0, position)
        for each in routes_within((*route[:depth], Stop(body, earlier)))
    ]
    steps, guards = list[Step](), list[str]()
    for each in (*rejections, route):
        if isinstance(late := each[-1].statement, _Rejection):
            test = late.condition if isinstance(late, tree.Require) else None
            guards += hoister.guards(each, start, test, late.reason.value)
            steps.append(Step("remove", late))
    unread = _unread(hoister, first.body.statements[first.position :], [each.at for each in steps])
    return [Step("insert", first.statement, "\n".join(guards)), *steps, *unread]


def _unread(hoister: Hoister, statements: Sequence[tree.Statement], removed: Sequence[tree.Node]) -> Iterator[Step]:
    """A binder that only a removed test read becomes `_`."""
    gone = {id(each) for node in removed for each in tree.walk(node)}
    for case in (each for statement in statements for each in tree.walk(statement) if isinstance(each, tree.Case)):
        names = [each for each in tree.walk(case.body) if isinstance(each, tree.Name)]
        lost = {each.text for each in names} - {each.text for each in names if id(each) not in gone}
        yield from (Step("replace", part.value, "_") for part in case.parts if hoister.binder(part) in lost)
