"""The flow search: what it reports, how it ends early, and that the reference catches its faults."""

import re

import pytest

from polynb.checker import check
from polynb.checker.flow import checks
from polynb.checker.options import Options
from polynb.checker.report import CountRead, Taint, Tainted
from polynb.diagnostics import Code, Verdict
from polynb.encoding.flow import pending, rules, taints, tracker
from polynb.encoding.symbolic import taints_in
from polynb.encoding.together import calls
from polynb.engine import ir
from tests.support.edits import compiled, edited
from tests.support.known_answers import CASES

FLOW_CASES = sorted((CASES / "flow").glob("*.poly"))
LETTER = (CASES / "effects" / "cross-account-leak.poly").read_text(encoding="utf-8")


def case(name):
    return re.sub(r"^//.*\n", "", (CASES / "flow" / f"{name}.poly").read_text(encoding="utf-8"), flags=re.MULTILINE)


def checked(*texts, **options):
    return check(compiled(*texts), Options(**options)).report


def search_named(report, name):
    return next(search for file in report.files for search in file.searches if search.name == name)


def flow_findings(report):
    return [entry for file in report.files for entry in file.in_order() if entry.stage == "flow"]


@pytest.mark.parametrize("path", FLOW_CASES, ids=lambda path: path.stem)
def test_one_edit_makes_the_case_clean(path):
    [edit] = re.findall(r"^// clean with: (.*) => (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE)
    report = checked(edited(case(path.stem), *edit))
    assert report.verdict == Verdict.CLEAN, [entry.message for entry in report.files[0].in_order()]
    assert all(search.flow.compared == search.flow.transitions for search in report.files[0].searches if search.flow)


def test_a_leak_says_whose_data_reaches_whom_and_its_steps_show_the_taints():
    [leak] = flow_findings(checked(LETTER))
    assert leak.message == "`patient` data of p1 reaches p2, whose class is `patient`, through `body` of `mail`"
    assert "only p1" in leak.hint
    taint = Taint("patient", ("p1",))
    assert [step.taints for step in leak.witness.trace] == [
        (),
        (Tainted("data", ("rows",), taint), Tainted("intent", (0, "findings"), taint)),
        (),
        (Tainted("data", ("text",), taint), Tainted("intent", (0, "body"), taint)),
    ]
    assert type(leak.witness.trace[-1].data["text"]) is str


def test_a_message_in_transit_and_an_entry_of_a_map_show_their_taints():
    [sent] = flow_findings(checked(case("through-a-message")))
    assert Tainted("post", ("(transit)", 0, "data", "rows"), Taint("staff")) in sent.witness.trace[1].taints
    [stored] = flow_findings(checked(case("through-an-effect-and-a-map")))
    assert Tainted("post", ("drafts", 1), Taint("staff")) in stored.witness.trace[2].taints


def test_a_decision_has_its_highest_class_with_the_path_and_its_answers():
    look, judge = search_named(checked(case("model-above-its-audience")), "Desk").flow.arrivals
    assert (look.name, look.audience, look.tainted, look.witness) == ("look", "public", False, None)
    assert (judge.is_decision, judge.audience, judge.rank, judge.answers) == (True, "staff", 2, 2)
    assert [step.action for step in judge.witness.trace] == ["Ask", "Got"]


def test_two_owners_join_and_neither_may_read_the_result():
    text = """module both
    audience { public < member }
    source orders: records { adapter "postgres" audience member owned }
    service machine Desk {
      state { asked: bool = false  first: Items = none }
      action Ask(who: Principal, other: Principal)  action Got(rows: Items)  action Done(text: Content, who: Principal)
      effect look(who: Principal) { retrieve orders where owner == who limit 1  ok(r) -> Got(r.items) }
      effect render(old: Items, new: Items) { ok(r) -> Done(r.text, r.who) }
      effect mail(who: Principal, text: Content) { to who  audience member }
      on Ask { require !asked && who != other else reject "no"  asked' = true  emit look(who)  emit look(other) }
      on Got { require asked && rows != none else reject "no"
               if first == none { first' = rows } else { emit render(first, rows) } }
      on Done { emit mail(who, text) }
    }"""
    [leak] = [entry for entry in flow_findings(checked(text, representatives=2)) if entry.code == Code.AUDIENCE_LEAK]
    assert "`member` data of p1 and p2 reaches p1" in leak.message


@pytest.mark.parametrize(
    ("edits", "is_listed"),
    [
        ((), False),
        (("decide word(rows)", "let found = rows  if found.count > 0 { decide word(rows) }"), False),
        (("decide word(rows)", "if rows.count > 0 { decide word(rows) }", " where owner == who", ""), True),
        ((" where owner == who", ""), False),
    ],
)
def test_a_count_is_listed_if_it_is_read_and_not_the_claimants_own(edits, is_listed):
    report = checked(edited(case("desk-answers-a-stranger"), *edits), representatives=1, max_states=200)
    listed = (CountRead("desk_answers_a_stranger.Desk", "look", "member", 2),)
    assert search_named(report, "Desk").flow.counts == listed * is_listed


def test_a_finding_of_a_machine_alone_is_not_repeated_in_its_configuration():
    text = (
        LETTER + "configuration post { letter: Letter  inputs { letter.Begin, letter.Switch }  bounds { transit 1 } }"
    )
    report = checked(text)
    assert [entry.machine for entry in flow_findings(report)] == ["Letter"]
    assert search_named(report, "post").flow.states > search_named(report, "post").instance.states


def test_an_unlisted_outcome_is_offered_while_its_taint_is_pending():
    [leak] = flow_findings(checked(edited(case("through-a-message"), ", desk.Got", "")))
    assert [step.via for step in leak.witness.trace] == ["input", "outcome", "deliver"]


def test_a_bound_that_only_the_flow_search_meets_is_named():
    [note] = flow_findings(checked(edited(case("through-a-message"), ", desk.Got", "", "transit 1", "transit 0")))
    assert note.code == Code.BOUND_HIT and "the bound on `transit`" in note.message


@pytest.mark.parametrize(
    ("classes", "audience", "reached"),
    [
        ("audience { guest < staff < board }", "audience staff", None),
        ("audience { guest < crew < board }", "audience crew", "board"),
        ("", "labels { egress:public } class none", "staff"),
    ],
)
def test_a_class_crosses_to_another_module_by_name_or_becomes_its_highest(classes, audience, reached):
    own, rest = case("through-a-message").split("machine Board")
    board, configuration = rest.split("configuration")
    other = f"module notices {classes} machine Board" + edited(board, "audience member", audience)
    own = edited(own, "module through_a_message", "module office use notices", "Ref<Board>", "Ref<notices.Board>")
    report = checked(own + "configuration" + edited(configuration, ": Board", ': notices.Board scope "office"'), other)
    assert report.verdict == (Verdict.FINDINGS if reached else Verdict.CLEAN)
    assert [entry.message.split("`")[1] for entry in flow_findings(report)] == [reached] * bool(reached)


def test_symmetry_changes_neither_the_count_nor_the_witness():
    text = edited(
        case("through-a-message"), "desk: ", "desk[3]: ", "desk.Ask, desk.Got", "desk[*].Ask", "transit 1", "transit 3"
    )
    whole, reduced = (search_named(checked(text, symmetry=on), "office") for on in (False, True))
    assert reduced.flow.states == whole.flow.states
    assert reduced.flow.transitions < whole.flow.transitions
    lengths = [
        [entry.witness.length for entry in each.diagnostics if entry.stage == "flow"] for each in (whole, reduced)
    ]
    assert lengths == [[3], [3]]


def test_where_nothing_leaves_a_taint_no_second_search_is_made(monkeypatch):
    searched = []
    monkeypatch.setattr(checks.FlowChecks, "_follow", lambda _, run, *rest, **more: searched.append(run.ledger.name))
    board = search_named(checked(case("through-a-message")), "Board")
    assert searched == ["Desk", "office"]
    assert (board.flow.states, [each.name for each in board.flow.arrivals]) == (board.instance.states, ["post"])


def test_an_allowance_that_ends_only_the_flow_search_is_named():
    report = checked(edited(case("fourth-pending-taint"), "asked < 4", "asked < 3"), max_states=5)
    desk = search_named(report, "Desk")
    assert (report.verdict, desk.instance.complete, desk.flow.complete) == (Verdict.INCONCLUSIVE, True, False)
    assert "the flow search stopped at its limit of states" in flow_findings(report)[0].message


def test_an_interrupt_during_the_flow_search_is_named(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(checks, "report_breaches", interrupt)
    report = checked(LETTER)
    assert report.verdict == Verdict.INCONCLUSIVE
    assert [each.reason for each in report.files[0].not_run] == ["the flow search: stopped at an interrupt"]


def test_random_walks_find_a_leak_and_never_clear_one():
    assert [entry.code for entry in flow_findings(checked(LETTER, sample=200))] == [Code.AUDIENCE_LEAK]
    assert checked(edited(LETTER, "audience patient\n    class", "audience doctor\n    class"), sample=5).verdict == (
        Verdict.UNDERPOWERED
    )


def nothing(*_):
    return ir.FALSE


# Each fault, with a program that it bears on.
FAULTS = {
    "a retrieval with no taint": (taints.Scale, "retrieved", nothing, "through-a-child"),
    "a join that drops its taints": (taints.Taints, "join", nothing, "through-an-effect-and-a-map"),
    "an outcome that drops its taint": (tracker, "_unless_none", nothing, "model-above-its-audience"),
    "a tainted `none`": (tracker, "_unless_none", lambda taint, *_: taint, "through-an-effect-and-a-map"),
    "a message that drops its taint": (
        calls,
        "taints_in",
        lambda value: [ir.FALSE] * len(taints_in(value)),
        "through-a-message",
    ),
    "a timer that drops its taint": (pending.TaintedTimer, "follow", nothing, "through-a-timer"),
    "an owner who is forgotten": (taints.Taints, "only", nothing, "memory-widens-an-audience"),
    "a reader who may read all": (taints.Scale, "may_read", lambda *_: ir.TRUE, "claims-outrank-the-effect"),
    "a message that is not judged": (rules.Rules, "message", nothing, "sent-to-a-stranger"),
    "no bound on pending taints": (pending.Pending, "is_full", nothing, "fourth-pending-taint"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_flow_search_is_refused(fault, monkeypatch):
    *patch, name = FAULTS[fault]
    monkeypatch.setattr(*patch)
    report = checked(case(name))
    assert report.verdict == Verdict.REFUSED
    assert Code.LOWERING_MISMATCH in {entry.code for entry in report.files[0].in_order()}


def test_a_search_that_is_too_large_to_repeat_still_has_its_paths_replayed(monkeypatch):
    monkeypatch.setattr("polynb.checker.agreement.MOST_TRANSITIONS_REPEATED", 1)
    desk = search_named(checked(case("through-a-timer")), "Desk")
    assert desk.flow.compared == 0
    assert any("the flow search of Desk was not repeated" in remark for remark in desk.remarks)
    monkeypatch.setattr(taints.Scale, "retrieved", nothing)
    assert checked(case("model-above-its-audience")).verdict == Verdict.REFUSED
