"""The fixes that add or change a line of an effect."""

from collections.abc import Iterator

from msgspec.structs import replace

from polynb.checker.retry import horizon_ms
from polynb.compiler import Compilation
from polynb.compiler.declarations.effects import LONGEST_WINDOW_MS, SHORTEST_WINDOW_MS
from polynb.compiler.declarations.lines import first
from polynb.diagnostics import Fix
from polynb.fixes.applying import USUAL_HEADER
from polynb.fixes.drafts import Module, Step
from polynb.model.machines import Retry
from polynb.syntax import tree

_CLASSES = ("none", "reversible", "compensable", "irreversible")


def declare_class(_: Compilation, module: Module, around: list[tree.Node]) -> Iterator[Fix]:
    """Effects of one kind agree on their class, so each of them in the module gets the line."""
    machines = (each for each in module.root.declarations if isinstance(each, tree.Machine))
    effects = [each for machine in machines for each in machine.members if isinstance(each, tree.Effect)]
    for effect in (each for each in around if isinstance(each, tree.Effect)):
        alike = [each for each in effects if _kind(each) == _kind(effect) and not first(each.lines, tree.ClassLine)]
        steps = [Step("append", each, "class <class>") for each in alike]
        fix = module.fix("declare-class", f"Declare the class of `{effect.name.text}`", steps)
        yield replace(fix, needs="class", choices=_CLASSES)


def _kind(effect: tree.Effect) -> str:
    line = first(effect.lines, tree.KindLine)
    return line.kind.value if line else effect.name.text


def guard_retries(module: Module, effect: tree.Effect, retry: Retry) -> Iterator[Fix]:
    name, line = effect.name.text, first(effect.lines, tree.RetryLine)
    once = Step("replace", line.attempts, "1") if line else Step("append", effect, "retry { attempts 1 }")
    yield module.fix("set-at-most-once", f"Attempt `{name}` at most once", [once])
    if (shortest := max(horizon_ms(retry), SHORTEST_WINDOW_MS)) <= LONGEST_WINDOW_MS:
        keyed = Step("append", effect, f"idempotent header {USUAL_HEADER} window <window>")
        fix = module.fix("declare-idempotent", f"Declare that the target of `{name}` honours a key", [keyed])
        yield replace(fix, needs="window", shortest_window_ms=shortest)
