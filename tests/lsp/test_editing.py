"""What an editor gets without a search."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from polynb.syntax.formatting import formatted
from tests.support.editor import Editor

AWKWARD = """\ufeffmodule café // 😀\u2028 one\x0c line\x85 still
enum Étage { Bas, Haut }
service machine Ascenseur {
  // Où il est, <b>😀</b>.
  state { étage: Étage = Bas  𐐨: 0..1 = 0 }
  action Monter()
  on Monter { require 𐐨 == 0 else reject "😀é\u2028" étage' = Haut  𐐨' = 𐐨' }
}
""".replace("\n", "\r\n")
COLOURS = "module colours\n\n// What a lamp shows.\nenum Colour { Red, Green }\n"
LAMP = """module lamp
use colours
service machine Lamp {
  state {
    // Red at first.
    shown: colours.Colour = Red // and later green
  }
  action Turn(to: colours.Colour)
  on Turn(to) {
    let next = to
    shown' = next
  }
}
"""


def codes(diagnostics):
    return [each.code for each in diagnostics]


@pytest.mark.parametrize("editor", ["utf-8", "utf-16", "utf-32"], indirect=True)
def test_a_file_is_opened_edited_and_fixed_at_the_right_columns(editor, folder):
    assert editor.capabilities.position_encoding == editor.encoding
    uri = editor.open(folder / "café.poly", AWKWARD)
    [primed] = editor.diagnostics(uri)
    assert (primed.code, primed.range.start.line, editor.covered(uri, primed.range)) == ("PL1202", 6, "𐐨'")
    assert primed.range.start.character == {"utf-8": 80, "utf-16": 70, "utf-32": 67}[editor.encoding]

    [action] = editor.actions(uri, primed)
    editor.take(action)
    assert editor.texts[uri] == AWKWARD.replace("= 𐐨' }", "= 𐐨 }")
    assert editor.diagnostics(uri) == []

    place = editor.at("definition", uri, "Haut  𐐨' = |𐐨")
    assert (place.uri, place.range.start.line, editor.covered(uri, place.range)) == (uri, 4, "𐐨")
    assert editor.covered(uri, editor.at("hover", uri, "module c|afé").range) == "café"

    haut = editor.at("hover", uri, "= H|aut").range
    part = types.TextDocumentContentChangePartial(haut, "Hàut")
    editor.edit(uri, editor.texts[uri].replace("= Haut", "= Hàut"), part)
    [unknown] = editor.diagnostics(uri)
    assert (unknown.code, editor.covered(uri, unknown.range)) == ("PL1001", "Hàut")
    [item] = editor.at("completion", uri, "= H|àut").items
    assert (item.label, editor.covered(uri, item.text_edit.range)) == ("Haut", "H")


def test_a_stale_action_is_refused_when_it_is_chosen(folder):
    editor = Editor(folder, resolves_actions=True)
    uri = editor.open(folder / "café.poly", AWKWARD)
    [action] = editor.actions(uri, *editor.diagnostics(uri))
    assert action.edit is None
    editor.edit(uri, AWKWARD.replace("enum", "\r\nenum"))
    with pytest.raises(JsonRpcException, match="has changed since this fix was offered"):
        editor.ask("codeAction/resolve", action)

    [action] = editor.actions(uri, *editor.diagnostics(uri))
    editor.apply(uri, editor.ask("codeAction/resolve", action).edit.changes[uri])
    assert editor.diagnostics(uri) == []
    assert editor.quit() == (0, "")


def formatting(editor, uri):
    params = types.DocumentFormattingParams(types.TextDocumentIdentifier(uri), types.FormattingOptions(2, True))
    return editor.ask("textDocument/formatting", params)


@pytest.mark.parametrize("text", [AWKWARD, AWKWARD.rstrip().replace("module ", "module   ")])
def test_formatting_keeps_the_mark_and_the_line_ends(editor, text):
    uri = editor.open("untitled:Untitled-1", text)
    editor.apply(uri, formatting(editor, uri))
    assert editor.texts[uri] == "\ufeff" + formatted(text).replace("\n", "\r\n") != text
    assert not formatting(editor, uri)


def test_text_that_does_not_parse_is_not_formatted_and_the_editor_says_why(editor):
    uri = editor.open("untitled:Untitled-1", "module m\nenum {")
    assert formatting(editor, uri) is None
    assert editor.messages[-1].startswith("not formatted: line 2")


def test_an_unsaved_module_counts_for_those_that_use_it(editor, folder):
    colours = editor.open(folder / "colours.poly", COLOURS)
    lamp = editor.open(folder / "lamp.poly", LAMP)
    assert editor.diagnostics(lamp) == []
    editor.edit(colours, COLOURS.replace("Red", "Rouge"))
    [unknown] = editor.diagnostics(lamp, bool)
    assert editor.covered(lamp, unknown.range) == "Red"
    editor.edit(colours, COLOURS.replace("}", ""))
    editor.diagnostics(lamp, lambda found: any("until colours.poly:" in each.message for each in found))
    editor.close(colours)
    editor.diagnostics(lamp, lambda found: not found)


def test_untitled_buffers_use_each_other(editor):
    lamp = editor.open("untitled:Untitled-1", LAMP)
    assert codes(editor.diagnostics(lamp)) == ["PL1001"]
    colours = editor.open("untitled:Untitled-2", COLOURS)
    editor.diagnostics(lamp, lambda found: not found)
    assert editor.at("definition", lamp, "= R|ed").uri == colours


def test_a_broken_manifest_is_named_and_the_file_is_still_read(editor, folder):
    (folder / "poly.json").write_text("{")
    found = editor.diagnostics(editor.open(folder / "a.poly", AWKWARD))
    assert found[0].code == "PL1202"
    assert "poly.json:1" in found[1].message


def test_hover_and_definition_reach_a_module_that_is_not_open(editor, folder):
    (folder / "colours.poly").write_text(COLOURS)
    uri = editor.open(folder / "lamp.poly", LAMP)
    place = editor.at("definition", uri, "to: colours.Col|our")
    assert (place.uri, str(place.range)) == ((folder / "colours.poly").as_uri(), "3:5-3:11")
    for marked, said in {
        "to: colours.Col|our": ["enum Colour { Red, Green }", "What a lamp shows."],
        "sh|own' =": ["shown: colours.Colour = Red", "field of `lamp.Lamp`", "Red at first.\nand later green"],
        "= ne|xt": ["next: colours.Colour"],
        "ser|vice": ["no deadlock"],
        "= t|o": ["parameter of `lamp.Lamp.Turn`"],
    }.items():
        words = editor.at("hover", uri, marked).contents.value
        assert [each for each in said if each not in words] == [], words
    assert editor.at("hover", uri, "// Red at fi|rst") is None


def test_hover_explains_codes_and_keeps_comments_as_text(editor):
    text = AWKWARD.replace("enum", "// <img> ![x](y) PL3201\r\nenum")
    uri = editor.open("untitled:a", text)
    assert "**PL1202 READ_OF_PRIMED_FIELD**" in editor.at("hover", uri, "= |𐐨' }").contents.value
    assert "**PL3201 DEADLOCK**" in editor.at("hover", uri, "PL3|201").contents.value
    assert r"\<img\> !\[x\](y)" in editor.at("hover", uri, "enum É|tage").contents.value


def test_text_that_does_not_parse_has_completion_definitions_and_symbols(editor, folder):
    (folder / "colours.poly").write_text(COLOURS)
    uri = editor.open(folder / "lamp.poly", LAMP.replace("shown' = next", "if next == shown { shown' = "))
    assert codes(editor.diagnostics(uri)) == ["PL0001"]
    assert {"next", "Green", "to"} <= {each.label for each in editor.at("completion", uri, "{ shown' = |").items}
    assert [each.label for each in editor.at("completion", uri, "use c|olours").items] == ["colours"]
    assert "Colour" in [each.label for each in editor.at("completion", uri, "to: colours.|").items]
    assert editor.at("definition", uri, "if ne|xt").range.start.line == 9
    assert editor.at("definition", uri, "== sh|own").range.start.line == 5
    assert [each.name for each in symbols(editor, uri)] == ["Lamp", "shown", "Turn"]


def symbols(editor, uri):
    return editor.ask("textDocument/documentSymbol", types.DocumentSymbolParams(types.TextDocumentIdentifier(uri)))


def test_symbols_nest(editor):
    uri = editor.open("untitled:a", AWKWARD)
    outline = {each.name: [child.name for child in each.children] for each in symbols(editor, uri)}
    assert outline == {"Étage": ["Bas", "Haut"], "Ascenseur": ["étage", "𐐨", "Monter", "on Monter"]}


@pytest.mark.parametrize("text", ["", "\ufeff", "module", "module a \ud83d", "\n\n}"])
def test_a_position_past_the_end_of_any_text_is_answered(editor, text):
    uri = editor.open("untitled:a", text)
    assert codes(editor.diagnostics(uri)) == ["PL0001"]
    document, far = types.TextDocumentIdentifier(uri), types.Position(9, 99)
    assert editor.ask("textDocument/definition", types.DefinitionParams(document, far)) is None
    editor.ask("textDocument/hover", types.HoverParams(document, far))
    assert editor.ask("textDocument/completion", types.CompletionParams(document, far)) is not None
