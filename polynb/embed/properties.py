"""Methods that state a condition: the terminal states, guards and properties."""

import ast
import re

from polynb.diagnostics import did_you_mean
from polynb.embed.expressions import IMPLIES, emitted, expression, returned
from polynb.embed.intents import reason_of
from polynb.embed.marks import Outside
from polynb.embed.names import arguments, meaningful
from polynb.embed.scope import Method, Scope

KINDS = ("invariant", "step_property", "reject_property", "path_property", "compose_invariant", "never", "liveness")


def condition(scope: Scope, method: Method) -> str:
    value = returned(scope, method)
    if method.kind == "terminal":
        return f"terminal {expression(scope, value).text}"
    dashed = re.sub(r"(?<=[^\W_])_(?=[^\W_])", "-", method.node.name)
    head = f"{method.kind.replace('_', ' ')} {scope.mark(scope.names.python.name_span(method.node), dashed)}"
    if method.kind == "never":
        return f"{head}: {_never(scope, value)}"
    if method.kind == "liveness":
        return f"{head}: {_goal(scope, value)} under fair {{ {_fairness(scope, method)} }}"
    return f"{head}: {expression(scope, value).text}"


def guards(scope: Scope, method: Method) -> list[str]:
    lines = []
    for node in meaningful(method.node.body) or [method.node]:
        match node:
            case ast.If(test, [ast.Expr(ast.Call(function) as call)], []) if (
                scope.names.word(function, scope.hidden) == "reject"
            ):
                text = f"guard all when {expression(scope, test).text} reject {reason_of(scope, call)}"
                lines.append(scope.mark(node, text))
            case _:
                raise Outside(node, "a guard only rejects", 'write `if condition: reject("reason")`')
    return lines


def _never(scope: Scope, node: ast.expr) -> str:
    first, *rest = node.values if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And) else [node]
    if not (isinstance(first, ast.Call) and scope.names.word(first.func, scope.hidden) == "emits"):
        raise Outside(first, "a @never starts with an effect", "write `return emits(self.effect) and condition`")
    effect, given = emitted(scope, first)
    text = f"emit {effect}({', '.join(given)})" if given else f"emit {effect}"
    if len(rest) > 1:
        rest = [ast.copy_location(ast.BoolOp(ast.And(), rest), node)]
    return f"{text} while {expression(scope, rest[0]).text}" if rest else text


def _goal(scope: Scope, node: ast.expr) -> str:
    if isinstance(node, ast.Call):
        match scope.names.word(node.func, scope.hidden):
            case "eventually":
                return f"eventually {expression(scope, arguments(node, 1, 'eventually(goal)')[0][0]).text}"
            case "leads_to":
                trigger, goal = (expression(scope, each) for each in arguments(node, 2, "leads_to(trigger, goal)")[0])
                # A field of this name would be read as the keyword.
                first = f"({trigger.text})" if "eventually" in scope.members.fields else trigger.at(IMPLIES)
                return f"{first} leads to {goal.text}"
    raise Outside(node, "a @liveness states a goal", "write `return eventually(goal)` or `leads_to(trigger, goal)`")


def _fairness(scope: Scope, method: Method) -> str:
    call, usage = method.decorator, "@liveness(fair=[Open, (Approve, SendBack)])"
    fair = arguments(call, 0, usage, ["fair"])[1].get("fair") if isinstance(call, ast.Call) else None
    if not (isinstance(fair, ast.List | ast.Tuple) and fair.elts):
        raise Outside(fair or call, "a @liveness lists the actions that are treated fairly", f"write `{usage}`")
    groups = (each.elts if isinstance(each, ast.Tuple | ast.List) and each.elts else [each] for each in fair.elts)
    return ", ".join(" | ".join(_fair_one(scope, each) for each in group) for group in groups)


def _fair_one(scope: Scope, node: ast.expr) -> str:
    if isinstance(node, ast.Constant):
        return scope.names.spelt(node, r"[^\W\d]\w*(\(\*\))?", 'the name of an action: "Open" or "Open(*)"')
    name, actions = ast.unparse(node), scope.members.of_kind("action")
    if name not in actions:
        hint = did_you_mean(name, actions) or "name a method that is marked @action"
        raise Outside(node, f"`{name:.60}` is no action of this machine", hint)
    return scope.mark(node, name)
