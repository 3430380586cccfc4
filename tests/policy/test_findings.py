"""What the checks of a policy find, and whether their advice works."""

import pytest

from tests.policy.programs import DESK, MODE, SHOP, SORT, checked, never, policy, rule
from tests.support.edits import edited
from tests.support.known_answers import CASES

ANY = rule("any", "require true else deny")
BANK = """module bank
machine Vault {
  state { open: bool = false }  terminal open  action Open()
  effect unlock() { labels { admin } }
  on Open { open' = true  emit unlock() }
}"""


def case(name):
    return (CASES / "policies" / f"{name}.poly").read_text(encoding="utf-8")


def pasted(finding):
    return finding.hint.partition("\n")[2]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ('effect.kind == "unlock"', 'never proposes `unlock`; move this to a policy with `scope "bank"`'),
        ('effect.kind == "refund" && effect.items.count > 1', "write `unknown(effect.items.count)`"),
        (f'{DESK}.large && effect.kind == "refund" && effect.kind == "notice"', "never both true; drop one of them"),
        ('machine("bank.Vault").open', "is no service; read a field of `shop.Desk`, or write `service machine Vault`"),
        ('effect.labels has "exec"', "has `egress:external`, `egress:public` or `read:web`"),
        (f"!{SORT}.taken && {SORT}.answer", "never both true"),
        (f"{DESK}.level > 2", "holds for no proposal"),
        ("false", 'as in `effect.kind == "refund"`'),
    ],
)
def test_a_vacuous_never_says_why_and_what_to_write(condition, words):
    file = checked(SHOP, BANK, policy(ANY, never("n", condition)))
    [vacuous] = file.vacuous
    assert file.verdict != "CLEAN"
    assert words in vacuous.condition


def test_a_when_that_is_never_true_is_a_warning():
    file = checked(SHOP, policy(rule("r", 'when proposal.kind == "send" require false else deny')))
    assert (file.verdict, [each.subject for each in file.warnings]) == ("CLEAN", ["p.r"])


def test_a_broken_never_has_its_path_and_row_and_a_rule_that_mends_it():
    tracker = """obligation t "" machine { states Shut, Open initial Shut
      from Shut when effect.kind == "notice" -> Open
      deny in Shut when effect.kind == "refund" reason "early"  end Shut, Open }"""
    claim = never("n", f'effect.kind == "refund" && {DESK}.large')
    file = checked(SHOP, policy(tracker, claim))
    [finding] = file.diagnostics
    *_, last = finding.witness.trace
    assert [step.action for step in finding.witness.trace] == ["notice", "refund"]
    assert (last.pre, last.data[f"{DESK}.large"], finding.stage) == ({"p.t": "Open"}, True, "policy")
    assert any(row.trackers == last.pre and row.facts == {"effect.kind": "refund"} for row in file.policies[0].shown)
    assert checked(SHOP, policy(tracker, claim, pasted(finding))).verdict == "CLEAN"


def test_a_stuck_tracker_names_the_values_and_a_minimal_conflict():
    [finding] = checked(case("notice-owed-in-a-freeze")).diagnostics
    assert finding.message.endswith(
        'while machine("desk.Ops").mode is Frozen; these obligations conflict: `money.tell` and `money.freeze`'
    )


def test_a_debt_that_waits_for_a_service_to_change_back_is_a_warning():
    text = edited(
        case("notice-owed-in-a-freeze-twin"), ' && effect.kind == "refund"\n    require machine', " require machine"
    )
    file = checked(text)
    assert file.verdict == "CLEAN"
    assert "if it then comes about that" in file.warnings[0].message


def test_an_approval_can_settle_a_debt():
    assert checked(edited(case("notice-owed-in-a-freeze"), "Open else deny", "Open else escalate")).verdict == "CLEAN"


@pytest.mark.parametrize(
    ("labels", "regions"),
    [
        ("read:private", {"credential-egress": ["decision.sort", "refund"]}),
        ("read:repo", {"source-egress": ["decision.sort", "refund"]}),
        (
            "read:private, read:web, egress:external",
            {"credential-egress": ["decision.sort"], "lethal-trifecta": ["decision.sort"]},
        ),
    ],
)
def test_the_rule_that_a_region_s_finding_shows_makes_it_go(labels, regions):
    program = edited(SHOP, "read:web", labels)
    findings = checked(program, policy(ANY)).diagnostics
    assert {each.property: [step.action for step in each.witness.trace] for each in findings} == regions
    for finding in findings:
        left = checked(program, policy(ANY, pasted(finding))).diagnostics
        assert finding.property not in [each.property for each in left]
    assert checked(program, policy(ANY, *map(pasted, findings))).verdict == "CLEAN"


def test_attribution_follows_timers_and_outcomes_back_to_the_host():
    text = edited(
        case("unattributed-refund"),
        "on Pay(big) {",
        """action Ask()  action Found()  effect look() { labels { read:web }  ok -> Found() }
        on Ask { require !large else reject "asked"  large' = true  emit look() }
        on Found { require large else reject "early"  large' = false  after 1s -> Pay(big: false) as wait }
        on Pay(big) {""",
    )
    [finding] = [each for each in checked(text).diagnostics if each.stage == "policy"]
    path = [step.action.rpartition(".")[2] for step in finding.witness.trace]
    assert path == ["Ask", "Found", "Pay", "refund"]
    assert checked(edited(text, "on Ask {", "on Ask by clerk: Clerk {")).policies[0].verdict == "CLEAN"


def test_a_class_that_reaches_a_decision_and_is_denied_is_a_warning():
    program = """module mail
    audience { public < staff }
    source inbox: records { adapter "postgres"  audience staff }
    machine Reader {
      state { phase: 0..3 = 0 }  terminal phase == 3
      action Ask()  action Found(items: Items)  action Done()
      effect look() { retrieve inbox limit 1  ok(r) -> Found(r.items)  failed -> Done() }
      decision sort(items: Items) -> bool {
        provider "p"  labels { egress:external }  timeout 1s  ok(r) -> Done()  failed -> Done() }
      on Ask { require phase == 0 else reject "asked"  phase' = 1  emit look() }
      on Found(items) { require phase == 1 else reject "early"  phase' = 2  decide sort(items: items) }
      on Done { phase' = 3 }
    }"""
    body = 'when effect.kind == "decision.sort" require effect.taint.class == "public" else deny'
    [warning] = checked(program, policy(rule("r", body), scope='"mail"')).warnings
    assert warning.message.startswith("`staff` data reaches decision `sort`, and the gate denies that call (p.r)")
    assert checked(program, policy(rule("r", body.replace("deny", "escalate")), scope='"mail"')).warnings == ()


def test_what_is_not_enforced_or_not_checked_is_listed():
    skipping = rule("s", f"when {MODE} is Frozen require false else deny on unknown skip")
    loose = rule("l", "require age(step.claims) < statusAge(step.claims) else deny")
    [report] = checked(SHOP, policy(skipping, loose, 'recalled kind "Be kind."')).policies
    assert (report.skips, report.unenforced, report.runtime_only) == (("p.s",), ("p.kind",), ("p.l",))
    assert report.verdict == "INCONCLUSIVE"


def test_a_policy_without_a_program_is_inconclusive():
    file = checked(policy(rule("r", f"require {MODE} is Open else deny")))
    assert (file.verdict, [each.reason for each in file.not_run]) == (
        "INCONCLUSIVE",
        ["no program has the scope shop yet"],
    )
