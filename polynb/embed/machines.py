"""From a class to a machine. Its members keep their order, but `terminal` and then the actions are declared first."""

import ast
from collections.abc import Callable
from contextlib import AbstractContextManager

from polynb.diagnostics import did_you_mean
from polynb.embed import effects, properties
from polynb.embed.annotations import Type, type_of
from polynb.embed.expressions import kept, narrowing, returned
from polynb.embed.marks import Outside, braced
from polynb.embed.names import Names, arguments, keywords_of, meaningful, own_name
from polynb.embed.scope import Members, Method, Scope
from polynb.embed.statements import block

Noting = Callable[[], AbstractContextManager[None]]

_KINDS = ("action", "terminal", "guard", "effect", "decision", *properties.KINDS)
_WITH_KEYWORDS = ("effect", "decision", "liveness")


def machine(names: Names, node: ast.ClassDef, noting: Noting) -> str:
    """`noting` records what is outside the subset and goes on, so that each member gets its own report."""
    members = Members(names)
    initial = _declare(members, node)
    head, lines = _head(names, node)
    fields, terminals, actions, others = list[str](), list[str](), list[str](), list[str]()
    for name, (statement, hidden) in initial.items():
        with noting():
            fields.append(_field(members, name, statement, hidden))
    for method in members.methods.values():
        with noting():
            scope, function = Scope(members, method), method.node
            if method.kind == "action":
                declared, handler = _action(scope, method)
                actions.append(declared)
                others += handler
            elif method.kind in ("effect", "decision"):
                others.append(names.mark(function, _effect(scope, method)))
            else:
                _observed(scope, method)
                if method.kind == "guard":
                    others += properties.guards(scope, method)
                elif method.kind == "property":  # it is written out where it is read, and here only tried
                    kept(scope, returned(scope, method))
                else:
                    text = names.mark(function, properties.condition(scope, method))
                    (terminals if method.kind == "terminal" else others).append(text)
    return names.mark(node, braced(head, [*lines, braced("state", fields), *terminals, *actions, *others]))


def _head(names: Names, node: ast.ClassDef) -> tuple[str, list[str]]:
    named = keywords_of(node.keywords)
    for keyword in node.keywords:
        if keyword.arg not in ("service", "version"):
            raise Outside(keyword, f"a machine takes no `{keyword.arg}`", "it takes `service=True` and `version=2`")
    service = "service " if "service" in named and names.flag(named["service"]) else ""
    version = [names.mark(at, f"version {names.whole(at)}")] if (at := named.get("version")) else []
    return f"{service}machine {names.mark(names.python.name_span(node), node.name)}", version


def _declare(members: Members, node: ast.ClassDef) -> dict[str, tuple[ast.AnnAssign, frozenset[str]]]:
    names, above, initial = members.names, frozenset[str](), {}
    for statement in meaningful(node.body):
        match statement:
            case ast.AnnAssign(ast.Name(name) as target, annotation, value):
                at = names.python.span(target)
                found = type_of(names, annotation, above, extras=True)
                if isinstance(value, ast.Call) and names.word(value.func, above) == "child":
                    arguments(value, 0, "child()")
                    members.children[name] = _child(members, statement, found)
                else:
                    members.fields[name], initial[name] = found, (statement, above)
            case ast.FunctionDef(name):
                at = names.python.name_span(statement)
                members.methods[name] = _method(names, statement, above)
            case ast.Assign([ast.Name(name)]):
                raise Outside(statement, "a field needs a type", f"write `{name}: TYPE = …`")
            case _:
                hint = "a machine holds annotated fields and decorated methods; put types above the class"
                raise Outside(statement, "this has no poly form in a machine", hint)
        if own_name(name, at) in above:
            raise Outside(at, f"`{name}` is defined twice, and Python would keep only the last", "rename one of them")
        above |= {name}
    return initial


def _child(members: Members, node: ast.AnnAssign, found: Type) -> Type:
    own = found.entry or found
    if (own.name not in members.names.machines and "." not in own.name) or found.check or found.mark:
        raise Outside(node.annotation, "a child is a machine", "write `task: Task` or `tasks: dict[int, Task]`")
    return found


def _method(names: Names, node: ast.FunctionDef, above: frozenset[str]) -> Method:
    usual = f"mark it with one of {', '.join(f'@{kind}' for kind in _KINDS)}, or @property"
    if node.name == "__init__":
        hint = "give each field its initial value in the class: `name: TYPE = VALUE`"
        raise Outside(names.python.name_span(node), "a machine has no `__init__`", hint)
    if len(node.decorator_list) != 1:
        raise Outside(names.python.name_span(node), f"`{node.name}` needs exactly one decorator", usual)
    (decorator,) = node.decorator_list
    function = decorator.func if isinstance(decorator, ast.Call) else decorator
    for part in ast.walk(decorator):
        if isinstance(part, ast.Name) and part.id in above and part.id in (*names.imported, *names.values):
            raise Outside(part, f"here `{part.id}` is the member above, not the module's", "rename that member")
    if names.path(decorator, above) == "builtins.property":
        return Method(node, "property", decorator, above)
    if (kind := names.word(function)) not in _KINDS:
        written = ast.unparse(function)
        hint = did_you_mean(written, _KINDS) or usual
        if written in _KINDS:
            hint = f"import it: `from polynb.embed import {written}`"
        raise Outside(function, f"`@{written:.60}` is not a decorator from polynb.embed", hint)
    if function is not decorator and kind not in _WITH_KEYWORDS:
        raise Outside(decorator, f"`@{kind}` takes no arguments", f"write `@{kind}`")
    return Method(node, kind, decorator, above)


def _field(members: Members, name: str, node: ast.AnnAssign, above: frozenset[str]) -> str:
    if node.value is None:
        raise Outside(node, f"`{name}` needs an initial value", "add `= VALUE`")
    scope, found = Scope(members), members.fields[name]
    scope.hidden = set(above)
    text = f"{scope.mark(node.target, name)}: {found.text}{narrowing(scope, found)}"
    return scope.mark(node, f"{text} = {kept(scope, node.value, found).text} {found.mark}".rstrip())


def _parameters(scope: Scope, method: Method) -> list[ast.arg]:
    given = method.node.args
    every = [*given.posonlyargs, *given.args, *given.kwonlyargs]
    if extra := given.vararg or given.kwarg or next(filter(None, [*given.defaults, *given.kw_defaults]), None):
        raise Outside(extra, "poly has no defaults, `*args` or `**kwargs`", "list each parameter, with its type")
    if not every or every[0].arg != "self":
        raise Outside(scope.names.python.name_span(method.node), "the first parameter must be `self`", "add it")
    return every[1:]


def _type(scope: Scope, method: Method, parameter: ast.arg) -> Type:
    if parameter.annotation is None:
        raise Outside(parameter, f"`{parameter.arg}` needs a type", f"write `{parameter.arg}: TYPE`")
    found = type_of(scope.names, parameter.annotation, method.hidden, extras=True)
    if found.mark:
        raise Outside(parameter.annotation, f'only a field can be "{found.mark}"', "leave that out")
    return found


def _declared(scope: Scope, parameter: ast.arg, found: Type) -> str:
    name = scope.bind(parameter.arg, parameter, found)
    return scope.mark(parameter, f"{name}: {found.text}{narrowing(scope, found)}")


def _action(scope: Scope, method: Method) -> tuple[str, list[str]]:
    """Its declaration, and its handler if it has one."""
    node, at = method.node, scope.names.python.name_span(method.node)
    declared, listed, caller = [], [], ""
    parameters = _parameters(scope, method)
    for parameter in parameters:
        found = _type(scope, method, parameter)
        if found.name not in scope.names.claims:
            declared.append(_declared(scope, parameter, found))
            listed.append(scope.mark(parameter, parameter.arg))
        elif parameter is parameters[-1] and not found.check:
            caller = f" by {scope.bind(parameter.arg, parameter, found)}: {found.text}"
        else:
            raise Outside(parameter, "an action has one caller, whose claims come last", "move it to the end")
    name = scope.mark(at, node.name)
    declaration = scope.mark(at, f"action {name}({', '.join(declared)})")
    if not meaningful(node.body) and not caller and ast.unparse(node.body[-1]) == "...":
        return declaration, []
    head = f"on {name}({', '.join(listed)})" if listed else f"on {name}"
    return declaration, [scope.mark(node, braced(head + caller, block(scope, node.body, last=True)))]


def _effect(scope: Scope, method: Method) -> str:
    names, node = scope.names, method.node
    declared = [_declared(scope, each, _type(scope, method, each)) for each in _parameters(scope, method)]
    head = f"{method.kind} {scope.mark(names.python.name_span(node), node.name)}({', '.join(declared)})"
    if method.kind == "decision":
        head += f" -> {effects.answer(names, method)}"
    return braced(head, effects.keyword_lines(names, method) + effects.outcome_lines(scope, method))


def _observed(scope: Scope, method: Method) -> None:
    """Binds what a condition sees beside `self`: the state after a step, and parameters of the step's action."""
    actions = [scope.members.methods[name] for name in scope.members.of_kind("action")]
    known = {each.arg for action in actions for each in ast.walk(action.node.args) if isinstance(each, ast.arg)}
    for parameter in _parameters(scope, method):
        name = parameter.arg
        if name == "post" and method.kind == "step_property":
            scope.post = True
        elif method.kind not in ("guard", "step_property", "reject_property"):
            raise Outside(parameter, f"a @{method.kind} takes only `self`", "remove this parameter")
        elif name not in known:
            hint = "name a parameter of an action, or in a @step_property `post`, the state after the step"
            raise Outside(parameter, f"no action has a parameter `{name}`", hint)
        elif name in scope.members.fields or name in scope.names.constructors:
            raise Outside(parameter, f"poly could take `{name}` for the field or constant", "rename the parameter")
        else:
            scope.bind(name, parameter)
