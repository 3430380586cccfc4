"""A program with a credential of each kind, whose requests go no further than a function that asks the stand-in."""

from polynb.adapters.vault import DevelopmentVault
from polynb.runtime import sealing
from polynb.runtime.capabilities.http import Request, Response
from polynb.runtime.grants.tokens import send_as
from polynb.runtime.journal import replay, trusting, verify
from polynb.trust import records
from tests.support.running import LEDGER, PERSON, RINGS, Rig

HOUR_MS = 3_600_000
DRAFTS = "https://gmail.googleapis.com/gmail/v1/users/me/drafts"
OFFICE = f"""module office

audience {{ staff }}

credential mail: oauth2 {{
  provider "google"  grant authorization_code pkce  scopes {{ gmail.readonly, gmail.compose }}  holder Principal
}}
credential till: oauth2 {{ provider "stripe-connect"  grant client_credentials  scopes {{ read_write }} }}
credential shop: oauth2 {{
  provider "stripe-connect"  grant authorization_code  scopes {{ read_only, read_write }}  holder Principal
}}
source inbox: documents {{ adapter "gmail"  credential mail  audience staff owned }}

machine Desk {{
  state {{ ended : bool = false }}
  action Write(who: Principal)
  action Read(who: Principal)
  action Ended()
  effect draft(who: Principal) {{
    kind "mail.draft"  class reversible  labels {{ egress:external }}  targets {{ egress: exact "{DRAFTS}" }}
    uses mail {{ gmail.compose }} for who
    ok -> Ended()  failed -> Ended()
  }}
  effect find(who: Principal) {{ retrieve inbox where owner == who limit 1  ok -> Ended()  failed -> Ended() }}
  on Write(who) {{ emit draft(who) }}
  on Read(who) {{ emit find(who) }}
  on Ended {{ ended' = true }}
}}
"""
POLICY = """
policy careful {
  scope "office"
  obligation granted "Drafts need a grant." rule {
    when effect.kind == "mail.draft" require effect.credential.grantState == "Granted" else deny
  }
}
"""


def clients(oauth):
    return dict.fromkeys(("mail", "till", "shop"), oauth.client())


class Office(Rig):
    def __init__(self, oauth, vault=None, text=OFFICE + POLICY, bound=True, desk="desk", **options):
        super().__init__(text, clock=oauth.clock, **options)
        self.oauth, self.heard = oauth, []
        self.kernel.transports["http"] = self.service
        if vault is not False:
            self.connect_vault(vault or DevelopmentVault(clients(oauth)))
        self.create("Desk", id=desk)
        if bound:
            self.bind_draft()

    def bind_draft(self):
        self.bind("mail.draft", lambda payload, caps, ctx: {"status": caps.api.post(DRAFTS, json={}).status})

    def service(self, request):
        token = request.headers["authorization"].removeprefix("Bearer ")
        self.heard.append(self.oauth.holder_of(token))
        return Response(200 if self.oauth.scopes_of(token) else 401, {"echo": token}, f"got {token}".encode())

    def grant(self, holder="ana", credential="mail", **options):
        return self.complete_grant(self.oauth.consent(self.request_grant(credential, holder), holder, **options))

    def send(self, holder="ana", credential="mail", url=DRAFTS, transport=None, timeout=30):
        return send_as(
            self.kernel, credential, holder, (), Request("GET", url, timeout=timeout), transport or self.service
        )

    def write(self, holder="ana", action="Write"):
        self.dispatch("desk", action, {"who": holder})
        return self.run_until_idle()

    def status(self, name="office.mail/ana"):
        return next(each for each in self.grants() if each.name == name)

    def revocation(self, name="office.mail/ana", signer=PERSON, kind="revocation"):
        return records.sign(kind, self.status(name).subject, signer, "today").to_dict()

    def moves(self):
        return [each["action"] for each in self.events("observation") if each["what"] == "grant-move"]

    def verdicts(self):
        return [(each["verdict"], each["reason"]) for each in self.events("verdict")]

    def ends(self):
        return [each["end"] for each in self.events("outcome")]

    def refreshes(self):
        return [each for each in self.oauth.requests if each.form.get("grant_type") == "refresh_token"]

    def reports(self, *earlier):
        sealing.seal(self.kernel.store, LEDGER, {})
        builds = trusting(self.kernel.build, *earlier, rings=RINGS, signer=LEDGER)
        return verify(self.kernel.store, builds), replay(self.kernel.store, builds)

    def require_sound_journal(self, *earlier):
        for report in self.reports(*earlier):
            assert report.verdict == "CLEAN", str(report)
