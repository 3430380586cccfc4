"""The checker's side of the inbox's claims: each fails when the line that keeps it is taken away."""

import difflib
import re
import shutil
from pathlib import Path

import pytest

import polynb

INBOX = Path(__file__).parents[2] / "examples" / "inbox"
PROGRAM = (INBOX / "inbox.poly").read_text()
POLICY = (INBOX / "inbox.policy.poly").read_text()
FIRST = (INBOX / "variants" / "first-version.poly").read_text().replace('"../', '"')
WRONG_ACCOUNT = (INBOX / "variants" / "wrong-account.poly").read_text().replace('"../', '"')
TOGETHER = """
configuration thread {
  message : Message
  todo    : Todo
  inputs {
    message.Arrive, message.Read, message.Unread, message.Triaged, message.Classified, message.Undecided, message.File,
    todo.AskDraft, todo.Edit, todo.Propose, todo.Found, todo.Missing, todo.Snooze, todo.Finish, todo.Dismiss,
    todo.Fetched, todo.Unfetched, todo.Written, todo.Unwritten, todo.Addressed, todo.Unaddressed,
    todo.Created, todo.Refused, todo.Unclear,
  }
  bounds { transit 2 }
  invariant quiet-until-sorted: message is New | Reading | Triaging implies todo is Quiet
  liveness raised: !(message.triage is Fyi | Ignore) leads to !(todo is Quiet)
}
"""


@pytest.fixture
def save(tmp_path):
    def save(text, policy=None):
        shutil.copytree(INBOX / "models", tmp_path / "models")
        (tmp_path / "inbox.poly").write_text(text)
        if policy:
            (tmp_path / "inbox.policy.poly").write_text(policy)
        return polynb.Program.from_path(tmp_path)

    return save


def without(text, pattern):
    text, count = re.subn(pattern, "", text, flags=re.DOTALL)
    assert count
    return text


def todo_alone(text):
    """`Message` is most of the search, and has no part in drafting."""
    return without(text, r"(route \w+|machine Message) \{.*?\n\}\n")


def actions(finding):
    return [step.action for step in finding.witness]


def changes(variant):
    old, new = (text[text.index("module inbox") :].splitlines() for text in (PROGRAM, variant))
    lines = [line for line in difflib.ndiff(old, new) if line[2:].strip()]
    return [[line[2:].strip() for line in lines if line[0] == sign] for sign in "-+"]


def test_reading_the_thread_under_another_account_leaks_into_the_draft(save):
    [finding] = save(todo_alone(WRONG_ACCOUNT)).check().findings
    raised, asked, *_ = finding.witness
    assert finding.code == "PL6831"
    assert actions(finding) == ["Raise", "AskDraft", "Fetched", "Written", "Propose", "Addressed"]
    assert asked.data["account"] != raised.data["account"]


@pytest.mark.parametrize(
    ("obligation", "codes"), [("owner-approves", {"PL7001"}), ("writes-from-a-thread", {"PL6503", "PL7001"})]
)
def test_a_way_out_that_the_policy_does_not_gate_is_a_finding(save, obligation, codes):
    policy = without(POLICY, rf"  obligation (sorts-one-message|{obligation}) .*?\n  \}}\n")
    assert {finding.code for finding in save(todo_alone(PROGRAM), policy).check().findings} == codes


def test_sorting_that_the_policy_does_not_gate_is_a_finding(save):
    policy = without(POLICY, r"  obligation sorts-one-message .*?\n  \}\n")
    fewer_answers = without(PROGRAM, "ActNowReply, ActNow, WeekReply, |Request, Meeting, Newsletter, Receipt, ")
    [finding] = save(fewer_answers, policy).check().findings
    assert finding.code == "PL7001"
    assert "route.triaging.call" in finding.message


def test_mail_can_only_open_a_to_do_and_only_its_owner_takes_it_further(save):
    rules = """
      step property mail-only-opens: action == Raise implies post.stage is Open && !emits(fetch) && !emits(address)
      step property owner-starts-work: pre.stage is Open implies action in { AskDraft, Snooze, Finish, Dismiss }
      step property owner-proposes: emits(address) implies action == Propose
    }"""
    assert save(todo_alone(PROGRAM).rstrip()[:-1] + rules).check().verdict == "CLEAN"


def test_a_call_that_could_pass_the_cap_is_refused(save):
    report = save(PROGRAM.replace("max input tokens 16000", "max input tokens 7000000")).check()
    assert report.verdict == "REFUSED"
    assert "PL6845" in [diagnostic.code for diagnostic in report.diagnostics]


def test_a_to_do_that_forgets_its_draft_breaks_the_invariant(save):
    forgetful = without(todo_alone(PROGRAM), r'    require !made else reject "draft-exists"\n')
    [finding] = [each for each in save(forgetful).check().findings if "draft-created-once" in each.subject]
    assert actions(finding)[-4:] == ["Created", "AskDraft", "Fetched", "Written"]


@pytest.mark.parametrize("text", [FIRST, PROGRAM], ids=["first", "fixed"])
def test_the_mined_rule_fails_as_a_refused_draft_may_be_proposed_again(save, text):
    mined = '  path property mined: count("gmail.createDraft") <= 1\n}'
    [finding] = [
        each for each in save(todo_alone(text).rstrip()[:-1] + mined).check().findings if each.code == "PL4001"
    ]
    assert actions(finding)[-5:] == ["Propose", "Addressed", "Refused", "Propose", "Addressed"]


def test_together_the_only_finding_is_a_quiet_to_do_that_waits_for_more_mail(save):
    report = save(PROGRAM + TOGETHER).check()
    [finding] = [each for each in report.diagnostics if each.severity != "warning"]
    assert finding.code == "PL5402"
    assert actions(finding) == ["Arrive", "Unread", "File"]
    assert finding.witness[-1].data["urgency"] == "Fyi"


def test_together_a_held_message_that_raises_no_to_do_is_a_finding(save):
    fewer_answers = without(PROGRAM, "ActNowReply, ActNow, WeekReply, |Request, Meeting, Newsletter, Receipt, ")
    silent = without(fewer_answers, r"(?<=todo' = none\n)    if [^\n]*Raise[^\n]*\n")
    idle_owner = without(TOGETHER, r"todo\.\w+,")
    assert "PL3301" in [finding.code for finding in save(silent + idle_owner).check().findings]


def test_the_refinement_is_the_programs_own_invariant():
    assert (INBOX / "draft-created-once.rule").read_text().strip() in map(str.strip, PROGRAM.splitlines())


def test_the_wrong_account_variant_differs_only_by_its_fault():
    assert changes(WRONG_ACCOUNT) == [
        ["action AskDraft()", "on AskDraft by caller: Account {", "emit fetch(owner, thread)"],
        [
            "action AskDraft(account: Principal)",
            "on AskDraft(account) by caller: Account {",
            "emit fetch(account, thread)",
        ],
    ]


def test_the_first_version_lacks_only_the_single_attempt_and_the_uncertain_stage():
    expected = PROGRAM[PROGRAM.index("module inbox") :]
    for part in (
        r"    retry \{ attempts 1, timeout 45s \}\n",
        r"    exhausted -> Unclear\(\)\n",
        r"  action (Unclear|Found|Missing)\(\)\n",
        r"  // Gmail may have made.*?(?=  on Snooze)",
        r"  invariant draft-created-once[^\n]*\n",
        r" Uncertain,",
    ):
        expected = without(expected, part)
    assert FIRST[FIRST.index("module inbox") :] == expected
