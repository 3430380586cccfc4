"""The check on save, the fixes that it finds, and the commands."""

import psutil
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from polynb.commands import registry
from tests.support.known_answers import ROOT

HELLO = (ROOT / "examples" / "hello.poly").read_text(encoding="utf-8")
ENDLESS = """module endless
service machine Counter {
  state { a: 0..99999 = 0  b: 0..99999 = 0 }
  action A()
  action B()
  on A { a' = (a + 1) % 100000 }
  on B { b' = (b + 1) % 100000 }
}
"""
PAYING = """module paying
service machine Till {
  state { paid: bool = false }
  action Pay()
  effect charge() { labels { egress:external } retry { attempts 3 } }
  on Pay { require !paid else reject "paid"  paid' = true  emit charge() }
}
"""


def saying(words):
    return lambda found: any(words in each.message for each in found)


def of_code(editor, uri, code):
    found = editor.diagnostics(uri, lambda found: code in [each.code for each in found])
    return next(each for each in found if each.code == code)


def steps(editor, kind):
    return [each for each in editor.progress if each.value["kind"] == kind]


def workers(editor):
    return psutil.Process(editor.server_pid).children()


def configure(editor, **settings):
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"poly": settings}))


def execute(editor, name, *arguments):
    return editor.ask("workspace/executeCommand", types.ExecuteCommandParams(name, list(arguments)))


def test_a_save_shows_the_finding_with_its_witness_until_the_next_edit(editor, folder):
    uri = editor.open(folder / "hello.poly", HELLO)
    assert editor.diagnostics(uri) == []
    editor.save(uri)
    deadlock = of_code(editor, uri, "PL3201")
    assert "witness (4 steps):\n  Coin()   Locked/0   -> Unlocked/1" in deadlock.message
    assert editor.covered(uri, deadlock.range) == "machine Gate {"
    assert [each.value["message"] for each in steps(editor, "end")] == ["FINDINGS"]

    editor.edit(uri, "\n\n" + HELLO)
    [stale] = editor.diagnostics(uri)
    assert (stale.code, editor.covered(uri, stale.range)) == (None, "module hello")
    assert "before which it was FINDINGS" in stale.message

    editor.edit(uri, HELLO.replace("  action Coin", "  terminal mode is Locked\n  action Coin"))
    editor.save(uri)
    editor.diagnostics(uri, lambda found: not found)
    assert steps(editor, "end")[-1].value["message"] == "CLEAN"


def test_a_finding_in_a_used_module_shows_there_and_in_its_user(editor, folder):
    (folder / "hello.poly").write_text(HELLO)
    uri, hello = editor.open(folder / "user.poly", "module user\nuse hello\n"), (folder / "hello.poly").as_uri()
    editor.save(uri)
    of_code(editor, hello, "PL3201")
    editor.diagnostics(uri, saying("because of hello.poly"))
    (folder / "hello.poly").write_text("\n" + HELLO)
    change = types.FileEvent(hello, types.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([change]))
    editor.diagnostics(hello, lambda found: not found)


def test_a_check_is_cancelled_superseded_or_cut_short_and_never_looks_clean(editor, folder):
    uri = editor.open(folder / "endless.poly", ENDLESS)
    editor.save(uri)
    [report, *_] = editor.until(lambda: steps(editor, "report"))
    assert "Counter: searching" in report.value["message"]
    assert editor.at("hover", uri, "ser|vice")
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(report.token))
    editor.diagnostics(uri, saying("no verdict: it was cancelled"))
    assert workers(editor) == []

    editor.save(uri)
    [first] = editor.until(lambda: workers(editor))
    editor.save(uri)
    editor.until(lambda: len(steps(editor, "begin")) == 3)
    assert not first.is_running()
    editor.edit(uri, ENDLESS + "\n")
    editor.diagnostics(uri, saying("an edit overtook it"))
    editor.until(lambda: len(steps(editor, "end")) == 3 and not workers(editor))
    assert {each.value["message"] for each in steps(editor, "end")} == {"cancelled, with no verdict"}

    editor.save(uri)
    editor.until(lambda: workers(editor))[0].kill()
    editor.diagnostics(uri, saying("its process ended"))

    configure(editor, check={"max_states": "50"})
    editor.save(uri)
    configure(editor, checkOnSave=True)
    found = editor.diagnostics(uri, saying("verdict: INCONCLUSIVE"))
    assert {each.severity for each in found} == {types.DiagnosticSeverity.Warning}
    assert not saying("no verdict")(found)


def test_each_class_is_an_action_and_no_window_is_guessed(editor, folder):
    uri = editor.open(folder / "paying.poly", PAYING)
    [classless] = editor.diagnostics(uri)
    classes = {each.title.rpartition(": ")[2]: each for each in editor.actions(uri, classless)}
    assert {"reversible", "compensable", "irreversible"} <= set(classes)
    assert not any(each.is_preferred for each in classes.values())
    editor.take(classes["irreversible"])
    editor.save(uri)
    [retry] = editor.diagnostics(uri, bool)
    once, idempotent = editor.actions(uri, retry)
    assert "at most once" in once.title
    editor.take(idempotent)
    assert "window <window>" in editor.texts[uri]
    assert editor.covered(uri, of_code(editor, uri, "PL0001").range) == "<"
    editor.edit(uri, editor.texts[uri].replace("<window>", "24h"))
    editor.save(uri)
    editor.diagnostics(uri, lambda found: not found)


def test_the_commands_are_the_registry_s(editor, folder):
    offered = editor.capabilities.execute_command_provider.commands
    assert sorted(offered) == sorted(f"poly.{entry.name}" for entry in registry.offered().values())
    assert {"poly.check", "poly.explain"} <= set(offered)
    assert not {"poly.accept", "poly.keygen", "poly.lsp"} & set(offered)
    assert execute(editor, "poly.explain", {"code": "PL3201"})["name"] == "DEADLOCK"
    with pytest.raises(JsonRpcInvalidParams, match="did you mean `path`"):
        execute(editor, "poly.check", {"paht": "a.poly"})
    with pytest.raises(JsonRpcInvalidParams, match="takes one object"):
        execute(editor, "poly.check", "a.poly")


def test_a_misspelt_setting_is_named(editor):
    configure(editor, checkOnSafe=False)
    editor.until(lambda: any("checkOnSafe" in each for each in editor.messages))
