"""The calls that stand as statements in a handler."""

import ast

from polynb.embed.expressions import UNARY, call_arguments, child, expression
from polynb.embed.marks import Outside
from polynb.embed.names import arguments
from polynb.embed.scope import Scope, of_self

_SPAWN = "spawn(self.task, start=lambda task: task.Begin(), on_complete=self.Ended)"


def intent(scope: Scope, call: ast.Call) -> str:
    names, hidden, function = scope.names, scope.hidden, call.func
    if name := of_self(function):
        if name in scope.members.of_kind("action"):
            hint = f'write its statements here, or arm a timer: `after("1s", "soon", self.{name})`'
            raise Outside(call, "one handler cannot call another", hint)
        verb = "decide" if name in scope.members.of_kind("decision") else "emit"
        return f"{verb} {scope.member(function, 'effect', 'decision')}{call_arguments(scope, call)}"
    match function:
        case ast.Attribute(ast.Call(sender) as inner, action) if names.word(sender, hidden) == "send":
            (to,), _ = arguments(inner, 1, "send(self.other).Action()")
            message = scope.mark(function, action) + call_arguments(scope, call)
            if found := child(scope, to):
                return f"signal {found[0]} -> {message}"
            return f"send {expression(scope, to).at(UNARY)} <- {message}"
    match names.word(function, hidden):
        case "require":
            (condition, reason), _ = arguments(call, 2, 'require(condition, "reason")')
            return f"require {expression(scope, condition).text} else reject {names.string(reason, hidden)}"
        case "reject":
            return f"reject {reason_of(scope, call)}"
        case "after":
            if len(call.args) < 3:
                raise Outside(call, "`after` takes a delay, a tag and an action", 'write `after("5s", "tag", self.A)`')
            delay, tag, timed = call.args[:3]
            message = scope.member(timed, "action") + call_arguments(scope, call, skip=3)
            return f"after {names.duration(delay, hidden)} -> {message} as {_tag(scope, tag)}"
        case "cancel":
            (tag,), _ = arguments(call, 1, 'cancel("tag")')
            return f"cancel {_tag(scope, tag)}"
        case "adjudicate":
            usage = "adjudicate(self.decision, correct=True)"
            (decision,), named = arguments(call, 1, usage, ["correct"])
            if not named:
                raise Outside(call, "`adjudicate` needs its verdict", f"write `{usage}`")
            verdict = "Correct" if names.flag(named["correct"], hidden) else "Wrong"
            return f"adjudicate {scope.member(decision, 'decision')} as {verdict}"
        case "spawn":
            return spawn(scope, call)
        case "send":
            raise Outside(call, "this names no action to send", "write `send(self.other).Action()`")
    hint = "a handler calls its own effects and decisions, and require, reject, after, cancel, send, spawn, adjudicate"
    if isinstance(function, ast.Attribute) and function.attr[:1].isupper():
        hint = f"to send a message, write `send({ast.unparse(function.value):.60}).{function.attr}(…)`"
    raise Outside(call, f"a call of `{ast.unparse(function):.60}` has no poly form", hint)


def reason_of(scope: Scope, call: ast.Call) -> str:
    return scope.names.string(arguments(call, 1, 'reject("reason")')[0][0], scope.hidden)


def spawn(scope: Scope, call: ast.Call, target: ast.Name | None = None) -> str:
    """With `target`, the child is detached and that name is its address."""
    (spawned,), named = arguments(call, 1, _SPAWN, ["start", "on_complete", "on_parent_terminal"])
    start = f" -> {_start(scope, named['start'])}" if "start" in named else ""
    own = isinstance(spawned, ast.Name) and spawned.id in scope.names.machines and spawned.id not in scope.hidden
    if target is None and (found := child(scope, spawned)):
        tag, machine = found[0], found[1].name
        text = f"spawn {scope.mark(spawned, machine)} as {tag}{start}"
    elif target and (machine := ast.unparse(spawned) if own else scope.names.foreign(spawned, scope.hidden)):
        text = f"spawn detached {scope.mark(spawned, machine)} as {scope.bind(target.id, target)}{start}"
    else:
        hint = "write `spawn(self.task)` after declaring `task: Task = child()`, or `worker = spawn(Worker)`"
        raise Outside(call, "this is neither an attached nor a detached child", hint)
    if "on_complete" in named:
        text += f" on complete -> {scope.member(named['on_complete'], 'action')}"
    match named.get("on_parent_terminal"):
        case None:
            return text
        case ast.Attribute(owner, action) as node if machine in (ast.unparse(owner), scope.names.foreign(owner)):
            return f"{text} on parent terminal -> {scope.mark(node, action)}"
    raise Outside(named["on_parent_terminal"], "this is no action of the child", f"write `{machine}.Action`")


def _start(scope: Scope, node: ast.expr) -> str:
    match node:
        case ast.Lambda(given, ast.Call(ast.Attribute(ast.Name(name), action) as function) as call) if ast.unparse(
            given
        ) == name and name not in ("self", *scope.locals):
            return scope.mark(function, action) + call_arguments(scope, call)
    raise Outside(node, "`start` gives the child its first action", "write `start=lambda task: task.Begin()`")


def _tag(scope: Scope, node: ast.expr) -> str:
    match node:
        case ast.Tuple([name, index]):
            return f"{scope.names.name(name, scope.hidden)}[{expression(scope, index).text}]"
    return scope.names.name(node, scope.hidden)
