"""The Review view in the saved form. Witnesses and fixes are those of the view's entries."""

from polynb.views.explorer.part import Part


class Note(Part, frozen=True):
    kind: str  # "note", "applied", or a recommendation: "accept" or "fix"
    text: str = ""
    by: str = ""
    digest: str = ""  # of the module when it was written


class Item(Part, frozen=True):
    id: str
    kind: str
    title: str
    status: str
    module: str = ""
    place: str = ""
    why: str = ""
    digest: str = ""
    entries: tuple[int, ...] = ()
    notes: tuple[Note, ...] = ()
    signing: tuple[tuple[str, str], ...] = ()  # what an acceptance would state
    cannot_sign: str = ""
    cannot_fix: str = ""
    has_test: bool = False


class Review(Part, frozen=True):
    summary: str
    kept: str  # where notes go: "project", "notebook" or "memory"
    kept_words: str = ""
    items: tuple[Item, ...] = ()
    modules: tuple[str, ...] = ()  # the notebook's notes on any other belong to another review
    gaps: tuple[str, ...] = ()
    reviewer: str = ""
    people: tuple[str, ...] = ()
