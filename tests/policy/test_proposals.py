"""Which proposals cross the gate of which scope."""

import pytest

from polynb.model.proposals import proposals
from tests.policy.programs import checked, never, policy, rule
from tests.support.edits import assert_only, compiled, edited
from tests.support.known_answers import CASES, ROOT

EXAMPLES = ROOT / "examples"
TRIAGE = edited((EXAMPLES / "triage.poly").read_text(encoding="utf-8"), "{ egress:", "{ read:private, egress:")
CHAT = (CASES / "channels" / "whatsapp.poly").read_text(encoding="utf-8")
OFFICE = """module office
credential mail: oauth2 { provider "google"  scopes { gmail.send }  grant client_credentials }
machine Clerk {
  state { sent: bool = false }  terminal sent
  action Go(to: Ref<Archive>)
  effect post() { labels { egress:external }  class none
    targets { egress: "https://gmail.googleapis.com/" }  uses mail { gmail.send } }
  on Go(to) { require to != none else reject "nobody"  sent' = true  emit post()  send to <- File() }
}
machine Archive { state { full: bool = false }  action File()  on File { full' = true } }
"""


def facts(scope, *texts):
    return [each.facts for each in proposals(compiled(*texts, folder=EXAMPLES).model, scope)]


def kinds(scope, *texts):
    return [each.get("effect.kind", "send") for each in facts(scope, *texts)]


def escalating(kind, scope):
    return policy(rule("r", f'when effect.kind == "{kind}" require false else escalate'), scope=f'"{scope}"')


def test_each_tier_is_a_call_that_the_route_s_and_the_budget_s_scopes_see_too():
    close, small, large = facts("triage", TRIAGE)
    assert (close["effect.kind"], small["effect.route.tier"]) == ("close", "small")
    assert large == {
        "proposal.kind": "effect",
        "effect.kind": "route.ladder.call",
        "effect.class": "none",
        "effect.machine": "triage.Ticket",
        "effect.labels": ["read:private", "egress:external"],
        "effect.route.route": "ladder",
        "effect.route.tier": "large",
        "effect.budget.budget": "models",
    }
    assert facts("triage.ladder", TRIAGE) == facts("triage.models", TRIAGE) == [small, large]


@pytest.mark.parametrize(("kind", "codes"), [("close", ["PL7001"]), ("route.ladder.call", []), ("decision.sort", [])])
def test_either_kind_gates_a_routed_decision(kind, codes):
    file = checked(TRIAGE, escalating(kind, "triage"), folder=EXAMPLES)
    assert ([each.code for each in file.diagnostics], file.warnings) == (codes, ())
    assert ("decision.sort" in kinds("triage", TRIAGE, escalating(kind, "triage"))) == (kind == "decision.sort")


@pytest.mark.parametrize("scope", ["triage", "triage.ladder", "triage.models"])
def test_a_rule_over_labels_needs_them_on_each_model_call_that_it_governs(scope):
    labelled = policy(rule("r", 'require !(effect.labels has "admin") else deny'), scope=f'"{scope}"')
    assert_only("ok", TRIAGE, labelled, folder=EXAMPLES)
    bare = edited(TRIAGE, "labels { read:private, egress:external }", "")
    assert_only("PL6302 `sort`", bare, labelled, folder=EXAMPLES)


@pytest.mark.parametrize("scope", ["whatsapp", "whatsapp.chat"])
def test_a_channel_s_send_is_governed_by_its_application_s_scope_and_its_own(scope):
    assert kinds(scope, CHAT) == ["channel.chat.send"]
    body = 'when effect.channel.messageKind == "Templated" require machine("whatsapp.chat.Conversation").window is Open'
    claim = never("n", 'effect.channel.messageKind == "Templated" && effect.channel.recipient == "d1"')
    file = checked(CHAT, policy(rule("r", f"{body} else deny"), claim, scope=f'"{scope}"'), max_states=10)
    [finding] = file.diagnostics
    assert finding.witness.trace[0].data['machine("whatsapp.chat.Conversation").window'] == "Open"


def test_a_reply_descends_from_the_message_of_a_sender():
    [report] = checked(CHAT, policy(scope='"whatsapp" requires attribution'), max_states=10).policies
    assert report.verdict == "CLEAN"


def test_only_a_message_that_can_leave_its_scope_is_a_proposal():
    assert kinds("office", OFFICE) == kinds("office.mail", OFFICE) == ["post"]
    split = OFFICE + 'configuration apart { clerk: Clerk  archive: Archive scope "cellar"  bounds { transit 1 } }'
    message = {"proposal.kind": "send", "send.to": "office.Archive", "send.action": "File", "send.scope": "cellar"}
    assert (facts("office", split)[1:], facts("cellar", split)) == ([message], [])
    file = checked(split, policy(rule("r", 'when effect.kind == "post" require true else deny'), scope='"office"'))
    assert [(row.verdict, row.reason) for row in file.policies[0].shown] == [("allow", None), ("escalate", "p.r")]
