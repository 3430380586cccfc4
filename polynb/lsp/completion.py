"""Completion in a file, with the words that a notebook cell is offered."""

from collections.abc import Sequence

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from polynb.diagnostics import Span
from polynb.editing.completing import complete_line, words_at
from polynb.lsp.positions import Text
from polynb.project import Document
from polynb.project.outline import module_name, outline

_KINDS = {
    **dict.fromkeys(("field", "slot"), Kind.Field),
    **dict.fromkeys(("constructor", "audience"), Kind.EnumMember),
    **dict.fromkeys(("effect", "decision"), Kind.Function),
    "keyword": Kind.Keyword,
    "module": Kind.Module,
    "machine": Kind.Class,
    "type": Kind.Struct,
    "action": Kind.Event,
}


def completions(text: Text, line: int, col: int, neighbours: Sequence[Document]) -> list[types.CompletionItem]:
    modules = {name: each.text for each in neighbours if (name := module_name(each.text))}
    names = (use if use in modules else use.rpartition(".")[0] or use for use in outline(text.source).uses)
    used = {name: modules.get(name, "") for name in names}
    prefix, found = complete_line(
        text.lines[line - 1][: col - 1],
        lambda: sorted(modules),
        lambda prefix: words_at(text.plain, text.offset(line, col) - len(prefix), prefix, used),
    )
    begun = text.range(Span(line, col - len(prefix), line, col))
    return [
        types.CompletionItem(
            word, kind=_KINDS.get(kind, Kind.Variable), detail=kind, text_edit=types.TextEdit(begun, word)
        )
        for word, kind in found
    ]
