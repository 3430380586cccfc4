"""Properties of machines and configurations."""

from polynb.syntax.tree.base import Dotted, Int, Name, Node, Star
from polynb.syntax.tree.expressions import Argument, Binder, Expr


class Invariant(Node, frozen=True):
    name: Name
    condition: Expr


class StepProperty(Node, frozen=True):
    name: Name
    condition: Expr


class RejectProperty(Node, frozen=True):
    name: Name
    condition: Expr


class PathProperty(Node, frozen=True):
    name: Name
    condition: Expr


class ComposeInvariant(Node, frozen=True):
    name: Name
    condition: Expr


class Never(Node, frozen=True):
    """`never name: emit effect(args) while condition`"""

    name: Name
    effect: Dotted
    args: tuple[Argument, ...]
    condition: Expr | None


class Input(Node, frozen=True):
    """`instance[index].action`"""

    instance: Name
    index: Int | Star | None
    action: Name


class FairOne(Node, frozen=True):
    """`starred` says that `(*)` follows."""

    target: Name | Input
    starred: bool


class FairSet(Node, frozen=True):
    members: tuple[FairOne, ...]


class Liveness(Node, frozen=True):
    """`trigger leads to goal`, or `eventually goal` if there is no trigger.

    Leading `binders`, outermost first, cover both sides. `fairness` is empty without `under fair`.
    """

    name: Name
    binders: tuple[Binder, ...]
    trigger: Expr | None
    goal: Expr
    fairness: tuple[FairSet, ...]


Property = Invariant | StepProperty | RejectProperty | PathProperty | ComposeInvariant | Never | Liveness
