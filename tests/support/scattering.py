"""Lays a program out as nobody would."""

from polynb.syntax.formatting.concrete import Branch, concrete_parse
from polynb.syntax.source import Source

SPACES = [" ", " ", "\t", "\n", "  \n\n\n ", "\r\n"]


def words_of(text):
    words, pending = [], [concrete_parse(Source(text), "module")]
    while pending:
        part = pending.pop()
        if isinstance(part, Branch):
            pending += reversed(part.parts)
        else:
            words.append(part.text)
    return words


def scattered(text, dice, share):
    """The same tokens, with odd spaces between them and a comment in a `share` of the gaps."""
    pieces = []
    for number, word in enumerate(["", *words_of(text)]):
        pieces += [word, dice.choice(SPACES)]
        while dice.random() < share:
            pieces += [f'// {number} é "{{ , | // ', dice.choice(["\n", "\n\n", "\r\n  "])]
    return "".join(pieces)
