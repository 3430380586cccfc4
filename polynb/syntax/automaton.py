"""Asks the LALR tables what could come next, and so decides whether a word is a keyword.

Stacks are linked lists, so trying a token changes nothing. In `A => x' = y  in => …`, the word `in` fits both as an
operator and as the name of the next case. Both readings are followed, and the operator fails first, at `=>`.
"""

from typing import Any

from polynb.syntax.source import Source
from polynb.syntax.tables import load_tables
from polynb.syntax.tokens import Token, as_dashed, as_skipped, opens_payload, scan

# (state, the stack below); the parser's own entries carry more after these two.
Stack = tuple[Any, ...]

STATES = load_tables().states
PRODUCTIONS = load_tables().productions
KEYWORDS = frozenset(load_tables().keywords)
EXPRESSION_KEYWORDS = frozenset({"true", "false", "forall", "exists"})
_AMBIGUOUS = KEYWORDS | {"{", ">="}

# Readings that both last this many tokens count as a tie, which the keyword wins.
_HORIZON = 64
_MAX_BRANCHES = 4


def advance(stack: Stack, kind: str) -> Stack | None:
    """The stack after a token of `kind`, or None if none can stand here."""
    while kind not in (state := STATES[stack[0]]).shifts:
        number = state.reductions.get(kind, state.default)
        if number is None:
            return None
        production = PRODUCTIONS[number]
        for _ in range(production.length):
            stack = stack[1]
        stack = (STATES[stack[0]].gotos[production.rule], stack)
    return (state.shifts[kind], stack)


def fits(stack: Stack, kind: str) -> bool:
    return advance(stack, kind) is not None


def expected(stack: Stack) -> set[str]:
    """The kinds of token that could stand here."""
    return {kind for kind in {kind for state in STATES for kind in state.shifts} if fits(stack, kind)}


def read(stack: Stack, source: Source, token: Token) -> Token | None:
    """`token` with the kind that it has here, or None if none fits. Where there is no choice, it may not fit either."""
    if token.text not in _AMBIGUOUS and "DASHED" not in STATES[stack[0]].shifts:
        return token
    options = _readings(stack, source, token)
    if len(options) == 2 and _lasts_longer(stack, source, options[1], than=options[0]):
        return options[1]
    return options[0] if options else None


def _readings(stack: Stack, source: Source, token: Token) -> list[Token]:
    """The ways to read `token` that fit here, keyword first."""
    options = [token]
    if token.kind == "NAME":
        if "DASHED" in STATES[stack[0]].shifts:
            return [as_dashed(source.text, token)]
        if token.text in KEYWORDS:
            options = [Token(token.text, token.text, token.start, token.end), token]
            if token.text in EXPRESSION_KEYWORDS and fits(stack, "!") and scan(source.text, token.end).kind != ":":
                options.pop()
    elif token.kind == "{":
        if fits(stack, "_SKIPPED"):
            return [as_skipped(source, token)]
        if opens_payload(source.text, token) and fits(stack, "_PAYLOAD"):
            return [Token("_PAYLOAD", token.text, token.start, token.end)]
    elif token.kind == ">=" and not fits(stack, ">="):
        options = [Token(">", ">", token.start, token.start + 1)]  # as in `Ref<M>= none`
    return [option for option in options if fits(stack, option.kind)]


def _lasts_longer(stack: Stack, source: Source, name: Token, *, than: Token) -> bool:
    as_name, as_keyword = _follow(stack, [name]), _follow(stack, [than])
    for _ in range(_HORIZON):
        if not as_name or not as_keyword:
            return bool(as_name)
        as_name, as_keyword = _step(as_name, source), _step(as_keyword, source)
        if as_name and as_keyword and _merged(as_name[0][0], as_keyword[0][0]):
            break
    return False


def _follow(stack: Stack, options: list[Token]) -> list[tuple[Stack, int]]:
    return [(after, token.end) for token in options if (after := advance(stack, token.kind))]


def _step(branches: list[tuple[Stack, int]], source: Source) -> list[tuple[Stack, int]]:
    following = []
    for stack, offset in branches:
        token = scan(source.text, offset)
        following += _follow(stack, _readings(stack, source, token))
    return following[:_MAX_BRANCHES]


def _merged(first: Stack, second: Stack) -> bool:
    while first is not second:
        if first[0] != second[0]:
            return False
        first, second = first[1], second[1]
    return True
