"""Which function may serve which kind of effect, alike when a project is saved and when a handler is bound."""

from __future__ import annotations

import inspect
from collections.abc import Callable

from polynb.diagnostics import did_you_mean
from polynb.model.modules import Model


def handled_kinds(model: Model) -> list[str]:
    """The runtime itself retrieves and remembers, and a channel's adapter sends."""
    machines = (each for each in model.machines.values() if not model.module(each.module).expands)
    effects = (effect for machine in machines for effect in machine.effects)
    return list(dict.fromkeys(each.kind for each in effects if not (each.retrieves or each.remembers)))


def require_kind(model: Model, kind: object) -> None:
    kinds = handled_kinds(model)
    if kind in kinds:
        return
    if not isinstance(kind, str):
        raise TypeError(f"an effect's kind is a str, not {kind!r:.80}")
    declared = (each for machine in model.machines.values() for each in (*machine.effects, *machine.decisions))
    effect = next((each for each in declared if kind in (each.kind, each.name)), None)
    if effect is None:
        why = did_you_mean(kind, kinds) or (f"the kinds are {', '.join(kinds)}" if kinds else "the program has none")
    elif effect.kind in kinds:
        why = f"the effect `{effect.name}` has the kind {effect.kind!r}"
    elif not (effect.asks or effect.retrieves or effect.remembers):
        why = "a channel's adapter sends, so call `connect_channel`"
    else:
        why = "a provider answers a decision" if effect.asks else "the runtime itself retrieves and remembers"
    raise ValueError(f"{kind!r:.80} is no kind of effect that takes a handler; {why}")


def require_signature(function: Callable[..., object], name: str) -> None:
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(function) for test in lazy):
        # Calling it would return at once, and the effect would count as done.
        raise TypeError(f"{name} must be a plain `def`, with no `async` and no `yield`")
    signature = inspect.signature(function, follow_wrapped=False)
    if any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values()):
        signature = inspect.signature(function)
    try:
        signature.bind("payload", "caps", "ctx")
    except TypeError:
        taken = ", ".join(signature.parameters)
        raise TypeError(f"a handler takes (payload, caps, ctx), and {name} takes ({taken})") from None
