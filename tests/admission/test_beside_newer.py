"""A loaded runtime beside a newer admission, and one that is never closed."""

import gc
import json
import logging
import subprocess
import sys

import pytest

import polynb
from polynb.runtime.errors import RefusedDispatch
from polynb.trust.errors import Refusal
from polynb.trust.founding import keygen
from polynb.trust.keyrings import sign_keyrings
from polynb.trust.manifest import read_manifest
from polynb.trust.people import sign_approval, sign_invocation
from polynb.trust.records import Rings
from polynb.trust.rings import rings_json
from tests.support.admitted import admitted
from tests.support.databases import path_of

BELL = """module bell
machine Bell {
  state { rung : bool = false }
  action Ask()
  action Rang()
  action Mute()
  effect ring() { class reversible  labels { egress:external }  ok -> Rang()  failed -> Mute() }
  on Ask { emit ring() }
  on Rang { rung' = true }
  on Mute { rung' = false }
}
"""
POLICY = """module bell_policy
policy quiet {{
  scope "bell"
  obligation hush "No noise." rule {{ when proposal.kind == "effect" require effect.kind {} "ring" else {} }}
}}
"""
LAX, STRICT, ASKING = POLICY.format("==", "deny"), POLICY.format("!=", "deny"), POLICY.format("!=", "escalate")
HANDLER = {"ring": "handlers/bell.py:ring"}


@pytest.fixture
def site_with(tmp_path, stores):
    def site_with(policy):
        handler = "def ring(payload, caps, ctx): pass\n"
        site = admitted(tmp_path, {"bell.poly": BELL, "bell.policy.poly": policy, "handlers/bell.py": handler})
        site.store = stores.set_in(site.root)
        return site

    return site_with


def admit_again(site, files):
    site.write(files)
    site.sign_all()
    assert (admission := site.admit()), str(admission)


def ask(runtime, id_="b"):
    runtime.dispatch(runtime.create("Bell", id=id_).id, "Ask")


def assert_sound(site):
    trust = read_manifest(site.root, site.anchor).run.trust
    for read in (polynb.verify_journal, polynb.replay):
        assert (report := read(site.store, trust=trust)).verdict == "CLEAN", str(report)


def test_an_older_policy_judges_and_starts_nothing(site_with, caplog):
    site = site_with(LAX)
    caplog.set_level(logging.INFO, "polynb")
    with site.load(handlers={}) as old:
        ask(old, "allowed")
        assert [each.why for each in old.run_until_idle()] == ["handler"]
        admit_again(site, {"bell.policy.poly": STRICT})
        with site.load(handlers=HANDLER) as new:
            ask(new, "fresh")
            old.handle(*next(iter(HANDLER.items())))
            old._enter_service(old._kernel.admitted)  # as a load from a stale copy of the project would
            waiting = old.run_until_idle()
            assert [each.why for each in waiting] == ["blocked"] * 2
            assert "a newer policy of the scope 'bell'" in waiting[0].text
            assert "restart this process" in caplog.text
            assert new.run_until_idle() == []
            assert [(each.seq, each.state) for each in new.instances()] == [(2, {"rung": False})] * 2
    assert "'allowed': the gate denied `ring`" in caplog.text
    assert_sound(site)


def test_an_admission_with_the_same_policy_leaves_allows_and_processes_alone(site_with):
    site = site_with(ASKING)
    with site.load(handlers={}) as old:
        ask(old)
        old.run_until_idle()
        old.approve(sign_approval(read_manifest(site.root, site.anchor), old.escalations()[0].subject))
        old.run_until_idle()
        admit_again(site, {"handlers/bell.py": "def ring(payload, caps, ctx): return None\n"})
        with site.load(handlers=HANDLER) as new:
            assert [each.why for each in old.run_until_idle()] == ["handler"]
            assert (new.run_until_idle(), new.state("b")) == ([], {"rung": True})


def test_a_key_that_has_left_approves_and_invokes_nothing(site_with):
    site = site_with(ASKING)
    manifest = read_manifest(site.root, site.anchor)
    with site.load(handlers=HANDLER) as old:
        ask(old)
        old.run_until_idle()
        approval = sign_approval(manifest, old.escalations()[0].subject)
        invocation = sign_invocation(manifest, "b", "Ask", {}, "one")
        bob = keygen("bob", project=site.root, anchor=site.anchor).member
        site.edit_manifest(lambda fields: fields.update(people=rings_json(Rings([bob]))["people"]))
        sign_keyrings(read_manifest(site.root, site.anchor), by="ada")
        admit_again(site, {})
        site.load().close()
        with pytest.raises(Refusal, match=r"newer rings.*restart this process"):
            old.approve(approval)
        with pytest.raises(RefusedDispatch, match="newer rings"):
            old.dispatch("b", "Ask", action_id="one", credentials=invocation)


def test_each_side_of_an_upgrade_is_told_its_own_remedy(site_with):
    site = site_with(LAX)
    with site.load() as old:
        ask(old, "early")
        admit_again(site, {"bell.poly": BELL.replace("rung : bool = false", "rung : bool = false  new : bool = false")})
        with site.load() as new:
            late = new.create("Bell", id="late")
            with pytest.raises(RefusedDispatch, match="restart this process"):
                old.dispatch("late", "Ask")
            with pytest.raises(RefusedDispatch, match="`poly upgrade`"):
                new.dispatch("early", "Ask")
            [waiting] = new.run_until_idle(max_moves=0)
            assert (waiting.why, "`poly upgrade`" in waiting.text) == ("blocked", True)
            with pytest.raises(RefusedDispatch, match=r"pass its `\.id`"):
                new.dispatch(late, "Ask")


def test_a_runtime_that_is_never_closed_signs_its_journal(site_with):
    site = site_with(LAX)
    ask(site.load(store=path_of(site.store) if site.store.startswith("sqlite:") else site.store))
    gc.collect()
    assert_sound(site)
    script = "import polynb, sys; rt = polynb.load(project=sys.argv[1], anchor=sys.argv[2]); rt.dispatch('b', 'Ask')"
    subprocess.run([sys.executable, "-c", script, site.root, site.anchor], check=True)
    assert_sound(site)


def test_approvals_as_people_save_them(site_with, tmp_path, caplog):
    site = site_with(ASKING)
    with pytest.raises(Refusal, match="is a file"):
        site.load(approvals=site.root / "poly.json")
    with site.load(handlers=HANDLER, approvals=tmp_path) as runtime:
        ask(runtime)
        runtime.run_until_idle()
        record = sign_approval(read_manifest(site.root, site.anchor), runtime.escalations()[0].subject)
        (tmp_path / "wide.json").write_text(json.dumps(record.to_dict()), encoding="utf-16")
        assert [each.why for each in runtime.run_until_idle()] == ["approval"]
        assert "saved as UTF-16" in caplog.text
        (tmp_path / "x.JSON").write_text(json.dumps(record.to_dict()))
        assert runtime.run_until_idle() == []
