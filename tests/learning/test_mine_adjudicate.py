"""Only a person's latest word on this candidate, in this project, counts."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import polynb
from polynb import learn
from polynb.learning.adjudications import adjudication_file, standing, subject
from polynb.learning.traces import write_traces
from polynb.trust.anchor import Anchor
from polynb.trust.founding import keygen
from polynb.trust.keyrings import require_anchor, sign_keyrings
from polynb.trust.manifest import read_manifest
from polynb.trust.people import now, signer_among
from polynb.trust.records import Rings, sign
from polynb.trust.rings import Listed, listing, rings_of
from tests.learning.made_up import MACHINES, episodes
from tests.support.admitted import Site
from tests.support.command import poly

FORMAT_1 = Path(__file__).parent / "formats" / "1"
FOUND = learn.open_candidates(FORMAT_1 / "candidates.json")
FIRST, SECOND = FOUND[:2]


class Desk(Site):
    def __init__(self, folder):
        super().__init__(folder, {})

    @property
    def manifest(self):
        return read_manifest(self.root, self.anchor)

    def say(self, word, found=FOUND, id=FIRST.id, **options):
        return learn.adjudicate(id, found, word, project=self.root, anchor=self.anchor, **options)

    def word(self, candidate=FIRST):
        found = standing(self.manifest, require_anchor(self.manifest), candidate)
        return found and found.word

    def file(self, candidate=FIRST):
        return adjudication_file(self.manifest, candidate.id)

    def edit(self, change):
        whole = json.loads(self.file().read_text())
        change(whole["words"])
        self.file().write_text(json.dumps(whole))

    def refuses(self, why, candidate=FIRST):
        with pytest.raises(polynb.Refusal, match=why):
            self.word(candidate)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_later_word_replaces_an_earlier_one_and_all_are_kept(desk):
    assert desk.word() is None
    words = ["defer", "real", "spurious", "real"]
    for word in words:
        assert str(desk.say(word)) == f"ada signed `{word}` on {FIRST.id}"
        assert desk.word() == word
    assert [each["verdict"] for each in json.loads(desk.file().read_text())["words"]] == words
    assert desk.word(SECOND) is None


def test_a_changed_word_is_refused(desk):
    desk.say("spurious")
    desk.edit(lambda words: words[0].update(verdict="real"))
    desk.refuses("signed for another project, candidate or verdict")


def test_a_forged_record_is_refused_until_a_person_signs(desk):
    desk.say("spurious")
    forged = subject(require_anchor(desk.manifest).id, FIRST.digest, "real")
    desk.edit(lambda words: (words[0].update(verdict="real"), words[0]["record"].update(subject=forged, at="9999")))
    desk.refuses("the signature is not ada's")
    desk.say("defer")
    assert desk.word() == "defer"


def test_a_word_on_another_candidate_does_not_count(desk):
    desk.say("real", id=SECOND.id)
    shutil.copy(desk.file(SECOND), desk.file())
    assert desk.word() is None
    desk.edit(lambda words: words[0].update(candidate=FIRST.digest))
    desk.refuses("signed for another")


def test_a_word_does_not_cover_other_evidence(desk):
    desk.say("real")
    assert desk.word(msgspec.structs.replace(FIRST, evidence="recorded")) is None


def test_the_same_person_s_word_in_another_project_is_refused(desk):
    desk.say("real")
    elsewhere = msgspec.structs.replace(require_anchor(desk.manifest), id="0" * 32)
    with pytest.raises(polynb.Refusal, match="signed for another project"):
        standing(desk.manifest, elsewhere, FIRST)


@pytest.mark.parametrize("hidden", [False, True])
def test_an_old_real_cannot_be_put_back(desk, hidden):
    desk.say("real")
    old = desk.file().read_bytes()
    if hidden:
        desk.file().unlink()
    desk.say("spurious")
    desk.file().write_bytes(old)
    desk.refuses("an earlier word was put back.*said `spurious`")


def test_an_old_real_cannot_be_moved_to_the_end_even_on_another_machine(desk):
    desk.say("real")
    desk.say("defer")
    shutil.rmtree(desk.anchor / "adjudications")
    desk.edit(list.reverse)
    desk.refuses("an earlier word was put back")


def test_spurious_on_fresh_evidence_ends_an_old_real(desk, tmp_path):
    desk.say("real")
    write_traces(tmp_path / "traces", MACHINES, episodes([[["pay"]]] * 5))
    fresh = learn.mine(tmp_path / "traces")
    desk.say("defer", fresh)
    assert desk.word() == "real"
    desk.say("spurious", fresh)
    assert desk.word() == "spurious"


def test_an_agent_cannot_sign(desk, tmp_path):
    made = keygen("bot", out=tmp_path / "bot.pem", anchor=desk.anchor)
    agents = msgspec.to_builtins(listing(Rings(agents=[made.member])))["agents"]
    desk.edit_manifest(lambda manifest: manifest.update(agents=agents))
    with pytest.raises(polynb.Refusal, match="nobody has signed this change to the rings"):
        desk.say("real")
    sign_keyrings(desk.manifest)
    with pytest.raises(polynb.Refusal, match="the agent bot"):
        desk.say("real", key=tmp_path / "bot.pem")
    assert not desk.file().exists()

    desk.say("real")
    signer = signer_among(Rings(people=desk.manifest.rings.agents), desk.manifest, None, tmp_path / "bot.pem")
    record = sign("adjudication", subject(require_anchor(desk.manifest).id, FIRST.digest, "real"), signer, now())
    desk.edit(lambda words: words[0].update(record=record.to_dict()))
    desk.refuses("is an agent's key")


def test_misuse_and_a_broken_file_lose_nothing(desk):
    with pytest.raises(ValueError, match="`verdict` is"):
        desk.say("true")
    with pytest.raises(TypeError, match="`id` is"):
        desk.say("real", id=0)
    with pytest.raises(polynb.Refusal, match="fits 4 candidates"):
        desk.say("real", id="r")
    desk.write({f"adjudications/{FIRST.id}.json": "<<<<<<<"})
    with pytest.raises(polynb.Refusal, match="is not a file of adjudications"):
        desk.say("real")
    assert desk.file().read_text() == "<<<<<<<"


def test_the_first_format_still_verifies(desk):
    signed = json.loads((FORMAT_1 / "adjudications-signer.json").read_text())
    desk.write({f"adjudications/{FIRST.id}.json": (FORMAT_1 / "adjudications.json").read_text()})
    manifest = msgspec.structs.replace(desk.manifest, rings=rings_of(msgspec.convert(signed["rings"], Listed)))
    assert standing(manifest, msgspec.convert(signed["anchor"], Anchor), FIRST).word == "real"


def test_the_commands(desk):
    def run(*arguments):
        return poly(*arguments, cwd=desk.root, environment={"POLY_HOME": str(desk.anchor)})

    write_traces(desk.root / "traces", MACHINES, episodes([[["pay"]]] * 5))
    shown = run("mine", "--traces", "traces", "--out", "found.json").stdout.splitlines()
    assert shown == [
        f'{FIRST.id}  A run of shop.Order emits "pay" at most once.',
        "  holds in 5 of 5 episodes",
        "1 candidate from 5 episodes",
        "wrote found.json",
    ]
    signed = json.loads(run("adjudicate", "r", "--candidates", "found.json", "--verdict", "real", "--json").stdout)
    candidate = learn.open_candidates(desk.root / "found.json")[0]
    assert (signed["candidate"], desk.word(candidate)) == (candidate.digest, "real")
    refused = run("mine", "--traces", "found.json")
    assert refused.returncode == 2
    assert "line 1" in refused.stderr
