"""The owner's side of the inbox, at a prompt."""

import cmd

import polynb
from polynb.adapters import SourceUnavailable

from .host import Inbox, Rejected

ACTIONS = {
    "draft": "AskDraft",
    "propose": "Propose",
    "found": "Found",
    "missing": "Missing",
    "snooze": "Snooze",
    "finish": "Finish",
    "dismiss": "Dismiss",
}
HELP = f"""\
sync                file new mail, then list
list                number each to-do and each held message
show N              the mail, and any reply
edit N TEXT         replace the reply; \\n starts a line
file N TRIAGE KIND  file a held message, as in: file 2 Week Request
{", ".join(ACTIONS)} N
approve             read each draft that waits, and sign it or not
quit"""
MISTAKES = (Rejected, polynb.RefusedDispatch, polynb.Refusal, polynb.PermanentError, SourceUnavailable)


class Console(cmd.Cmd):
    intro, prompt = HELP, "inbox> "

    def __init__(self, inbox: Inbox, program: polynb.Program, accounts: list[str], label: str) -> None:
        super().__init__()
        self.inbox, self.rt, self.program, self.accounts, self.label = inbox, inbox.rt, program, accounts, label
        self.listed: dict[str, str] = {}

    def onecmd(self, line: str) -> bool:
        self.rt.run_until_idle()  # snoozes end, and unsigned drafts time out
        try:
            self.obey(line.split(), line)
        except MISTAKES as mistake:
            print(f"not done: {mistake}")
        return line.strip() in ("quit", "EOF")

    def obey(self, words: list[str], line: str) -> None:
        match words:
            case [] | ["quit" | "EOF"]:
                pass
            case ["sync"]:
                for account in self.accounts:
                    self.inbox.sync(account, self.label)
                self.list_waiting()
            case ["list"]:
                self.list_waiting()
            case ["show", number]:
                show(self.inbox.read(self.chosen(number)))
                if reply := self.rt.state(self.chosen(number)).get("reply"):
                    show(f"--- reply ---\n{self.rt.get_content(reply)!s}")
            case ["edit", number, _, *_]:
                text = self.rt.put_content(line.split(maxsplit=2)[2].replace("\\n", "\n"))
                print(self.inbox.tell(self.chosen(number), "Edit", text=text))
            case ["file", number, triage, kind]:
                print(self.inbox.tell(self.chosen(number), "File", urgency=triage, sort=kind))
            case [word, number] if word in ACTIONS:
                print(self.inbox.tell(self.chosen(number), ACTIONS[word]))
            case ["approve"]:
                self.approve()
            case _:
                print(HELP)

    def chosen(self, number: str) -> str:
        if number not in self.listed:
            raise Rejected(f"the last `list` has no number {number}")
        return self.listed[number]

    def list_waiting(self) -> None:
        everything = [*self.rt.instances("inbox.Todo"), *self.rt.instances("inbox.Message")]
        waiting = [each for each in everything if each.state["stage"] not in ("Quiet", "Done", "Dismissed", "Filed")]
        self.listed = {str(number): each.id for number, each in enumerate(waiting, 1)}
        for number, id in self.listed.items():
            print(f"{number:>3}  {self.inbox.stage(id):10} {id}")

    def approve(self) -> None:
        for escalation in self.rt.escalations():
            show(self.inbox.preview(escalation.payload))
            if input("Sign this draft? [y/N] ").strip().lower() == "y":
                self.rt.approve(self.program.sign_approval(escalation))
                self.rt.run_until_idle()
            print(self.inbox.stage(escalation.instance))


def show(text: str) -> None:
    """A stranger wrote it, and a control character could hide part of it from the person who signs."""
    for line in text.splitlines():
        print("  |", "".join(each if each.isprintable() else repr(each)[1:-1] for each in line))
