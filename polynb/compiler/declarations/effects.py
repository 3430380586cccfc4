"""Checks and lowers the lines of an effect."""

import re

from polynb.compiler.declarations.credentials import check_uses
from polynb.compiler.declarations.labels import EGRESS_LABELS, check_labels, check_targets
from polynb.compiler.declarations.lines import check_audience, check_parameter, first, keyword, refuse_repeats
from polynb.compiler.declarations.outcomes import lower_outcomes
from polynb.compiler.declarations.sources import Access, remembering, retrieval
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import MachineScope, Signature
from polynb.diagnostics import Code
from polynb.model.machines import ByNature, Effect, Keyed, Retry, Target, Uses
from polynb.syntax import tree

RESERVED_KIND = r"(decision|outcome)\..*|channel\..+\.send|route\..+\.call"
HTTP_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
SHORTEST_WINDOW_MS = 1000
LONGEST_WINDOW_MS = 7 * 86_400_000
_ONLY_PLAIN = (tree.KindLine, tree.LabelsLine, tree.TargetsLine, tree.UsesLine, tree.ToLine, tree.AudienceLine)


def lower_plain_or_source_effect(machine: MachineScope, signature: Signature, effect: tree.Effect) -> Effect:
    lines, report = effect.lines, machine.report
    refuse_repeats(effect.name, lines, report)
    access = _source_access(machine, signature, effect) or _plain(machine, signature, effect)
    if one := first(lines, tree.OneLine):
        check_parameter(machine, signature, one.param, "Items", "one")
    if envelope := first(lines, tree.EnvelopeLine):
        check_parameter(machine, signature, envelope.name, "Content", "envelope")
    risk, uses = first(lines, tree.ClassLine), first(lines, tree.UsesLine)
    recipient, audience = first(lines, tree.ToLine), first(lines, tree.AudienceLine)
    return Effect(
        signature.name,
        access.kind,
        tuple(signature.parameters),
        signature.node,
        risk=risk.effect_class if risk else "none",
        labels=access.labels,
        outcomes=lower_outcomes(machine, lines, access.reply),
        retry=_retry(first(lines, tree.RetryLine), report),
        idempotent=_idempotence(effect, report),
        one=one.param.text if one else None,
        targets=_targets(first(lines, tree.TargetsLine)),
        uses=_uses(uses) if uses else None,
        to=recipient.param.text if recipient else None,
        audience=audience.audience.text if audience else None,
        envelope=envelope.name.text if envelope else None,
        retrieves=access.retrieves,
        remembers=access.remembers,
    )


def _targets(line: tree.TargetsLine | None) -> tuple[Target, ...]:
    written = line.targets if line else ()
    return tuple(Target(each.kind, place.address.value, place.exact) for each in written for place in each.places)


def _uses(line: tree.UsesLine) -> Uses:
    scopes = tuple(dict.fromkeys(scope.text for scope in line.scopes))
    return Uses(line.credential.text, scopes, line.holder.text if line.holder else None)


def source_line(effect: tree.Effect) -> tree.RetrieveLine | tree.RememberLine | None:
    return next((line for line in effect.lines if isinstance(line, tree.RetrieveLine | tree.RememberLine)), None)


def _source_access(machine: MachineScope, signature: Signature, effect: tree.Effect) -> Access | None:
    access = source_line(effect)
    if access is None:
        return None
    rival = tree.RememberLine if isinstance(access, tree.RetrieveLine) else tree.RetrieveLine
    for line in effect.lines:
        if isinstance(line, (*_ONLY_PLAIN, rival)):
            message = f"an effect with `{keyword(access)}` cannot have `{keyword(line)}`"
            machine.report.mismatch(line, message, "remove this line: the source decides what the effect is and may do")
    if isinstance(access, tree.RetrieveLine):
        return retrieval(machine, signature, access)
    return remembering(machine, signature, access)


def _plain(machine: MachineScope, signature: Signature, effect: tree.Effect) -> Access:
    lines, report = effect.lines, machine.report
    written = first(lines, tree.KindLine)
    if written and re.fullmatch(RESERVED_KIND, written.kind.value, re.DOTALL):
        hint = "`decision.*`, `outcome.*`, `channel.*.send` and `route.*.call` are given by the toolchain"
        report.error(Code.RESERVED_NAME, written.kind, "this kind is reserved", hint, signature.name)
    labels = check_labels(effect.name, first(lines, tree.LabelsLine), report)
    if not set(labels).isdisjoint(EGRESS_LABELS) and first(lines, tree.ClassLine) is None:
        message = f"`{signature.name}` reaches the outside, so it must say whether it can be undone"
        hint = "add `class none`, `class reversible`, `class compensable` or `class irreversible`"
        report.error(Code.EFFECT_WITHOUT_CLASS, effect.name, message, hint, signature.name)
    targets = first(lines, tree.TargetsLine)
    if targets:
        check_targets(targets, labels, report)
    if uses := first(lines, tree.UsesLine):
        check_uses(machine, signature, uses, targets)
    if recipient := first(lines, tree.ToLine):
        check_parameter(machine, signature, recipient.param, "Principal", "to")
    if audience := first(lines, tree.AudienceLine):
        check_audience(machine.module, audience, report)
    return Access(written.kind.value if written else signature.name, labels)


def _retry(line: tree.RetryLine | None, report: Reporter) -> Retry:
    default = Retry()
    if line is None:
        return default
    if line.attempts.value < 1:
        report.mismatch(line.attempts, "an effect needs at least 1 attempt", "`attempts 1` never tries again")
    base_ms = line.base.ms if line.base else default.base_ms
    return Retry(line.attempts.value, base_ms, line.timeout.ms if line.timeout else default.timeout_ms)


def _idempotence(effect: tree.Effect, report: Reporter) -> Keyed | ByNature | None:
    if keyed := first(effect.lines, tree.IdempotentHeaderLine):
        if not re.fullmatch(HTTP_TOKEN, keyed.header.value):
            report.mismatch(
                keyed.header, "this is not the name of an HTTP header", 'the usual one is "Idempotency-Key"'
            )
        if not SHORTEST_WINDOW_MS <= keyed.window.ms <= LONGEST_WINDOW_MS:
            report.mismatch(keyed.window, "a key's window lasts from 1s to 7d")
        return Keyed(keyed.header.value, keyed.window.ms)
    by_nature = first(effect.lines, tree.IdempotentByNatureLine)
    return ByNature(by_nature.reason.value) if by_nature else None
