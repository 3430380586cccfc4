"""What a fix does to the text of its module, once it is known to be fresh and complete."""

import json
import re
from collections import defaultdict

from msgspec.structs import replace

from polynb import syntax
from polynb.checker.retry import duration_text
from polynb.compiler.declarations.effects import HTTP_TOKEN, LONGEST_WINDOW_MS
from polynb.diagnostics import Change, Code, Fix, Span, TextEdit
from polynb.fixes.editing import edited, edits_of, with_line_ends_of
from polynb.fixes.nodes import fix_id, nodes_along
from polynb.project import Document, Origin
from polynb.syntax import tree
from polynb.syntax.tokens import MS_PER_UNIT
from polynb.trust.errors import Refusal

USUAL_HEADER = '"Idempotency-Key"'


class BadChoice(ValueError):
    """What the author gave for a fix is missing or does not fit. `wanted` is `window`, `class` or `header`."""

    def __init__(self, wanted: str, message: str) -> None:
        super().__init__(message)
        self.wanted = wanted


def text_edits(text: str, fix: Fix, value: str | None = None, *, header: str | None = None) -> tuple[TextEdit, ...]:
    """For the text of the module that the fix names. Raises Refusal (PL0201) if its tree has changed."""
    root, _ = syntax.parse_around_refusals(text)
    if root is None or not is_fresh(root, fix):
        raise stale(fix)
    try:
        return with_line_ends_of(text, edits_of(text, root, completed(fix, value, header)))
    except LookupError:
        raise stale(fix) from None


def applied(text: str, fix: Fix, value: str | None = None, *, header: str | None = None) -> str:
    return edited(text, text_edits(text, fix, value, header=header))


def edits_by_origin(
    document: Document, fix: Fix, value: str | None = None, *, header: str | None = None
) -> dict[Origin, tuple[TextEdit, ...]]:
    """The edits of each file or cell that the document is made of. A cell's lines count from its top, magic and all."""
    if document.embedded:
        raise Refusal(f"{document.label} is written in Python, where no typed fix applies")
    found = defaultdict[Origin, tuple[TextEdit, ...]](tuple)
    for each in text_edits(document.text, fix, value, header=header):
        span, place = each.span, document.place(each.span.line)
        moved = Span(place.line, span.col, place.line + span.end_line - span.line, span.end_col)
        found[place.origin] += (TextEdit(moved, each.text),)
    return dict(found)


def stale(fix: Fix) -> Refusal:
    message = f"`{fix.edit.module}` has changed since {fix.id} was offered; check it again for its fixes"
    return Refusal(message, Code.STALE_FIX)


def is_fresh(root: tree.Module, fix: Fix) -> bool:
    try:
        same_module = fix.id == fix_id(fix.name, syntax.digest(root), fix.edit)
        return same_module and fix.pre == syntax.digest(nodes_along(root, fix.edit.node)[-1])
    except LookupError:
        return False


def completed(fix: Fix, value: str | None, header: str | None = None) -> tuple[Change, ...]:
    """The changes, with the author's choice in their gap."""
    if header is not None and fix.needs != "window":
        raise BadChoice("header", f"{fix.name} takes no header")
    if fix.needs is None:
        if value is not None:
            raise BadChoice("value", f"{fix.name} takes no value")
        return fix.edit.changes
    value = _window(fix, value) if fix.needs == "window" else _class(fix, value)
    if header is not None and not re.fullmatch(HTTP_TOKEN, header):
        raise BadChoice("header", f"{header!r} is not the name of an HTTP header")
    written = USUAL_HEADER if header is None else json.dumps(header)
    return tuple(
        replace(each, text=each.text.replace(f"<{fix.needs}>", value).replace(USUAL_HEADER, written))
        for each in fix.edit.changes
    )


def _class(fix: Fix, value: str | None) -> str:
    if value is None or value not in fix.choices:
        given = "" if value is None else f", not {value!r}"
        raise BadChoice("class", f"{fix.name} needs the effect's class: one of {', '.join(fix.choices)}{given}")
    return value


def _window(fix: Fix, value: str | None) -> str:
    limits = f"from {duration_text(fix.shortest_window_ms)}, which covers the retries, to 7d"
    written = re.fullmatch(r"([0-9]{1,15})(ms|[smhd])", value.strip()) if isinstance(value, str) else None
    if written is None:
        given = "" if value is None else f", not {value!r}"
        raise BadChoice("window", f"{fix.name} needs the window for which the target keeps a key, such as 24h{given}")
    if not fix.shortest_window_ms <= int(written[1]) * MS_PER_UNIT[written[2]] <= LONGEST_WINDOW_MS:
        raise BadChoice("window", f"the window must last {limits}; {written[0]} does not")
    return written[0]
