"""Runs the LALR tables over the tokens and builds the tree, without recursion."""

from functools import cache
from typing import Any

from polynb.diagnostics import Code, Diagnostic, Severity, Span
from polynb.syntax import tree
from polynb.syntax.automaton import PRODUCTIONS, STATES, Stack, read
from polynb.syntax.builders import SetAside, builder
from polynb.syntax.source import MAX_DEPTH, Source, Unreadable, check_text
from polynb.syntax.tables import GATHER, PASS, Production, load_tables
from polynb.syntax.tokens import END, Token, scan, value_of

# The nodes that can hold one of their own kind. Later passes recurse through these.
_NESTING = frozenset({
    tree.Call, tree.ListLiteral, tree.BraceLiteral, tree.Attribute, tree.Index, tree.Construct, tree.Spawned, tree.Not,
    tree.Negate, tree.Arithmetic, tree.Compare, tree.In, tree.Is, tree.Has, tree.And, tree.Or, tree.Implies,
    tree.Quantified, tree.If, tree.Match, tree.For, tree.MapType,
})  # fmt: skip
# The productions that only give one value another rule's name.
_RENAMINGS = frozenset(
    number for number, each in enumerate(PRODUCTIONS) if (each.length, each.builder, each.picks) == (1, PASS, (0,))
)
_OPENING = frozenset({"(", "[", "{", "_PAYLOAD"})
_CLOSING = frozenset({")", "]", "}"})
# No source within the depth limit stacks this high. It stops `!!!!…` long before the first node is built.
_MAX_HEIGHT = 30 * MAX_DEPTH


def parse(text: str) -> tree.Module | tuple[Diagnostic, ...]:
    """The tree of a module, or why there is none."""
    module, errors = parse_around_refusals(text)
    return module if module and not errors else errors


def parse_around_refusals(text: str) -> tuple[tree.Module | None, tuple[Diagnostic, ...]]:
    """The tree and the errors. Forms that are set aside are errors that leave a tree of all the rest."""
    return _parse(text, "module")


def parse_members(text: str) -> tuple[tree.Member, ...] | tuple[Diagnostic, ...]:
    """The tree of a fragment that holds members of a machine (perhaps none), or why there is none."""
    members, errors = _parse(text, "members")
    return errors or members


def _parse(text: str, start: str) -> tuple[Any, tuple[Diagnostic, ...]]:
    if refusal := check_text(text):
        return None, (refusal,)
    parser = _Parser(Source(text), start)
    try:
        result = parser.run()
    except Unreadable as error:
        return None, (error.diagnostic,)
    module = result.name.text if isinstance(result, tree.Module) else None
    refusals = tuple(
        Diagnostic(Code.NOT_IN_MILESTONE, Severity.ERROR, f"polynb does not support {form.form}", form.span, module)
        for form in parser.set_aside
    )
    return result, refusals


# The top of the stack: state, the entry below, value, start offset, how deep the value nests, and the stack's height.
# It is a plain tuple because a named one takes several times as long to make.
_Entry = tuple[int, Any, Any, int, int, int]


class _Parser:
    def __init__(self, source: Source, start: str) -> None:
        self.source = source
        self.set_aside: list[SetAside] = []
        self._start = load_tables().starts[start]
        self._open: list[Token] = []

    def run(self) -> Any:
        source = self.source
        top: _Entry = (self._start, None, None, 0, 0, 0)
        previous: tuple[Stack, Token] | None = None
        end = 0
        while True:
            scanned = scan(source.text, end)
            token = read(top, source, scanned)
            reduced = self._reduce_before(top, token, end) if token else None
            if token is None or reduced is None:
                from polynb.syntax.mistakes import Mistake

                raise Mistake(source, top, scanned, previous, self._open).explain()
            if token.kind == END:
                return reduced[2]
            previous, top, end = (top, token), self._shift(reduced, token), token.end

    def _shift(self, top: _Entry, token: Token) -> _Entry:
        kind, height = token.kind, top[5]
        if kind in _OPENING:
            self._open.append(token)
        elif kind in _CLOSING:
            self._open.pop()
        if len(self._open) > MAX_DEPTH or height > _MAX_HEIGHT:
            raise _too_deep(self.source.span(token.start, token.end))
        return (STATES[top[0]].shifts[kind], top, value_of(token, self.source), token.start, 0, height + 1)

    def _reduce_before(self, top: _Entry, token: Token, end: int) -> _Entry | None:
        """The stack on which `token` can be shifted, if there is one. `end` is where the last token ended."""
        kind = token.kind
        while kind not in (state := STATES[top[0]]).shifts:
            number = state.reductions.get(kind, state.default)
            if number is None:
                return None
            if number in _RENAMINGS:
                top = (_after_renamings(top[0], top[1][0], kind), top[1], top[2], top[3], top[4], top[5])
            else:
                top = self._reduce(top, PRODUCTIONS[number], token.start, end)
        return top

    def _reduce(self, below: _Entry, production: Production, start: int, end: int) -> _Entry:
        depth = 0
        values = []
        for _ in range(production.length):
            _, below, value, start, nested, _ = below
            values.append(value)
            if nested > depth:
                depth = nested
        picked = [None if index is None else values[~index] for index in production.picks]
        if production.builder == PASS:
            value = picked[0]
        elif production.builder == GATHER:
            value = _spliced(picked)
        else:
            span = self.source.span(start, end)
            value = builder(production.builder)(*_spliced(picked), span=span)
            if isinstance(value, SetAside):
                self.set_aside.append(value)
                value = value.stand_in
            depth += type(value) in _NESTING
            if depth > MAX_DEPTH:
                raise _too_deep(span)
        return (STATES[below[0]].gotos[production.rule], below, value, start, depth, below[5] + 1)


@cache
def _after_renamings(state: int, below: int, kind: str) -> int:
    """The state after a whole run of renamings, such as the ten that turn a name into an expression."""
    while kind not in (current := STATES[state]).shifts:
        number = current.reductions.get(kind, current.default)
        if number is None or number not in _RENAMINGS:
            break
        state = STATES[below].gotos[PRODUCTIONS[number].rule]
    return state


def _spliced(values: list[Any]) -> list[Any]:
    """`values` with gathered lists opened up. A leading list is extended in place, so long repeats take linear time."""
    if list not in map(type, values):
        return values
    leading = isinstance(values[0], list)
    spliced: list[Any] = values[0] if leading else []
    for value in values[leading:]:
        if isinstance(value, list):
            spliced += value
        else:
            spliced.append(value)
    return spliced


def _too_deep(span: Span) -> Unreadable:
    hint = "brackets, operators inside operators, and each `else if` all count; name some parts with `let`"
    return Unreadable(Code.LIMIT_EXCEEDED, f"this nests past the limit of {MAX_DEPTH} levels", span, hint)
