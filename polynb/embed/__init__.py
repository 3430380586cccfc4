"""The words in which a machine is written as Python. See docs/embed.md.

polynb reads such a file from its source and never runs it. These names exist for type checkers and editors, and so
that importing the file is harmless: the decorators change nothing, and the other functions refuse to be called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, ParamSpec, Protocol, TypeAlias, TypeVar

__all__ = [
    "Check", "Claims", "Conf", "Content", "Items", "Key", "Machine", "Outcomes", "Principal", "Range", "Tri", "action",
    "adjudicate", "after", "before", "called", "cancel", "child", "compose_invariant", "count", "decision", "declare",
    "effect", "emits", "eventually", "guard", "implies", "invariant", "leads_to", "liveness", "never", "path_property",
    "reject", "reject_property", "rejected", "require", "send", "spawn", "spawned", "step_property", "terminal",
]  # fmt: skip

if TYPE_CHECKING:
    import typing_extensions

    # With `Any` for a default, mypy would fall back on it and pass a wrong use of the answer.
    _Answer = typing_extensions.TypeVar("_Answer", default=object)
else:
    _Answer = TypeVar("_Answer")
_P = ParamSpec("_P")
_M = TypeVar("_M", bound="Machine")
_Handler = TypeVar("_Handler", bound=Callable[..., None])
_Condition = TypeVar("_Condition", bound=Callable[..., bool])
_Action: TypeAlias = Callable[..., None]
_Tag: TypeAlias = str | tuple[str, int]


def _not_run() -> NoReturn:
    raise RuntimeError("a machine is read from its source, not run; try polynb.Program.from_path(FILE).simulate()")


class Machine:
    """Subclass it. Annotated attributes are the state, and the first of them is the control field."""

    def __init_subclass__(cls, *, service: bool = False, version: int | None = None) -> None:
        pass

    def __init__(self) -> None:
        _not_run()


class Claims:
    """Subclass it to say what is verified of a caller. An action's parameter of that type receives it."""


class Range:
    """`Annotated[int, Range(0, 3)]` is an integer from 0 to 3, both included."""

    def __init__(self, low: int, high: int, /) -> None:
        pass


class Check:
    """The values with which an `int` or `str` is checked: `Check(Range(0, 9))` or `Check("a", "b")`."""

    def __init__(self, *values: Range | int | str | Enum, disclosed: bool = False) -> None:
        pass


class Principal:
    """Who someone is. It can be stored, passed on and compared."""


class Content:
    """Text that the machine carries and cannot look into."""


class Key:
    """An opaque value by which a source is searched."""


class Items:
    """What a retrieval found."""

    count: int


class Tri(Enum):
    """A decision's answer that may be unknown."""

    TRUE = "True"
    FALSE = "False"
    UNKNOWN = "Unknown"


Conf: TypeAlias = float


class _Reply(Generic[_Answer]):
    answer: _Answer

    def __getattr__(self, part: str) -> Any:
        _not_run()


class _TakesNothing(Protocol):
    """Not a `Callable`, since with two of those in a union mypy would infer no type for a lambda's reply."""

    def __call__(self) -> None: ...


class Outcomes(Generic[_Answer]):
    """The actions in which an effect or a decision ends. A decision returns `Outcomes[ItsAnswer]`."""

    def __init__(
        self,
        *,
        ok: Callable[[_Reply[_Answer]], None] | _TakesNothing | None = None,
        failed: Callable[[], None] | None = None,
        exhausted: Callable[[], None] | None = None,
    ) -> None:
        _not_run()


def _unchanged(function: Any) -> Any:
    return function


def action(handler: _Handler, /) -> _Handler:
    """An action and its handler. With `...` for a body it has no handler."""
    return handler


def guard(method: _Handler, /) -> _Handler:
    """Each `if condition: reject("reason")` in the method is tried before every handler."""
    return method


def terminal(condition: _Condition, /) -> _Condition:
    """Where the machine has finished."""
    return condition


def invariant(condition: _Condition, /) -> _Condition:
    """True in every state."""
    return condition


def step_property(condition: _Condition, /) -> _Condition:
    """True of every accepted step. `self` is the state before it, and a parameter `post: Self` the state after."""
    return condition


def reject_property(condition: _Condition, /) -> _Condition:
    """True of every step, accepted or not. It may ask `rejected("reason")`."""
    return condition


def path_property(condition: _Condition, /) -> _Condition:
    """True of every run: `count(kind) <= n` and `before(kind, kind)`, joined by `and`."""
    return condition


def compose_invariant(condition: _Condition, /) -> _Condition:
    """True in every state of the machine together with its children."""
    return condition


def never(condition: _Condition, /) -> _Condition:
    """No step makes this true: `emits(self.effect)`, perhaps followed by `and condition`."""
    return condition


def liveness(*, fair: Sequence[_Action | str | Sequence[_Action | str]]) -> Callable[[_Condition], _Condition]:
    """`eventually(…)` or `leads_to(…, …)` in every fair run. A tuple of actions is one group."""
    return _unchanged


def effect(
    *,
    kind: str = "",
    labels: Sequence[str] = (),
    class_: Literal["none", "reversible", "compensable", "irreversible"] = "none",
    targets: Mapping[Literal["egress", "exact", "secrets", "exec", "store"], str | Sequence[str]] | None = None,
    uses: str = "",
    scopes: Sequence[str] = (),
    holder: str = "",
    attempts: int = 5,
    base: str = "500ms",
    timeout: str = "30s",
    idempotent_header: str = "",
    window: str = "",
    idempotent_by_nature: str = "",
    to: str = "",
    audience: str = "",
    envelope: str = "",
    one: str = "",
    retrieve: str = "",
    where: Mapping[str, str] | None = None,
    limit: int | Literal["envelope"] = 0,
    remember: str = "",
    provenance: Literal["observed", "derived"] = "observed",
    about: str = "",
) -> Callable[[Callable[_P, Outcomes[Any] | None]], Callable[_P, None]]:
    """Something done to the world. A handler asks for it by calling the method."""
    return _unchanged


def decision(
    *,
    provider: str = "",
    route: str = "",
    labels: Sequence[str] = (),
    timeout: str,
    prices: str = "",
    max_input_tokens: int = 4000,
    max_tokens: int = 1000,
    budget: str = "",
    cites: str = "",
    audience: str = "",
    band: tuple[float, float] | None = None,
) -> Callable[[Callable[_P, Outcomes[Any]]], Callable[_P, None]]:
    """A question to a model. A handler asks it by calling the method."""
    return _unchanged


def declare(poly: str, /) -> None:
    """Poly text for what has no Python form: configurations, policies, routes, sources and the like."""


def child() -> Any:
    """`task: Task = child()` names an attached child, and `tasks: dict[int, Task] = child()` a family of them."""


def require(condition: bool, reason: str, /) -> None:
    """Reject the action unless the condition holds."""
    _not_run()


def reject(reason: str, /) -> NoReturn:
    """Refuse the action. Nothing is written and nothing is asked for."""
    _not_run()


def after(delay: str, tag: _Tag, action: Callable[_P, None], /, *args: _P.args, **kwargs: _P.kwargs) -> None:
    """Arm a timer: `after("30s", "deadline", self.Expire)`."""
    _not_run()


def cancel(tag: _Tag, /) -> None:
    """Disarm a timer."""
    _not_run()


def send(to: _M | None, /) -> _M:
    """`send(self.box).Put(1)` sends a message, or signals an attached child."""
    _not_run()


def spawn(
    child: _M | type[_M],
    /,
    *,
    start: Callable[[_M], None] | None = None,
    on_complete: _Action | None = None,
    on_parent_terminal: _Action | None = None,
) -> _M:
    """`spawn(self.task)` starts an attached child, and `worker = spawn(Worker)` a detached one."""
    _not_run()


def adjudicate(decision: _Action, /, *, correct: bool) -> None:
    """Record whether the decision's last answer was right."""
    _not_run()


def implies(premise: bool, conclusion: bool, /) -> bool:
    """`not premise or conclusion`. The check warns if the premise is never true."""
    _not_run()


def eventually(goal: bool, /) -> bool:
    """In a `@liveness`: the goal is reached."""
    _not_run()


def leads_to(trigger: bool, goal: bool, /) -> bool:
    """In a `@liveness`: whenever the trigger holds, the goal is reached."""
    _not_run()


def called(action: _Action, /) -> bool:
    """In a guard, or a step or reject property: the step is of this action."""
    _not_run()


def emits(effect: _Action, /, **arguments: object) -> bool:
    """In a step property or a `@never`: the step asks for this effect, with these constant arguments."""
    _not_run()


def rejected(reason: str, /) -> bool:
    """In a reject property: the step was rejected for this reason."""
    _not_run()


def count(kind: str, /) -> int:
    """In a path property: how many effects of this kind the run asks for."""
    _not_run()


def before(first: str, second: str, /) -> bool:
    """In a path property: no effect of the second kind comes until one of the first has."""
    _not_run()


def spawned(child: Machine, /) -> bool:
    """In a compose invariant: the child has been started."""
    _not_run()
