"""The evaluator that the table and the runtime share, beside the reference's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.programs import DESK, REFUND, TESTS, evaluators, obligations, policy, rule


def without(*keys):
    return {key: value for key, value in REFUND.items() if key not in keys}


def verdicts(pair, facts, approved=False):
    return {each.decide(facts, each.initial, approved).verdict for each in pair}


@pytest.mark.parametrize("test", TESTS)
def test_a_missing_fact_never_fails_open(test):
    forms = [test, f"!({test})", f"({test}) && true", f"!(false || ({test}))", f"({test}) implies false"]
    ends = {"": "escalate", "on unknown deny": "deny", "on unknown escalate": "escalate", "on unknown skip": "allow"}
    for form in forms:
        bodies = {f"when {form} require true else deny {end}": verdict for end, verdict in ends.items()}
        bodies[f"require {form} else deny on unknown skip"] = "deny"
        entries = {rule("r", body): verdict for body, verdict in bodies.items()}
        entries[f'obligation i "" invariant {{ {form} }}'] = "deny"
        entries[f'obligation t "" machine {{ states A initial A deny in A when {form} reason "no" end A }}'] = "deny"
        for entry, verdict in entries.items():
            pair = evaluators(policy(entry))
            assert pair[0].reads and set(pair[0].reads) == pair[1].reads <= set(REFUND)
            if "require true" in entry:
                assert verdicts(pair, REFUND) == {"allow"}
            for key in pair[0].reads:
                assert verdicts(pair, without(key)) == {verdict}, (entry, key)


def test_an_ill_typed_fact_denies_even_a_rule_that_skips_and_is_approved():
    gate, _ = evaluators(policy(rule("r", f"when {' && '.join(TESTS)} require true else deny on unknown skip")))
    assert gate.decide(REFUND, {}).verdict == "allow"
    for key in gate.reads:
        for wrong in (None, 0.5, 10**6, "text", True, [1], {"size": []}):
            if type(wrong) is not type(REFUND[key]) or isinstance(wrong, list | dict):
                assert gate.decide(REFUND | {key: wrong}, {}, True)[:2] == ("deny", "unreadable-facts"), (key, wrong)
    assert gate.decide(REFUND | {"step.claims.role": "Owner"}, {}).verdict == "deny"


TRACKER = """obligation once "" machine { states Fresh, Spent initial Fresh
  from Fresh when effect.kind == "refund" -> Spent  deny in Spent when true reason "twice"  end Fresh, Spent }"""


def test_a_tracker_follows_only_what_is_let_through():
    gate, _ = evaluators(policy(TRACKER, rule("large", f"require !{DESK}.large else escalate")))
    fresh, spent = {"p.once": "Fresh"}, {"p.once": "Spent"}
    assert gate.decide(REFUND, fresh) == ("escalate", "p.large", (), "policy/p/obligation/large", fresh)
    assert gate.decide(REFUND, fresh, True) == ("allow", None, (), None, spent)
    assert gate.decide(without("effect.kind"), fresh, True).trackers == fresh
    assert gate.decide(REFUND, spent, True) == ("deny", "twice", (), "policy/p/obligation/once", spent)
    assert [gate.decide(REFUND, lost, True).verdict for lost in ({}, {"p.once": "Gone"})] == ["deny", "deny"]


def test_reasons_and_warnings():
    entries = [rule("loud", "require false else warn"), rule("fresh", "require age(step.claims) < 5 else deny")]
    gate, _ = evaluators(policy(*entries, scope='"shop" requires attribution'))
    assert gate.decide(REFUND, {})[:3] == ("deny", "stale-claims", ("p.loud",))
    assert gate.decide(without("lineage.origin"), {}).reason == "unattributed"
    assert gate.decide(without("lineage.origin", "effect.class"), {}).reason == "unattributed"
    assert gate.decide({"proposal.kind": "send", "age(step.claims)": 1}, {}).verdict == "allow"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(obligations(), st.data())
def test_reordering_obligations_changes_no_decision(entries, data):
    written = evaluators(policy(*entries))
    shuffled = evaluators(policy(*data.draw(st.permutations(entries))))
    for _ in range(5):
        facts = without(*data.draw(st.sets(st.sampled_from(sorted(REFUND)), max_size=6)))
        states = {name: data.draw(st.sampled_from("ABC")) for name in written[0].initial}
        for approved in (False, True):
            rulings = [each.decide(facts, states, approved) for each in (*written, *shuffled)]
            decisions = [(each.verdict, sorted(each.warnings), each.trackers) for each in rulings]
            assert decisions == decisions[:1] * 4
            assert (rulings[0].reason, rulings[2].reason) == (rulings[1].reason, rulings[3].reason)
