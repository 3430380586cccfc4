"""Has Lark compile grammar.lark into tables.json: `python -m polynb.syntax.generate`."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
from lark import Lark
from lark.grammar import Rule
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift

from polynb.syntax.tables import GATHER, PASS, TABLES_PATH, Production, State, Tables

_STARTS = ["module", "members"]


class _NoLexer(Lexer):
    """Tokens come from our own scanner, so Lark need not prepare one."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return iter(())


def generate() -> bytes:
    """The tables as JSON, the same on every run. A conflict in the grammar is an error."""
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    lark = Lark(grammar, parser="lalr", lexer=_NoLexer, start=_STARTS, strict=True)
    table = lark.parse_interactive("", start=_STARTS[0]).parser_state.parse_conf.parse_table
    kinds = {terminal.name: terminal.pattern.value for terminal in lark.terminals}
    rule_names = {str(rule.origin.name) for rule in lark.rules}
    productions = {rule: index for index, rule in enumerate(lark.rules)}

    # Lark's own numbering of states follows hash order, so they are renumbered breadth first.
    queue = [table.start_states[start] for start in _STARTS]
    numbers = {state: number for number, state in enumerate(queue)}
    states = []
    for state in queue:
        shifts: dict[str, int] = {}
        gotos: dict[str, int] = {}
        reductions: dict[str, int] = {}
        for symbol, (action, target) in sorted(table.states[state].items()):
            name = kinds.get(symbol, str(symbol))
            if action is not Shift:
                reductions[name] = productions[target]
                continue
            if target not in numbers:
                numbers[target] = len(queue)
                queue.append(target)
            (gotos if symbol in rule_names else shifts)[name] = numbers[target]
        if state in table.end_states.values():
            shifts["$END"] = numbers[state]
        default = Counter(reductions.values()).most_common(1)[0][0] if reductions else None
        states.append(State(shifts, {kind: n for kind, n in reductions.items() if n != default}, default, gotos))

    tables = Tables(
        keywords=tuple(sorted(text for text in kinds.values() if text.isidentifier())),
        starts={start: number for number, start in enumerate(_STARTS)},
        productions=tuple(_production(rule) for rule in lark.rules),
        states=tuple(states),
    )
    return msgspec.json.encode(tables) + b"\n"


def _production(rule: Rule) -> Production:
    picks: list[int | None] = []
    symbols = iter(enumerate(rule.expansion))
    for absent in rule.options.empty_indices or [False] * len(rule.expansion):
        if absent:
            picks.append(None)
            continue
        index, symbol = next(symbols)
        if rule.options.keep_all_tokens or not getattr(symbol, "filter_out", False):
            picks.append(index)
    name = str(rule.origin.name)
    if rule.alias:
        builder = str(rule.alias)
    elif name.startswith("_"):
        builder = GATHER
    elif rule.options.expand1 and len(picks) == 1:
        builder = PASS
    else:
        builder = name.partition("{")[0]
    return Production(name, len(rule.expansion), builder, tuple(picks))


if __name__ == "__main__":
    TABLES_PATH.write_bytes(generate())
