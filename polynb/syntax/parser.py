"""Runs the LALR tables over the tokens and builds the tree, without recursion."""

from typing import Any, NamedTuple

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


class _Entry(NamedTuple):
    """The top of the stack. `depth` is how far `value` nests, and `height` counts the entries."""

    state: int
    below: Any
    value: Any
    start: int
    depth: int
    height: int


class _Parser:
    def __init__(self, source: Source, start: str) -> None:
        self.source = source
        self.set_aside: list[SetAside] = []
        self._top = _Entry(load_tables().starts[start], None, None, 0, 0, 0)
        self._end = 0
        self._open: list[Token] = []

    def run(self) -> Any:
        previous: tuple[Stack, Token] | None = None
        while True:
            scanned = scan(self.source.text, self._end)
            token = read(self._top, self.source, scanned)
            if token is None:
                from polynb.syntax.mistakes import Mistake

                raise Mistake(self.source, self._top, scanned, previous, self._open).explain()
            previous = (self._top, token)
            while token.kind not in (state := STATES[self._top.state]).shifts:
                self._reduce(PRODUCTIONS[state.reductions.get(token.kind, state.default or 0)], token)
            if token.kind == END:
                return self._top.value
            self._shift(token, state.shifts[token.kind])

    def _shift(self, token: Token, state: int) -> None:
        if token.kind in _OPENING:
            self._open.append(token)
        elif token.kind in _CLOSING:
            self._open.pop()
        if len(self._open) > MAX_DEPTH or self._top.height > _MAX_HEIGHT:
            raise _too_deep(self.source.span(token.start, token.end))
        self._top = _Entry(state, self._top, value_of(token, self.source), token.start, 0, self._top.height + 1)
        self._end = token.end

    def _reduce(self, production: Production, following: Token) -> None:
        below, start, depth = self._top, following.start, 0
        values = []
        for _ in range(production.length):
            values.append(below.value)
            start, depth, below = below.start, max(depth, below.depth), below.below
        values.reverse()
        picked = [None if index is None else values[index] for index in production.picks]
        if production.builder == PASS:
            value = picked[0]
        elif production.builder == GATHER:
            value = _spliced(picked)
        else:
            span = self.source.span(start, self._end)
            value = builder(production.builder)(*_spliced(picked), span=span)
            if isinstance(value, SetAside):
                self.set_aside.append(value)
                value = value.stand_in
            depth += type(value) in _NESTING
            if depth > MAX_DEPTH:
                raise _too_deep(span)
        self._top = _Entry(STATES[below.state].gotos[production.rule], below, value, start, depth, below.height + 1)


def _spliced(values: list[Any]) -> list[Any]:
    """`values` with gathered lists opened up. A leading list is extended in place, so long repeats take linear time."""
    leading = bool(values) and isinstance(values[0], list)
    spliced: list[Any] = values[0] if leading else []
    for value in values[leading:]:
        spliced += value if isinstance(value, list) else [value]
    return spliced


def _too_deep(span: Span) -> Unreadable:
    hint = "brackets, operators inside operators, and each `else if` all count; name some parts with `let`"
    return Unreadable(Code.LIMIT_EXCEEDED, f"this nests past the limit of {MAX_DEPTH} levels", span, hint)
