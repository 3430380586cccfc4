"""Signed policies, acceptances, approvals and invocations."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import polynb
from polynb.admission.signing import findings
from polynb.trust.files import file_stem
from polynb.trust.keyfiles import private_key
from polynb.trust.keys import Signer
from polynb.trust.manifest import read_manifest
from polynb.trust.people import sign_approval, sign_invocation
from polynb.trust.records import sign
from tests.support.known_answers import CASES, read_header
from tests.trust.conftest import LAMP

SIGNED = "policies/shop.sig.json"
STUCK = """module stuck
machine Door {
  state { shut : bool = false }
  action Shut()
  on Shut { require !shut else reject "shut"  shut' = true }
}
"""


def with_agent(desk):
    """Gives a function that signs a record again, as the agent."""
    desk.enrol("agents", "bot")
    desk.ok("sign", "keyrings")
    signer = Signer("bot", private_key(f"file:{desk.key('bot')}", desk.root, read_manifest(".").home))
    return lambda record: sign(record["kind"], record["subject"], signer, "today").to_dict()


def test_a_policy_counts_only_as_it_was_last_signed(shop):
    assert "PL6409 POLICY_NOT_SIGNED: the policy of the scope `shop` is not signed" in shop.refused("admit")
    assert "did you mean `shop`?" in shop.refused("sign", "policy", "shops")
    assert "spending.large: A person sees each large payment." in shop.ok("sign", "policy", "shop")
    shop.replace("shop_policy.poly", "policy spending", "// a comment\npolicy spending")
    shop.ok("admit")
    assert "had already signed" in shop.ok("sign", "policy", "shop")
    go_back = shop.files("shop_policy.poly", SIGNED)
    shop.replace("shop_policy.poly", "else escalate", "else deny")
    assert "has changed since it was signed" in shop.refused("admit")
    assert shop.json("sign", "policy", "shop")["sequence"] == 2
    go_back()
    assert "older signature: it is number 1, and number 2 has been signed" in shop.refused("admit")
    shop.edit(SIGNED, sequence=2**50)
    assert "edited after it was signed" in shop.refused("admit")
    assert shop.json("sign", "policy", "shop")["sequence"] == 3
    shop.ok("admit")


def test_deleting_a_signed_policy_opens_no_gate_until_a_person_says_so(shop):
    shop.ok("sign", "policy", "shop")
    Path("shop_policy.poly").unlink()
    assert "was signed and is now gone" in shop.refused("admit")
    shutil.rmtree("policies")
    assert "was signed and is now gone" in shop.refused("admit")
    assert "is open and allows everything" in shop.ok("sign", "policy", "shop")
    shop.ok("admit")


def test_a_program_with_errors_gets_no_signature(shop):
    shop.replace("shop_policy.poly", ".large", ".huge")
    assert "the program has errors (" in shop.refused("sign", "policy", "shop")
    assert not Path("policies").exists()


def test_an_agents_key_signs_no_policy_and_no_certificate(shop):
    as_agent = with_agent(shop)
    for flags in (["--by", "bot"], ["--key", shop.key("bot")], ["--by", "ada", "--key", shop.key("bot")]):
        assert "key of the agent bot" in shop.refused("sign", "policy", "shop", *flags)
    record = shop.json("sign", "policy", "shop")["record"]
    restore = shop.files(SIGNED)
    shop.edit(SIGNED, record=as_agent(record))
    assert "'bot' is an agent's key" in shop.refused("admit")
    restore()
    shop.edit(keys={"admission": {"id": "bot", "location": f"file:{shop.key('bot')}"}})
    assert "it is an agent's key" in shop.refused("admit")


def test_either_of_by_and_key_chooses_among_several_people(shop, monkeypatch):
    shop.enrol("people", "bo")
    shop.ok("sign", "keyrings")
    words = ("sign", "policy", "shop")
    assert "several people have a key here" in shop.refused(*words)
    assert "is not the private key of ada" in shop.refused(*words, "--by", "ada", "--key", shop.key("bo"))
    assert "PL6825" in shop.refused(*words, "--key", shop.key("bo").read_text())
    monkeypatch.setenv("BO", shop.key("bo").read_text())
    for flags in (["--by", "bo"], ["--key", "../home/keys/bo.pem"], ["--key", "env:BO"]):
        assert shop.json(*words, *flags)["record"]["by"] == "bo"
    shop.key("bo").unlink()
    assert "give it with --key" in shop.refused(*words, "--by", "bo")


@pytest.mark.parametrize("scope", ["../../up", "/root", "..", "a b/é", "x" * 300])
def test_a_scopes_name_stays_inside_the_policies_folder(desk, scope):
    rule = 'obligation all "Nothing goes." invariant { false }'
    configuration = f'configuration Room {{ one: Lamp scope "{scope}" inputs {{ one.Flip }} bounds {{ transit 1 }} }}'
    desk.init(lamp=f'{LAMP}{configuration} policy p {{ scope "{scope}" {rule} }}')
    file = Path(desk.json("sign", "policy", scope)["file"])
    assert list(desk.folder.rglob("*.sig.json")) == [file]
    assert file.parent == desk.root / "policies"


@given(st.text(), st.text())
def test_different_names_get_different_plain_files(one, other):
    assert (file_stem(one) == file_stem(other)) == (one == other)
    assert Path(file_stem(one)).name == file_stem(one)
    assert not file_stem(one).startswith(".")


def test_an_acceptance_admits_a_finding_until_its_module_is_edited(desk):
    desk.init(stuck=STUCK)
    assert "run `poly check` first" in desk.refused("accept", "ab")
    desk.run("check")
    [finding] = desk.json("accept")["findings"]
    assert finding["status"] == "not accepted"
    desk.refused("admit")
    assert "PL3201 DEADLOCK  stuck: Door" in desk.ok("accept", finding["witnesses"][0][:6])
    [file] = desk.read(".poly/report.json")["report"]["files"]
    assert desk.read(f"accepted/{finding['id']}.json")["subject"] == f"{file['moduleDigest']}:{finding['id']}"
    assert desk.run("admit").exit_code < 2
    assert Path(".poly/certificate.json").is_file()
    assert desk.run("check").exit_code == 1
    desk.replace("stuck.poly", '"shut"', '"closed"')
    assert "the report is stale: the module stuck has changed" in desk.refused("accept", finding["id"])
    desk.run("check", "stuck.poly")
    assert "sign again" in desk.ok("accept")
    assert "sign again" in desk.refused("admit")
    desk.ok("accept", finding["id"][:4].upper())
    assert desk.json("accept")["findings"][0]["status"] == "accepted"


def test_an_agent_accepts_nothing_and_cannot_disguise_a_finding(desk):
    as_agent = with_agent(desk.init(stuck=STUCK))
    desk.run("check")
    [finding] = desk.json("accept")["findings"]
    assert "key of the agent" in desk.refused("accept", finding["id"], "--by", "bot")
    accepted = desk.json("accept", finding["id"])
    Path(accepted["file"]).write_text(json.dumps(as_agent(accepted["record"])))
    assert "agent's key" in desk.ok("accept")
    desk.refused("admit")
    desk.replace(".poly/report.json", "PL3201", "PL4003")
    assert "the report was edited" in desk.refused("accept", finding["id"])


def test_a_prefix_must_fit_one_finding(desk):
    doors = "".join(STUCK.removeprefix("module stuck").replace("Door", f"Door{n}") for n in range(9))
    desk.init(stuck="module stuck" + doors).run("check")
    starts = [{id_[0] for id_ in (each["id"], *each["witnesses"])} for each in desk.json("accept")["findings"]]
    shared = next(start for start in "0123456789abcdef" if sum(start in each for each in starts) > 1)
    assert "give more of the id" in desk.refused("accept", shared)
    for prefix in ("", "PL3201"):
        assert "no finding of the last check" in desk.refused("accept", prefix)
    assert not Path("accepted").exists()


def test_a_bound_hit_and_a_vacuous_property_cannot_be_accepted(desk):
    desk.init(vacuous=(CASES / "vacuous-implication.poly").read_text())
    for limit in ([], ["--max-states", "1"]):
        assert desk.run("check", *limit).exit_code == 2
        assert desk.json("accept")["findings"] == []
        assert "a bound hit or a vacuous property can have none" in desk.refused("accept", "a")


def test_each_kind_of_finding_can_be_found_in_its_report(desk):
    wanted = {"PL3201", "PL3301", "PL4003", "PL6501", "PL6503", "PL7001"}
    for number, case in enumerate(sorted(CASES.rglob("*.poly"))):
        if "// expected: FINDING" in (text := case.read_text()) and wanted & set(read_header(case).codes):
            report = polynb.Program.from_path(desk.init(str(number), case=text).root).check()
            codes = {finding.code for finding, _ in findings(read_manifest("."), json.loads(report.to_json()))}
            assert codes >= wanted & set(read_header(case).codes), case
            wanted -= codes
    assert not wanted


def escalating(shop, *tills):
    Path("handlers").mkdir()
    Path("handlers/pay.py").write_text("def pay(payload, caps, ctx):\n    return {}\n")
    shop.ok("sign", "policy", "shop")
    shop.ok("admit")
    runtime = polynb.load()
    runtime.handle("pay", "handlers/pay.py:pay")
    for till in tills:
        runtime.create("shop.Till", id=till)
        runtime.dispatch(till, "Pay", {"amount": 2})
    runtime.run_until_idle()
    return runtime


def test_approve_shows_what_waits_and_lifts_that_one_escalation(shop):
    with_agent(shop)
    assert "there is no store" in shop.refused("approve")
    with escalating(shop, "left\x1b[2J", "right") as runtime:
        listing = shop.ok("approve")
        prefix = listing.split()[0]
        assert "pay from left\\x1b[2J" in listing
        assert "key of the agent" in shop.refused("approve", prefix, "--by", "bot")
        for nothing in ("", "sha256:", "zz"):
            assert "no intent that waits" in shop.refused("approve", nothing)
        said = shop.ok("approve", prefix)
        assert 'payload: {"amount": 2}' in said
        assert "escalated by spending.large" in said
        assert [each["signed"] for each in shop.json("approve")["waiting"]] == [True, False]
        assert [each.instance for each in runtime.run_until_idle()] == ["right"]
        assert "no intent that waits" in shop.refused("approve", prefix)
        [escalation] = runtime.escalations()
        runtime.approve(sign_approval(read_manifest("."), escalation.subject))
        assert runtime.run_until_idle() == []
    assert shop.ok("approve", "--db", ".poly/store.sqlite") == "nothing waits for approval\n"


def test_an_invocation_gives_one_dispatch_a_persons_claims(desk):
    desk.init(
        vault="""module vault
enum Role { Staff, Guest }
claims Caller { principal : Principal, role : Role }
machine Vault {
  state { open : bool = false }
  action Turn()
  on Turn by who: Caller { require who.role is Staff else reject "not-staff"  open' = !open }
}
"""
    )
    desk.enrol("people", "bo", claims={"role": "Staff"})
    desk.ok("sign", "keyrings")
    desk.ok("admit")
    record = sign_invocation(read_manifest("."), "v", "Turn", {}, "first", by="bo")
    with polynb.load(store="memory") as runtime:
        runtime.create("vault.Vault", id="v")
        kinds = [
            runtime.dispatch("v", "Turn", action_id=id_, credentials=record).step_kind for id_ in ("first", "next")
        ]
    assert kinds == ["accepted", "rejected"]
