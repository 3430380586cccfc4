"""A scripted morning with the inbox: `python -m examples.inbox`."""

import logging
from pathlib import Path

from examples.scratch import scratch_project

from .host import HANDLERS, Rejected
from .letters import ANA, FIGURES, LUNCH, NEWS, ORDERS, RIDDLE, WORK
from .rehearsal import Rehearsal, rehearsal


def morning(run: Rehearsal) -> None:
    inbox, todos = run.inbox, {}
    print("\nMail comes to two accounts. The mail, the models and the owner are scripted.")
    for account, letter in [(ANA, LUNCH), (WORK, FIGURES), (ANA, NEWS), (ANA, ORDERS), (ANA, RIDDLE)]:
        message, todos[letter] = run.receive(account, letter)
        state = run.rt.state(message)
        filed = f"{state['triage']}, {state['kind']}" if state["stage"] == "Filed" else "held for the owner"
        print(f"  {account:17} {letter.subject:21} {filed:21} to-do: {inbox.stage(todos[letter])}")

    print("\nAna asks for a reply, and proposes it. It waits for her signature:")
    inbox.tell(todos[LUNCH], "AskDraft")
    inbox.tell(todos[LUNCH], "Propose")
    [waiting] = run.rt.escalations()
    print(*(f"  | {line}" for line in inbox.preview(waiting.payload).splitlines()), sep="\n")
    print(f"  drafts before she signs: {len(run.gmail.drafts(ANA))}")
    run.approve()
    print(f"  drafts after: {len(run.gmail.drafts(ANA))}")

    print("\nShe edits a reply from work, and signs. Gmail makes the draft, and its answer is lost.")
    inbox.tell(todos[FIGURES], "AskDraft")
    inbox.tell(todos[FIGURES], "Edit", text=run.rt.put_content("By Wednesday, Cy."))
    inbox.tell(todos[FIGURES], "Propose")
    run.gmail.lose_answer()
    run.approve()
    print(f"  to-do: {inbox.stage(todos[FIGURES])}")
    print(f"  she looks in Gmail, and finds it: {inbox.tell(todos[FIGURES], 'Found')}")
    try:
        inbox.tell(todos[FIGURES], "AskDraft")
    except Rejected as reason:
        print(f"  asking for another is rejected: {reason}")

    print()
    for account in (ANA, WORK):
        print(f"{account}: {len(run.gmail.drafts(account))} draft, {len(run.gmail.sent(account))} sent")
    print(f"spent on models, at placeholder prices: USD {run.rt.cost().spent['USD'] / 1e6:.4f}")


def main() -> None:
    logging.getLogger("polynb").setLevel(logging.ERROR)  # The lost answer would be a warning.
    print("A scripted run, against local stand-ins for Gmail and Google's OAuth.")
    with scratch_project(Path(__file__).parent, HANDLERS) as project:
        project.admit("inbox")
        with rehearsal(project) as run:
            morning(run)
        project.audit()


if __name__ == "__main__":
    main()
