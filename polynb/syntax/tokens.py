"""Cuts text into tokens, and gives each literal its value."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct

from polynb.diagnostics import Code, Span
from polynb.syntax import tree
from polynb.syntax.source import MAX_INTEGER, Source, Unreadable

END = "$END"
BAD = "BAD"
MS_PER_UNIT = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}

# Before 3.11.5, Python can match a possessive group wrongly, so an atomic group stands around each repeated one.
_GAP = r"(?>(?:[ \t\n]+|//[^\n]*)*)"
_NAME = r"(?:[^\W\d]|\$)[\w$]*+"
_STRING = r'"(?>(?:[^"\\\n]+|\\.)*)"'
_TOKEN = re.compile(
    rf"""{_GAP}(?:
      (?P<PRIMED>{_NAME}')
    | (?P<NAME>{_NAME})
    | (?P<SIGN>\.\.|->|<-|=>|[=!<>]=|&&|\|\||/(?!\*)|[-+*%(){{}}\[\]<>=!|.,:])
    | (?P<DURATION>[0-9]++(?:ms|[smhd])(?![\w$']))
    | (?P<DECIMAL>[0-9]++\.[0-9]{{1,3}}(?![0-9]))
    | (?P<INT>[0-9]++(?!\.[0-9]))
    | (?P<STRING>{_STRING})
    | (?P<BAD>[0-9]+\.[0-9]+|/\*|.)
    )?""",
    re.VERBOSE,
)
_DASHED = re.compile(rf"{_NAME}(?>(?:-[\w$]+)*)")
_PAYLOAD = re.compile(rf"{_GAP}{_NAME}{_GAP}:")
_BRACE = re.compile(rf'//[^\n]*|{_STRING}|"[^\n]*|([{{}}])')


class Token(Struct, frozen=True, gc=False):
    """`kind` is a token class of the grammar, or the text of a sign or keyword. `start` and `end` are offsets."""

    kind: str
    text: str
    start: int
    end: int


def scan(text: str, offset: int) -> Token:
    """The first token at or after `offset`. Every word is a `NAME` until the parser reads it otherwise."""
    match = _TOKEN.match(text, offset)
    kind = match.lastgroup if match else None
    if match is None or kind is None:
        return Token(END, "", len(text), len(text))
    found = match[kind]
    return Token(found if kind == "SIGN" else kind, found, match.start(kind), match.end())


def as_dashed(text: str, word: Token) -> Token:
    match = _DASHED.match(text, word.start)
    return Token("DASHED", match[0], word.start, match.end()) if match else word


def opens_payload(text: str, brace: Token) -> bool:
    return _PAYLOAD.match(text, brace.end) is not None


def braces(text: str, offset: int = 0) -> Iterator[Token]:
    """The braces from `offset` on that stand outside strings and comments."""
    return (Token(match[1], match[1], *match.span()) for match in _BRACE.finditer(text, offset) if match[1])


def as_skipped(source: Source, opening: Token) -> Token:
    """All from `opening` to the brace that closes it."""
    depth = 0
    for brace in braces(source.text, opening.start):
        depth += 1 if brace.kind == "{" else -1
        if depth == 0:
            return Token("_SKIPPED", "{", opening.start, brace.end)
    raise Unreadable(Code.SYNTAX, "this `{` is never closed", source.span(opening.start, opening.end))


def value_of(token: Token, source: Source) -> object:
    """The leaf of the tree for a name or literal, and the text of any other token."""
    kind, text = token.kind, token.text
    if not kind.isupper():
        return text
    span = source.span(token.start, token.end)
    match kind:
        case "NAME" | "DASHED" | "PRIMED":
            return tree.Name(text.removesuffix("'"), span=span)
        case "INT":
            return tree.Int(_number(text, 1, "integer", "", span), span=span)
        case "DECIMAL":
            whole, _, fraction = text.partition(".")
            return tree.Decimal(_number(whole + fraction.ljust(3, "0"), 1, "number", " thousandths", span), span=span)
        case "DURATION":
            digits = text.rstrip("smhd")
            return tree.Duration(_number(digits, MS_PER_UNIT[text[len(digits) :]], "duration", " ms", span), span=span)
        case "STRING":
            return tree.String(_unescape(token, source), span=span)
    return text


def _number(digits: str, scale: int, noun: str, unit: str, span: Span) -> int:
    # The length comes first, because `int` takes quadratic time and refuses thousands of digits.
    digits = digits.lstrip("0") or "0"
    if len(digits) > len(str(MAX_INTEGER)) or int(digits) * scale > MAX_INTEGER:
        raise Unreadable(Code.LIMIT_EXCEEDED, f"this {noun} is past the limit of 2^53 - 1 ({MAX_INTEGER}){unit}", span)
    return int(digits) * scale


def _unescape(token: Token, source: Source) -> str:
    try:
        value: str = json.loads(token.text, strict=False)
        value.encode()
    except json.JSONDecodeError as error:
        start = token.start + token.text.rindex("\\", 0, error.pos + 1)
        message = f"`{source.text[start : start + 2]}` does not start a valid escape"
        hint = r"the escapes are \" \\ \/ \b \f \n \r \t, and \u with four hex digits; write a backslash as \\"
        raise Unreadable(Code.SYNTAX, message, source.span(start, start + 2), hint) from None
    except UnicodeEncodeError as error:
        message = f"`\\u{ord(error.object[error.start]):04x}` is a lone surrogate: half of a pair, and no character"
        hint = "write both halves, or the character itself"
        raise Unreadable(Code.SYNTAX, message, source.span(token.start, token.end), hint) from None
    return value
