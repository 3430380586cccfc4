"""Load runs what was certified, and names whatever differs."""

import json
import os
import py_compile
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest

import polynb
from polynb.trust.certificate import verify
from polynb.trust.founding import keygen
from polynb.trust.manifest import read_manifest
from polynb.trust.rings import entry_of
from tests.admission.programs import FILES, LAMP, changed
from tests.support.admitted import Site, admitted


def refusal(site, **options):
    with pytest.raises(polynb.Refusal) as raised:
        site.load(**options)
    return str(raised.value)


def send(rt, handler="handlers/mailer.py:send", hurry=False):
    rt.handle("post.mail", handler)
    letter = rt.create("post.Letter")
    rt.dispatch(letter.id, "Write", {"text": rt.put_content("Bo"), "hurry": hurry})
    rt.run_until_idle()
    return rt._code.function(handler).__globals__["SENT"]


def test_each_changed_missing_or_extra_artefact_is_named(site):
    build = site.root / ".poly" / "build"
    assert len(site.certificate["artefacts"]) > 10
    for name in site.certificate["artefacts"]:
        with changed(build / name, lambda old: old + b" "):
            assert f"{build / name} has changed" in refusal(site)
        with changed(build / name, lambda old: None):
            assert f"{build / name} is missing" in refusal(site)
    for name in ("more.json", "types/more_types.py", ".hidden"):
        with changed(build / name, lambda _: b"{}"):
            assert f"{build / name} is in the build and not in its certificate" in refusal(site)
    assert not (site.root / ".poly" / "store.sqlite").exists()


def test_importing_the_host_types_does_not_spoil_the_build(site):
    py_compile.compile(site.root / ".poly" / "build" / "types" / "post_types.py")
    site.load(store="memory").close()


def test_no_byte_of_a_certificate_can_change(tmp_path):
    site = admitted(tmp_path, {"lamp.poly": LAMP})
    path, trusted = site.root / ".poly" / "certificate.json", read_manifest(site.root).run.trust
    content = path.read_bytes()
    assert verify(content, trusted).content == content
    for at, byte in enumerate(content):
        other = b"\t" if byte in b" \n" else bytes([byte ^ 1])
        with pytest.raises(polynb.Refusal, match=r"certificate\.json"):
            verify(content[:at] + other + content[at + 1 :], trusted)
    twice = content.replace(b"{", b'{\n "test": false,', 1)
    for other in (content + b"\n", content[:-1], content.replace(b"\n", b"\r\n"), twice, b"", b"[]", b"[" * 10**5):
        with changed(path, lambda _, other=other: other):
            assert str(path) in refusal(site)


def test_only_a_trusted_admission_key_certifies(site):
    manifest = read_manifest(site.root, site.anchor)
    [key_id], journal = manifest.run.trust, manifest.ledger_signer()
    assert f"{key_id!r}, which is not trusted" in refusal(site, trust={})
    assert "another key" in refusal(site, trust={key_id: journal.key.public_key()})
    with changed(manifest.run.certificate, lambda old: verify(old, manifest.run.trust).signed(journal).content):
        assert "not trusted" in refusal(site)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("handlers/mailer.py", "PL6403"),
        ("lib/value.py", "PL6403"),
        ("lib/__init__.py", "PL6403"),
        ("kinds.poly", "PL6407"),
    ],
)
def test_a_changed_or_missing_file_is_named(site, name, code):
    for change in (lambda old: old + b"\n", lambda old: None):
        with changed(site.root / name, change):
            assert (said := refusal(site)).startswith(code)
            assert name in said


def test_the_program_may_be_edited_while_its_build_runs(site):
    with changed(site.root / "post.poly", lambda old: b"half an edit"):
        site.load(store="memory").close()


@pytest.mark.parametrize("ring", ["people", "agents"])
def test_changed_rings_are_named(site, ring):
    newcomer = msgspec.to_builtins(entry_of(keygen("eve", project=site.root, anchor=site.anchor).member))
    with changed(site.root / "poly.json", lambda old: old):
        site.edit_manifest(lambda manifest: manifest[ring].append(newcomer))
        assert refusal(site).startswith(f"PL6405 KEYRING_CHANGED: in poly.json, `{ring}` must")


def test_a_policy_and_the_rings_must_still_be_signed(site):
    with changed(site.root / "policies" / "post.sig.json", lambda old: None):
        assert refusal(site).startswith("PL6409")
    with changed(site.root / "keyrings" / "history.json", lambda old: None):
        assert refusal(site).startswith("PL6410")


def test_a_test_certificate_needs_its_own_anchor_argument(site, tmp_path, monkeypatch):
    monkeypatch.setenv("POLY_HOME", str(site.anchor))
    assert "marked `test`" in refusal(site, anchor=None)
    assert refusal(site, anchor=tmp_path).startswith("PL6410")


def test_the_admission_key_alone_cannot_accept_an_unguarded_retry(site):
    manifest = read_manifest(site.root, site.anchor)

    def resigned(change):
        def again(old):
            certificate = verify(old, manifest.run.trust)
            altered = msgspec.structs.replace(certificate, accepted=change(*certificate.accepted))
            return altered.signed(manifest.admission_signer()).content

        return changed(manifest.run.certificate, again)

    with resigned(lambda accepted: ()):
        assert refusal(site).startswith("PL6411 RETRY_UNSAFE_MANIFEST: effects.json: `post.mail`")
    policy_record = verify(manifest.run.certificate.read_bytes(), manifest.run.trust).policies[0].record
    with resigned(lambda accepted: (msgspec.structs.replace(accepted, record=policy_record),)):
        assert "`acceptance` is needed" in refusal(site)


def test_an_older_policy_cannot_be_brought_back(tmp_path):
    site = admitted(tmp_path, FILES)
    shutil.copytree(site.root, tmp_path / "then")
    site.write({"post.policy.poly": FILES["post.policy.poly"].replace("else escalate", "else deny")})
    site.program.sign_policy("post", anchor=site.anchor)
    shutil.copytree(tmp_path / "then", site.root, dirs_exist_ok=True)
    assert refusal(site).startswith("PL6409")


def test_handlers_run_from_the_verified_bytes_and_apart_in_each_runtime(site):
    path = site.root / "handlers" / "wording.py"
    with changed(path, lambda old: old.replace(b"Dear", b"Evil")):
        py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    modules, finders = set(sys.modules), list(sys.meta_path)
    with site.load(store="memory") as one, site.load(store="memory") as other:
        with changed(path, lambda old: b"raise SystemExit"), changed(site.root / "lib" / "value.py", lambda old: None):
            assert send(one) == ["Dear Bo!"]
        assert send(other) == ["Dear Bo!"]
        assert send(one) == ["Dear Bo!"] * 2
    assert not [
        name for name in set(sys.modules) - modules if name.startswith(("polynb_", "lib", "wording", "handlers"))
    ]
    assert sys.meta_path == finders


@pytest.mark.parametrize(
    ("kind", "handler", "error", "words"),
    [
        ("post.mail", print, polynb.Refusal, "PL6404.*not by a Python function"),
        ("post.mail", "lib/unused.py:send", polynb.Refusal, "PL6404.*lib/unused.py' is not a certified file"),
        ("post.mail", "../project/poly.json:send", polynb.Refusal, "PL6404"),
        ("post.mail", "handlers/mailer.py:urljoin", polynb.Refusal, "PL6404.*not a function of a certified file"),
        ("post.mail", "handlers/mailer.py:sned", polynb.Refusal, "PL6404.*did you mean `send`"),
        ("post.mail", "handlers/mailer.py:short", TypeError, r"takes \(payload, caps, ctx\).* takes \(payload\)"),
        ("post.mail", "handlers/mailer.py:later", TypeError, "no `async`"),
        ("post.mial", "handlers/mailer.py:send", ValueError, "did you mean `post.mail`"),
        ("mail", "handlers/mailer.py:send", ValueError, "has the kind 'post.mail'"),
    ],
)
def test_a_bad_binding_is_said_at_once(site, kind, handler, error, words):
    with site.load(store="memory") as rt, pytest.raises(error, match=words):
        rt.handle(kind, handler)


def test_an_escalation_is_approved_or_times_out_as_set(site):
    clock = polynb.ManualClock()
    with site.load(store="memory", clock=clock, escalation_timeout=timedelta(minutes=5)) as rt:
        sent = send(rt, hurry=True)
        rt.approve(site.program.sign_approval(rt.escalations()[0], anchor=site.anchor))
        send(rt, hurry=True)
        assert [each.deadline for each in rt.escalations()] == [300_000]
        clock.advance(300_001)
        rt.run_until_idle()
        assert sent == ["Dear Bo!"]
        assert sorted(each.state["stage"] for each in rt.instances()) == ["Failed", "Sent"]


def test_each_verified_file_is_read_once(site, monkeypatch):
    read, opened = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *rest, **more: read.append(path) or opened(path, *rest, **more))
    with site.load(store="memory") as rt:
        send(rt)
    read = [path for path in read if path.is_relative_to(site.root)]
    assert len(read) == len(set(read))
    assert {site.root / name for name in site.certificate["handlers"]} <= set(read)


def test_a_server_loads_from_any_folder_with_no_admission_key_and_no_compiler(site, tmp_path):
    script = (
        "import polynb, sys\n"
        "with polynb.load(sys.argv[1], anchor=sys.argv[2], store='sqlite:here.db') as rt:\n"
        "    rt.handle('post.mail', './handlers/mailer.py:send')\n"
        "    rt.create('post.Letter')\n"
        "print(*sys.modules)"
    )
    [key] = site.anchor.glob("keys/admission-*")
    command = [sys.executable, "-c", script, site.root / ".poly" / "build", site.anchor]
    with changed(key, lambda old: None):
        modules = set(subprocess.check_output(command, cwd=tmp_path, text=True).split())
    os.chmod(key, 0o600)
    assert not modules & {"numpy", "llvmlite", "polynb.compiler", "polynb.syntax", "polynb.checker", "IPython"}
    assert polynb.verify_journal(f"sqlite:{tmp_path / 'here.db'}", project=site.root).verdict == "CLEAN"


def test_the_journal_has_the_certified_key_or_knowingly_none(site, monkeypatch):
    [key], [other] = site.anchor.glob("keys/journal-*"), site.anchor.glob("keys/ada-*")
    monkeypatch.setenv("JOURNAL_KEY", key.read_text())
    with changed(key, lambda old: None):
        assert "signer=False" in refusal(site)
        assert "does not name this key" in refusal(site, signer=f"file:{other}")
        for signer in (False, "env:JOURNAL_KEY"):
            site.load(store="memory", signer=signer).close()


def test_a_handler_package_is_pinned(tmp_path, monkeypatch):
    (package := tmp_path / "installed" / "stampkit").mkdir(parents=True)
    (package / "__init__.py").write_text("PRICE = 1\n")
    monkeypatch.syspath_prepend(package.parent)
    site = Site(tmp_path, {"lamp.poly": LAMP, "handlers/h.py": "import stampkit\n"})
    assert [step.code for step in site.admit().steps] == ["PL6402"]
    site.edit_manifest(lambda manifest: manifest.update(handlerPackages=["stampkit"]))
    assert list(site.admit().certificate.to_dict()["handlerPackages"]) == ["stampkit"]
    site.load().close()
    (package / "more.py").write_text("")
    assert refusal(site).startswith("PL6403 HANDLER_CHANGED: the handler package `stampkit`")


@pytest.mark.parametrize(
    "options",
    [{"store": 3}, {"clock": 0}, {"trust": [1]}, {"signer": 1}, {"escalation_timeout": "1h"}, {"handlers": json}],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_option_is_refused_by_name(site, options):
    with pytest.raises(TypeError, match=f"^{next(iter(options))} must be"):
        site.load(**options)
