"""What the effect manifest should hold, with the specification's defaults."""

from polynb.reference.artefacts.comparing import Described, Unordered, line_of, members, plain, said
from polynb.reference.artefacts.machines import Subject
from polynb.reference.artefacts.pricing import ReadData, priced_call
from polynb.reference.effects import read_effect
from polynb.reference.expressions import attributes, by_parameter
from polynb.reference.policy_paths import labels_of, requests_of
from polynb.reference.types import only
from polynb.syntax import tree

ATTEMPTS, BASE_MS, TIMEOUT_MS = 5, 500, 30_000


def effects_of(subject: Subject, data: ReadData) -> list[Described]:
    return [_effect(subject, node, data) for node in requests_of(subject.node)]


def _effect(subject: Subject, node: tree.Effect | tree.Decision, data: ReadData) -> Described:
    lines, decision = node.lines, node if isinstance(node, tree.Decision) else None
    targets = [target for line in only(tree.TargetsLine, lines) for target in line.targets]
    uses, memory = line_of(tree.UsesLine, lines), line_of(tree.RememberLine, lines)
    return Described(
        "Effect",
        name=node.name.text,
        kind=read_effect(node).kind if isinstance(node, tree.Effect) else f"decision.{node.name.text}",
        parameters=subject.parameters(node.params),
        risk=said(tree.ClassLine, lines, "effect_class", "none"),
        labels=members(labels_of(node, subject.names)),
        outcomes=Unordered("end", [_outcome(subject, line) for line in only(tree.OutcomeLine, lines)]),
        retry=Described(
            "Retry",
            attempts=1 if decision else said(tree.RetryLine, lines, "attempts", ATTEMPTS),
            base_ms=said(tree.RetryLine, lines, "base", BASE_MS),
            timeout_ms=said(tree.TimeoutLine if decision else tree.RetryLine, lines, "timeout", TIMEOUT_MS),
        ),
        idempotent=_idempotent(node),
        targets=[
            Described("Target", kind=target.kind, address=place.address.value, exact=place.exact)
            for target in targets
            for place in target.places
        ],
        uses=uses
        and Described(
            "Uses", credential=uses.credential.text, scopes=members(plain(uses.scopes)), holder=plain(uses.holder)
        ),
        one=said(tree.OneLine, lines, "param"),
        to=said(tree.ToLine, lines, "param"),
        audience=said(tree.AudienceLine, lines, "audience"),
        envelope=said(tree.EnvelopeLine, lines, "name"),
        retrieves=_retrieval(line_of(tree.RetrieveLine, lines)),
        remembers=memory
        and Described("Remembering", source=memory.source.text, provenance=memory.provenance, about=memory.about.text),
        answer=decision and subject.types.of(decision.answer),
        asks=decision and _asking(subject, decision, data),
    )


def _outcome(subject: Subject, line: tree.OutcomeLine) -> Described:
    action = line.invocation.action.text
    params = subject.expressions.actions[action]
    given, fillings = by_parameter(line.invocation.args, params), []
    for name, slot in params.items():
        reply, constant = [name], None  # An omitted argument is read from the result by name.
        if name in given:
            root, path = attributes(given[name])
            if path and line.reply and isinstance(root, tree.Name) and root.text == line.reply.text:
                reply = path
            else:
                reply, constant = [], subject.expressions.constant(given[name], slot.type)
        fillings.append(Described("Filling", parameter=name, reply=reply or None, constant=constant))
    return Described("Outcome", end=line.outcome, action=action, fillings=fillings)


def _idempotent(node: tree.Effect | tree.Decision) -> Described | None:
    if keyed := line_of(tree.IdempotentHeaderLine, node.lines):
        return Described("Keyed", header=keyed.header.value, window_ms=keyed.window.ms)
    by_nature = line_of(tree.IdempotentByNatureLine, node.lines)
    return Described("ByNature", why=by_nature.reason.value) if by_nature else None


def _retrieval(line: tree.RetrieveLine | None) -> Described | None:
    if line is None:
        return None
    filters = {each.key.text: each.param.text for each in line.filters}
    owner = filters.pop("owner", None)
    key = next(map(list, filters.items()), None)
    return Described("Retrieval", source=line.source.text, limit=plain(line.limit), owner=owner, key=key)


def _asking(subject: Subject, node: tree.Decision, data: ReadData) -> Described:
    prices, band = line_of(tree.PricesLine, node.lines), line_of(tree.BandLine, node.lines)
    return Described(
        "Asking",
        provider=said(tree.ProviderLine, node.lines, "provider"),
        priced=prices and priced_call(prices, prices.budget.text, subject.names, data),
        route=said(tree.RouteLine, node.lines, "route"),
        cites=said(tree.CitesLine, node.lines, "param"),
        band=band and [band.low.thousandths, band.high.thousandths],
    )
