"""A Python module in a project and in a notebook's kernel."""

import json

import pytest

import polynb
from tests.support.admitted import Site
from tests.support.command import poly
from tests.support.kernel import running_kernel
from tests.support.known_answers import ROOT

PARCELS = (ROOT / "examples" / "parcels.py").read_text(encoding="utf-8")
KINDS = "from enum import Enum, auto\n\nclass Größe(Enum):\n    Klein = auto()\n    Groß = auto()\n"
SHELF = """\
from typing import Annotated

from kinds import Größe
from polynb.embed import Machine, Range, action, invariant, require


class ParcelShelf(Machine, service=True):
    held: Annotated[int, Range(0, 2)] = 0

    @action
    def Put(self, size: Größe) -> None:
        require(size is Größe.Klein and self.held < 2, "zu-groß")
        self.held += 1

    @action
    def Clear(self) -> None:
        self.held = 0

    @invariant
    def fits(self) -> bool:
        return self.held <= 2
"""


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, {"src/kinds.py": KINDS, "src/shelf.py": "\ufeff" + SHELF.replace("\n", "\r\n")})
    site.edit_manifest(lambda manifest: manifest.update(modules=["src/shelf.py"]))
    return site


def test_it_is_admitted_loaded_and_replayed(site):
    admission = site.admit()
    assert admission, str(admission)
    store = f"sqlite:{site.root / 'shelf.db'}"
    with site.load(store=store) as rt:
        shelf = rt.create("shelf.ParcelShelf")
        rt.dispatch(shelf.id, "Put", {"size": "Klein"})
        assert rt.dispatch(shelf.id, "Put", {"size": "Groß"}).reject_reason == "zu-groß"
        assert rt.dispatch(shelf.id, "Put", {"size": "Klein"}).state == {"held": 2}
    replayed = polynb.replay(store, project=site.root)
    assert (replayed.verdict, replayed.steps) == ("CLEAN", 3)
    site.write({"src/kinds.py": KINDS + "    Riesig = auto()\n"})
    with pytest.raises(polynb.Refusal, match=r"kinds\.py"):
        site.load()


def test_fmt_and_fix_leave_it_alone(site):
    site.write({"src/shelf.py": SHELF.replace(" and self.held < 2", "")})
    before = (site.root / "src/shelf.py").read_bytes()
    (overflow,) = (each for each in site.program.check().findings if each.line == 8)
    assert not overflow.fixes
    assert [poly(command, cwd=site.root).returncode for command in ("fmt", "fix")] == [0, 0]
    assert (site.root / "src/shelf.py").read_bytes() == before


def test_neither_a_module_nor_its_import_is_run(site):
    site.write({"src/kinds.py": f"{KINDS}open({str(site.root / 'ran')!r}, 'w')\n"})
    assert [(each.code, each.line) for each in site.program.check().diagnostics] == [("PL0301", 6)]
    assert not (site.root / "ran").exists()


def test_it_talks_to_a_module_in_poly(tmp_path):
    lamp = "module lamps\nservice machine Lamp { state { lit: bool = false } action Flip() on Flip { lit' = !lit } }"
    (tmp_path / "lamps.poly").write_text(lamp)
    switch = tmp_path / "switch.py"
    switch.write_text(
        "from lamps import Lamp\nfrom polynb import embed\n"
        "class Switch(embed.Machine, service=True):\n    on: bool = False\n"
        "    @embed.action\n    def Press(self, lamp: Lamp) -> None:\n"
        "        embed.require(lamp is not None, 'unwired')\n        embed.send(lamp).Flip()\n"
    )
    assert "`lamps.Lamp | None`" in str(polynb.Program.from_path(switch).check())
    switch.write_text(switch.read_text().replace("lamp: Lamp", "lamp: Lamp | None"))
    report = polynb.Program.from_path(switch).check()
    assert report.verdict == "CLEAN", str(report)


def test_a_cell_is_checked_in_place_of_running(tmp_path):
    with running_kernel(tmp_path) as kernel:
        assert kernel.run("%load_ext polynb").ok
        cell = kernel.run("\n" + PARCELS)
        assert cell.ok and "line 43  PL4003" in cell.text
        assert kernel.value("locker.report.verdict, 'Locker' in globals()") == "FINDINGS False"
        assert not kernel.run("# poly: parcels --expect CLEAN\n" + PARCELS).ok
        cell = kernel.run(PARCELS + "open('ran', 'w')\n")
        assert not cell.ok and "PL0301" in cell.text and not (tmp_path / "ran").exists()
        assert kernel.run("# poly: kinds\n" + KINDS).ok
        assert "CLEAN" in kernel.run(SHELF).text
        assert kernel.run(f"parcel_shelf.save('saved', anchor={str(tmp_path / 'anchor')!r})").ok
    assert (tmp_path / "saved" / "parcel_shelf.py").read_text(encoding="utf-8") == SHELF
    assert polynb.Program.from_path(tmp_path / "saved").check().verdict == "CLEAN"


def test_a_saved_notebook_is_checked_as_its_kernel_would(tmp_path):
    cells = [{"cell_type": "code", "source": each} for each in ("%load_ext polynb", "print(1)", PARCELS)]
    (tmp_path / "n.ipynb").write_text(json.dumps({"cells": cells}))
    findings = polynb.Program.from_path(tmp_path / "n.ipynb").check().findings
    assert [(each.code, each.line) for each in findings] == [("PL4003", 42)]


def test_the_manuals_machine_is_clean(tmp_path):
    page = (ROOT / "docs" / "embed.md").read_text(encoding="utf-8")
    (tmp_path / "gate.py").write_text(page.split("```python\n")[1].partition("```")[0], encoding="utf-8")
    assert polynb.Program.from_path(tmp_path / "gate.py").check().verdict == "CLEAN"


def test_a_module_that_the_manifest_does_not_list_is_named(site):
    def unlisted():
        report = polynb.Program.from_path(site.root).check()
        return [each.subject for each in report.diagnostics if "does not list" in each.message]

    site.write({"src/parcels.py": PARCELS, "src/script.py": "print(1)\n"})
    assert unlisted() == ["parcels.py"]
    site.edit_manifest(lambda manifest: manifest["modules"].append("src/parcels.py"))
    assert unlisted() == []
