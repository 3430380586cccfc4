"""A typed fix in the saved form. Its diff is all that a click has to go by, so a click does only what is shown."""

from polynb.views.explorer.part import Part

HOLE = "\ufffc"  # in an added line, where the author's window or class goes


class Hunk(Part, frozen=True):
    place: str  # the cell or file
    line: int  # of the first removed line, or the one that the added lines go before
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    cell: int | None = None  # among the fix's


class Fix(Part, frozen=True):
    id: str
    title: str
    hunks: tuple[Hunk, ...] = ()
    needs: str = ""  # "window" or "class"
    choices: tuple[str, ...] = ()
    window: tuple[int, int] | None = None  # the shortest and the longest, in milliseconds
    cells: tuple[int, ...] = ()  # the CRC-32 of each cell that the module was made from
    remark: str = ""  # what to do, where a click cannot
