"""What a certificate says."""

import hashlib
import json
import re

import pytest

from polynb.admission.assumptions import assumptions
from polynb.admission.limits import limits, open_scopes
from polynb.checker.report import Report
from polynb.diagnostics import Verdict
from tests.admission.programs import KINDS, LAMP, POLICY, POST, example
from tests.support.admitted import admitted
from tests.support.compiling import model_of
from tests.support.known_answers import ROOT

NOTHING = Report(Verdict.CLEAN, ())
ALWAYS = ["K1", "K2", "K4", "K7"]
KEY = 'class irreversible  idempotent header "Key" window 24h'
TRIAGE = """module desk
audience { public < staff }
source notes: documents { adapter "opensearch"  audience staff }
enum Mood { Calm, Cross, Sad }
machine Desk {
  state { busy: bool = false }
  action Ask(age: int check {1, 2} disclosed)
  action Found(rows: Items)
  action Judged(mood: Mood)
  action Failed()
  effect search() { retrieve notes limit 2  ok(r) -> Found(r.items) }
  effect file(rows: Items) { labels { write:store } }
  decision judge(rows: Items) -> Mood {
    provider "small"  labels { egress:external }  timeout 5s  ok(r) -> Judged(r.answer)  failed -> Failed()
  }
  on Ask(age) { require !busy else reject "busy"  busy' = true  emit search() }
  on Found(rows) { busy' = busy  if busy && rows.count > 1 { decide judge(rows)  emit file(rows) } }
  on Judged(mood) { busy' = busy }
  on Failed { busy' = busy }
  liveness asked: eventually busy under fair { Ask(*), Judged | Failed }
}
"""


def assumed(kind, *texts):
    return [each for each in assumptions(model_of(*texts), NOTHING, []) if each.kind == kind]


def test_it_covers_each_file_and_names_no_path_of_this_machine(site):
    certificate = site.certificate
    covered = {each["path"]: each["digest"] for each in certificate["sources"]} | certificate["handlers"]
    covered |= {f".poly/build/{path}": digest for path, digest in certificate["artefacts"].items()}
    for path, digest in covered.items():
        assert digest == f"sha256:{hashlib.sha256((site.root / path).read_bytes()).hexdigest()}"
    imported = ["lib/__init__.py", "lib/stamps.py", "lib/value.py"]
    assert list(certificate["handlers"]) == ["handlers/mailer.py", "handlers/wording.py", *imported]
    for path in (".poly/certificate.json", *covered):
        assert not any(folder in (site.root / path).read_text() for folder in (site.root.parent.name, "/polynb/"))


def test_it_lists_results_records_and_what_the_policy_leaves(site):
    certificate = site.certificate
    assert json.loads((site.root / ".poly" / "certificate.json").read_text()) == certificate
    assert (certificate["v"], certificate["verdict"], certificate["test"]) == (1, "FINDINGS", True)
    results = {(each["kind"], each["subject"]): each for each in certificate["results"]}
    assert list(results) == [
        ("machine", "post.Letter"),
        ("policy", "post"),
        ("outbox", "1 attempt"),
        ("outbox", "5 attempts"),
    ]
    assert all(each["compared"] == each["transitions"] > 0 for each in results.values())
    assert (results["machine", "post.Letter"]["states"], results["outbox", "5 attempts"]["states"]) == (7, 93)
    assert [(each["code"], each["machine"], each["signer"]) for each in certificate["accepted"]] == [
        ("PL4003", "post.Letter", "ada")
    ]
    assert [(each["kind"], each["guarantee"]) for each in certificate["retry"]] == [("post.mail", "none")]
    assert [(each["scope"], each["record"]["kind"]) for each in certificate["policies"]] == [("post", "policy")]
    assert (certificate["skippedRules"], certificate["unenforced"]) == (["calm.no-hurry"], ["calm.manners"])
    assert certificate["tags"] == [{"entry": "calm.no-hurry", "mitigates": ["R-7"], "implements": ["ISO 1"]}]
    declared = [(each["id"], each["text"]) for each in certificate["assumptions"] if each["kind"] == "declared"]
    assert declared == [("A1", "The post office is open."), ("ink", "There is ink.")]


def test_it_lists_what_leaves_private_data(tmp_path):
    site = admitted(tmp_path, {"desk.poly": TRIAGE})
    certificate = site.certificate
    assert certificate["declassifying"] == [
        {"subject": "desk.Desk.judge", "audience": "staff", "answers": 3, "bits": 1.58}
    ]
    assert [(each["subject"], each["answers"]) for each in certificate["countsRead"]] == [("desk.Desk.search", 3)]
    assert {each["id"]: each["subjects"] for each in certificate["limits"]} == {
        "finite-domains": [],
        "disclosed-domains": ["desk.Desk.Ask.age"],
        "lowering-validated": [],
        "handlers-are-host-code": [],
        "items-left-to-handlers": ["desk.Desk.file (staff)"],
        "people-on-trust": [],
        "open-scopes": ["desk"],
    }
    by_id = {each["id"]: each for each in certificate["assumptions"]}
    assert "`Ask(*), Judged | Failed`" in by_id["desk.Desk.asked"]["text"]
    assert by_id["K14"]["subjects"] == ["desk.notes"]


@pytest.mark.parametrize(
    ("texts", "more"),
    [
        ([LAMP], []),
        ([KINDS, POST], []),
        ([KINDS, POST.replace("class irreversible", KEY)], ["K17"]),
        ([KINDS, POST.replace("class irreversible", f"{KEY}  retry {{ attempts 1 }}")], []),
        ([KINDS, POST.replace("class irreversible", 'class irreversible  idempotent by nature "so"')], ["K18"]),
        ([KINDS, POST, POLICY], ["K6"]),
        ([KINDS, POST, POLICY.replace("require ", 'require step.mandate.delegate == "bot" && ')], ["K6", "K12"]),
        ([*example("garden").values()], ["K6", "K11"]),
        ([TRIAGE], ["K10", "K14"]),
        ([TRIAGE.replace('documents { adapter "opensearch" ', "memory {")], ["K10"]),
    ],
)
def test_a_kernel_assumption_is_named_exactly_when_it_is_relied_on(texts, more):
    assert sorted(each.id for each in assumed("kernel", *texts)) == sorted(ALWAYS + more)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("", "", "discharged"),
        ("on Went { ", 'on Went { require !urgent else reject "no" ', "open"),
        ("on Went { ", 'on Went { if urgent { reject "no" } ', "open"),
        ("  action Went", '  guard all when urgent reject "no"\n  action Went', "open"),
        ("on Went {", "on Went by who: Clerk {", "open"),
    ],
)
def test_completions_are_discharged_only_if_nothing_can_reject_one(old, new, status):
    text = POST.replace(old, new).replace("machine Letter", "claims Clerk { id: Principal }\nmachine Letter")
    assert [(each.id, each.status) for each in assumed("completions", KINDS, text)] == [("post.Letter", status)]


@pytest.mark.parametrize(("mode", "status"), [("strict", "open"), ("disclosed", "discharged")])
def test_a_strict_parameter_that_the_reply_fills_leaves_completions_open(mode, status):
    text = POST.replace("action Went()", f"action Went(n: int check {{1, 2}} {mode})").replace(
        "on Went {", "on Went(n) {"
    )
    [found] = assumed("completions", KINDS, text.replace("ok -> Went()", "ok(r) -> Went(r.n)"))
    assert found.status == status


def test_a_plain_machine_has_only_the_limits_that_apply():
    model = model_of(LAMP)
    assert [each.id for each in limits(model, NOTHING, (), ())] == [
        "finite-domains",
        "lowering-validated",
        "open-scopes",
    ]
    assert list(open_scopes(model_of(KINDS, POST, POLICY))) == []


@pytest.mark.parametrize(
    ("case", "more", "scopes"),
    [
        ("compose/attached-children", ["K3", "K9"], ["clinic_visit"]),
        ("channels/slack", ["K8", "K11"], ["slack", "slack.chat"]),
    ],
)
def test_children_and_channels_bring_their_assumptions_and_scopes(case, more, scopes):
    text = (ROOT / "tests" / "cases" / f"{case}.poly").read_text(encoding="utf-8")
    assert sorted(each.id for each in assumed("kernel", text)) == sorted(ALWAYS + more)
    assert list(open_scopes(model_of(text))) == scopes


def test_a_credential_is_relied_on_only_where_it_is_used():
    credential = (ROOT / "polynb" / "diagnostics" / "explanations" / "programs" / "mail.poly").read_text()
    assert "K13" in [each.id for each in assumed("kernel", credential)]
    assert "K13" not in [each.id for each in assumed("kernel", re.sub(r"(?m)^ *uses .*$", "", credential))]
