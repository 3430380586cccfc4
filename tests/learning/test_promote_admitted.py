"""Admission reads each promotion back, and the certificate cites it."""

import json
import shutil
from pathlib import Path

import pytest

from polynb import Program, Refusal, learn
from polynb.learning.adjudications import adjudication_file, subject
from polynb.learning.promotions import Refinement, read_entry
from polynb.trust.anchoring import anchor_keyrings
from polynb.trust.founding import keygen
from polynb.trust.keyfiles import private_key, public_pem
from polynb.trust.keyrings import require_anchor, sign_keyrings
from polynb.trust.keys import Signer
from polynb.trust.manifest import read_manifest
from polynb.trust.people import now
from polynb.trust.records import sign
from tests.learning.promoting import IDS, candidate, edit_json, make_shop
from tests.support import learning

RULE = candidate("once").source


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


def record_of(shop, name):
    path = adjudication_file(read_manifest(shop.root, shop.anchor), IDS[name])
    return json.loads(path.read_bytes())["words"][-1]["record"]


def forged(shop, _):
    return {**record_of(shop, "ordered"), "subject": record_of(shop, "once")["subject"]}


def of_another_candidate(shop, _):
    return record_of(shop, "ordered")


def of_another_project(shop, folder):
    other = make_shop(folder / "other")
    return {**record_of(other, "once"), "by": record_of(shop, "once")["by"]}


def of_another_verdict(shop, _):
    shop.say("once", "defer")
    return record_of(shop, "once")


def by_an_agent(shop, _):
    member, file = keygen("bot", project=shop.root, anchor=shop.anchor)
    agent = {"name": "bot", "keyId": member.key_id, "publicKey": public_pem(member.key)}
    edit_json(shop.root / "poly.json", lambda fields: fields.update(agents=[agent]))
    manifest = read_manifest(shop.root, shop.anchor)
    sign_keyrings(manifest)
    signer = Signer(member.key_id, private_key(f"file:{file}", shop.root, manifest.home))
    covered = subject(require_anchor(manifest).id, candidate("once").digest, "real")
    return sign("adjudication", covered, signer, now()).to_dict()


@pytest.mark.parametrize(
    ("false_record", "why"),
    [
        (forged, "signature is not"),
        (of_another_candidate, "another project, candidate or verdict"),
        (of_another_project, "signature is not"),
        (of_another_verdict, "another project, candidate or verdict"),
        (by_an_agent, "an agent's key"),
    ],
)
def test_a_false_record_is_refused_at_admit_and_at_promote(shop, tmp_path, false_record, why):
    assert shop.promote("once")
    record = false_record(shop, tmp_path)
    edit_json(shop.entry("once"), lambda fields: fields.update(record=record))
    [step] = shop.admit().steps
    assert step.code == "PL6511"
    assert why in step.message

    words = shop.root / "adjudications" / shop.entry("once").name
    edit_json(words, lambda fields: fields["words"][-1].update(record=record, verdict="real"))
    before = shop.files()
    with pytest.raises(Refusal, match=f"PL6511.*{why}"):
        shop.promote("once")
    assert shop.files() == before


def test_only_a_standing_real_counts(shop):
    assert shop.promote("once")
    shop.say("once", "spurious")
    assert shop.codes() == ["PL6511"]
    with pytest.raises(Refusal, match=r"PL6511.*Ada said `spurious`"):
        shop.promote("once")
    shutil.rmtree(shop.root / "adjudications")
    assert shop.codes() == ["PL6511"]
    with pytest.raises(Refusal, match=r"PL6511.*no person has signed"):
        shop.promote("ordered")


def test_an_entry_that_was_edited_copied_or_lost_is_refused(shop):
    assert shop.promote("once")
    entry, content = shop.entry("once"), shop.entry("once").read_bytes()
    for spoilt in (content[:-9], content.replace(b'"recorded"', b'"synthetic"')):
        entry.write_bytes(spoilt)
        assert shop.codes() == ["PL6511"]
    entry.write_bytes(content)
    shop.entry("ordered").write_bytes(content)
    assert shop.codes() == ["PL6511"]
    shop.entry("ordered").unlink()
    shop.edit("<= 1", "<= 2")
    edit_json(entry, lambda fields: fields.update(text=RULE.replace("<= 1", "<= 2")))
    assert shop.codes() == ["PL6511"]
    entry.unlink()
    assert shop.codes() == ["PL6511"]
    shop.edit("// promoted", "// once promoted")
    assert shop.admit()


@pytest.mark.parametrize("instead", ["", f"// {RULE}", RULE.replace("<= 1", "<= 2"), RULE.replace("mined-", "my-")])
def test_a_rule_that_was_dropped_or_weakened_is_missed(shop, instead):
    assert shop.promote("once")
    shop.edit(RULE, instead)
    assert shop.codes() == ["PL6510"]


def test_production_takes_no_synthetic_evidence(tmp_path):
    for evidence, codes in (("synthetic", ["PL6512"]), ("recorded", [])):
        shop = make_shop(tmp_path / evidence, evidence=evidence)
        assert shop.promote("once")
        assert shop.admit().certificate.to_dict()["promotions"][0]["evidence"] == evidence
        anchor_keyrings(read_manifest(shop.root, shop.anchor), production=True)
        assert shop.codes() == codes
        assert [step.code for step in shop.promote("ordered").steps] == codes


def test_the_whole_road_from_a_journal_to_a_certificate_that_loads(tmp_path):
    site = learning.run_orders(learning.shop(tmp_path), [learning.USUAL] * 6)
    where = {"project": site.root, "anchor": site.anchor}
    learn.export_traces(tmp_path / "traces.jsonl", project=site.root)
    candidates = learn.mine(tmp_path / "traces.jsonl")
    [rule] = [each for each in candidates if 'before("charge", "ship")' in (each.source or "")]
    learn.adjudicate(rule.id, candidates, "real", **where)
    assert [step.action for step in learn.promote(rule.id, candidates, **where).findings[0].witness] == ["Ship"]

    (file := tmp_path / "mine.poly").write_text(text := "never charged-twice: emit charge while stage is Shipped")
    assert learn.promote(rule.id, candidates, refine=file, reason="<b>Gifts</b> ship free.", **where)
    certificate = Program.from_path(site.root).admit(anchor=site.anchor).certificate
    [cited] = certificate.to_dict()["promotions"]
    assert (cited["candidate"], cited["evidence"], cited["text"]) == (rule.id, "recorded", text)
    assert cited["refinement"].pop("record")["kind"] == "refinement"
    assert cited["refinement"] == {"reason": "<b>Gifts</b> ship free.", "mined": rule.source, "signer": cited["signer"]}
    words = json.loads((site.root / "adjudications" / f"{rule.id}.json").read_bytes())["words"]
    assert cited["record"] == words[-1]["record"]
    html = certificate._repr_mimebundle_()["text/html"]
    assert all(each in html for each in (rule.id, "charged-twice", "recorded", "&lt;b&gt;Gifts", "signed by ada"))
    with site.load() as rt:
        rt.dispatch(rt.create("Order").id, "Charge")


def test_the_first_format_of_an_entry_opens():
    entry = read_entry(Path(__file__).parent / "formats" / "1" / "promotion.json")
    assert entry.rule.name == "few"
    assert entry.refinement == Refinement("reminders may repeat", entry.candidate.source)
    assert entry.candidate.digest == "sha256:9275d615555f835a66ad9f0386835ce3849745796daa4c139d25cfee7a940102"
