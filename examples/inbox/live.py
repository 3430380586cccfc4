"""The inbox on real Gmail accounts. This was tested against the stand-ins, and never against Google."""

import argparse
import json
import os
from pathlib import Path

import polynb
from polynb.adapters import EncryptedVault, GmailSource, OAuthClient, OpenAICompatible

from .console import Console
from .host import CREDENTIALS, HANDLERS, Inbox, verify

SETTINGS = ("GOOGLE_CLIENT_ID", "GOOGLE_CLIENT_SECRET", "VAULT_KEY", "MODELS_URL")
# Nothing listens here. The owner copies the address from the browser.
REDIRECT = "http://127.0.0.1:8765/"
INSTRUCTIONS = {
    "triage": "Must the recipient act on this mail now, this week or not at all, and does it need a reply?",
    "classify": "What kind of mail is this?",
    "write": "Write the body of a short reply to the last message of this thread, as its recipient.",
}


def serve(project: Path, accounts: list[str], label: str, vault: Path) -> None:
    google = OAuthClient(os.environ["GOOGLE_CLIENT_ID"], os.environ["GOOGLE_CLIENT_SECRET"], redirect_uri=REDIRECT)
    with polynb.load(project=project, handlers=HANDLERS, verifier=verify) as rt:
        for tier in ("small", "large"):
            model = json.loads((project / "models" / f"{tier}.json").read_bytes())["model"]
            url, key = os.environ["MODELS_URL"], os.environ.get("MODELS_KEY", "none")
            rt.provide(tier, OpenAICompatible(model, base_url=url, api_key=key, instructions=INSTRUCTIONS))
        rt.connect_vault(EncryptedVault(dict.fromkeys(CREDENTIALS, google), folder=vault, key="env:VAULT_KEY"))
        ask_for_consent(rt, accounts)
        Console(Inbox(rt, GmailSource()), polynb.Program.from_path(project), accounts, label).cmdloop()


def ask_for_consent(rt: polynb.Runtime, accounts: list[str]) -> None:
    granted = {grant.name for grant in rt.grants() if grant.phase in ("Granted", "Refreshing")}
    for account in accounts:
        for credential in CREDENTIALS:
            if f"inbox.{credential}/{account}" not in granted:
                print(f"To allow {credential}, open this as {account}:\n{rt.request_grant(credential, account)}")
                rt.complete_grant(input("Paste the address that the browser ends on: ").strip())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.inbox.live", description=__doc__)
    parser.add_argument("project", type=Path, help="an admitted copy of the inbox")
    parser.add_argument("accounts", nargs="+", metavar="account", help="a Gmail address of yours")
    parser.add_argument("--label", default="INBOX", help="the id of the label to file (default: %(default)s)")
    parser.add_argument("--vault", type=Path, default="~/.poly/vault", help="for the tokens (default: %(default)s)")
    given = parser.parse_args()
    if unset := [name for name in SETTINGS if not os.environ.get(name)]:
        parser.error(f"set {', '.join(unset)} in the environment")
    try:
        serve(given.project, given.accounts, given.label, given.vault)
    except (polynb.Refusal, ValueError) as refusal:
        parser.error(str(refusal))
    except (KeyboardInterrupt, EOFError):
        print()


if __name__ == "__main__":
    main()
