from urllib.parse import parse_qsl, urlsplit

import pytest

from polynb.adapters.oauth import OAuthClient
from polynb.adapters.standins import OAuth
from polynb.adapters.vault import DevelopmentVault
from polynb.runtime.capabilities import http
from polynb.runtime.grants.consenting import CONSENT_MS
from polynb.trust.errors import Refusal
from tests.grants.office import OFFICE, Office
from tests.support.running import build_of
from tests.support.stores import on_both

pytestmark = on_both


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def test_consent_with_pkce_grants_the_holder_alone(office, oauth):
    url = office.request_grant("mail", "ana")
    asked = query(url)
    assert (asked["code_challenge_method"], asked["access_type"]) == ("S256", "offline")
    assert asked["scope"].split()[0] == "https://www.googleapis.com/auth/gmail.readonly"
    assert http.send(http.Request("GET", url)).ok
    assert office.status().phase == "Requested"
    granted = office.complete_grant(oauth.consent(url, "ana"))
    assert granted[:5] == ("office.mail/ana", "office.mail", "ana", "Granted", ("gmail.readonly", "gmail.compose"))
    assert oauth.requests[-1].form["code_verifier"] not in url
    office.grant("bo")
    for holder in ("bo", "cy", "ana"):
        office.write(holder)
    assert office.heard == ["bo", "ana"]
    assert office.verdicts() == [("allow", None), ("deny", "credential-unavailable"), ("allow", None)]
    assert office.ends() == ["ok", "failed", "ok"]
    facts = [each["hearings"][0]["facts"]["effect.credential.grantState"] for each in office.events("verdict")]
    assert facts == ["Granted", "Requested", "Granted"]


def test_fewer_scopes_than_asked_for_an_effect_and_a_source(office):
    assert office.grant("ana", scopes=["gmail.readonly"]).scopes == ("gmail.readonly",)
    office.grant("bo", scopes=["gmail.compose"])
    for holder, action in [("ana", "Write"), ("bo", "Read"), ("cy", "Read"), ("ana", "Read")]:
        office.write(holder, action)
    reasons = [reason for _, reason in office.verdicts()]
    assert reasons == ["insufficient-scope", "insufficient-scope", "credential-unavailable", None]


@pytest.mark.parametrize("fault", ["used", "replaced", "lapsed", "declined", "forged", "doubled", "long", "empty"])
def test_a_redirect_that_does_not_count_never_reaches_the_provider(office, oauth, fault):
    url = office.request_grant("mail", "ana")
    redirect = oauth.consent(url, "ana")
    if fault == "used":
        office.complete_grant(redirect)
    elif fault == "replaced":
        office.request_grant("mail", "ana")
    elif fault == "lapsed":
        office.clock.advance(CONSENT_MS + 1)
    else:
        others = {"forged": "x", "doubled": "&code=x", "long": "&x=" + "x" * 20_000}
        redirect = {"declined": oauth.decline(url), "empty": ""}.get(fault, redirect + others.get(fault, ""))
    before = len(oauth.requests), office.moves()
    with pytest.raises(Refusal):
        office.complete_grant(redirect)
    assert (len(oauth.requests), office.moves()) == before
    assert [row.what for row in office.rows("audit")] == ["consent"]


def test_a_code_is_useless_with_another_request(office, oauth):
    code = query(oauth.consent(office.request_grant("mail", "ana"), "ana"))["code"]
    state = query(office.request_grant("mail", "bo"))["state"]
    with pytest.raises(Refusal, match="invalid_grant"):
        office.complete_grant(f"code={code}&state={state}")
    assert [each.phase for each in office.grants()] == ["Requested", "Requested"]


@pytest.mark.parametrize(
    "body",
    [b"<html>", b"\xff", [], {}, {"access_token": "a\r\nb: c"}, {"access_token": "a", "token_type": "mac"}],
    ids=str,
)
def test_a_malformed_answer_grants_nothing(office, oauth, body):
    oauth.answer_with(200, body)
    with pytest.raises(Refusal, match="malformed-answer"):
        office.grant()
    assert office.status().phase == "Requested"


def test_no_redirect_is_followed_and_no_proxy_is_used(office, oauth, monkeypatch):
    with OAuth() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        oauth.answer_with(307, headers={"Location": f"{other.url}/token"})
        with pytest.raises(Refusal, match="status-307"):
            office.grant()
        assert office.grant().phase == "Granted"
        assert other.requests == []


def test_client_credentials_are_granted_at_once_and_asking_again_changes_nothing(office, oauth):
    oauth.answer_with(503)
    with pytest.raises(Refusal, match="status-503"):
        office.request_grant("till")
    assert [office.request_grant("till"), office.request_grant("office.till")] == [None, None]
    office.connect_vault(DevelopmentVault({"till": oauth.client()}))
    assert office.send("ignored", "till", "https://api.stripe.com/v1/refunds").status == 200
    assert office.moves() == ["Consent", "Refresh", "Refreshed"]


def test_stripe_is_asked_for_its_wider_scope_without_pkce(office):
    asked = query(office.request_grant("shop", "ana"))
    assert (asked["scope"], "code_challenge" in asked) == ("read_write", False)
    assert office.grant("ana", "shop").scopes == ("read_only", "read_write")
    assert office.grant("bo", "shop", scopes=["read_only"]).scopes == ("read_only",)


def test_an_allow_is_stale_once_its_grant_steps(oauth):
    with Office(oauth, bound=False) as office:
        office.grant()
        office.write()
        office.grant(scopes=["gmail.readonly"])
        office.bind_draft()
        office.run_until_idle()
        assert office.verdicts() == [("allow", None), ("deny", "insufficient-scope")]
        assert (office.heard, office.moves()) == ([], ["Consent", "AskAgain", "Consent"])
        office.require_sound_journal()


def test_a_grant_outlives_a_build_and_lacks_its_new_scopes(oauth, address):
    narrow = OFFICE.replace("gmail.readonly, gmail.compose", "gmail.compose")
    narrow = narrow.replace('adapter "gmail"', 'adapter "postgres"')
    with Office(oauth, text=narrow, store=address) as office:
        office.grant()
        vault = office.kernel.custody.vault
    with Office(oauth, vault, text=OFFICE, store=address, desk="second") as office:
        oauth.expire_tokens()
        assert [office.send().status, office.send().status] == [401, 200]
        assert office.status().scopes == ("gmail.compose",)
        office.require_sound_journal(build_of(narrow))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("mial", "ana"), "did you mean `mail`"),
        (("mail",), "None is not a principal"),
        (("mail", 3), "3 is not a principal"),
        (("till", "ana"), "has no `holder`"),
    ],
)
def test_a_bad_request_names_its_fault(office, arguments, message):
    with pytest.raises(ValueError, match=message):
        office.request_grant(*arguments)


def test_what_is_no_vault_for_this_program_is_refused(office, oauth):
    for wrong in (object(), None, DevelopmentVault, DevelopmentVault({"post": oauth.client()})):
        with pytest.raises(Refusal, match="PL6408"):
            office.connect_vault(wrong)
    with pytest.raises(Refusal, match="redirect_uri"):
        office.connect_vault(DevelopmentVault({"mail": OAuthClient("id", "secret", base_url=oauth.url)}))
    with pytest.raises(ValueError, match="base_url"):
        OAuthClient("id", "secret", base_url="http://127.0.0.1.invalid")
    assert office.grant().phase == "Granted"


def test_replay_finds_an_allow_that_the_grant_did_not_bear_out(oauth):
    with Office(oauth, text=OFFICE, bound=False) as office:
        office.request_grant("mail", "ana")
        office.kernel.custody.assumed = True
        office.write()
        assert "allowed while its grant was Requested" in str(office.reports()[1])
