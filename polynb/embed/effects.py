"""The lines of an effect or a decision: its decorator's keywords in their order, then its outcomes."""

import ast
from collections.abc import Callable

from polynb.embed.annotations import type_of, unquoted
from polynb.embed.expressions import call_arguments
from polynb.embed.marks import Outside
from polynb.embed.names import Names, arguments, meaningful
from polynb.embed.scope import Method, Scope

Spell = Callable[[Names, ast.expr], str]


def _several(node: ast.expr) -> list[ast.expr]:
    if not (isinstance(node, ast.List | ast.Tuple) and node.elts):
        raise Outside(node, "this must be a list that is written out", 'write `["a", "b"]`, or leave the keyword out')
    return node.elts


def _entries(node: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    if not (isinstance(node, ast.Dict) and node.keys and all(node.keys)):
        raise Outside(node, "this must be a dict that is written out", 'write `{"a": "b"}`, or leave the keyword out')
    return [(key, value) for key, value in zip(node.keys, node.values, strict=True) if key]


def _one_of(*words: str) -> Spell:
    return lambda names, node: names.spelt(node, "|".join(words), f"one of {', '.join(words)}")


def _listed(form: str, example: str) -> Spell:
    return lambda names, node: f"{{ {', '.join(names.spelt(each, form, example) for each in _several(node))} }}"


def _number(names: Names, node: ast.expr) -> str:
    if (number := names.whole(node)) < 0:
        raise Outside(node, "this cannot be negative", "write a number from 1 up")
    return names.mark(node, str(number))


def _targets(names: Names, node: ast.expr) -> str:
    places: dict[str, list[str]] = {}
    seen = set()
    for key, value in _entries(node):
        _one_of("egress", "exact", "secrets", "exec", "store")(names, key)
        if (kind := names.text(key)) in seen:
            raise Outside(key, "Python would keep only the last of these keys", "give one key a list")
        seen.add(kind)
        own = _several(value) if isinstance(value, ast.List | ast.Tuple) else [value]
        exact = "exact " if kind == "exact" else ""
        places.setdefault("egress" if exact else kind, []).extend(exact + names.string(each) for each in own)
    targets = (f"{kind}: {own[0] if len(own) == 1 else '[' + ', '.join(own) + ']'}" for kind, own in places.items())
    return f"{{ {', '.join(targets)} }}"


def _where(names: Names, node: ast.expr) -> str:
    if len(entries := _entries(node)) > 2:
        raise Outside(node, "a retrieval tests the owner, one key, or both", "leave the others out")
    return " and ".join(f"{names.name(key)} == {names.name(value)}" for key, value in entries)


def _band(names: Names, node: ast.expr) -> str:
    if len(ends := _several(node)) != 2:
        raise Outside(node, "a band has two ends", "write `band=(0.4, 0.6)`")
    return "..".join(map(names.decimal, ends))


# A line is its parts: a keyword, its poly with `{}` for the value, how that is spelt, and whether it must be there.
Line = tuple[tuple[str, str, Spell, bool], ...]
_LABELS: Line = (("labels", "labels {}", _listed(r"[a-z]+(:[a-z]+)?", 'a label such as "write:store"'), True),)
_EFFECT: tuple[Line, ...] = (
    _LABELS,
    (("kind", "kind {}", Names.string, True),),
    (("class_", "class {}", _one_of("none", "reversible", "compensable", "irreversible"), True),),
    (("targets", "targets {}", _targets, True),),
    (
        ("uses", "uses {}", Names.name, True),
        ("scopes", " {}", _listed(r"[^\W\d]\w*(\.[^\W\d]\w*)*", 'a scope such as "gmail.send"'), True),
        ("holder", " for {}", Names.name, False),
    ),
    (
        ("attempts", "retry {{ attempts {}", _number, True),
        ("base", ", base {}", Names.duration, False),
        ("timeout", ", timeout {}", Names.duration, False),
    ),
    (("idempotent_header", "idempotent header {}", Names.string, True), ("window", " window {}", Names.duration, True)),
    (("idempotent_by_nature", "idempotent by nature {}", Names.string, True),),
    *(((word, word + " {}", Names.name, True),) for word in ("to", "audience", "envelope", "one")),
    (
        ("retrieve", "retrieve {}", Names.name, True),
        ("where", " where {}", _where, False),
        ("limit", " limit {}", _number, True),
    ),
    (
        ("remember", "remember {}", Names.name, True),
        ("provenance", " as {}", _one_of("observed", "derived", "verified"), True),
        ("about", " about {}", Names.name, True),
    ),
)
_ENVELOPE: Line = (
    ("retrieve", "retrieve {}", Names.name, True),
    ("limit", " {}", _one_of("envelope"), True),
    ("where", " where {}", _where, True),
)
_DECISION: tuple[Line, ...] = (
    _LABELS,
    (("provider", "provider {}", Names.string, True),),
    (("timeout", "timeout {}", Names.duration, True),),
    (("band", "band {}", _band, True),),
    *(((word, word + " {}", Names.name, True),) for word in ("route", "cites", "audience")),
    (
        ("prices", "prices {}", Names.string, True),
        ("max_input_tokens", " max input tokens {}", _number, False),
        ("max_tokens", " max tokens {}", _number, False),
        ("budget", " budget {}", Names.name, True),
    ),
)


def keyword_lines(names: Names, method: Method) -> list[str]:
    call = method.decorator
    if not isinstance(call, ast.Call):
        raise Outside(call, f"`@{method.kind}` takes keywords", f'write `@{method.kind}(labels=["write:store"])`')
    line_of = {part[0]: line for line in (_EFFECT if method.kind == "effect" else _DECISION) for part in line}
    _, given = arguments(call, 0, f"@{method.kind}(keyword=value)", line_of)
    if isinstance(limit := given.get("limit"), ast.Constant) and isinstance(limit.value, str):
        line_of |= {part[0]: _ENVELOPE for part in _ENVELOPE}
    lines: dict[Line, str] = {}
    for keyword in call.keywords:
        if (line := line_of[keyword.arg or ""]) in lines:
            continue
        if missing := [word for word, _, _, needed in line if needed and word not in given]:
            raise Outside(keyword, f"`{keyword.arg}` does not stand alone", f"add `{missing[0]}=…`")
        text = "".join(form.format(spell(names, given[word])) for word, form, spell, _ in line if word in given)
        lines[line] = names.mark(keyword, text + " }" * text.startswith("retry"))
    return list(lines.values())


def answer(names: Names, method: Method) -> str:
    match method.node.returns and unquoted(method.node.returns):
        case ast.Subscript(base, inner) if names.word(base, method.hidden) == "Outcomes":
            return type_of(names, inner, method.hidden).text
    at = method.node.returns or names.python.name_span(method.node)
    raise Outside(at, "a decision must say what type its answer has", "write `-> Outcomes[bool]`")


def outcome_lines(scope: Scope, method: Method) -> list[str]:
    usage = "return Outcomes(ok=lambda r: self.Done(r.answer), failed=self.Failed)"
    match body := meaningful(method.node.body):
        case []:
            return []
        case [ast.Return(ast.Call(function) as call)] if scope.names.word(function, scope.hidden) == "Outcomes":
            _, given = arguments(call, 0, usage, ["ok", "failed", "exhausted"])
            return [scope.mark(value, _outcome(scope, word, value)) for word, value in given.items()]
    hint = f"write `...` or `{usage}`; the work is done by the handler that the project binds to it"
    raise Outside(body[0], "the body of an effect or a decision only names its outcomes", hint)


def _outcome(scope: Scope, word: str, node: ast.expr) -> str:
    if not isinstance(node, ast.Lambda):
        return f"{word} -> {scope.member(node, 'action')}()"
    reply = ast.unparse(node.args)
    if not isinstance(node.body, ast.Call) or (reply and not (word == "ok" and reply.isidentifier())):
        hint = "write `ok=lambda r: self.Done(r.answer)` or `failed=lambda: self.Failed(1)`"
        raise Outside(node, "an outcome calls one action", hint)
    for part in ast.walk(node.body):
        if isinstance(part, ast.Name) and part.id in scope.hidden - {"self", reply}:
            raise Outside(part, "an outcome takes only constants and parts of the reply", "keep the value in a field")
    scope.locals = {}
    head = f"ok({scope.bind(reply, node)})" if reply not in ("", "_") else word
    return f"{head} -> {scope.member(node.body.func, 'action')}{call_arguments(scope, node.body)}"
