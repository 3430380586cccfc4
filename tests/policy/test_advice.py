"""Warnings of rules that do not do what they seem to, and what a policy's findings say of their causes."""

import pytest

from polynb.views.policy_words import fact_lines
from tests.policy.programs import DESK, SHOP, SORT, checked, never, policy, rule
from tests.policy.test_findings import ANY, pasted
from tests.support.edits import edited

REFUND = 'effect.kind == "refund"'
PRIVATE = edited(SHOP, "labels { read:web }", "labels { read:private }")
SORTS = 'effect.kind == "decision.sort"'


def test_a_witness_names_the_skipped_rule_and_the_unknown_fact():
    skips = rule("r", f"when {REFUND} && step.claims.role == Customer require false else deny on unknown skip")
    claim = never("n", f"{REFUND} && unknown(step.claims.role)")
    [finding] = checked(SHOP, policy(skips, claim)).diagnostics
    [step] = finding.witness.trace
    assert step.reason == "allowed; p.r is skipped, since its `when` is unknown"
    assert fact_lines(step) == ["step.claims.role = unknown"]
    assert finding.hint.startswith("end `p.r` with `on unknown deny`")
    assert checked(SHOP, policy(skips.replace("skip", "deny"), claim)).verdict == "CLEAN"


def test_a_rule_that_only_escalates_is_told_which_word_to_change_and_the_other_remedy_pastes():
    entries = (
        rule("deny-n", f"when {REFUND} require !{DESK}.large else escalate"),
        never("n", f"{REFUND} && {DESK}.large"),
    )
    [finding] = checked(SHOP, policy(*entries)).diagnostics
    assert "change `else escalate` to `else deny`" in finding.hint
    assert checked(SHOP, policy(*entries, pasted(finding))).verdict == "CLEAN"


def test_a_confidence_in_a_witness_is_written_as_in_the_source():
    [finding] = checked(SHOP, policy(ANY, never("n", f"{SORT}.conf == 0.9"))).diagnostics
    assert f"{SORT}.conf = 0.9" in fact_lines(finding.witness.trace[0])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"when {REFUND} require effect.items.count <= 2 else deny", "denies each one that it applies to"),
        (f"when {REFUND} && effect.items.age > 1 require true else deny", "escalates each one"),
        (f"when {REFUND} require unknown(effect.items.count) || effect.items.count <= 2 else deny", None),
        (f"when {REFUND} require {DESK}.large || effect.items.count <= 2 else deny", None),
        (f"when {REFUND} require step.claims.rank > 0 else deny", None),
    ],
)
def test_a_fact_that_a_kind_never_has_is_a_warning_if_it_stops_each_one(body, words):
    file = checked(SHOP, policy(rule("r", body)))
    told = [each.message for each in file.warnings if "so this rule" in each.message]
    assert file.verdict == "CLEAN"
    assert [("unknown for `refund`" in each, words in each) for each in told] == [(True, True)] * bool(words)


def test_a_rule_over_labels_is_told_that_it_names_no_kind():
    labels = rule("r", 'when effect.labels has "egress:external" require false else deny')
    assert "labels or class does not count" in checked(PRIVATE, policy(labels)).diagnostics[0].message
    assert "labels or class" not in checked(PRIVATE, policy(ANY)).diagnostics[0].message


def test_a_kind_that_is_named_but_never_stopped_is_a_warning_where_it_closes_a_region():
    idle = rule("r", f"when !({SORTS}) require true else deny")
    file = checked(PRIVATE, policy(idle))
    [warning] = file.warnings
    assert (file.verdict, warning.message.partition(" counts as gated")[0]) == ("CLEAN", "`decision.sort`")
    assert not checked(PRIVATE, policy(idle, pasted(warning))).warnings
    assert not checked(SHOP, policy(idle)).warnings
    assert not checked(PRIVATE, policy(rule("r", f"when {SORTS} require !{DESK}.large else warn"))).warnings


def test_a_vacuous_test_of_a_kinds_class_says_what_the_class_is():
    [vacuous] = checked(SHOP, policy(ANY, never("n", f'{REFUND} && effect.class == "none"'))).vacuous
    assert "`refund`, whose `effect.class` is `irreversible`" in vacuous.condition


@pytest.mark.parametrize(
    ("test", "words"), [("effect.amount < 9", "no fact gives a payload"), ("age(step.claims) <= 5m", "write `300000`")]
)
def test_a_refused_condition_says_what_to_write(test, words):
    [error] = checked(SHOP, policy(rule("r", f"require {test} else deny"))).diagnostics
    assert words in error.hint


def test_a_tracker_with_twenty_independent_lines_is_judged():
    flags = " ".join(f"f{n}: bool = false" for n in range(20))
    lines = (
        f"from A when {DESK}.f{n} -> B" if n % 2 else f'deny in A when {DESK}.f{n} reason "r{n}"' for n in range(20)
    )
    tracker = f'obligation t "" machine {{ states A, B initial A {" ".join(lines)} end A, B }}'
    file = checked(edited(SHOP, "done: bool = false", f"done: bool = false {flags}"), policy(tracker))
    [table] = file.policies
    assert (file.verdict, table.rows, table.tally["allow"]) == ("CLEAN", 3 * 2**20, 3 * (2**20 + 2**10))


def test_the_steps_before_an_unattributed_effect_are_called_actions():
    anonymous = edited(SHOP, " by user: User", "")
    [finding] = checked(anonymous, policy(ANY, scope='"shop" requires attribution')).diagnostics
    said = [step.reason for step in finding.witness.trace]
    assert said == ["an action, from the host, with no claims", "denied: unattributed"]
