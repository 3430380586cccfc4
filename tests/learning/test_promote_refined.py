"""A refinement is a person's own text, so it needs a signature of its own."""

import json
from pathlib import Path

import pytest

from polynb import Refusal
from polynb.learning.promotions import read_entry, refinement_subject
from polynb.trust.founding import keygen
from polynb.trust.keyfiles import public_pem
from polynb.trust.keyrings import sign_keyrings
from polynb.trust.manifest import read_manifest
from tests.learning.promoting import candidate, edit_json, make_shop

FEW, WEAK = "invariant few: drafts <= 1", "invariant few: drafts <= 2"


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


def join(shop, name, ring):
    """Gives the file of the new key."""
    member, file = keygen(name, project=shop.root, anchor=shop.anchor)
    listed = {"name": name, "keyId": member.key_id, "publicKey": public_pem(member.key)}
    edit_json(shop.root / "poly.json", lambda fields: fields.setdefault(ring, []).append(listed))
    sign_keyrings(read_manifest(shop.root, shop.anchor), by="Ada")
    return file


def test_a_weaker_rule_cannot_pass_as_a_refinement_under_an_adjudication(shop):
    assert shop.promote("once")
    mined = candidate("once").source
    shop.edit(mined, WEAK)
    edit_json(shop.entry("once"), lambda fields: fields.update(text=WEAK, refinement={"reason": "x", "mined": mined}))
    [step] = shop.admit().steps
    assert (step.code, "nobody has signed it" in step.message) == ("PL6511", True)
    edit_json(shop.entry("once"), lambda fields: fields["refinement"].update(record=fields["record"]))
    assert shop.codes() == ["PL6511"]


def test_the_record_fits_no_other_text_reason_candidate_or_signature(shop):
    assert shop.refine("false", FEW)
    assert shop.refine("once", FEW)
    entry, content = shop.entry("false"), shop.entry("false").read_bytes()
    other = json.loads(shop.entry("once").read_bytes())["refinement"]["record"]
    for change in (
        lambda fields: fields.update(text=WEAK),
        lambda fields: fields["refinement"].update(reason="another"),
        lambda fields: fields["refinement"].update(record=other),
        lambda fields: fields["refinement"]["record"].update(sig=other["sig"]),
    ):
        entry.write_bytes(content)
        edit_json(entry, change)
        assert shop.codes() == ["PL6511"]
    assert shop.refine("false", FEW)
    assert shop.admit()


def test_refining_again_later_changes_nothing(shop, monkeypatch):
    assert shop.refine("false", FEW)
    before = shop.files()
    monkeypatch.setattr("polynb.admission.promoting.now", lambda: "2999-01-01T00:00:00Z")
    assert shop.refine("false", FEW)
    assert shop.files() == before


def test_only_a_person_refines_and_the_certificate_names_them(shop):
    bot, _ = join(shop, "bot", "agents"), join(shop, "Grace", "people")
    before = shop.files()
    for signer, why in (({"key": bot}, "only a person's key"), ({}, "several people")):
        with pytest.raises(Refusal, match=why):
            shop.refine("false", FEW, **signer)
    with pytest.raises(Refusal, match="signs only a refinement"):
        shop.promote("once", by="Grace")
    assert shop.files() == before
    assert shop.refine("false", FEW, by="Grace")
    [cited] = shop.admit().certificate.to_dict()["promotions"]
    assert (cited["signer"], cited["refinement"]["signer"]) == ("Ada", "Grace")


def test_a_stored_refinement_keeps_its_subject():
    entry = read_entry(Path(__file__).parent / "formats" / "1" / "promotion-refined.json")
    covered = entry.candidate, entry.scope, entry.text, "Notes are optional"
    assert entry.refinement.record.subject == refinement_subject("7ab74b1f0c75f07ac852f669bf0b9b1f", *covered)
