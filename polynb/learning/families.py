"""The families of rules: what each says in words and in source.

A file of candidates is held to these texts when it is read, so they are part of its format.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from polynb.trust.digests import digest
from polynb.trust.errors import Refusal

Family = Literal["at-most-one-X", "no-X-without-prior-Y", "no-X-unless-state", "exactly-one-Y-per-X"]
Form = Literal["property", "obligation"]

LEAST_SUPPORT: dict[Family, Fraction] = {
    "at-most-one-X": Fraction(3, 5),
    "no-X-without-prior-Y": Fraction(9, 10),
    "no-X-unless-state": Fraction(9, 10),
    "exactly-one-Y-per-X": Fraction(3, 5),
}
_BOUND: dict[Family, set[str]] = {
    "at-most-one-X": {"machine", "x"},
    "no-X-without-prior-Y": {"machine", "x", "y"},
    "no-X-unless-state": {"machine", "x", "field", "values"},
    "exactly-one-Y-per-X": {"machine", "x", "y"},
}
_NAME = re.compile(r"(?:[^\W\d]|\$)[\w$]*")
# Controls, line breaks and marks of direction, which would show a person other text than they sign.
_UNSEEN = re.compile(r"[\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


class Rule(NamedTuple):
    id: str
    sentence: str
    form: Form | None
    source: str | None


def quoted(text: str) -> str:
    """As a string of poly."""
    return _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def rule_of(family: Family, bindings: Mapping[str, Any]) -> Rule:
    _require_well_formed(family, bindings)
    id_ = "r" + digest({"family": family, "bindings": dict(bindings)}).removeprefix("sha256:")[:16]
    machine, x, y = bindings["machine"], quoted(bindings["x"]), quoted(bindings.get("y", ""))
    path = f"path property mined-{id_}:"
    match family:
        case "at-most-one-X":
            return Rule(id_, f"A run of {machine} emits {x} at most once.", "property", f"{path} count({x}) <= 1")
        case "no-X-without-prior-Y":
            return Rule(id_, f"A run of {machine} emits {x} only after {y}.", "property", f"{path} before({y}, {x})")
        case "no-X-unless-state":
            return _state_rule(id_, bindings)
        case "exactly-one-Y-per-X":
            return Rule(id_, f"A run of {machine} that emits {x} emits {y} as many times.", None, None)


def _state_rule(id_: str, bindings: Mapping[str, Any]) -> Rule:
    machine, kind, field, values = (bindings[name] for name in ("machine", "x", "field", "values"))
    is_flag = isinstance(values[0], bool)
    words = [json.dumps(values[0])] if is_flag else values
    sentence = f"{machine} emits {quoted(kind)} only in a step after which {field} is {' or '.join(words)}."
    # In `in { … }`, a policy's var or a fact would hide a constructor of the same name. After `is`, nothing can.
    test = f"== {words[0]}" if is_flag else f"is {' | '.join(words)}"
    lines = [
        f"obligation mined-{id_} {quoted(sentence)} rule {{",
        f'  when proposal.kind == "effect" && effect.machine == {quoted(machine)} && effect.kind == {quoted(kind)}',
        f"  require machine({quoted(machine)}).{field} {test} else deny",
        "  on unknown escalate",
        "}",
    ]
    return Rule(id_, sentence, "obligation", "\n".join(lines))


def _require_well_formed(family: Family, bindings: Mapping[str, Any]) -> None:
    """Names go into source as they are, so they must be names and nothing more."""
    if set(bindings) != _BOUND[family]:
        raise Refusal(f"the bindings of {family} are {', '.join(sorted(_BOUND[family]))}")
    if not all(isinstance(value, str) for name, value in bindings.items() if name != "values"):
        raise Refusal("a machine, a kind or a field is not text")
    if bindings["x"] == bindings.get("y"):
        raise Refusal("X and Y are the same kind")
    names = bindings["machine"].split(".")
    if family == "no-X-unless-state":
        values = bindings["values"]
        if not isinstance(values, list) or not values:
            raise Refusal("`values` is not a list of a field's values")
        names += [bindings["field"], *([] if len(values) == 1 and isinstance(values[0], bool) else values)]
    for name in names:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise Refusal(f"{name!r:.80} is not a name that a program could have")
