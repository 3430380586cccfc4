"""The few words on each node of a graph of global states."""

from collections import Counter
from collections.abc import Sequence

from polynb.checker.report import Json
from polynb.views.instances import TRANSIT, State, addresses
from polynb.views.words import clip, value_text

_MOST_LINES = 4


def instance_labels(states: Sequence[State], *, folded: bool) -> tuple[list[list[str]], str]:
    """Each node's lines, and how to read them. Only the fields that tell the nodes apart are given."""
    names = list({name: None for state in states for name in addresses(state)})
    telling = {name: _telling([state.get(name) for state in states]) for name in names if "." not in name}

    def text(state: State, name: str) -> str:
        if name not in telling:
            return value_text(state[name])
        if state.get(name) is None:
            return "not spawned"
        values = ((field, state[name][field]) for field in telling[name])
        # An enum speaks for itself, and a number, a flag or an address only with its name.
        bare = len(telling[name]) > 2
        speaks = {field for field, value in state[name].items() if isinstance(value, str) and value not in names}
        return ("/" if bare else " ").join(
            value_text(x) if bare or f in speaks else f"{f}={value_text(x)}" for f, x in values
        )

    varying = [name for name in names if len({text(state, name) for state in states}) > 1]
    shown = names if folded else varying
    crowded = len(shown) > _MOST_LINES and not folded
    labels = []
    for state in states:
        own = [name for name in shown if name in state and not (crowded and text(state, name) == text(states[0], name))]
        lines = [f"{name}: {text(state, name) or 'spawned'}" for name in own]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = [f"and {len(lines) - _MOST_LINES + 1} more"]
        labels.append([*lines, *_in_transit(state)] or ["as at first"])
    keys = [
        "what differs from the first state" * crowded,
        "» marks what is in transit" * any(s.get(TRANSIT) for s in states),
    ]
    return labels, "; ".join(filter(None, keys))


def _telling(instances: Sequence[Json]) -> list[str]:
    present = [each for each in instances if each is not None]
    fields = list(present[0]) if present else []
    varying = [field for field in fields if any(each[field] != present[0][field] for each in present)]
    return varying or fields[:1]


def _in_transit(state: State) -> list[str]:
    counts = Counter(message["action"] for message in state.get(TRANSIT, ()))
    listed = ", ".join(action if count == 1 else f"{count} {action}" for action, count in counts.items())
    return [clip(f"» {listed}", 36)] if counts else []
