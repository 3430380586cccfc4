"""The board of candidate rules, and a promotion's outcome, in the saved form."""

from polynb.views.explorer.part import Part


class Row(Part, frozen=True):
    """One recorded step."""

    number: int
    input: str
    changes: tuple[tuple[str, str], ...] = ()  # each field with its new value
    remarks: tuple[str, ...] = ()
    skipped: int = 0  # steps left out just before this one


class Story(Part, frozen=True):
    """An episode's steps. Episodes that read alike share one."""

    initial: str
    rows: tuple[Row, ...]
    more: int = 0  # steps left out at the end


class Example(Part, frozen=True):
    name: str
    steps: tuple[int, ...] = ()  # the numbers of those that count
    story: int | None = None


class Side(Part, frozen=True):
    """The episodes for a rule, or those against it."""

    examples: tuple[Example, ...] = ()
    more: int = 0


class Card(Part, frozen=True):
    id: str
    sentence: str
    machine: str
    holds: int
    of: int
    counts: str  # what `of` counts
    status: str  # "open", a person's word, "promoted", "refuted" or "not promoted"
    supporting: Side
    opposing: Side
    source: str = ""  # none, if it cannot be promoted
    scopes: tuple[str, ...] = ()  # to choose from, for an obligation
    word: str = ""
    standing: str = ""
    outcome: str = ""  # the encoded View of its last promotion


class Board(Part, frozen=True):
    summary: str
    cards: tuple[Card, ...] = ()
    stories: tuple[Story, ...] = ()
    thin: tuple[str, ...] = ()
    synthetic: bool = False
    no_steps: str = ""  # why no episode opens
    cannot_sign: str = ""
    people: tuple[str, ...] = ()


class Outcome(Part, frozen=True):
    """What refuted it is in the view's entries."""

    status: str  # "promoted", "refuted" or "not promoted"
    why: str
    sequel: tuple[str, ...] = ()  # what became of the files, and what remains to do
