"""What the declarations of effects and decisions say: kinds, outcomes and retry safety."""

from msgspec import Struct

from polynb.reference.expressions import Expressions, attributes, by_parameter
from polynb.reference.types import Data, expect, only
from polynb.syntax import tree

LONGEST_BACKOFF_MS = 3_600_000


class Effect(Struct, frozen=True):
    """`unguarded` is PL4003, which has a witness; `faults` holds the codes that need none."""

    kind: str
    outcomes: frozenset[str]
    risky: bool
    one: str | None
    unguarded: bool
    faults: tuple[str, ...]


class Decision(Struct, frozen=True):
    """`reply` gives the part that fills each parameter of the `ok` action, such as `("conf", "size")`."""

    outcomes: frozenset[str]
    ok: str
    reply: dict[str, tuple[str, ...]]
    constants: Data

    def filled_from(self, *parts: str) -> list[str]:
        return [name for name, path in self.reply.items() if path[0] in parts]

    def is_ok(self, action: str, data: Data) -> bool:
        return action == self.ok and self.constants.items() <= data.items()


def read_effect(node: tree.Effect) -> Effect:
    kind, effect_class, one, window_ms, by_nature = node.name.text, "none", None, None, False
    attempts, base_ms, timeout_ms = 5, 500, 30_000
    for line in node.lines:
        match line:
            case tree.KindLine(written):
                kind = written.value
            case tree.RetrieveLine(source, _, limit):
                kind = f"source.{source.text}.{'retrieve' if limit else 'envelope'}"
            case tree.RememberLine(source):
                kind = f"source.{source.text}.remember"
            case tree.ClassLine():
                effect_class = line.effect_class
            case tree.OneLine(param):
                one = param.text
            case tree.RetryLine(tries, base, timeout):
                attempts = tries.value
                base_ms, timeout_ms = base.ms if base else base_ms, timeout.ms if timeout else timeout_ms
            case tree.IdempotentHeaderLine(_, window):
                window_ms = window.ms
            case tree.IdempotentByNatureLine():
                by_nature = True
    too_short = window_ms is not None and retry_horizon_ms(attempts, base_ms, timeout_ms) > window_ms
    return Effect(
        kind,
        _outcomes(node),
        risky=effect_class in ("compensable", "irreversible"),
        one=one,
        unguarded=effect_class == "irreversible" and attempts > 1 and window_ms is None and not by_nature,
        faults=("PL4004",) * too_short + ("PL4005",) * by_nature,
    )


def retry_horizon_ms(attempts: int, base_ms: int, timeout_ms: int) -> int:
    # After 32 doublings a wait is at its longest or is zero for good, and `attempts` may be far too large to loop over.
    waits = [min(base_ms << doublings, LONGEST_BACKOFF_MS) for doublings in range(33)]
    return attempts * timeout_ms + sum(waits[: attempts - 1]) + max(0, attempts - 1 - len(waits)) * waits[-1]


def read_decision(node: tree.Decision, expressions: Expressions) -> Decision:
    ok = next(line for line in only(tree.OutcomeLine, node.lines) if line.outcome == "ok")
    action, binder = ok.invocation.action.text, expect(ok.reply, tree.Name).text
    params = expressions.actions[action]
    reply, constants = {}, {}
    for name, value in by_parameter(ok.invocation.args, params).items():
        root, path = attributes(value)
        if path and isinstance(root, tree.Name) and root.text == binder:
            reply[name] = tuple(path)
        else:
            constants[name] = expressions.constant(value, params[name].type)
    return Decision(_outcomes(node), action, reply, constants)


def _outcomes(node: tree.Effect | tree.Decision) -> frozenset[str]:
    return frozenset(line.invocation.action.text for line in only(tree.OutcomeLine, node.lines))
