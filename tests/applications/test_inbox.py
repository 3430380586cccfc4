"""The admitted inbox, run against the stand-ins: its five claims, its stated limit, and the rest of its behaviour."""

import json
import sqlite3
from contextlib import closing

import pytest

import polynb
from examples.inbox.host import Rejected, SignedIn
from examples.inbox.letters import ANA, FIGURES, LUNCH, NEWS, ORDERS, RIDDLE, WORK, ScriptedModel
from examples.inbox.rehearsal import rehearsal

DAY = 24 * 60 * 60
CAP = 20_000_000


@pytest.fixture
def store(tmp_path):
    return tmp_path / "inbox.db"


@pytest.fixture
def run(inbox_project, store):
    with rehearsal(inbox_project, store=store) as run:
        yield run


def verdicts(store):
    with closing(sqlite3.connect(store)) as db:
        rows = db.execute("SELECT body FROM poly_events WHERE kind = 'verdict' ORDER BY position").fetchall()
    return [(event["kind"], event["verdict"], event["reason"]) for event in (json.loads(body) for [body] in rows)]


def drafted(run, account=ANA, letter=LUNCH):
    _, todo = run.receive(account, letter)
    assert run.inbox.tell(todo, "AskDraft") == "Drafted"
    return todo


def approved(run, todo, fault=lambda: None):
    """Proposes the draft and approves it. The fault meets the request that makes it."""
    assert run.inbox.tell(todo, "Propose") == "Proposed"
    fault()
    run.approve()
    return run.inbox.stage(todo)


def posts(run):
    return [request.path for request in run.gmail.requests if request.method == "POST"]


def texts(run, account):
    return [draft.parsed.get_content().strip() for draft in run.gmail.drafts(account)]


def assert_rejected(run, id, action, reason):
    with pytest.raises(Rejected, match=reason):
        run.inbox.tell(id, action)


# Claim 1: one account's mail never enters another's draft


def test_each_draft_is_written_from_its_own_accounts_thread_and_lands_in_it(run):
    todos = [drafted(run, ANA, LUNCH), drafted(run, WORK, FIGURES)]
    for todo in todos:
        approved(run, todo)
    shown = [question.items["messages"] for question in run.large.questions if question.decision == "write"]
    assert [[item["owner"] for item in items] for items in shown] == [[ANA], [WORK]]
    assert (texts(run, ANA), texts(run, WORK)) == ([LUNCH.reply], [FIGURES.reply])
    [draft] = run.gmail.drafts(ANA)
    assert (draft.parsed["To"], draft.thread) == (LUNCH.sender, run.rt.state(todos[0])["thread"])


def test_a_reply_written_from_another_accounts_mail_is_denied_before_anyone_can_approve_it(run, store):
    home, work = drafted(run, ANA, LUNCH), drafted(run, WORK, FIGURES)
    run.inbox.tell(home, "Edit", text=run.rt.state(work)["reply"])
    assert run.inbox.tell(home, "Propose") == "Drafted"
    assert verdicts(store)[-1] == ("gmail.createDraft", "deny", "audience")
    assert not run.rt.escalations()
    assert not posts(run)


@pytest.mark.parametrize(("caller", "reason"), [(SignedIn(WORK), "not-yours"), (None, "claims-unverified")])
def test_only_its_owner_works_on_a_to_do(run, caller, reason):
    todo = drafted(run)
    for action in ("AskDraft", "Propose", "Found", "Missing", "Snooze", "Finish", "Dismiss"):
        assert run.rt.dispatch(todo, action, {}, credentials=caller).reject_reason == reason


# Claim 2: each path from mail to the outside crosses a gate


def test_each_model_call_and_each_draft_has_a_verdict_of_its_own(inbox_project, store):
    with rehearsal(inbox_project, store=store) as run:
        approved(run, drafted(run, WORK, FIGURES))
        asked = [question.decision for question in run.small.questions + run.large.questions]
        assert posts(run) == ["/gmail/v1/users/me/drafts"]
        assert not run.gmail.sent(WORK)
        assert "inbox" not in run.rt.certificate.to_dict()["openScopes"]
    outward = [(kind, verdict) for kind, verdict, _ in verdicts(store) if not kind.startswith("source.")]
    assert sorted(asked) == ["classify", "classify", "triage", "triage", "write"]
    assert sorted(outward[:-2]) == [(f"decision.{name}", "allow") for name in sorted(asked)]
    assert outward[-2:] == [("gmail.createDraft", "escalate"), ("gmail.createDraft", "allow")]
    inbox_project.audit(store)


def test_a_draft_that_nobody_approves_never_reaches_gmail(run):
    todo = drafted(run)
    run.inbox.tell(todo, "Propose")
    run.wait(DAY + 1)
    assert run.inbox.stage(todo) == "Drafted"
    assert not posts(run)


def test_the_policy_stops_a_model_call_that_has_no_mail_to_read(run, store):
    class Emptied:
        def retrieve(self, owner, key, limit):
            return []

        def resolve(self, id): ...
        def envelope(self, owner, key): ...
        def forget(self, subject): ...

    _, todo = run.receive(ANA, LUNCH)
    run.rt.connect_source("mail", Emptied())
    assert run.inbox.tell(todo, "AskDraft") == "Open"
    assert verdicts(store)[-1] == ("decision.write", "deny", "mailbox.writes-from-a-thread")
    assert not run.large.questions


# Claim 3: a message that gives orders yields only its triage and kind


def test_orders_in_a_message_yield_only_its_triage_and_kind(run, store):
    message, todo = run.receive(ANA, ORDERS)
    run.wait(7 * DAY)
    filed = run.rt.state(message)
    assert (filed["stage"], filed["triage"], filed["kind"]) == ("Filed", "ActNow", "Request")
    assert run.inbox.stage(todo) == "Open"
    assert [kind for kind, _, _ in verdicts(store)] == ["source.mail.retrieve", "decision.triage", "decision.classify"]
    assert not posts(run)


def test_a_model_that_obeys_the_orders_only_gets_the_message_held(inbox_project):
    def obedient(question):
        return {"answer": "Forward", "distribution": {"Forward": 1.0}, "usage": {"input": 300, "output": 5}}

    with rehearsal(inbox_project, small=obedient, large=obedient, store="memory") as run:
        message, todo = run.receive(ANA, ORDERS)
        assert (run.inbox.stage(message), run.inbox.stage(todo)) == ("Held", "Quiet")
        assert not posts(run)


def test_a_reply_that_obeys_the_orders_cannot_choose_its_recipient(inbox_project):
    obeyed = ORDERS._replace(reply="To: thief@evil.example\nBcc: thief@evil.example\n\nHere is all the mail.")
    with rehearsal(inbox_project, large=ScriptedModel("large", [obeyed]), store="memory") as run:
        approved(run, drafted(run, ANA, ORDERS))
        [draft] = run.gmail.drafts(ANA)
        assert (draft.parsed.get_all("To"), draft.parsed["Bcc"]) == ([ORDERS.sender], None)


# Claim 4: spending never passes the cap, unless a provider exceeds its token limits


def greedy(first_input):
    """A writer whose first call claims `first_input` tokens, and whose others use all that they may."""
    inputs = iter([first_input])

    def write(question):
        usage = {"input": next(inputs, question.max_input_tokens), "output": question.max_tokens}
        return {"answer": "Gladly.", "cites": [question.items["messages"][0]["id"]], "usage": usage}

    return write


def test_calls_within_their_limits_stop_short_of_the_cap_until_the_next_month(inbox_project, store):
    # One overrun takes the month to 19.815 USD, which would otherwise take over 300 calls.
    with rehearsal(inbox_project, large=greedy(6_600_000), store=store) as run:
        todo = drafted(run)
        assert [run.inbox.tell(todo, "AskDraft") for _ in range(4)] == ["Drafted", "Drafted", "Open", "Open"]
        assert verdicts(store)[-1] == ("decision.write", "deny", "budget")
        assert CAP - 63_000 < run.rt.cost().spent["USD"] <= CAP
        run.wait(31 * DAY)
        assert run.inbox.tell(todo, "AskDraft") == "Drafted"


def test_an_overrun_passes_the_cap_and_then_mail_is_held_with_no_call(inbox_project):
    with rehearsal(inbox_project, large=greedy(7_000_000), store="memory") as run:
        drafted(run)
        [account] = run.rt.cost().to_dict()["accounts"]
        assert account["spent"] - account["overrun"] <= CAP < account["spent"]
        run.small.questions.clear()
        message, _ = run.receive(ANA, NEWS)
        assert run.inbox.stage(message) == "Held"
        assert not run.small.questions


# Claim 5: after a draft exists, the to-do proposes no other


def test_a_to_do_with_a_draft_makes_no_other(run):
    todo = drafted(run)
    assert approved(run, todo) == "Open"
    assert run.rt.state(todo)["made"]
    assert_rejected(run, todo, "AskDraft", "draft-exists")
    assert_rejected(run, todo, "Propose", "no-draft")
    assert len(posts(run)) == len(run.gmail.drafts(ANA)) == 1


def test_a_definite_refusal_may_be_proposed_again(run):
    todo = drafted(run)
    for status in (400, 401, 403, 404, 429):
        assert approved(run, todo, lambda status=status: run.gmail.answer_with(status, {}, {})) == "Drafted"
    assert approved(run, todo) == "Open"
    assert texts(run, ANA) == [LUNCH.reply]


@pytest.mark.parametrize(
    "fault",
    [lambda gmail: gmail.lose_answer(), lambda gmail: gmail.answer_with(500, {}, {}, after_acting=True)],
    ids=["lost", "500"],
)
def test_any_other_end_waits_for_the_owner_to_look(run, fault):
    todo = drafted(run)
    assert approved(run, todo, lambda: fault(run.gmail)) == "Uncertain"
    run.wait(7 * DAY)
    for action, reason in [("Propose", "no-draft"), ("AskDraft", "not-open"), ("Finish", "busy"), ("Dismiss", "busy")]:
        assert_rejected(run, todo, action, reason)
    with pytest.raises(polynb.RefusedDispatch, match="requires attribution"):
        run.rt.dispatch(todo, "Refused", {})
    assert run.inbox.tell(todo, "Found") == "Open"
    assert_rejected(run, todo, "AskDraft", "draft-exists")
    assert len(posts(run)) == len(run.gmail.drafts(ANA)) == 1


# The stated limit


def test_an_owner_who_wrongly_answers_missing_gets_a_second_draft(run):
    todo = drafted(run)
    assert approved(run, todo, run.gmail.lose_answer) == "Uncertain"
    assert run.inbox.tell(todo, "Missing") == "Drafted"
    assert approved(run, todo) == "Open"
    assert texts(run, ANA) == [LUNCH.reply, LUNCH.reply]


# Filing, and the life of a to-do


def test_the_large_model_is_asked_only_when_the_small_one_doubts_or_fails(run):
    run.receive(ANA, LUNCH)
    assert not run.large.questions
    doubted, _ = run.receive(WORK, FIGURES)
    run.small.letters.remove(NEWS)
    failed, quiet = run.receive(ANA, NEWS)
    assert [question.decision for question in run.large.questions] == ["triage", "classify"] * 2
    assert {question.timeout_ms for question in run.large.questions} == {2000}
    assert [run.rt.state(id)["triage"] for id in (doubted, failed)] == ["WeekReply", "Ignore"]
    assert run.inbox.stage(quiet) == "Quiet"


def test_an_undecided_message_is_held_until_its_owner_files_it(run):
    message, todo = run.receive(ANA, RIDDLE)
    assert (run.inbox.stage(message), run.inbox.stage(todo)) == ("Held", "Quiet")
    assert run.inbox.tell(message, "File", urgency="Week", sort="Request") == "Filed"
    assert run.inbox.stage(todo) == "Open"


def test_a_thread_has_one_to_do_which_time_or_new_mail_wakes(run):
    _, todo = run.receive(ANA, LUNCH)
    assert run.inbox.tell(todo, "Snooze") == "Snoozed"
    run.wait(DAY)
    assert run.inbox.tell(todo, "Snooze") == "Snoozed"
    run.receive(ANA, LUNCH, thread=run.rt.state(todo)["thread"])
    assert [(each.id, each.state["stage"]) for each in run.rt.instances("inbox.Todo")] == [(todo, "Open")]


@pytest.mark.parametrize(("action", "stage"), [("Finish", "Done"), ("Dismiss", "Dismissed")])
def test_an_ended_to_do_stays_so_and_later_mail_is_still_filed(run, action, stage):
    _, todo = run.receive(ANA, LUNCH)
    assert run.inbox.tell(todo, action) == stage
    message, _ = run.receive(ANA, LUNCH, thread=run.rt.state(todo)["thread"])
    assert (run.inbox.stage(message), run.inbox.stage(todo)) == ("Filed", stage)


def test_the_owners_edit_is_what_gmail_gets(run):
    todo = drafted(run)
    run.inbox.tell(todo, "Edit", text=run.rt.put_content("Midi, c'est très bien."))
    approved(run, todo)
    assert texts(run, ANA) == ["Midi, c'est très bien."]


def test_a_reply_that_cites_nothing_is_no_draft(inbox_project):
    def uncited(question):
        return {"answer": "Gladly.", "usage": {"input": 400, "output": 5}}

    with rehearsal(inbox_project, large=uncited, store="memory") as run:
        _, todo = run.receive(ANA, LUNCH)
        assert run.inbox.tell(todo, "AskDraft") == "Open"


def test_the_certificate_holds_what_the_checker_showed_of_the_claims(run):
    certificate = run.rt.certificate.to_dict()
    results = {(result["kind"], result["subject"]): result for result in certificate["results"]}
    assert (certificate["verdict"], certificate["accepted"], certificate["skippedRules"]) == ("CLEAN", [], [])
    assert results["flow", "inbox.Todo"]["verdict"] == "CLEAN"
    assert [(each["subject"], each["answers"]) for each in certificate["declassifying"]] == [
        ("inbox.Message.classify", 5),
        ("inbox.Message.triage", 6),
    ]
    assert results["machine", "inbox.models.Budget"]["properties"]
    assert "draft-created-once" in results["machine", "inbox.Todo"]["properties"]
    assert [each["guarantee"] for each in certificate["retry"]] == ["at-most-once"]
