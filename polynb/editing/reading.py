"""Reads text that may be half typed, with the parser's own tables. widgets/src/editor/reader.ts recovers alike."""

from collections.abc import Iterator

from polynb.syntax.automaton import STATES, Stack, advance, read
from polynb.syntax.source import Source, Unreadable
from polynb.syntax.tables import load_tables
from polynb.syntax.tokens import END, Token, scan

_STARTS = load_tables().starts
MODULE: Stack = (_STARTS["module"], None)
MEMBERS: Stack = (_STARTS["members"], None)
DECLARATIONS: Stack = advance(advance(MODULE, "module") or (), "NAME") or ()

# After a mistake, reading resumes only where this many more tokens fit too.
_PROOF = 3
_DEEPEST = 200


def read_loosely(text: str, start: Stack) -> list[Stack]:
    """The stack after each token that found a place. An entry keeps its token until a rule takes it in."""
    source = Source(text)
    stacks = [start]
    line_start: tuple[int, Token] | None = None
    offset = 0
    while (token := scan(text, offset)).kind != END:
        if "\n" in text[offset : token.start]:
            line_start = (len(stacks), token)
        after = _take(stacks[-1], source, token)
        if after is None and line_start and line_start[1] is not token:
            # An unfinished line swallows the start of the next, so that is the first place to try again.
            (kept, first), line_start = line_start, None
            if after := _resume(stacks[kept - 1], source, first, len(stacks) - kept + 1):
                del stacks[kept:]
        elif after is None:
            line_start = None
        after = after or _resume(stacks[-1], source, token, _PROOF)
        stacks += [after] if after else []
        offset = after[2].end if after else token.end
    return stacks[1:]


def token_of(stack: Stack) -> Token | None:
    return stack[2] if len(stack) > 2 else None


def entries(stack: Stack) -> Iterator[Stack]:
    """Innermost first."""
    for _ in range(_DEEPEST):
        yield stack
        if (stack := stack[1]) is None:
            return


def trail(stack: Stack) -> list[Token]:
    """The tokens of the forms that are still open, innermost first."""
    return [token for entry in entries(stack) if (token := token_of(entry))]


def starts(stack: Stack, *rules: str) -> bool:
    """Whether the token on top can be the start of one of these rules of the grammar."""
    return any(rule in STATES[stack[1][0]].gotos for rule in rules)


def resting_places(stack: Stack) -> Iterator[Stack]:
    """Where reading could go on if unfinished forms were given up, innermost first."""
    closed = False  # between braces that are both behind us
    for entry in entries(stack):
        kind = token.kind if (token := token_of(entry)) else None
        if kind in (None, "{", "}") and not closed:
            yield entry
        closed = kind == "}" or (closed and kind not in ("{", "_PAYLOAD"))


def _take(stack: Stack, source: Source, scanned: Token) -> Stack | None:
    try:
        token = read(stack, source, scanned)
    except Unreadable:
        return None
    after = advance(stack, token.kind) if token else None
    return (*after, token) if after else None


def _resume(stack: Stack, source: Source, token: Token, proof: int) -> Stack | None:
    for place in (*resting_places(stack), DECLARATIONS, MEMBERS, MODULE):
        after = _take(place, source, token)
        if after and (token.kind == "}" or _goes_on(after, source, proof)):
            return after
    return None


def _goes_on(stack: Stack, source: Source, count: int) -> bool:
    for _ in range(count):
        token = scan(source.text, stack[2].end)
        if token.kind == END:
            break
        if (after := _take(stack, source, token)) is None:
            return False
        stack = after
    return True
