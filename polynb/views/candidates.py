"""Mined rules as text."""

from __future__ import annotations

from collections.abc import Iterator

from polynb.learning.candidates import Candidate, Mined
from polynb.views.words import counted, visible


def candidate_lines(candidate: Candidate) -> Iterator[str]:
    support = candidate.support
    unit = "emissions" if candidate.family.startswith("no-X") else "episodes"
    against = f"{counted(candidate.episodes_against, 'episode')} against" if candidate.episodes_against else ""
    remarks = [against, "synthetic" * (candidate.evidence == "synthetic"), "not promotable" * (not candidate.form)]
    yield f"{candidate.id}  {candidate.sentence}"
    yield "  " + "; ".join(filter(None, [f"holds in {support.holds:,} of {support.of:,} {unit}", *remarks]))


def mined_text(mined: Mined) -> str:
    found = counted(len(mined.candidates), "candidate") if mined.candidates else "no candidate"
    summary = f"{found} from {counted(mined.episodes, 'episode')}"
    if mined.gapped:
        summary += f"; {counted(mined.gapped, 'gapped episode')} skipped"
    if not mined.candidates and not mined.thin:
        summary += ": no rule reaches its least support"
    lines = [line for candidate in mined.candidates for line in candidate_lines(candidate)]
    return "\n".join(map(visible, [*lines, *(f"too thin: {each}" for each in mined.thin), summary]))
