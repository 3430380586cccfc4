"""A certificate as titled tables, which the text and the HTML both show.

Key ids, signatures and the certificate's digest differ with each set of keys, so a saved notebook holds none of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from polynb.diagnostics import Code
from polynb.trust.certificate import Assumption, Certificate, Count, Limit, Release, Result
from polynb.views.words import counted, visible

_MOST_ROWS = 60
_MOST_LISTED = 12


class Row(NamedTuple):
    label: str
    subject: str
    text: str
    details: tuple[str, ...] = ()


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    more: int  # the rows left out
    folded: bool


def summary(certificate: Certificate) -> str:
    findings = counted(len(certificate.accepted), "finding")
    if certificate.accepted:
        return f"The verdict stays FINDINGS: it runs with {findings} that a person accepted."
    return "Every check is CLEAN, under the assumptions and within the limits below."


def standing(certificate: Certificate) -> str:
    if certificate.test:
        return "A test certificate: it loads only with the anchor folder that it was admitted with."
    return "Admitted for production." if certificate.production else "Admitted for development."


def sections(certificate: Certificate) -> Iterator[Section]:
    by_runtime = [each for each in certificate.assumptions if _is_the_runtimes(each)]
    others = sorted(
        (each for each in certificate.assumptions if each not in by_runtime), key=lambda a: a.status != "open"
    )
    own = [each for each in certificate.results if each.kind != "outbox"]
    parts: list[tuple[str, Iterable[Row], bool]] = [
        ("Accepted findings", _accepted(certificate), False),
        ("Checked", map(_result, own), False),
        ("Policies", _policies(certificate), False),
        ("Promoted rules", _promotions(certificate), False),
        ("Refitted calibrations", _refits(certificate), False),
        ("Irreversible effects", _retries(certificate), False),
        ("Released from private data", _releases(certificate), False),
        ("Assumed", map(_assumption, others), False),
        ("Limits", map(_limit, certificate.limits), False),
        ("The runtime's part", _runtime(certificate, by_runtime), True),
        ("Files and people", _files(certificate), True),
    ]
    for title, rows, folded in parts:
        if found := list(rows):
            shown = list(map(_visible, found[:_MOST_ROWS]))
            yield Section(title, shown, len(found) - len(shown), folded)


def _visible(row: Row) -> Row:
    return Row(visible(row.label), visible(row.subject), visible(row.text), tuple(map(visible, row.details)))


def _is_the_runtimes(assumption: Assumption) -> bool:
    """K11 and above are about the world outside, so they stand with what the reader must weigh."""
    return assumption.kind == "kernel" and int(assumption.id[1:]) <= 10


def _listed(names: Sequence[str], lead: str = "") -> tuple[str, ...]:
    more = [f"and {len(names) - _MOST_LISTED:,} more"] if len(names) > _MOST_LISTED else []
    return (lead + ", ".join([*(f"`{name}`" for name in names[:_MOST_LISTED]), *more]),) if names else ()


def _counted(count: Count, noun: str) -> str:
    return counted(int(count), noun)


def _accepted(certificate: Certificate) -> Iterator[Row]:
    for each in certificate.accepted:
        name = next((code.name for code in Code if code == each.code), each.code)
        yield Row(each.code, f"{each.module}.{each.subject}", f"{name}, accepted by {each.signer}", (each.message,))


def _result(result: Result) -> Row:
    if result.kind == "policy":
        trackers = f"; {_counted(result.states, 'tracker state')}" if result.states != 1 else ""
        size = _counted(result.transitions, "row") + trackers
    else:
        size = f"{_counted(result.states, 'state')}, {_counted(result.transitions, 'transition')}"
    over = [f"{name}: {domain}" for name, domain in result.domains.items()]
    over += [f"{name}: {counted(count, 'representative')}" for name, count in result.representatives.items()]
    over += [f"{name} up to {bound}" for name, bound in result.bounds.items()]
    details = (*_listed(result.properties, "for "), *_listed(over, "over "), *result.notes[:_MOST_LISTED])
    text = f"{result.verdict}: {size}; {int(result.compared):,} compared with the reference"
    return Row(result.kind, result.subject, text, details)


def _policies(certificate: Certificate) -> Iterator[Row]:
    names = {each["keyId"]: each["name"] for each in certificate.rings["people"]}
    for each in certificate.policies:
        what = f"By {names.get(each.record.by, each.record.by)}, as version {each.sequence}"
        yield Row("signed", each.scope, f"{what}." if each.bundle else f"{what}, which has no rule.")
    yield from (
        Row("open", scope, "It has no policy: its gate allows everything.") for scope in certificate.open_scopes
    )
    yield from (Row("skips", name, "It says nothing when its `when` is unknown.") for name in certificate.skipped_rules)
    yield from (Row("unenforced", name, "It is only recalled.") for name in certificate.unenforced)
    for tags in certificate.tags:
        said = (*_listed(tags.mitigates, "mitigates "), *_listed(tags.implements, "implements "))
        yield Row("tags", tags.entry, "; ".join(said))


def _promotions(certificate: Certificate) -> Iterator[Row]:
    for each in certificate.promotions:
        place = each["machine"] if each["scope"] is None else f"the policy of {each['scope']}"
        support = f"{each['support']['holds']:,} of {each['support']['of']:,}"
        text = f"In {place}. From the candidate `{each['candidate']}`, which {each['signer']} signed as real."
        details = [f"{each['sentence']} Support: {support}, on {each['evidence']} evidence."]
        if refinement := each["refinement"]:
            signed = f"signed by {refinement['signer']}" if "signer" in refinement else "unsigned"
            details += [f"Refined to `{' '.join(each['text'].split())}`, {signed}", f"Reason: {refinement['reason']}"]
        yield Row(each["evidence"], each["rule"], text, tuple(details))


def _retries(certificate: Certificate) -> Iterator[Row]:
    for each in certificate.retry:
        yield Row(
            "unguarded" if each.guarantee == "none" else each.guarantee,
            each.kind,
            f"{counted(each.attempts, 'attempt')}: {each.text}",
        )


def _releases(certificate: Certificate) -> Iterator[Row]:
    def row(label: str, noun: str, each: Release) -> Row:
        bits = f"{each.bits:g} bit{'s' * (each.bits != 1)}"
        return Row(label, each.subject, f"{_counted(each.answers, noun)}: up to {bits} of `{each.audience}` a call")

    yield from (row("decision", "answer", each) for each in certificate.declassifying)
    yield from (row("count", "value", each) for each in certificate.counts_read)


def _refits(certificate: Certificate) -> Iterator[Row]:
    for each in certificate.refits or ():
        fitted = f"version {each['version']} for {each['fittedFor']}, from {counted(each['verdicts'], 'verdict')}"
        yield Row("", each["path"], f"{fitted}; signed by {each['signer']}")


def _assumption(each: Assumption) -> Row:
    if each.kind == "kernel":
        return Row(each.id, "", each.text, _listed(each.subjects, "for "))
    return Row("discharged" if each.status == "discharged" else each.kind, each.id, each.text)


def _limit(each: Limit) -> Row:
    return Row("", "", " ".join([each.text, *_listed(each.subjects, "Here: ")]))


def _runtime(certificate: Certificate, assumptions: Sequence[Assumption]) -> Iterator[Row]:
    yield from map(_assumption, assumptions)
    yield from (_result(each)._replace(details=()) for each in certificate.results if each.kind == "outbox")


def _files(certificate: Certificate) -> Iterator[Row]:
    def short(digest: str) -> str:
        return f"`{digest[:23]}…`"

    yield Row("build", "", f"{counted(len(certificate.artefacts), 'artefact')}, from {certificate.toolchain}")
    yield from (Row("source", each.path, short(each.digest)) for each in certificate.sources)
    yield from (Row("handler", path, short(digest)) for path, digest in certificate.handlers.items())
    yield from (Row("package", name, short(digest)) for name, digest in certificate.handler_packages.items())
    for ring, members in certificate.rings.items():
        yield from (Row(ring, "", text) for text in _listed([each["name"] for each in members]))
