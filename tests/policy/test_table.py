"""The decision table: its rows, what a report shows of it, its limits, and its comparison with the reference."""

from collections import Counter

import pytest
from hypothesis import given, settings
from msgspec.json import decode, encode
from msgspec.structs import replace

from polynb.checker.budget import Budget
from polynb.checker.ledger import Ledger
from polynb.checker.options import Options
from polynb.checker.policy import checks
from polynb.checker.policy.rows import Rows
from polynb.model.gate import Gate
from polynb.model.policies import Bundle
from polynb.model.proposals import proposals
from tests.bench.tables import FLAGS, claimed, read, tables
from tests.policy.programs import DESK, MODE, SHOP, SORT, TESTS, checked, conditions, never, obligations, policy, rule
from tests.support.edits import compiled, edited


def judged(*texts, change=lambda bundle: bundle, **options):
    """The check of the last module's first scope, without that of any machine."""
    compilation = compiled(*texts)
    module, unit = compilation.model.module(compilation.units[-1].name), compilation.units[-1]
    bundle = change(module.bundles[0])
    ledger = Ledger("configuration", "", bundle.policies[0].node, module, unit.spans, Budget(Options(**options)))
    report = checks.ScopeCheck(compilation.model, bundle, ledger, [each.tree for each in compilation.units]).run([])
    return report, ledger.report().diagnostics


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("true", 3),
        (f"{DESK}.level < 2", 3 * 3),  # its own state is never unknown to the machine that proposes
        (f"{MODE} is Open", 3 * 3),
        (f"{DESK}.marks[0] && {DESK}.box.sealed", 3 * 2 * 2),
        (f"{SORT}.taken implies {SORT}.conf >= 0.8", 3 * (1 + 3)),
        ("age(step.claims) in { 0, 60 }", 3 * (2 + 3 + 1)),
        ('step.mandate.delegate != "bot"', 3 * (1 + 1 + 1)),
        ("step.mandate.delegate != step.mandate.delegator", 3 * 3 * 3),
        ("unknown(step.claims) || step.claims.role is Agent", 3 * (1 + 3)),
        ("effect.items.count < 9", 3),
    ],
)
def test_rows(condition, rows):
    report, _ = judged(SHOP, policy(rule("r", f"require {condition} else deny")))
    assert (report.verdict, report.rows, report.compared, sum(report.tally.values())) == ("CLEAN", rows, rows, rows)


FEW = [each for each in TESTS if "rank" not in each and "ge(" not in each and "box ==" not in each][::2]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(obligations(FEW), conditions(FEW))
def test_the_table_says_what_the_gate_does_row_by_row(entries, claim):
    text = policy(*entries, never("n", claim))
    report, found = judged(SHOP, text)
    assert report.complete and report.compared == report.rows, found
    if report.rows * report.tracker_states > 3000:
        return
    model = compiled(SHOP, text).model
    [bundle] = model.modules[1].bundles
    gate, terms = Gate(bundle), [term for each in bundle.obligations for term in each.body.conditions]
    rows = Rows(model, bundle, [*terms, bundle.nevers[0].condition], proposals(model, "shop"), lambda _: None)
    forbidding = Gate(
        compiled(SHOP, policy(rule("n", f"when {claim} require false else deny"))).model.modules[1].bundles[0]
    )
    tally, reached, broken = Counter(), [gate.initial], False
    for states in reached:
        for facts in map(rows.facts, rows.all(rows.possible)):
            tally[gate.decide(facts, states)[:3]] += 1
            approved = gate.decide(facts, states, True)
            reached += [approved.trackers] * (approved.trackers not in reached)
            broken |= approved.verdict == "allow" and forbidding.decide(facts, {}).verdict == "deny"
    assert report.tracker_states == len(reached)
    assert report.tally == {word: sum(n for its, n in tally.items() if its[0] == word) for word in report.tally}
    assert broken == any(entry.code == "PL6503" for entry in found)
    shown = Counter()
    for row in report.shown:
        shown[row.verdict, row.reason, row.warnings] += row.count
    assert shown == tally if len(report.shown) < 150 else shown <= tally


def test_rows_that_are_judged_alike_are_shown_as_one():
    large = rule("r", f'when effect.kind == "refund" && {DESK}.level > 0 require {MODE} is Open else escalate')
    report, _ = judged(SHOP, policy(large))
    lines = [(*row.facts.values(), len(row.any_of), row.verdict, row.count) for row in report.shown]
    assert lines == [
        ("refund", 0, 1, "allow", 3),
        ("refund", "1..2", "Open", 0, "allow", 2),
        ("refund", "1..2", "Frozen | unknown", 0, "escalate", 4),
        ("notice", 2, "allow", 9),
        ("decision.sort", 2, "allow", 9),
    ]


@pytest.mark.parametrize("source", [pytest.param(source, id=name) for name, source in list(tables())[:4]])
def test_a_million_rows_are_judged_and_compared(source):
    report, _ = judged(source)
    assert (report.verdict, report.compared) == ("CLEAN", report.rows)
    assert report.rows == sum(report.tally.values()) >= 1_000_000
    assert len(report.shown) <= 200
    assert {row.verdict for row in report.shown} == {verdict for verdict, count in report.tally.items() if count}


def test_the_one_bad_row_in_a_million_is_found_and_shown():
    all_set = " && ".join(map(read, FLAGS))
    source = edited(claimed([f"{flag}: bool = false" for flag in FLAGS], "true"), "!(true)", all_set)
    report, [finding] = judged(source)
    row = {"effect.kind": "pay"} | dict.fromkeys(map(read, FLAGS), True)
    assert (finding.code, finding.witness.trace[0].data) == ("PL6503", row)
    assert (report.rows, [each.count for each in report.shown]) == (2**20, [2**20])


def test_a_long_range_is_cut_at_its_constants():
    report, _ = judged(claimed(["cents: 0..999999 = 0"], f"{read('cents')} <= 5000"))
    assert report.tally == {"allow": 5001, "escalate": 0, "deny": 994_999}
    assert [row.facts[read("cents")] for row in report.shown] == ["0..5000", "5001..999999"]


PRODUCT = claimed([f"{flag}: 0..999 = 0" for flag in FLAGS[:3]], " * ".join(map(read, FLAGS[:3])) + " < 77")
RING = policy('obligation t "" machine { states A, B, C initial A from A when true -> B from B when true -> C end C }')


@pytest.mark.parametrize(
    ("texts", "options", "words"),
    [
        ([PRODUCT], {}, "too large; none of its 1,000,000,000 rows was judged"),
        ([PRODUCT], {"timeout_seconds": 0.05}, "--timeout"),
        ([PRODUCT], {"max_memory_bytes": 10**6}, "--max-memory"),
        ([claimed(["a: 0..9999999 = 0"], f"{read('a')} % 7 == 0")], {}, "more than 400,000 values"),
        ([SHOP, RING], {"max_states": 2}, "judged in 2 combinations of tracker states, and in none of the rest"),
    ],
)
def test_a_table_that_cannot_be_finished_is_inconclusive(monkeypatch, texts, options, words):
    monkeypatch.setattr(checks, "MOST_STEPS", 200_000)
    report, [note] = judged(*texts, **options)
    assert (report.verdict, report.complete, note.code) == ("INCONCLUSIVE", False, "PL3901")
    assert words in note.message


def test_an_interrupt_stops_the_table():
    def interrupt(progress):
        raise KeyboardInterrupt

    report, [note] = judged(PRODUCT, progress=interrupt)
    assert (report.verdict, "at an interrupt" in note.message) == ("INCONCLUSIVE", True)


SOUND = policy(
    rule("a", f'when effect.kind == "refund" require {SORT}.conf >= 0.8 || !{DESK}.marks[1] else escalate'),
    rule("b", f"when {MODE} is Frozen require {DESK}.level + step.claims.rank < 4 else deny on unknown skip"),
    """obligation t "" machine { states A, B initial A  from A when effect.class == "none" -> B
       deny in B when effect.labels has "read:web" reason "late"  end A, B }""",
    never("n", f"{MODE} is Frozen && {DESK}.level == 2 && step.claims.rank == 2"),
    scope='"shop" requires attribution',
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('">="', '">"'),
        ('"value":800', '"value":700'),
        ('"value":1}', '"value":0}'),
        ('"||"', '"&&"'),
        ('"+"', '"-"'),
        ('"refund"', '"notice"'),
        ('"otherwise":"escalate"', '"otherwise":"warn"'),
        ('"on_unknown":"skip"', '"on_unknown":"deny"'),
        ('"target":"B"', '"target":"A"'),
        ('"states":["B"]', '"states":[]'),
        ('"initial":"A"', '"initial":"B"'),
        ('"late"', '"early"'),
        ('"read:web"', '"exec"'),
        ('"requires_attribution":true', '"requires_attribution":false'),
        ('level"},{"is":"Fixed","value":2', 'level"},{"is":"Fixed","value":1'),
    ],
)
def test_a_broken_bundle_is_refused(old, new):
    def broken(bundle):
        return decode(edited(encode(bundle).decode(), old, new), type=Bundle)

    report, [error] = judged(SHOP, SOUND, change=broken)
    assert (report.verdict, error.code) == ("REFUSED", "PL2501")


def test_a_dropped_or_swapped_obligation_is_refused_and_the_sound_bundle_is_not():
    for order in (slice(1, None), slice(None, None, -1)):

        def broken(bundle, order=order):
            [own] = bundle.policies
            return replace(bundle, policies=(replace(own, obligations=own.obligations[order]),))

        assert judged(SHOP, SOUND, change=broken)[0].verdict == "REFUSED"
    assert checked(SHOP, SOUND).verdict == "CLEAN"
