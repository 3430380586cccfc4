"""A rule that a person has signed for joins the source, if the checker proves it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from polynb.admission import promoting
from polynb.admission.obstacles import Obstacle
from polynb.checker.options import Options
from polynb.learn.mining import candidates_of
from polynb.learning.candidates import find_candidate
from polynb.learning.promotions import FOLDER
from polynb.learning.rule_text import read_rule
from polynb.program.limits import BadArgument, options_from
from polynb.program.report import Diagnostic, Report
from polynb.program.rewording import reworded
from polynb.trust.errors import Refusal
from polynb.trust.files import read_text
from polynb.trust.home import Folder
from polynb.trust.manifest import find_manifest
from polynb.views.words import visible

if TYPE_CHECKING:
    from polynb.learn.mining import Candidates


class Promotion:
    """What `promote` came to. It is true if the rule is now in the source.

    `report` is the check of the program with the rule in it, and `findings` are what in it speaks against the rule.
    `steps` are what admission will now ask for.
    """

    def __init__(self, trial: promoting.Trial) -> None:
        self._trial, entry = trial, trial.entry
        # It offers no fixes: they would be for a text that no file holds.
        checked = reworded(trial.report, [each.label for each in trial.project.documents if each.embedded])
        self.report = Report(checked, trial.project, None, lambda: False)
        against = {(each.id, each.code, each.span) for each in trial.objection.entries} if trial.objection else set()
        self.findings: tuple[Diagnostic, ...] = tuple(
            each for each in self.report.diagnostics if (each.id, each.code, each._entry.span) in against
        )
        self.steps: tuple[Obstacle, ...] = trial.steps
        holds = "holds in" if entry.scope is None else "brings no finding to"
        self.why: str = trial.objection.why if trial.objection else f"`{entry.rule.name}` {holds} {entry.place}"

    def __bool__(self) -> bool:
        return self._trial.objection is None

    def __str__(self) -> str:
        return self._text(self.findings)

    def _text(self, findings: Sequence[Diagnostic]) -> str:
        lines = [f"{'PROMOTED' if self else 'NOT PROMOTED'}  {visible(self.why)}", *self._sequel()]
        return "\n\n".join(["\n".join(lines), *map(str, findings)])

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        from polynb.learn.outcome import Shown

        return Shown(self).bundle()

    def _sequel(self) -> list[str]:
        if not self:
            return ["No file was changed."]
        entry = self._trial.entry
        lines = [f"It stands in {visible(entry.file)}, and its entry is {FOLDER}/{entry.candidate.id}.json."]
        lines += [] if self._trial.written else ["It was promoted before, so no file was changed."]
        support = entry.candidate.support
        if entry.scope is not None and not entry.refinement and (against := support.of - support.holds):
            lines += [f"The gate will deny what breaks it, as {against:,} of the {support.of:,} mined emissions did."]
        for step in self.steps:
            lines += [f"  {visible(str(step))}", *([f"    {visible(step.command)}"] if step.command else [])]
        return [*lines, "Admit the project to put it in force."]

    def __repr__(self) -> str:
        return f"<Promotion of {self._trial.entry.candidate.id}: {'promoted' if self else 'not promoted'}>"


def promote(
    id: str,
    candidates: Candidates | Folder,
    *,
    scope: str | None = None,
    refine: Folder | None = None,
    reason: str | None = None,
    by: str | None = None,
    key: Folder | None = None,
    project: Folder | None = None,
    anchor: Folder | None = None,
    max_states: int | str | None = None,
    timeout: float | str | None = None,
    max_memory: int | str | None = None,
) -> Promotion:
    """Puts the candidate's rule in its machine, or in the policy of `scope`, if the whole project then checks.

    `refine` is a file with your own property or obligation, which goes in instead, for the `reason` that you give.
    A person signs both: `by` and `key` are as for `adjudicate`.
    """
    options = options_from(max_states=max_states, timeout=timeout, max_memory=max_memory)
    return promotion(id, candidates, scope, refinement(refine, reason, by, key), project, anchor, options)


def promotion(
    id_: str,
    candidates: Candidates | Folder,
    scope: str | None,
    refined: promoting.Refined | None,
    project: Folder | None,
    anchor: Folder | None,
    options: Options,
) -> Promotion:
    if not isinstance(id_, str):
        raise TypeError(f"id must be a str, such as `candidate.id`, not {id_!r:.80}")
    if scope is not None and not (isinstance(scope, str) and scope.isprintable() and scope):
        raise BadArgument("scope", scope, "the name of a scope")
    candidate = find_candidate(candidates_of(candidates)._mined.candidates, id_)
    return Promotion(promoting.promote(find_manifest(project, anchor), candidate, scope, refined, options))


def refinement(
    refine: Folder | None, reason: str | None, by: str | None, key: Folder | None
) -> promoting.Refined | None:
    if refine is None:
        if reason is not None:
            raise BadArgument("reason", reason, "left out when nothing is refined")
        if by is not None or key is not None:
            raise Refusal("promote signs only a refinement, so it takes no signer or key when nothing is refined")
        return None
    if not isinstance(refine, str | os.PathLike):
        raise TypeError(f"refine must be the path of a file, not {refine!r:.80}")
    words = " ".join(reason.split()) if isinstance(reason, str) else ""
    if not (words and words.isprintable()):
        raise BadArgument("reason", reason, "words that say why the rule is refined")
    return promoting.Refined(read_rule(read_text(Path(refine)), refine), words, by, key)
