"""The board as text and as HTML."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from polynb.views import html
from polynb.views.explorer.board import Board, Card, Outcome, Side
from polynb.views.report_data import EntryData

_MOST_NAMED = 5


def board_text(board: Board, attempts: Sequence[str]) -> str:
    """`attempts` has the text of each promotion that was tried."""
    lines = [_heading(board)]
    for card in board.cards:
        lines.append(f"{card.id}  {card.status}  {card.sentence}")
        lines += (f"  {line}" for line in (*_evidence(card), *card.source.splitlines()))
    return "\n".join([*lines, *(f"too thin: {words}" for words in board.thin), *attempts])


def board_html(board: Board, attempts: Sequence[str]) -> str:
    """`attempts` has the HTML of each promotion that was tried."""
    cards = (
        f'<div style="border-left:3px solid #999;padding:0 0 0 10px;margin:10px 0"><div><b>{escape(card.status)}:</b> '
        f'{escape(card.sentence)} <span style="opacity:0.7">{escape(card.id)}</span></div>'
        + "".join(f"<div>{html.prose(line)}</div>" for line in _evidence(card))
        + f"{html.block(card.source) if card.source else ''}</div>"
        for card in board.cards
    )
    thin = (f"<div><b>Too thin:</b> {html.prose(words)}</div>" for words in board.thin)
    return html.page(f"<div><b>{escape(_heading(board))}</b></div>", *cards, *thin, *attempts)


def outcome_html(outcome: Outcome, entries: Sequence[EntryData]) -> str:
    heading = f"<div><b>{outcome.status.capitalize()}:</b> {html.prose(outcome.why)}</div>"
    return html.page(
        heading, *(f"<div>{html.prose(line)}</div>" for line in outcome.sequel), *map(html.entry_html, entries)
    )


def _heading(board: Board) -> str:
    return f"Candidate rules: {board.summary}" + "; synthetic evidence" * board.synthetic


def _evidence(card: Card) -> list[str]:
    support = f"holds in {card.holds:,} of {card.of:,} {card.counts}"
    sides = f"episodes for: {_named(card.supporting)}; against: {_named(card.opposing)}"
    return [support, sides, *filter(None, [card.standing, "" if card.source else "not promotable"])]


def _named(side: Side) -> str:
    names = [example.name for example in side.examples[:_MOST_NAMED]]
    more = side.more + len(side.examples) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "") or "none"
