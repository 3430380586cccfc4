"""What a clean verdict leaves unfollowed is named, and only where it can matter."""

import json

import pytest

from polynb.checker.options import Options
from polynb.checker.report import LeftToHandler
from polynb.program import Program
from polynb.program.checking import check_project
from polynb.project.loading import load
from polynb.views.flow_words import flow_notes
from tests.checker.test_flow import checked, search_named
from tests.support.edits import edited

HEAD = """module m
audience { public < customer }
source recs: records { adapter "postgres" audience customer }
"""
GET = "effect get() { retrieve recs limit 1  ok(r) -> Got(r.items)  failed -> Lost() }"
SENDS = f"""{HEAD}
service machine A {{
  state {{ at: 0..3 = 0  held: Items = none  r: Ref<B> = none }}
  action Go()  action Got(items: Items)  action Lost()  action Share()
  {GET}
  on Go {{ require at == 0 else reject "x"  at' = 1  emit get() }}
  on Got {{ require at == 1 else reject "x"  at' = 2  held' = items }}
  on Lost {{ at' = at }}
  on Share {{ require at == 2 else reject "x"  at' = 3  send r <- Take(held) }}
}}
service machine B {{ state {{ z: bool = false }}  action Take(i: Items)  on Take {{ z' = !z }} }}
configuration c {{ a: A {{ r: b }}  b: B  inputs {{ a.Go, a.Got, a.Lost, a.Share }}  bounds {{ transit 1 }} }}
"""
SHARES = f"""{HEAD}
service machine A {{
  state {{ at: 0..3 = 0 }}
  action Go()  action Got(items: Items)  action Lost()
  {GET}
  effect pub(i: Items) {{ labels {{ egress:public }} class none }}
  effect ping() {{ labels {{ exec }} failed -> Lost() }}
  on Go {{ require at == 0 else reject "x"  at' = 1  emit get()  emit ping() }}
  on Lost {{ require at == 1 else reject "x"  at' = 2 }}
  on Got {{ require at == 2 else reject "x"  at' = 3  emit pub(items) }}
}}"""
BOTH_WAYS = f"""{HEAD}
service machine A {{
  state {{ at: 0..4 = 0 }}
  action Go()  action Got(items: Items)  action Lost()  action Back(text: Content)
  {GET}
  effect render(i: Items) {{ labels {{ exec }} ok(r) -> Back(r.text) }}
  effect pub(text: Content) {{ labels {{ egress:public }} class none }}
  on Go {{ require at == 0 else reject "x"  at' = 1  emit get() }}
  on Lost {{ at' = at }}
  on Got {{ require at == 1 else reject "x"  at' = 2  emit render(items)  emit render(none) }}
  on Back {{ require at in {{ 2, 3 }} else reject "x"  if at == 2 {{ at' = 3 }} else {{ at' = 4  emit pub(text) }} }}
}}"""


def gaps(text):
    """The flow warnings and the assumptions of `A`, in a program that must be clean."""
    report = checked(text)
    assert report.verdict == "CLEAN", [entry.message for entry in report.files[0].in_order()]
    search = search_named(report, "A")
    return [each for each in search.diagnostics if each.stage == "flow"], search.assumptions


@pytest.mark.parametrize("edit", [(", a.Share", ""), ("a.Go, ", "")])
def test_a_tainted_message_that_no_configuration_carries_is_named(edit):
    [warning], assumptions = gaps(edited(SENDS, *edit))
    assert (warning.subject, assumptions) == ("B.Take", ("assumes no leak past B.Take",))
    assert "`inputs`" in warning.hint


def test_a_message_that_is_followed_or_untainted_is_not():
    assert gaps(SENDS) == ([], ())
    assert gaps(edited(edited(SENDS, ", a.Share", ""), "Take(held)", "Take(none)")) == ([], ())


@pytest.mark.parametrize(
    ("text", "path", "advice"),
    [
        (SHARES, ["Go", "Lost", "Got"], "give `ping` an action of its own in place of `Lost`"),
        (BOTH_WAYS, ["Go", "Got", "Back", "Back"], "ask `render` once at a time"),
    ],
    ids=["a shared action", "public and private at once"],
)
def test_a_leak_that_the_pairing_of_outcomes_hides_is_a_warning_with_its_path(text, path, advice):
    [warning], [assumption] = gaps(text)
    assert (warning.subject, [step.action for step in warning.witness.trace]) == ("pub", path)
    assert advice in warning.hint
    assert assumption.startswith("assumes no outcome of")


@pytest.mark.parametrize(
    "text",
    [
        edited(SHARES, "  emit ping()", ""),
        edited(SHARES, "pub(items)", "pub(none)"),
        edited(BOTH_WAYS, "  emit render(none)", ""),
        edited(BOTH_WAYS, "pub(text) }", "pub(none) }"),
    ],
    ids=range(4),
)
def test_the_same_shapes_are_quiet_where_they_hide_nothing(text):
    assert gaps(text) == ([], ())


def test_an_unlisted_outcome_is_not_said_never_to_come_in_the_flow_search():
    [warning] = search_named(checked(edited(SENDS, "a.Got, ", "")), "c").diagnostics
    assert warning.message.endswith("except in the flow search while a taint waits for it")


def test_a_hidden_leak_is_told_once_though_a_configuration_has_it_too():
    report = checked(SHARES + "\nconfiguration c { a: A  inputs { a.Go, a.Got, a.Lost }  bounds { transit 1 } }")
    assert (report.verdict, [each.subject for each in report.files[0].in_order()]) == ("CLEAN", ["pub"])


def test_an_unfinished_search_for_a_hidden_leak_is_named():
    quiet = edited(SHARES, "pub(items)", "pub(none)")
    report = checked(quiet, max_states=search_named(checked(quiet), "A").flow.states + 1)
    [warning] = search_named(report, "A").diagnostics
    assert report.verdict == "CLEAN"
    assert warning.message.endswith("was not finished")


def test_tainted_items_that_no_rule_judges_are_listed():
    flow = search_named(checked(BOTH_WAYS), "A").flow
    assert flow.left_to_handlers == (LeftToHandler("m.A", "render", "customer", 1),)
    assert dict(flow_notes([flow]))["left to its handler"].startswith("m.A.render gets customer items")
    assert not search_named(checked(edited(BOTH_WAYS, "render(items)", "render(none)")), "A").flow.left_to_handlers


def test_the_json_report_has_what_was_not_followed():
    [machine] = json.loads(Program.from_source(BOTH_WAYS).report.to_json())["report"]["machines"]
    assert machine["flow"]["leftToHandlers"] == [{"machine": "m.A", "effect": "render", "class": "customer"}]
    assert machine["assumptions"] == ["assumes no outcome of render comes while a tainted asking waits"]


def test_a_policy_beside_a_file_that_is_not_loaded_with_it_is_named(tmp_path):
    def warned(path):
        return [each.subject for file in check_project(load(path), Options())[0].files for each in file.warnings]

    (tmp_path / "m.poly").write_text(SHARES, encoding="utf-8")
    for name, scope in (("rules", "m"), ("other", "elsewhere")):
        text = f'module {name} policy p {{ scope "{scope}" obligation o "" invariant {{ true }} }}'
        (tmp_path / f"{name}.policy.poly").write_text(text, encoding="utf-8")
    assert warned(tmp_path / "m.poly") == ["rules.policy.poly"]
    (tmp_path / "other.policy.poly").unlink()
    assert warned(tmp_path) == []
    (tmp_path / "rules.policy.poly").rename(tmp_path / "m.policy.poly")
    assert warned(tmp_path / "m.poly") == []
