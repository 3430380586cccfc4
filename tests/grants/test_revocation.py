import pytest

from polynb.runtime.crashes import Commit
from polynb.runtime.grants import revoking
from polynb.runtime.grants.moves import Grant, move, note
from polynb.runtime.grants.tokens import CredentialUnavailable
from polynb.trust import records
from polynb.trust.errors import Refusal
from tests.grants.office import HOUR_MS, Office
from tests.support.running import AGENT, PERSON
from tests.support.stores import on_both

pytestmark = on_both

ANA = Grant("office.mail", "ana")


def live_tokens(oauth):
    return [each for each in oauth.secrets if oauth.scopes_of(each)]


def kept(office):
    return office.kernel.custody.vault._entries


@pytest.mark.parametrize("credential", ["mail", "shop"])
def test_a_revocation_reaches_the_provider_and_counts_once(office, oauth, credential):
    record = office.revocation(office.grant("ana", credential).name)
    assert live_tokens(oauth)
    assert office.revoke(record).phase == "Revoked"
    assert (live_tokens(oauth), kept(office)) == ([], {})
    with pytest.raises(Refusal, match="counts once"):
        office.revoke(record)
    with pytest.raises(Refusal, match="revoked, which is final"):
        office.request_grant(credential, "ana")
    assert office.moves() == ["Consent", "Revoke"]


@pytest.mark.parametrize(("failures", "told"), [(1, True), (5, False)])
def test_it_holds_whatever_the_provider_answers(oauth, failures, told):
    with Office(oauth, bound=False) as office:
        office.grant()
        office.write()
        for _ in range(failures):
            oauth.answer_with(500)
        office.revoke(office.revocation())
        office.bind_draft()
        office.run_until_idle()
        assert (office.verdicts()[1:], office.heard) == ([("deny", "credential-unavailable")], [])
        with pytest.raises(CredentialUnavailable, match="is Revoked"):
            office.send()
        for _ in range(6):
            office.clock.advance(6 * HOUR_MS)
            office.run_until_idle()
        tries = [each["failure"] for each in office.events("observation") if each["what"] == "grant-withdrawal"]
        assert (tries, kept(office)) == (["status-500"] * failures + [None] * told, {})
        office.require_sound_journal()


@pytest.mark.parametrize("during", ["refresh", "obtain"])
def test_tokens_that_come_after_a_revocation_are_withdrawn_too(office, oauth, monkeypatch, during):
    office.grant()
    vault, record = office.kernel.custody.vault, office.revocation()
    original = getattr(vault, during)

    def overtaken(*arguments):
        revoking.revoke(office.kernel, record)
        return original(*arguments)

    monkeypatch.setattr(vault, during, overtaken)
    office.clock.advance(HOUR_MS)
    with pytest.raises((CredentialUnavailable, Refusal), match="evoked"):
        office.send() if during == "refresh" else office.grant()
    office.run_until_idle()
    assert (office.status().phase, office.heard, live_tokens(oauth), kept(office)) == ("Revoked", [], [], {})


def test_only_a_persons_record_for_this_grant_counts(office):
    office.grant()
    elsewhere = records.sign("revocation", ANA.subject("another anchor"), PERSON, "today")
    wrong = [office.revocation(signer=AGENT), office.revocation(kind="forget"), elsewhere, "{"]
    for record in [*wrong, office.revocation() | {"at": "later"}]:
        with pytest.raises(Refusal):
            office.revoke(record)
    assert (office.status().phase, len(office.rows("audit"))) == ("Granted", 5)


def test_the_runtime_takes_no_move_that_the_machine_lacks(office):
    office.grant()
    with pytest.raises(Refusal, match="PL2401"), office.kernel.commit(Commit.RECOVERY) as work:
        move(office.kernel, work, ANA, "Refreshed")


def test_verify_and_replay_find_a_false_revocation_and_a_false_move(oauth):
    with Office(oauth) as office:
        office.grant()
        office.grant("bo")
        borrowed = office.revocation("office.mail/bo")
        with office.kernel.commit(Commit.RECOVERY) as work:
            state = move(office.kernel, work, ANA, "Revoke", person="ada", record=borrowed)
            note(office.kernel, work, ANA, "grant-move", action="AskAgain", data={}, state=state)
        verified, replayed = map(str, office.reports())
        assert "signed for another grant" in verified
        assert "no move `AskAgain` from Revoked" in replayed
