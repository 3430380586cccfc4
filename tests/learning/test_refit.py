"""Verdicts and refits, on the answers of a scripted, overconfident model that the real runtime recorded."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

import polynb
from polynb import Refusal, learn
from polynb.learning import refits, verdicts
from polynb.learning.reliability import fit, measure
from polynb.model.declarations import Calibration
from polynb.trust import records
from polynb.trust.anchor import find_anchor
from polynb.trust.digests import digest
from polynb.trust.files import create_file
from polynb.trust.keyfiles import public_pem
from polynb.trust.keys import Signer
from polynb.trust.manifest import read_manifest
from polynb.trust.people import person_signer
from polynb.views.reliability import refit_html, refit_svg
from tests.models import desk
from tests.support.admitted import admitted
from tests.support.command import json_report, poly

JUDGED, FRESH = 150, 100
BOT = Signer.fresh("bot-1")
IDENTITY = [[raw, raw] for raw in range(1001)]
SOURCE = """
module desk
enum Topic { Spam, Other }
budget models { cap USD 20 per month }
ROUTE
service machine Ticket {
  state { topic: Topic = Other  asked: bool = false }
  action Open(text: Content)
  action Sorted(t: Topic)
  action Unsorted()
  decision sort(text: Content) -> Topic {
    route ladder
    labels { egress:external }
    timeout 10s
    ok(r) -> Sorted(r.answer)
    failed -> Unsorted()
  }
  on Open(text) { require !asked else reject "asked"  asked' = true  decide sort(text) }
  on Sorted(t) { topic' = t }
  on Unsorted { topic' = Other }
}
""".replace("ROUTE", desk.ROUTE.replace("WHEN", "conf < 0.8 or failed"))


def calibration(**changes):
    fields = {"decision": "sort", "version": 1, "fittedFor": "small-1", "points": IDENTITY} | changes
    fields.pop("digest", None)
    return json.dumps(fields | {"digest": digest(fields)})


def tickets(seed, count):
    """How sure the model says that it is, and whether it is right: it claims 0.8 to 1, and earns 0.3 to 0.9."""
    dice = random.Random(seed)
    sure = [dice.randrange(80, 100) / 100 for _ in range(count)]
    return {f"t{seed}-{n}": (each, dice.random() < 0.3 + 3 * (each - 0.8)) for n, each in enumerate(sure)}


def ask(site, script, **options):
    """Each ticket is spam. Gives the topic that each machine was told."""
    told = {}
    with site.load(**options) as rt:
        rt.provide("large", lambda _: desk.reply("Spam", 1.0))
        rt.provide("small", lambda _: desk.reply("Spam" if right else "Other", sure))
        for name in script:
            sure, right = script[name]
            rt.create("desk.Ticket", id=name)
            rt.dispatch(name, "Open", {"text": rt.put_content("a ticket")}, action_id=name)
            rt.run_until_idle()
            told[name] = rt.state(name)["topic"]
    return told


def judged_site(folder):
    site = admitted(folder, desk.files_of() | {"desk.poly": SOURCE, "small.fit.json": calibration()})
    site.here = {"project": site.root, "anchor": site.anchor}
    ask(site, tickets(1, JUDGED))
    site.answers = learn.answers(model="small-1", **site.here)
    for each in site.answers:
        learn.verdict(each, "right" if each.answer == "Spam" else "wrong", **site.here)
    site.refit = refit(site, "small.2.json")
    return site


def refit(site, out="next.json", old="small.fit.json", decision="sort", **options):
    return learn.refit(decision, "small-1", map=site.root / old, out=site.root / out, **site.here, **options)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refit")
    site = judged_site(folder / "a désk")
    shutil.copytree(site.root.parent, folder / "kept")
    return site, folder / "kept"


@pytest.fixture
def site(made):
    site, kept = made
    shutil.rmtree(site.root.parent)
    shutil.copytree(kept, site.root.parent)
    site.manifest = read_manifest(site.root, site.anchor)
    site.id = find_anchor(site.manifest).id
    return site


def file_of(site, answer, number=1):
    return site.root / "verdicts" / f"{answer.event.removeprefix('sha256:')}.{number}.json"


def edit(path, change):
    fields = json.loads(path.read_text())
    change(fields)
    path.write_text(json.dumps(fields))


def other(answer):
    return "wrong" if answer.answer == "Spam" else "right"


def adopt(site):
    site.write({"desk.poly": SOURCE.replace("small.fit.json", "small.2.json")})


def error(confidences, rights):
    gaps = [0.0] * 10
    for conf, right in zip(confidences, rights, strict=True):
        gaps[min(conf // 100, 9)] += conf / 1000 - right
    return sum(map(abs, gaps)) / len(rights)


def test_an_admitted_refit_lowers_the_error_on_new_answers_and_changes_the_route(site):
    assert "refits" not in site.certificate
    assert ask(site, {"bold": (0.81, False)}, store="memory") == {"bold": "Other"}
    adopt(site)
    shutil.move(site.manifest.run.store.removeprefix("sqlite:"), site.root.parent / "elsewhere.sqlite")
    admission = site.admit()
    assert admission, str(admission)
    assert admission.report.verdict == "CLEAN" and "calibration" not in str(admission.report)
    (cited,) = admission.certificate.to_dict()["refits"]
    assert (cited["path"], cited["version"], cited["verdicts"], cited["signer"]) == ("small.2.json", 2, JUDGED, "ada")
    assert cited["digest"] == json.loads(site.refit.path.read_text())["digest"]
    assert "version 2 for small-1, from 150 verdicts; signed by ada" in str(admission)

    assert ask(site, {"bold": (0.81, False)}, store="memory") == {"bold": "Spam"}  # the large model was asked
    ask(site, tickets(2, FRESH))
    fresh = learn.answers(model="small-1", **site.here)
    assert len(fresh) == FRESH and not any(each.verdict for each in fresh)
    rights = [each.answer == "Spam" for each in fresh]
    before, after = error([each.raw for each in fresh], rights), error([each.conf for each in fresh], rights)
    assert after < before / 2
    assert polynb.replay(project=site.root).verdict == "CLEAN"


def test_the_figures_say_which_answers_they_were_measured_on(site):
    rights = [each.answer == "Spam" for each in site.answers]
    assert site.refit.error_before == pytest.approx(error([each.conf for each in site.answers], rights))
    assert 0.01 < site.refit.error_after < site.refit.error_before / 2
    for form in site.refit._repr_mimebundle_().values():
        assert "held out" in form and "the very answers that it was fitted to" in form
    dots = ElementTree.fromstring(refit_svg(site.refit._refitted))[1].findall("{*}circle")
    assert len(dots) == 2 and all(float(dot.get("cy")) - 60 > 252 - float(dot.get("cx")) for dot in dots)  # below
    again = refit(site)
    assert again._repr_mimebundle_() == site.refit._repr_mimebundle_()
    assert "too kind" in str(refit(site, "third.json", old="small.2.json"))
    hostile = refit_html(again._refitted._replace(model="<img>", ignored=("<img>",), version="<img>"))
    assert "<img>" not in hostile and hostile.count("&lt;img&gt;") == 3


def test_held_out_answers_show_a_fit_to_noise():
    samples = [(raw, raw >= 25) for raw in range(50)]
    assert measure(samples, (), fit(samples)).fitted.error == 0 < measure(samples, (), fit(samples)).held_out.error


@pytest.mark.parametrize("seed", range(30))
def test_the_fit_is_the_exact_isotonic_regression(seed):
    dice = random.Random(seed)
    samples = [(dice.randrange(12) * 90, dice.random() < 0.6) for _ in range(dice.randrange(1, 60))]
    raws, points = sorted({raw for raw, _ in samples}), fit(samples)

    def mean(low, high):
        within = [right for raw, right in samples if low <= raw <= high]
        return Fraction(sum(within), len(within))

    for raw in raws:
        exact = max(min(mean(low, high) for high in raws if high >= raw) for low in raws if low <= raw)
        assert [value for start, value in points if start <= raw][-1] == int(exact * 1000)
    assert len({value for _, value in points}) == len(points)
    assert fit(samples[::-1]) == points


def test_fewer_than_fifty_is_refused_with_the_number_missing(site):
    for each in site.answers[50:]:
        file_of(site, each).unlink()
    assert "from 50 verdicts" in str(refit(site, "fifty.json"))
    file_of(site, site.answers[0]).write_text("{")
    learn.verdict(site.answers[1], "right", **site.here)  # a second word on one answer is not one more
    with pytest.raises(Refusal, match=r"needs 50 verdicts, and 1 is missing.*Not counted: verdicts/"):
        refit(site)
    shutil.rmtree(site.root / "verdicts")
    with pytest.raises(Refusal, match="50 are missing"):
        refit(site)
    assert not list(site.root.glob("next*"))


def test_the_latest_verdict_wins_whatever_its_file_is_called(site):
    answer = site.answers[0]
    first = file_of(site, answer).read_bytes()
    learn.verdict(answer.event[7:19], other(answer), **site.here)
    assert file_of(site, answer).read_bytes() == first
    file_of(site, answer, 3).write_bytes(first)
    assert learn.answers(**site.here)[0].verdict == other(answer)
    refit(site)
    used = json.loads((site.root / "next.sig.json").read_text())["refit"]["answers"]
    assert (len(used), used[0]["word"]) == (JUDGED, other(answer))
    adopt(site)
    assert site.admit()  # the earlier refit stands


def signed(site, answer, signer=None, anchor=None, at="2999-01-01T00:00:00Z", kind="verdict"):
    subject = verdicts.subject(anchor or site.id, answer.event, other(answer))
    record = records.sign(kind, subject, signer or person_signer(site.manifest), at)
    return msgspec.json.encode(verdicts.Verdict(1, answer.event, other(answer), record))


def test_a_verdict_follows_one_from_a_clock_that_runs_ahead(site):
    answer = site.answers[0]
    file_of(site, answer, 2).write_bytes(signed(site, answer))
    learn.verdict(answer, word := "right" if other(answer) == "wrong" else "wrong", **site.here)
    assert learn.answers(**site.here)[0].verdict == word


def test_forged_reused_and_agents_verdicts_do_not_count_and_are_named(site):
    agent = {"name": "bot", "keyId": BOT.key_id, "publicKey": public_pem(BOT.key.public_key())}
    site.edit_manifest(lambda manifest: manifest.update(agents=[agent]))
    assert poly("sign", "keyrings", cwd=site.root, environment={"POLY_HOME": str(site.anchor)}).returncode == 0
    a, ada = site.answers, person_signer(site.manifest).key_id
    file_of(site, a[0]).write_bytes(signed(site, a[0], Signer.fresh(ada)))
    file_of(site, a[1]).write_bytes(signed(site, a[1], BOT))
    file_of(site, a[2]).write_bytes(signed(site, a[2], anchor="another"))
    edit(file_of(site, a[3]), lambda fields: fields.update(word=other(a[3])))
    edit(
        file_of(site, a[4]), lambda fields: fields.update(record=json.loads(file_of(site, a[9]).read_text())["record"])
    )
    file_of(site, a[5]).write_bytes(signed(site, a[5], kind="approval"))
    file_of(site, a[6]).write_bytes(signed(site, a[6], at="soon"))
    file_of(site, a[7]).write_bytes(b"\xef\xbb\xbf" + file_of(site, a[7]).read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(Refusal, match="only a person's key counts"):
        learn.verdict(a[0], "right", by="bot", **site.here)
    result = refit(site)
    causes = ["is not ada's", "an agent's key", *["another answer, word or project"] * 3, "of kind", "not a time"]
    assert f"from {JUDGED - len(causes)} verdicts" in str(result)
    for answer, cause in zip(a, causes, strict=False):
        (named,) = (each for each in result.ignored if file_of(site, answer).name in each)
        assert cause in named and named in str(result)


@pytest.mark.parametrize("out", ["small.fit.json", "small.2.json", "small.2"])
def test_nothing_is_overwritten(site, out):
    before = {path: path.read_bytes() for path in site.root.glob("*.json")}
    with pytest.raises(Refusal, match="overwrites nothing"):
        refit(site, out)
    assert {path: path.read_bytes() for path in site.root.glob("*.json")} == before


def remap(site, **changes):
    fields = json.loads(site.refit.path.read_text()) | changes
    site.refit.path.write_text(calibration(**{name: value for name, value in fields.items() if value is not None}))


def resign(site, points=None, answers=lambda used: used):
    """A person's true signature, on what no refit wrote."""
    record, fields = refits.record_path(site.refit.path), json.loads(site.refit.path.read_text())
    old = msgspec.json.decode(record.read_bytes(), type=refits.RefitFile).refit
    record.unlink(), site.refit.path.unlink(), fields.pop("digest")
    fields["points"] = points or fields["points"]
    used = answers(old.answers)
    refits.write_refit(site.refit.path, fields, old.replaces, used, site.id, person_signer(site.manifest))


def edit_record(site, change):
    edit(site.root / "small.2.sig.json", change)


TAMPERINGS = [
    (lambda site: remap(site, points=[[0, 900]]), "not the map that ada signed"),
    (lambda site: remap(site, signedRefit=None), "not the map that ada signed"),
    (lambda site: (site.root / "small.2.sig.json").unlink(), "small.2.sig.json is missing"),
    (lambda site: site.write({"small.2.sig.json": "[]"}), "not the record of a refit"),
    (lambda site: edit_record(site, lambda each: each["refit"]["answers"].pop()), "has been edited"),
    (lambda site: edit_record(site, lambda each: each["refit"]["answers"][0].update(raw=1)), "has been edited"),
    (lambda site: edit_record(site, lambda each: each["record"].update(at="")), "is not ada's"),
    (lambda site: file_of(site, site.answers[3]).unlink(), "lacks 1 of the 150"),
    (lambda site: file_of(site, site.answers[3]).write_bytes(signed(site, site.answers[3])), "lacks 1 of the 150"),
    (lambda site: resign(site, points=[[0, 900]]), "not those that its verdicts give"),
    (lambda site: resign(site, answers=lambda used: used[:49]), "has 49 verdicts"),
    (lambda site: resign(site, answers=lambda used: used * 2), "one answer twice"),
]


@pytest.mark.parametrize(("tamper", "cause"), TAMPERINGS)
def test_pl6513(site, tamper, cause):
    adopt(site)
    tamper(site)
    (step,) = site.admit().steps
    assert str(step).startswith("PL6513 REFIT_MISMATCH: small.2.json: ") and cause in str(step)


def test_the_twin_of_pl6513_differs_only_in_layout(site):
    adopt(site)
    resign(site)
    for path in site.root.glob("small.2*"):
        path.write_bytes(b"\xef\xbb\xbf" + json.dumps(json.loads(path.read_text()), indent=3).encode() + b"\r\n")
    assert len(site.admit().certificate.to_dict()["refits"]) == 1


def test_a_map_with_neither_mark_nor_record_is_not_cited(site):
    adopt(site)
    remap(site, signedRefit=None)
    (site.root / "small.2.sig.json").unlink()
    assert "refits" not in site.admit().certificate.to_dict()


def test_an_answer_that_the_journals_key_has_not_signed_is_left_out(site):
    ask(site, {"unsigned": (0.9, True)}, signer=False)
    listed = learn.answers(**site.here)
    assert len(listed) == JUDGED and "Only signed answers are read" in str(listed)


def test_bad_input_is_refused_by_its_cause(site):
    site.write({"named.json": calibration(version="first"), "edited.json": calibration().replace("sort", "x")})
    for options, cause in [
        ({"old": "none.json"}, "cannot be read"),
        ({"old": "small.json"}, "not a calibration file"),
        ({"old": "named.json"}, "does not end in a number"),
        ({"old": "edited.json"}, "does not match"),
        ({"decision": "ort"}, "it has answers to desk.Ticket.sort by small-1"),
        ({"store": site.root / "none.sqlite"}, "none.sqlite"),
        ({"out": "desk.poly/next.json"}, "cannot be written"),
    ]:
        with pytest.raises(Refusal, match=cause):
            refit(site, **options)
    with pytest.raises(Refusal, match="no recorded answer"):
        learn.verdict("", "right", **site.here)
    with pytest.raises(ValueError, match="right"):
        learn.verdict(site.answers[0], True, **site.here)
    site.write({"named.json": calibration(version="v09")})
    assert json.loads(refit(site, old="named.json", decision="desk.Ticket.sort").path.read_text())["version"] == "v10"
    with closing(sqlite3.connect(site.manifest.run.store.removeprefix("sqlite:"))) as store, store:
        (table,) = store.execute("select name from sqlite_master where type = 'table' and name like '%events'")
        store.execute(f"update {table[0]} set body = replace(body, 'top\":8', 'top\":1') where kind = 'decision'")
    with pytest.raises(Refusal, match="does not verify"):
        refit(site, "last.json")


def test_the_first_formats_still_verify(tmp_path):
    kept = json.loads((Path(__file__).parent / "formats" / "1" / "refit.json").read_text())
    for name, content in kept["files"].items():
        create_file(tmp_path / name, json.dumps(content).encode())
    fields = kept["files"]["small.2.json"]
    points = tuple(map(tuple, fields["points"]))
    stored = Calibration("small.2.json", fields["digest"], 2, "small-1", points)
    cited = refits.review(read_manifest(tmp_path, tmp_path / "home"), kept["anchor"], tmp_path / stored.path, stored)
    assert (cited["verdicts"], cited["signer"]) == (50, "ada")


def test_the_commands(site):
    def run(*arguments):
        return poly(*arguments, cwd=site.root, environment={"POLY_HOME": str(site.anchor)})

    listed = run("verdict", "--decision", "sort").stdout.splitlines()
    assert listed[-1] == "150 answers, 150 with a verdict"
    judged = json_report(run("verdict", listed[0].split()[1], "--as", "wrong", "--by", "ada", "--json"))
    assert (judged["answer"]["instance"], Path(judged["file"])) == ("t1-0", file_of(site, site.answers[0], 2))
    flags = "--decision sort --model small-1 --map small.fit.json --out n.json --json"
    done = json_report(run("refit", *flags.split()))
    assert done["points"] == json.loads((site.root / "n.json").read_text())["points"]
    assert done["error"]["asFitted"] < done["error"]["heldOut"] < done["error"]["before"]
