"""A configuration may hold machines of modules that use each other, in files or in cells."""

import json

import pytest

from polynb import Program, Verdict
from tests.support.command import json_report, poly

MODULES = {
    "till": """module till
use guest
enum Dish { Soup, Pie }
service machine Counter {
  state { open: bool = true }
  action Order(from: Ref<guest.Guest>)
  on Order(from) { send from <- Serve(Pie) }
}""",
    "guest": """module guest
use till
enum Stage { Hungry, Waiting, Fed }
machine Guest {
  state { stage: Stage = Hungry  counter: Ref<till.Counter> = none }
  terminal stage is Fed
  action Queue()
  action Serve(dish: till.Dish)
  on Queue { require stage is Hungry else reject "queued"  stage' = Waiting  send counter <- Order(self) }
  on Serve { stage' = Fed }
}""",
    "lunch": """module lunch
use till.Counter
use guest
configuration noon {
  counter: till.Counter scope "cafe"
  guests[2]: guest.Guest { counter: counter } scope "cafe"
  inputs { guests[*].Queue }
  bounds { transit 2 }
  invariant one-waits: count(guests[*] is Waiting) <= 1
}""",
}


def save(folder, *, files=(), cells=()):
    for name in files:
        (folder / f"{name}.poly").write_text(MODULES[name])
    sources = [{"cell_type": "code", "source": f"%%poly\n{MODULES[name]}"} for name in cells]
    (folder / "n.ipynb").write_text(json.dumps({"cells": sources}))


@pytest.mark.parametrize(
    ("target", "files", "cells"),
    [
        ("lunch.poly", MODULES, ()),
        (".", MODULES, ()),
        ("n.ipynb", (), ("till", "guest", "lunch")),
        ("n.ipynb", (), ("lunch", "guest", "till")),
        ("n.ipynb", ("till",), ("guest", "lunch")),
        ("n.ipynb", ("till", "guest"), ("lunch",)),
    ],
)
def test_a_configuration_searches_machines_of_other_modules(tmp_path, target, files, cells):
    save(tmp_path, files=files, cells=cells)
    [finding] = Program.from_path(tmp_path / target).check().findings
    assert (finding.code, finding.module, finding.subject) == ("PL5401", "lunch", "noon.one-waits")
    assert [step.action for step in finding.witness] == ["Queue", "Queue"]
    run = poly("check", target, "--json", cwd=tmp_path)
    assert (json_report(run)["verdict"], run.returncode) == ("FINDINGS", 1)


@pytest.mark.parametrize("target", ["lunch.poly", "n.ipynb"])
def test_a_missing_module_is_named_where_it_is_used(tmp_path, target):
    save(tmp_path, files=("lunch", "till"), cells=("lunch", "till"))
    report = Program.from_path(tmp_path / target).check()
    assert report.verdict is Verdict.REFUSED
    missing = "there is no module `guest`"
    assert {(each.module, each.message) for each in report.diagnostics} == {("lunch", missing), ("till", missing)}
