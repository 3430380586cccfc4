"""How proposals, and what the check of a policy found, are spelt."""

from collections.abc import Iterator

from polynb.checker.report import PolicyReport, Step
from polynb.views.words import counted, value_text, visible


def fact_lines(proposal: Step) -> list[str]:
    """Its kind is left out, since it names the step."""
    facts = {name: value for name, value in proposal.data.items() if (name, value) != ("effect.kind", proposal.action)}
    words = {name: value_text(value) for name, value in facts.items()} | dict(proposal.spelt)
    return [visible(f"{name} = {text}") for name, text in words.items()]


def table_text(policy: PolicyReport) -> str | None:
    """What a policy's verdict covers: `12 rows; 3 tracker states`. None if no row was judged."""
    if not any(policy.tally.values()):
        return None
    rows = counted(policy.rows, "row") + ("" if policy.complete else " (not all judged)")
    return f"{rows}; {counted(policy.tracker_states, 'tracker state')}" if policy.tracker_states > 1 else rows


def policy_notes(policy: PolicyReport) -> Iterator[tuple[str, str]]:
    yield from (("skips", f"{name} says nothing when its `when` is unknown") for name in policy.skips)
    yield from (("unenforced", f"{name} is only recalled") for name in policy.unenforced)
    yield from (("runtime-only", f"{name} reads a fact that has no finite domain") for name in policy.runtime_only)
    yield from (("", remark) for remark in policy.remarks)
