"""How values, steps and instances are spelt, in every view alike."""

import json
import re
import unicodedata
from collections.abc import Mapping

from polynb.checker.options import Progress
from polynb.checker.report import Flow, Json, SearchReport, Step

_PLAIN = re.compile(r"[A-Za-z_$][\w$#.-]*(\[\d+\])?")
_ITEMS = re.compile(r"i[1-9]\d*")
# Controls, surrogates, line separators, and the format characters, which can hide or reorder text.
_UNSEEN = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


def visible(text: str) -> str:
    """`text` on one line, with each character that would act on a terminal, or spoil XML, written as an escape."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in _UNSEEN or char in "\ufffe\uffff"
        else char
        for char in text
    )


def width(text: str) -> int:
    """The columns that visible text takes in a terminal."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, int(wcswidth(text)))


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def is_items(value: Json) -> bool:
    named = isinstance(value, dict) and value.keys() == {"name", "count"} and type(value["count"]) is int
    return named and _ITEMS.fullmatch(str(value["name"])) is not None


def value_text(value: Json) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return "true" if value else "false"
        case str():
            return value if _PLAIN.fullmatch(value) else visible(json.dumps(value, ensure_ascii=False))
        case list() | tuple():
            return f"[{', '.join(map(value_text, value))}]"
        case dict() if is_items(value):
            return f"{value['name']}({counted(value['count'], 'item')})"
        case dict():
            entries = ", ".join(f"{key}: {value_text(part)}" for key, part in value.items() if key != "$")
            return f"{value.get('$', '')}{{{entries}}}"
        case _:
            return str(value)


def state_text(state: Mapping[str, Json]) -> str:
    return "/".join(map(value_text, state.values()))


def input_text(action: str, data: Mapping[str, Json], claims: Mapping[str, Json] | None = None) -> str:
    if action.startswith("("):  # the pseudo step `(stutter)`
        return action
    caller = f" by {value_text(dict(claims))}" if claims else ""
    return f"{action}({', '.join(map(value_text, data.values()))}){caller}"


def step_remarks(step: Step) -> list[str]:
    """What a step did besides changing the state."""
    remarks = list(map(intent_text, step.intents))
    if step.result == "rejected":
        remarks.append(f"rejected: {step.reason}")
    elif step.result == "unhandled" and not step.action.startswith("("):
        remarks.append("unhandled")
    elif step.result == "cut":
        remarks.append("leaves the instance")
    return [visible(remark) for remark in remarks]


def intent_text(intent: Mapping[str, Json]) -> str:
    if "kind" in intent:
        return f"emits {intent['kind']}"
    match intent["op"]:
        case "emit":
            return f"emits {intent['effect']}"
        case "decide":
            return f"emits decision.{intent['decision']}"
        case "adjudicate":
            return f"emits outcome.{intent['decision']}"
        case "after":
            return f"arms {intent['key']}"
        case "cancel":
            return f"cancels {intent['key']}"
        case "spawn":
            return f"spawns {intent['key']}"
        case "signal":
            return f"signals {input_text(intent['action'], intent['data'])} to {intent['key']}"
        case _:
            return f"sends {input_text(intent['action'], intent['data'])} to {intent['to'] or 'none'}"


def refusals_text(refusals: tuple[tuple[str, str], ...]) -> str:
    return visible("then " + ", ".join(f"{action}: {reason}" for action, reason in refusals))


def instance_text(search: SearchReport) -> str | None:
    """What a search's verdict covers: `coins in 0..3; 7 states`."""
    instance, flow = search.instance, search.flow
    if instance is None:
        return None
    representatives = ", ".join(f"{count} {kind}" for kind, count in instance.representatives.items())
    clauses = [
        ", ".join(f"{name} in {domain}" for name, domain in instance.domains.items()),
        representatives and f"representatives {representatives}",
        ", ".join(f"{name} <= {bound}" for name, bound in (instance.bounds or {}).items()),
        counted(instance.states, "state") + ("" if instance.complete else " (not all)"),
        counted(instance.arrangements, "arrangement") if instance.arrangements else "",
        _flow_text(flow) if flow else "",
        *search.assumptions,
    ]
    return visible("; ".join(filter(None, clauses)))


def _flow_text(flow: Flow) -> str:
    joint = f", {flow.joint_states:,} with its children" if flow.joint_states else ""
    return f"flow search {counted(flow.states, 'state')}{joint}{'' if flow.complete else ' (not all)'}"


def progress_text(progress: Progress) -> str:
    rate = round(progress.states / progress.seconds) if progress.seconds > 0 else 0
    provisional = f"provisionally {progress.provisional}, not yet confirmed; " if progress.provisional else ""
    return visible(
        f"{provisional}{progress.subject}: {progress.activity}, {counted(progress.states, 'state')}, {rate:,}/s, "
        f"depth {progress.depth:,}, {progress.memory_bytes / 2**20:,.0f} MB"
    )
