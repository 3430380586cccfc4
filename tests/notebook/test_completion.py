from pathlib import Path

import pytest

from polynb.editing.reading import MODULE, read_loosely
from polynb.notebook.completion import complete
from polynb.project.cell_line import CellLine
from polynb.project.cells import Notebook
from polynb.syntax.tokens import scan
from tests.generated.programs import program_from_seed

SHOP = """%%poly shop
enum Stage { Open, Paid }
enum Size { Small, Large }
type Hook = Empty | Coat { owner: Principal, hours: 0..2 }
claims Guest { principal: Principal }
machine Other { state { stray : bool = false } action Stray() }
machine Order {
  state { stage : Stage = Open  sizes : map<0..1, Size> = [Small, Small]  step : 0..3 = 0  hook : Hook = Empty }
  action Pay(euros: 1..5, size: Size)
  effect charge(amount: 1..5) { kind "bank" }
  on Pay(euros, size) { let earlier = 1  step' = earlier }
  HERE
  action Pack()
}
"""
RULE = '}\npolicy p { scope "shop" obligation o "Words." rule { when '


@pytest.fixture
def notebook(tmp_path):
    return Notebook(tmp_path)


def offered(cell, notebook):
    """What Tab offers at the caret."""
    _, found = complete(cell.replace("^", ""), cell.index("^"), notebook)
    return {word for word, _ in found}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("inv^", "invariant"),
        ("step ^", "property"),
        ("on ^", "Pay Pack"),
        ("on Pay(^", "euros size"),
        ("on Pay(euros, s^", "size"),
        ("on Pack by guest: G^", "Guest"),
        ("on Pack by guest: Guest { require guest.^", "principal"),
        ("on Pack { st^", "stage' step'"),
        ("on Pack { st^ }", "stage' step'"),
        ("on Pack { re^", "require reject"),
        ("on Pack { require st^", "stage step"),
        ("on Pack { require step < 3 e^", "else"),
        ("on Pack { require stage is ^", "Open Paid"),
        ("on Pack { require stage is Open | ^", "Open Paid"),
        ("on Pack { require sizes[step] is ^", "Small Large"),
        ("on Pack { stage' = P^", "Paid"),
        ("on Pack { stage' = Stage.^", "Open Paid"),
        ("on Pack { match hook { ^", "Empty Coat"),
        ("on Pack { match hook { Coat { ^", "owner hours"),
        ("on Pack { match hook { Coat { hours: held } => step' = he^", "held"),
        ("on Pack { emit ^", "charge"),
        ("on Pack { emit charge(am^", "amount"),
        ("on Pack { after 1s -> ^", "Pay Pack"),
        ("on Pack { after 1s -> Pack() as clock  cancel ^", "clock"),
        ("on Pack { let extra = 1  step' = e^", "extra exists"),
        ("on Pack { for index in 0..1 { emit charge(ind^", "index"),
        ("on Pay(euros, size) { require eu^", "euros"),
        ("on Pay(euros, size) { require size is ^", "Small Large"),
        ("on Pack { require eu^", ""),
        ("on Pack { inv^", ""),
        ("action Ship(to: S^", "Stage Size"),
        ("action Ship(to: b^", "bool"),
        ("action ^", ""),
        ("step property p: pre.^", "stage sizes step hook"),
        ("step property p: action == ^", "Pay Pack"),
        ("step property p: action == Pay && eu^", "euros"),
        ("step property p: emits(^", "charge"),
        ("invariant p: forall each in Size: ea^", "each"),
        ("liveness p: eventually step == 1 under fair { ^", "Pay Pack"),
        ("effect mail() { class ^", "none reversible compensable irreversible"),
        ("effect mail() { ok(reply) -> Pay(rep^", "reply"),
        ("effect mail() { labels { eg^", "egress:public egress:external"),
        ("effect mail() { labels { exec, write:^", "store repo workspace"),
        ("effect mail() { labels { exec } ad^", ""),
        ("decision ask() -> Size { ok(r) -> Pay(1, r.^", "answer conf margin"),
        ("action Ask(to: Ref<Other>)  on Ask(to) { send to <- ^", "Stray"),
        (RULE + "pro^", "proposal"),
        (RULE + "proposal.^", "kind"),
        (RULE + 'proposal.kind == "effect" && effect.route.^', "route tier"),
        (RULE + "effect.kind.^", ""),
        (RULE + '!machine("shop.Other").^', "stray"),
        (RULE + 'decision("ask").model.^', "id reported"),
        ("// on ^", ""),
        ('on Pack { reject "st^', ""),
        ('on Pack { require true else reject "//"  st^', "stage' step'"),
        # Mistakes and unfinished lines before the cursor
        ("on Pack {\n require step <\n stage' = Paid\n em^", "emit"),
        ("on Pack {\n require step < 3\n sta^", "stage'"),
        ("on Pack {\n what is this ?\n sta^", "stage'"),
        ("on Pack {\n step' =\n}\n on P^", "Pay Pack"),
        ("invariant p: step <\n on Pack { sta^", "stage'"),
        ("}\nconfiguration c { o[2] : ^", "Order Other"),
        ("}\nconfiguration c { o[2] : Order inputs { o[*].P^", "Pay"),
        ("}\nconfiguration c { o : Other invariant p: o.^", "stray"),
    ],
)
def test_offers_what_fits(typed, words, notebook):
    assert offered(SHOP.replace("HERE", typed), notebook) == set(words.split())


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("%%poly\nm^", "module machine"),
        ("%%poly named\nm^", "machine"),
        (
            "\n%%poly\r\nenum E { A }\r\nenum F { B }\r\nmachine M { state { e : E = ^",
            "A none true false forall exists",
        ),
        ("%%poly\nmachine M { state { n : 0..1 = 0 } on Go { requ^", "require"),
        ("%%poly --max^", "--max-states --max-memory"),
        ("%%poly named --a^\nenum", "--as"),
        ("%%poly --view v^", "verdict"),
        ("%%poly --expect FINDINGS,PL320^", "PL3201"),
        ("%%poly --timeout ^", ""),
        ("%%poly --into ^", "shop.Other shop.Order"),
        ("%%poly --into shop.Order\ninvariant p: st^", "stage step"),
        ("%%poly --into Order\naction Post()\non P^", "Pay Pack Post"),
        ("%%poly\nuse s^", "shop"),
        ("%%poly\nuse shop\nmachine M { state { s : shop.S^", "Stage Size Small"),
        ("%%poly\nuse shop\nmachine M { state { s : shop.Size = shop.Small } terminal s is L^", "Large"),
    ],
)
def test_knows_the_magic_line_and_the_other_cells(cell, words, notebook):
    notebook.keep(notebook.read(CellLine("shop"), SHOP.removeprefix("%%poly shop").replace("HERE", "")))
    assert offered(cell, notebook) == set(words.split())


@pytest.mark.parametrize("cell", ["x = 1", "%%polygon\nma", "%%time\n%%poly\nma", "%%poly"])
def test_leaves_other_cells_to_python(cell, notebook):
    assert complete(cell, len(cell), notebook) is None


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("cases/*.poly"))[::4], ids=lambda path: path.stem
)
def test_a_whole_program_is_read_without_losing_a_token(path):
    text = path.read_text(encoding="utf-8")
    end = 0
    for stack in read_loosely(text, MODULE):
        assert stack[2].start == scan(text, end).start
        end = stack[2].end
    assert scan(text, end).kind == "$END"


@pytest.mark.parametrize("seed", range(4))
def test_any_cut_of_a_program_gets_only_words_that_go_on_from_the_cursor(seed, notebook):
    cell = "%%poly\n" + program_from_seed(seed).text
    for cursor in range(7, len(cell), len(cell) // 40):
        prefix, found = complete(cell[:cursor] + cell[cursor + 30 :], cursor, notebook)
        assert cell[:cursor].endswith(prefix)
        assert all(word.startswith(prefix) for word, _ in found)
