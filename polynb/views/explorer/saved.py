"""Version 1 of the form that notebooks keep, which docs/views.md describes and widgets/src/views/schema.ts reads.

Saved outputs must open in every later release. So a field may be added if it has a default, and none may be removed,
renamed or given another meaning.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from polynb.checker.report import Json
from polynb.project.document import Document
from polynb.views.explorer.board import Board, Outcome
from polynb.views.explorer.changes import Path
from polynb.views.explorer.fixes import Fix
from polynb.views.explorer.part import Part
from polynb.views.explorer.review import Review
from polynb.views.explorer.simulator import Simulator
from polynb.views.words import clip, is_items, value_text, visible

MIME = "application/vnd.polynb.v1+json"

Lines = tuple[int, int]  # the first and the last, by their position in a Source


class Refusal(Part, frozen=True):
    action: str
    reason: str
    refused: int  # of the action's inputs that were tried
    tried: int
    example: str = ""
    at: int = 0  # the position of the line that refused
    line: int = 0  # its number, as the author sees it
    text: str = ""
    instance: str = ""


class Delivery(Part, frozen=True):
    """One step of a cascade."""

    source: str
    target: str
    call: str
    failure: str = ""


class Move(Part, frozen=True):
    """What a step does, apart from its changes. Steps that do the same share one."""

    input: str
    result: str = "accepted"
    reason: str = ""
    effects: tuple[str, ...] = ()
    handler: Lines | None = None
    refused_at: int = 0
    file: str = ""  # the Source that those lines are in, if it is not the machine's own
    notes: tuple[str, ...] = ()  # its taints, or what the gate says of a proposal
    # The rest are for a step of several instances.
    target: str = ""
    via: str = "input"
    call: str = ""
    asides: tuple[int, ...] = ()  # the effects that no arrow shows
    cascade: tuple[Delivery, ...] = ()


class Step(Part, frozen=True):
    move: int
    set: tuple[tuple[Path, Json], ...] = ()
    why_not: tuple[int, ...] | None = None  # in the state after the step; None if it was not worked out
    skipped: int = 0  # steps left out just before this one, whose changes `set` includes
    state: int | None = None  # the number of the global state that it leads to, or of that state's arrangement


class Lifeline(Part, frozen=True):
    address: str
    machine: str = ""
    born: int = 0  # the step that spawns it
    ended: int | None = None


class Message(Part, frozen=True):
    """From the instance that takes step `sent`. A timer that fires is a message to its own instance."""

    to: str
    sent: int
    taken: int | None = None
    call: str = ""
    kind: Literal["message", "timer"] = "message"


class Fair(Part, frozen=True):
    name: str
    status: Literal["taken", "disabled"]
    step: int  # the step that takes the group, or before which it is disabled


class Request(Part, frozen=True, forbid_unknown_fields=True):
    """Which states to draw. With nothing set, all of them, or else those nearest the start."""

    by: tuple[str, ...] = ()
    within: tuple[str, ...] = ()  # only the states that agree with the state `member` on these fields
    member: int = 0
    around: int | None = None
    witness: str | None = None


class Trace(Part, frozen=True):
    id: str
    initial: dict[str, Json]
    moves: tuple[Move, ...]
    steps: tuple[Step, ...]
    refusals: tuple[Refusal, ...] = ()
    why_not: tuple[int, ...] | None = None  # in the initial state
    cycle: int | None = None  # the number of the loop's first step, from 1
    fairness: tuple[Fair, ...] = ()
    remarks: tuple[str, ...] = ()
    footnotes: tuple[str, ...] = ()
    graph: Request | None = None
    # With lifelines, a state maps each address to its fields, and each name in brackets to lines of text.
    lifelines: tuple[Lifeline, ...] = ()
    messages: tuple[Message, ...] = ()
    proposals: bool = False  # a move is a proposal, its effects are facts, and a state is the trackers'


class Hop(Part, frozen=True):
    """The last step of a state's shortest path. The initial state's has depth 0 and no input."""

    depth: int
    input: str = ""
    after: int | None = None  # the hop before; None at the start, or where a long path is cut short
    handler: Lines | None = None
    file: str = ""


class Node(Part, frozen=True):
    box: tuple[int, int, int, int]  # centre, width and height
    label: tuple[str, ...]
    values: dict[str, Json]
    state: int | None = None  # for a group, its first; None outside the instance
    count: int = 1
    initial: bool = False
    terminal: int = 0
    deadlocked: int = 0
    violating: int = 0
    violates: tuple[str, ...] = ()
    hop: int | None = None
    why_not: tuple[int, ...] | None = None


class Arrow(Part, frozen=True):
    ends: tuple[int, int]
    curve: tuple[int, ...]  # x and y of a Bézier spline's points, then of the arrow's tip
    label: tuple[str, ...]
    at: tuple[int, int] | None = None  # the label's centre; None for an arrow that passes behind, unlabelled
    refused: bool = False


class Scene(Part, frozen=True):
    request: Request
    caption: str
    size: tuple[int, int]
    nodes: tuple[Node, ...]
    arrows: tuple[Arrow, ...]
    folded_by: tuple[str, ...] = ()
    key: str = ""  # how to read a node's label
    hops: tuple[Hop, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    together: bool = False  # its states are global states
    noun: str = "state"  # or "arrangement"


class Source(Part, frozen=True):
    name: str
    lines: tuple[tuple[int, int, str], ...]  # position, the number that the author sees, text


class Machine(Part, frozen=True):
    name: str
    source: int | None = None
    fields: tuple[str, ...] = ()
    states: int = 0
    scenes: tuple[Scene, ...] = ()  # the first is shown first


class Entry(Part, frozen=True):
    title: str
    severity: str
    subject: str = ""
    place: str = ""
    message: tuple[str, ...] = ()
    hint: tuple[str, ...] = ()
    line: int = 0
    at: int = 0
    excerpt: tuple[str, str, str] | None = None  # before, underlined, after
    machine: int | None = None
    trace: Trace | None = None
    path: int | None = None  # among the flow's
    fixes: tuple[Fix, ...] = ()


class Place(Part, frozen=True):
    box: tuple[int, int, int, int]
    kind: str
    name: str
    lines: tuple[str, ...] = ()
    details: tuple[str, ...] = ()


class FlowPath(Part, frozen=True):
    """Each place and arrow by its number, with the witness's step that reaches it."""

    title: str
    places: tuple[tuple[int, int], ...]
    arrows: tuple[tuple[int, int], ...]
    end: int


class Flow(Part, frozen=True):
    caption: str
    size: tuple[int, int] = (0, 0)
    places: tuple[Place, ...] = ()
    arrows: tuple[Arrow, ...] = ()  # one that nothing tainted takes is `refused`
    paths: tuple[FlowPath, ...] = ()
    text: tuple[str, ...] = ()  # in place of a picture that could not be laid out


class Column(Part, frozen=True):
    name: str
    values: tuple[str, ...]
    tracker: bool = False


class PolicyRow(Part, frozen=True):
    cells: tuple[int, ...]  # each among its column's values
    verdict: str
    reason: str = ""
    rule: int | None = None
    warnings: tuple[str, ...] = ()
    count: int = 1  # the rows that it stands for
    findings: tuple[str, ...] = ()


class Policy(Part, frozen=True):
    title: str
    columns: tuple[Column, ...]
    rows: tuple[PolicyRow, ...]
    rules: tuple[Source, ...]
    tally: tuple[tuple[str, int], ...]  # all the rows that were judged, by verdict
    complete: bool


class Cover(Part, frozen=True):
    name: str
    verdict: str
    instance: str


class Note(Part, frozen=True):
    label: str
    text: str


class Verdict(Part, frozen=True):
    name: str
    meaning: str
    covers: tuple[Cover, ...] = ()
    notes: tuple[Note, ...] = ()


class Change(Part, frozen=True):
    """What became of one finding when its cell was edited."""

    status: str
    title: str
    subject: str
    remarks: tuple[str, ...] = ()
    line: int = 0  # the line that now refuses its witness
    text: str = ""


class Comparison(Part, frozen=True):
    summary: str
    changes: tuple[Change, ...] = ()
    more: int = 0


class View(Part, frozen=True):
    verdict: Verdict | None = None
    comparison: Comparison | None = None
    entries: tuple[Entry, ...] = ()
    more_entries: int = 0
    machines: tuple[Machine, ...] = ()
    sources: tuple[Source, ...] = ()
    graphs_only: bool = False  # witnesses are stepped on the graph, with no table or source
    flow: Flow | None = None
    policies: tuple[Policy, ...] = ()
    remarks: tuple[str, ...] = ()
    simulator: Simulator | None = None
    review: Review | None = None
    board: Board | None = None
    promotion: Outcome | None = None


def source_of(document: Document, lines: Sequence[str], kept: Iterable[int]) -> Source:
    return Source(
        visible(document.label),
        tuple((at, document.place(at).line, visible(clip(lines[at - 1].replace("\t", "    "), 400))) for at in kept),
    )


def payload(view: View) -> dict[str, Json]:
    """The view travels as JSON text, since a notebook file sorts an object's keys and gives each number a line."""
    return {"version": 1, "view": encoded(view)}


def encoded(part: Part) -> str:
    return msgspec.json.encode(part).decode()


def spelt(value: Json) -> Json:
    """`value` with each string as poly writes it, and as a string each number that JavaScript would round."""
    if is_items(value):
        return value_text(value)
    if isinstance(value, dict):
        return {key: part if key == "$" else spelt(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [spelt(part) for part in value]
    return value_text(value) if isinstance(value, str) or abs(value or 0) >= 2**53 else value
