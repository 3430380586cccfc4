"""One layout for each program. A result is read again, and withheld unless it has the same digest and comments."""

from polynb.diagnostics import Code, Diagnostic, Severity, Span
from polynb.syntax.fingerprint import digest
from polynb.syntax.formatting.concrete import comments, concrete_parse
from polynb.syntax.formatting.printing import printed
from polynb.syntax.formatting.style import items_of
from polynb.syntax.parser import parse, parse_members
from polynb.syntax.source import Source, check_text

__all__ = ["formatted", "formatted_members"]


def formatted(text: str) -> str | Diagnostic:
    """The module in `text` with LF line ends and no byte order mark, or why it cannot be formatted."""
    return _formatted(text, "module")


def formatted_members(text: str) -> str | Diagnostic:
    """The same for a fragment that holds members of a machine."""
    return _formatted(text, "members")


def _formatted(text: str, start: str) -> str | Diagnostic:
    digests = _digests(text, start)
    if isinstance(digests, Diagnostic):
        return digests
    source = Source(text)
    whole = concrete_parse(source, start)
    result = printed(items_of(whole, source.text) if whole else [], source.text)
    if result == source.text:
        return result
    if check_text(result):
        return _withheld(Code.LIMIT_EXCEEDED, "once formatted, it would pass the limit of 4 MB", "split it")
    if _digests(result, start) != digests or comments(Source(result)) != comments(source):
        return _withheld(Code.SYNTAX, "formatting would change its digest or comments", "this is a fault in polynb")
    return result


def _digests(text: str, start: str) -> list[str] | Diagnostic:
    parsed = parse(text) if start == "module" else parse_members(text)
    digests = []
    for each in parsed if isinstance(parsed, tuple) else (parsed,):
        if isinstance(each, Diagnostic):
            return each
        digests.append(digest(each))
    return digests


def _withheld(code: Code, message: str, hint: str) -> Diagnostic:
    return Diagnostic(code, Severity.ERROR, message, Span(1, 1, 1, 1), hint=hint)
