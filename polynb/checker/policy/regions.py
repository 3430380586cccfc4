"""Paths to the outside: the kinds that no obligation names must not together read private data and send it away."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from itertools import combinations, count

from polynb.checker.ledger import Ledger
from polynb.checker.report import Step
from polynb.compiler.arguments import listed
from polynb.diagnostics import Code
from polynb.model.policies import Bundle, facts_read, named_kinds
from polynb.model.proposals import FLAGS, Proposal

_REGIONS = {
    "credential-egress": ("sensitive", "egress"),
    "source-egress": ("proprietary", "egress"),
    "lethal-trifecta": ("untrusted", "sensitive", "egress"),
}
_DEEDS = {
    "untrusted": "reads untrusted text",
    "sensitive": "reads private data",
    "proprietary": "reads source code",
    "egress": "reaches the outside",
}


def check_regions(bundle: Bundle, proposals: Sequence[Proposal], ledger: Ledger) -> dict[str, tuple[str, ...]]:
    """Gives the witness of each region that is reached."""
    labels = _ungated(proposals, bundle.gated)
    paths = {region: path for region in _REGIONS if (path := _shortest(labels, region))}
    for region, path in paths.items():
        needed, flags = _REGIONS[region], {kind: _flags(labels[kind]) for kind in path}
        deeds = (f"`{kind}` {' and '.join(_DEEDS[flag] for flag in needed if flag in flags[kind])}" for kind in path)
        message = f"{', and '.join(deeds)}, but no obligation names {'it' if len(path) == 1 else 'any of them'}"
        if {"effect.labels", "effect.class"}.intersection(facts_read(bundle.obligations)):
            message += "; a rule over labels or class does not count, only `effect.kind ==` or `effect.kind in`"
        trace = tuple(Step({}, kind, {"effect.labels": labels[kind]}, {}, reason="ungated") for kind in path)
        witness = ledger.witness(region, {}, trace, of_proposals=True)
        hint = _remedy(bundle, proposals, labels, region)
        ledger.add(Code.REGION_WITNESS, region, ledger.node, message, witness, subject=region, hint=hint)
    return paths


def warn_of_idle_gates(bundle: Bundle, unheeded: Sequence[Proposal], ledger: Ledger) -> None:
    """`unheeded` are the proposals on which no obligation ever acts. Naming one is enough to avoid PL7001."""
    labels, told = _ungated(unheeded, ()), set()
    for region in _REGIONS:
        path = () if ledger.failed(Code.REGION_WITNESS, region) else _shortest(labels, region)
        names = {
            name for each in unheeded if each.effect and each.kind in path for name in (each.kind, each.effect.kind)
        }
        naming = ((each, kind) for each in bundle.obligations for kind in named_kinds(each) if kind in names)
        if (found := next(naming, None)) and found not in told:
            told.add(found)
            obligation, kind = found
            message = (
                f"`{kind}` counts as gated because this names it, but no obligation can ever deny, escalate or warn "
                f"on it, so nothing stands in the way of {region} through {listed(path)}"
            )
            hint = _remedy(bundle, unheeded, labels, region)
            ledger.add(None, obligation.name, obligation.node, message, subject=obligation.name, hint=hint)


def unused_name(bundle: Bundle, policy: str, stem: str) -> str:
    """For a new obligation of `policy`."""
    recalled = (each for its in bundle.policies for each in its.recalled)
    taken = {each.name for each in bundle.obligations} | {each.name for each in bundle.nevers}
    taken |= {each.name for each in recalled}
    names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if f"{policy}.{name}" not in taken)


def _ungated(proposals: Sequence[Proposal], gated: Collection[str]) -> dict[str, list[str]]:
    """The labels of each such kind. A routed call is gated by the kind of its decision too."""
    labels: dict[str, list[str]] = {}
    for each in proposals:
        if each.effect and each.kind not in gated and each.effect.kind not in gated:
            labels[each.kind] = list(dict.fromkeys([*labels.get(each.kind, ()), *each.effect.labels]))
    return labels


def _flags(labels: Sequence[str]) -> frozenset[str]:
    return frozenset(FLAGS[label] for label in labels if label in FLAGS)


def _shortest(labels: dict[str, list[str]], region: str) -> tuple[str, ...]:
    kinds: dict[frozenset[str], str] = {}
    for kind, its in labels.items():
        kinds.setdefault(_flags(its), kind)
    for length in range(1, len(_REGIONS[region]) + 1):
        for choice in combinations(kinds, length):
            if frozenset().union(*choice).issuperset(_REGIONS[region]):
                last = next(flags for flags in reversed(choice) if "egress" in flags)
                return (*(kinds[flags] for flags in choice if flags != last), kinds[last])
    return ()


def _remedy(bundle: Bundle, proposals: Sequence[Proposal], labels: dict[str, list[str]], region: str) -> str:
    """A rule over each way out that the region has."""
    exits: list[str] = []
    while path := _shortest({kind: its for kind, its in labels.items() if kind not in exits}, region):
        exits.append(path[-1])
    quoted = [json.dumps(kind, ensure_ascii=False) for kind in exits]
    test = f"== {quoted[0]}" if len(exits) == 1 else f"in {{ {', '.join(quoted)} }}"
    lowest = {(each.varying.get("effect.taint.class") or [None])[0] for each in proposals if each.kind in exits}
    prose, require = "A person approves each one.", "false"
    if len(lowest) == 1 and (audience := lowest.pop()):
        prose, require = f"A person approves all that is not {audience}.", f'effect.taint.class == "{audience}"'
    policy = bundle.policies[0].name
    name = unused_name(bundle, policy, f"no-{region}")
    return (
        f"{listed(exits)} need{'s' if len(exits) == 1 else ''} a rule; policy `{policy}` could have this one:\n"
        f'  obligation {name} "{prose}" rule {{\n'
        f'    when proposal.kind == "effect" && effect.kind {test}\n'
        f"    require {require} else escalate\n"
        "  }"
    )
