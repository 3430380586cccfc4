"""A typed fix, as data. It names nodes and not positions, so a change of comments or layout leaves it valid."""

from typing import Literal

from msgspec import Struct

from polynb.diagnostics.codes import Code
from polynb.diagnostics.diagnostic import Span

FIXABLE = {
    Code.AMBIGUOUS_CONSTRUCTOR: ("qualify",),
    Code.READ_OF_PRIMED_FIELD: ("read-pre-state",),
    Code.NON_EXHAUSTIVE_MATCH: ("add-default-case",),
    Code.UNUSED_BINDER: ("ignore-binder",),
    Code.WRITE_BEFORE_REQUIRE: ("move-require",),
    Code.DOMAIN_ESCAPE: ("add-require", "widen-range"),
    Code.UNGUARDED_RETRY: ("set-at-most-once", "declare-idempotent"),
    Code.EFFECT_WITHOUT_CLASS: ("declare-class",),
}


class Change(Struct, frozen=True, omit_defaults=True):
    """One step of an edit. `at` and `before` are paths from the root of the module's tree.

    `replace` puts `text` in place of the node, `insert` puts it before the statement, and `append` puts it last between
    the node's braces. `move` takes the statement to `before`, and `remove` drops it.
    """

    do: Literal["replace", "insert", "append", "move", "remove"]
    at: str
    text: str = ""
    before: str = ""


class Edit(Struct, frozen=True):
    """`node` is the path of the smallest node that holds all the changes."""

    op: Literal["replace-node", "insert-before-first-write", "move-before-first-write"]
    module: str
    node: str
    changes: tuple[Change, ...]


class Fix(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """`pre` is the digest of the edit's node. `needs` is what the author must give: the edit has a gap for it."""

    id: str
    name: str
    title: str
    pre: str
    edit: Edit
    needs: Literal["window", "class"] | None = None
    choices: tuple[str, ...] = ()  # the classes that fit
    shortest_window_ms: int = 0  # a shorter one would not outlast the retries


class TextEdit(Struct, frozen=True):
    """`text` takes the place of `span`, which is empty for an insertion. A byte order mark takes no column."""

    span: Span
    text: str
