"""The origin check: an intent comes from where it says, and so does its envelope."""

from __future__ import annotations

from polynb.model.gate import Stance
from polynb.runtime import content
from polynb.runtime.events import Body, hash_of
from polynb.runtime.kernel import Kernel
from polynb.runtime.models.calls import tier_id
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work


def check(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    concluding, build = Concluding(kernel.steps, work, intent), kernel.build
    effect = concluding.effect
    if effect.envelope and not _is_envelope(work, intent.data[effect.envelope]):
        return Stance("deny", "envelope-origin")
    if not _recomputes(work, intent):
        return Stance("deny", "lineage")
    if effect.risk in ("compensable", "irreversible") and intent.lineage["claims"] is None:
        own = work.known(intent.run).scope
        scopes = {own, *(scope for scope, _ in build.proposals(own, concluding.running.machine, effect))}
        if any(map(build.requires_attribution, scopes)):
            return Stance("deny", "unattributed")
    return Stance()


def _is_envelope(work: Work, digest: str | None) -> bool:
    stored = content.read(work.connection, digest) if digest else None
    return stored is not None and stored.form == "envelope" and stored.content is not None


def _recomputes(work: Work, intent: Intent) -> bool:
    """The step that emitted it and the step that began its lineage both say what the intent says."""
    lineage = intent.lineage
    began, emitted = (lineage["run"], lineage["seq"]), (intent.run, intent.seq)
    step = _sound_step(work, *emitted)
    origin = step if began == emitted else _sound_step(work, *began)
    if step is None or origin is None:
        return False
    listed = any(
        tier_id(each["id"], intent.tier) == intent.id and each["data"] == intent.data for each in step["intents"]
    )
    return listed and step["lineage"] == origin["lineage"] == lineage and origin["claims"] == lineage["claims"]


def _sound_step(work: Work, run: str, seq: int) -> Body | None:
    """None unless its hash recomputes and it is linked on both sides."""
    before, event, after = (work.event(run, seq + offset) for offset in (-1, 0, 1))
    if before is None or event is None or event.kind != "step" or event.prev != before.hash:
        return None
    if after is None and (head := work.known(run, reading=True).head) != event.hash:
        after = work.event(run, seq + 1)  # another instance may have stepped until it was locked
    return event.read() if hash_of(*event[:-1]) == event.hash == (after.prev if after else head) else None
