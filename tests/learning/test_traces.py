"""What an export holds, and what it must not."""

import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from polynb import Refusal, learn
from polynb.admission.upgrade import upgrade
from polynb.checker.options import Options
from polynb.commands import Door, run
from polynb.learning import runs
from polynb.learning.episodes import TOKEN, Effect
from polynb.learning.exporting import export
from polynb.learning.traces import read_traces
from polynb.runtime import content
from polynb.runtime.journal import trusting
from polynb.runtime.sources.erasure import forget_subject
from polynb.trust import records
from polynb.trust.manifest import find_manifest
from tests.journal import depot
from tests.journal.formats.making import key
from tests.models import desk
from tests.support.known_answers import ROOT
from tests.support.learning import SHOP, USUAL, run_orders, shop
from tests.support.running import LEDGER, PERSON, RINGS, Rig

MARK, NUMBER = "SECRET", 4155550123
VAULT = """\
module vault
enum Side { Left, Right }
enum Role { Guest, Staff }
claims Who { role: Role, id: Principal }
type Card = { owner: Principal, level: 0..1 }
type Holder = Nobody | Held { card: Card }
service machine Safe {
  state {
    open : bool = false
    word : string check { "", "hello" } = ""
    pin : int check 0..1 = 0
    last : Principal = none
    holder : Holder = Nobody
    notes : map<Side, Content> = { Left: none, Right: none }
    slot : Key = none
    box : Ref<Box> = none
  }
  action Say(word: string check { "hello" } disclosed, pin: int check 0..1 disclosed)
  action Insist(word: string check { "hello" })
  action Hold(holder: Holder, row: map<0..1, Principal>)
  action Keep(notes: map<Side, Content>, slot: Key)
  action Point(box: Ref<Box>)
  action Enter()
  action Make()
  action Ignored(who: Principal, items: Items)
  effect tell(who: Principal, note: Content) { class reversible  labels { write:store } }
  on Say(word, pin) { word' = word  pin' = pin }
  on Insist(word) { word' = word }
  on Hold(holder, row) { holder' = holder }
  on Keep(notes, slot) { notes' = notes  slot' = slot  emit tell(last, notes[Left]) }
  on Point(box) { box' = box }
  on Enter by who: Who { last' = who.id }
  on Make { require !open else reject "made"  open' = true  spawn Box as box }
}
machine Box {
  state { shut : bool = false }
  terminal shut
  action Shut()
  on Shut { shut' = true }
}
"""
FORMAT_WORDS = """
format polynb traces v machines fields episodes steps omitted erasedSteps runtimeChains unsignedEvents instance gapped
number kind data pre post effects effectClass verdict rejectReason outsideCheckDomain accepted rejected unhandled allow
outside domain null 2 3 4 5 6 7 8 9
"""
SAFE = f"{MARK}-safe"


def exported(rig, path):
    rig._seal()
    export(rig.kernel.store, trusting(rig.kernel.build, rings=RINGS, signer=LEDGER), path)
    return read(path)


def read(path):
    header, episodes = read_traces(path)
    return header, list(episodes)


@pytest.fixture(scope="module")
def vault():
    rig = Rig(VAULT, verifier=lambda credentials, request: credentials)
    rig.bind("tell", lambda payload, caps, ctx: None)
    rig.clock.advance(1_777_000_000_000)
    rig.create("Safe", id=SAFE)
    note, who = rig.put_content(f"{MARK} body"), f"{MARK}-person"
    steps = [
        ("Say", {"word": "hello", "pin": 1}),
        ("Say", {"word": f"{MARK} word", "pin": NUMBER}),
        ("Insist", {"word": f"{MARK} word"}),
        ("Hold", {"holder": {"$": "Held", "card": {"owner": who, "level": 1}}, "row": [who, f"{MARK}-other"]}),
        ("Enter", {}),
        ("Keep", {"notes": {"Left": note, "Right": None}, "slot": f"{MARK}-key"}),
        ("Make", {}),
        ("Point", {"box": f"{SAFE}/box"}),
        ("Ignored", {"who": who, "items": {"name": note, "count": 1}}),
    ]
    for number, (action, data) in enumerate(steps):
        claims = {"role": "Staff", "id": who} if action == "Enter" else None
        rig.dispatch(SAFE, action, data, action_id=f"{MARK}-{number}", credentials=claims)
    rig.run_until_idle()
    return rig


def test_no_marker_digest_or_time_leaves(vault, tmp_path):
    exported(vault, tmp_path / "t")
    journal, text = str(vault.rows("events")), (tmp_path / "t").read_text()
    for planted in (MARK, str(NUMBER), "sha256:", "1777"):
        assert planted in journal
        assert planted not in TOKEN.sub("", text)
    words = set(re.findall(r"\w+", TOKEN.sub("", text))) - set(re.findall(r"\w+", VAULT))
    assert words == set(FORMAT_WORDS.split())


def test_finite_values_leave_as_themselves_and_equal_values_match(vault, tmp_path):
    _, episodes = exported(vault, tmp_path / "t")
    box, safe = sorted(episodes, key=lambda each: each.machine)
    hello, said, insisted, held, entered, kept, _, pointed, ignored = safe.steps
    assert (hello.data, hello.outside_check_domain) == ({"word": "hello", "pin": 1}, ())
    assert said.outside_check_domain == ("word", "pin")
    assert said.data["word"] == said.post["word"] == insisted.data["word"] != said.data["pin"] == said.post["pin"]
    assert (insisted.reject_reason, insisted.outside_check_domain) == ("outside-check-domain", ())
    who, other = held.data["row"]
    assert held.post["holder"] == {"$": "Held", "card": {"owner": who, "level": 1}}
    assert entered.post["last"] == ignored.data["who"] == who != other
    assert kept.post["notes"] == {"Left": kept.data["notes"]["Left"], "Right": None}
    assert kept.effects == (Effect("tell", ("write:store",), "reversible", "allow"),)
    assert pointed.post["box"] == box.instance
    assert all(map(TOKEN.fullmatch, [who, kept.post["slot"], ignored.data["items"], said.data["pin"], safe.instance]))
    assert [step.pre for step in safe.steps[1:]] == [step.post for step in safe.steps[:-1]]


def test_two_exports_differ_in_every_token_and_in_nothing_else(vault, tmp_path):
    for name in "ab":
        exported(vault, tmp_path / name)
    first, second = ((tmp_path / name).read_text() for name in "ab")
    assert len(set(TOKEN.findall(first))) == len(set(TOKEN.findall(second))) == 9
    assert set(TOKEN.findall(first)).isdisjoint(TOKEN.findall(second))
    assert TOKEN.sub("", first) == TOKEN.sub("", second)


def test_the_order_tells_nothing_of_ids_or_times(tmp_path):
    def text(name, lengths, ids):
        rig = Rig(VAULT, SHOP)
        for length, id_ in zip(lengths, ids, strict=True):
            rig.clock.advance(1000)
            rig.create("Order" if length else "Box", id=id_)
            for _ in range(length):
                rig.dispatch(id_, "Charge")
        exported(rig, tmp_path / name)
        return TOKEN.sub("", (tmp_path / name).read_text())

    assert text("a", range(6), "abcdef") == text("b", range(6), "fedcba") == text("c", range(6)[::-1], "abcdef")


def test_a_step_over_an_erased_body_is_left_out(tmp_path):
    rig = Rig(SHOP)
    for id_ in ("ann", "bob"):
        with rig.kernel.store.transaction() as connection:
            note = content.put_body(connection, f"of {id_}", about=[id_])
        rig.create("Order", id=id_)
        for action, data in (("Charge", {}), ("Note", {"note": note}), ("Ship", {})):
            rig.dispatch(id_, action, data)
    assert not any(each.gapped for each in exported(rig, tmp_path / "before")[1])
    assert rig.forget(records.sign("forget", forget_subject(rig.kernel.anchor, "ann"), PERSON, "today"))
    header, episodes = exported(rig, tmp_path / "after")
    assert {each.gapped: [step.number for step in each.steps] for each in episodes} == {True: [1, 3], False: [1, 2, 3]}
    assert (header.steps, header.omitted["erasedSteps"]) == (5, 1)


def test_an_effect_has_the_gates_last_verdict_however_long_its_episode(tmp_path, monkeypatch):
    rig = Rig(depot.DEPOT + depot.POLICY)
    rig.bind("pay", depot.pay)
    depot.live(rig, rig.clock, PERSON)

    def verdicts(name):
        steps = [step for each in exported(rig, tmp_path / name)[1] for step in each.steps]
        assert len(steps) == len(rig.events("step"))
        return Counter((each.kind, each.verdict) for step in steps for each in step.effects if each.verdict)

    last = {each["intent"]: (each["kind"], each["verdict"]) for each in rig.events("verdict")}
    assert len(last) < len(rig.events("verdict"))
    expected = Counter(each for each in last.values() if each[0] != "send")
    assert verdicts("whole") == expected
    monkeypatch.setattr(runs, "STEPS_A_STRETCH", 1)
    assert verdicts("in parts") == expected


def test_a_routed_decision_has_the_verdict_on_its_last_tier(tmp_path):
    rig = desk.Desk(desk.text_of(when="conf < 0.9", more=desk.policy('effect.route.tier == "large"')))
    rig.provide("small", lambda question: desk.reply(sure=0.5))
    rig.ask()
    assert [each["verdict"] for each in rig.events("verdict")] == ["allow", "deny"]
    [ticket] = exported(rig, tmp_path / "t")[1]
    assert ticket.steps[0].effects == (Effect("decision.sort", ("egress:external",), "none", "deny"),)


@pytest.mark.parametrize("name", ["1", "1-outside"])
def test_stores_of_format_1_export_only_words_of_their_builds(tmp_path, name):
    """They have upgrades, children, messages, grants, threads and memories."""
    store = shutil.copy(ROOT / "tests" / "journal" / "formats" / name / "store.sqlite", tmp_path / "store")
    traces = learn.export_traces(tmp_path / "t", store, trust={"admission": key("admission").key.public_key()})
    with closing(sqlite3.connect(store)) as connection:
        [(instances, steps, own)] = connection.execute(
            "select count(machine), sum(steps * (machine not null)), sum(machine is null) from poly_runs"
        )
        builds = b"".join(each for (each,) in connection.execute("select content from poly_builds")).decode()
    assert (traces.episodes, traces.omitted["runtimeChains"]) == (instances, own)
    assert traces.steps + traces.omitted["erasedSteps"] == steps
    for episode in read(traces.path)[1]:
        for step in episode.steps:
            values = re.findall(r'"(.*?)"', json.dumps([step.data, step.pre, step.post]))
            assert all(TOKEN.fullmatch(each) or f'"{each}"' in builds for each in values)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It has run under two builds, the second of which drops a field and adds another."""
    site = run_orders(shop(tmp_path_factory.mktemp("shop")), [USUAL, ("Note",)], prefix=MARK)
    newer = SHOP.replace("note : Content = none", "noted : bool = false").replace("note' = note", "noted' = true")
    site.write({"shop.poly": newer})
    assert site.admit()
    with site.load() as rt:
        assert not upgrade(rt._kernel, find_manifest(site.root).run.trust, Options()).left
    return run_orders(site, [(), ("Note",)], prefix=MARK)


@pytest.fixture
def project(site, tmp_path):
    return shutil.copytree(site.root, tmp_path / "my project")


def sql(project, statement):
    [store] = project.glob(".poly/*.sqlite")
    with closing(sqlite3.connect(store)) as connection, connection:
        assert connection.execute(statement).rowcount


def test_each_step_of_an_upgraded_store_is_read_by_its_own_build(project, tmp_path):
    traces = learn.export_traces(str(tmp_path / "t"), project=project)
    assert str(traces) == "exported 2 episodes with 4 steps"
    header, episodes = read(traces.path)
    assert list(header.machines["shop.Order"].fields) == ["stage", "noted"]
    [(old, new)] = [each.steps for each in episodes if each.steps[0].action == "Note"]
    assert old.post == {"stage": "Open", "note": new.data["note"]}
    assert (new.pre, new.post) == ({"stage": "Open", "noted": False}, {"stage": "Open", "noted": True})
    assert not re.search(f"{MARK}|sha256", traces.path.read_text())


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        ("update poly_events set body = replace(body, 'Charged', 'Open')", "does not match its hash"),
        (f"delete from poly_events where run = '{MARK}-1'", "chain was dropped"),
        ("update poly_heads set sig = 'AAAA'", "signature of its head"),
        ("update poly_events set body = cast(x'ff' as text) where seq = 2", "cannot be read"),
        ("update poly_builds set content = cast(content || ' ' as blob)", "not trusted"),
        ("delete from poly_heads", "a chain was dropped"),
    ],
)
def test_a_damaged_journal_is_refused_and_leaves_nothing(project, tmp_path, damage, told):
    sql(project, damage)
    with pytest.raises(Refusal, match=told):
        learn.export_traces(tmp_path / "out" / "t", project=project)
    assert list(tmp_path.iterdir()) == [project]


def test_a_journal_stripped_of_its_signatures_is_refused(project, tmp_path):
    sql(project, "delete from poly_heads")
    sql(project, "delete from poly_checkpoints")
    with pytest.raises(Refusal, match="nothing is signed"):
        learn.export_traces(tmp_path / "t", project=project)


def test_a_damaged_build_a_strange_key_and_a_missing_store_are_refused(project, tmp_path):
    with pytest.raises(Refusal, match="there is no store"):
        learn.export_traces(tmp_path / "t", tmp_path / "absent", project=project)
    with pytest.raises(Refusal, match="trust"):
        learn.export_traces(tmp_path / "t", project=project, trust={"other": key("other").key.public_key()})
    artefact = next((project / ".poly" / "build").rglob("machines.json"))
    artefact.write_text(artefact.read_text() + " ")
    with pytest.raises(Refusal, match=r"machines\.json"):
        learn.export_traces(tmp_path / "t", project=project)
    assert list(tmp_path.iterdir()) == [project]


def test_what_is_not_yet_signed_is_left_out_and_counted(tmp_path):
    rig = Rig(SHOP)
    builds = trusting(rig.kernel.build, signer=LEDGER)
    rig.dispatch(rig.create("Order", id="a").id, "Charge")
    with pytest.raises(Refusal, match="unsigned: 2 events"):
        export(rig.kernel.store, builds, tmp_path / "t")
    rig._seal()
    rig.dispatch("a", "Charge")
    rig.create("Order", id="b")
    header = export(rig.kernel.store, builds, tmp_path / "t")
    assert (header.episodes, header.steps, header.omitted["unsignedEvents"]) == (1, 1, 2)


def test_the_command_writes_once(project, tmp_path):
    out = tmp_path / "t"
    words = ["export", "traces", "--project", str(project), "--json", "--out"]
    told = json.loads(run([*words, str(out)], Door()).text)
    assert (told["out"], told["episodes"], told["steps"]) == (str(out), 2, 4)
    first = out.read_bytes()
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for taken in (out, tmp_path / "link", tmp_path):
        again = run([*words, str(taken)], Door())
        assert (again.exit_code, "exists" in again.text) == (2, True)
    assert (out.read_bytes(), (tmp_path / "nowhere").exists()) == (first, False)
