import os

import pytest

from tests.support.kernel import running_kernel
from tests.support.known_answers import CASES
from tests.support.turnstile import ENDLESS, FIXED, POLICY, TURNSTILE, TURNSTILE_REPORT

LAMP = "machine Lamp { state { lit : bool = false } action Flip() on Flip { lit' = !lit } }"
BROKEN = TURNSTILE.replace("coins + 1", "cions + 1")


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    with running_kernel(tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel, tmp_path):
    assert shared_kernel.run(f"%reset -f\n%cd -q {tmp_path}\n%reload_ext polynb").ok
    return shared_kernel


def test_the_turnstile_shows_its_deadlock_and_is_bound(kernel):
    cell = kernel.run(f"%%poly\n{TURNSTILE}")
    assert cell.ok
    assert cell.text == TURNSTILE_REPORT.replace("hello.poly:5", "cell hello, line 6")
    assert "<table" in cell.html
    assert '<img src="data:image/svg+xml;base64,' in cell.html
    assert len(cell.html) < 20_000
    assert kernel.value("hello.report.verdict, len(hello.report.findings[0].witness)") == "FINDINGS 4"
    # Only the metadata, which names the live widget, may differ.
    assert [output["data"] for output in kernel.run(f"%%poly\n{TURNSTILE}").outputs] == [cell.outputs[0]["data"]]


def test_a_report_of_replaced_text_is_stale(kernel):
    kernel.run(f"%%poly\n{TURNSTILE}")
    kernel.run("old = hello.report")
    kernel.run(f"%%poly\n{TURNSTILE}")
    assert kernel.value("old.stale") == "False"
    kernel.run(f"%%poly\n{FIXED}")
    assert kernel.value("old.stale, hello.report.stale, hello.report.verdict") == "True False CLEAN"
    shown = kernel.run("old")
    assert "stale: " in shown.text
    assert "Stale" in shown.html


def test_a_refused_cell_fails_without_a_traceback_and_unbinds(kernel):
    kernel.run(f"%%poly\n{TURNSTILE}")
    cell = kernel.run(f"\n\n%%poly --quiet\n{BROKEN}")
    assert not cell.ok
    assert cell.reply["traceback"] == ["the cell is REFUSED"]
    assert "cell hello, line 18  PL1001" in cell.text
    assert kernel.value("'hello' in globals()") == "False"


@pytest.mark.parametrize(
    ("line", "body", "variable"),
    [
        ("lamp", LAMP, "lamp"),
        ("", LAMP, "scratch"),
        ("lamp --as light", LAMP, "light"),
        ("", f"// a comment\nmodule home.hall\n{LAMP}", "home_hall"),
        ("", POLICY, "quiet_hours_policy"),
    ],
)
def test_the_name_that_is_bound(kernel, line, body, variable):
    assert kernel.run(f"%%poly {line}\n{body}").ok
    assert kernel.value(f"type({variable}).__name__") == "Program"


@pytest.mark.parametrize("name", ["taken", "list", "class"])
def test_other_names_are_left_alone(kernel, name):
    kernel.run("taken = 3")
    cell = kernel.run(f"%%poly {name}\n{LAMP}")
    assert cell.ok
    assert "--as NAME" in cell.text
    kernel.run(f"%%poly {name}\nmachine")
    assert kernel.value("taken, list") == "3 <class 'list'>"


@pytest.mark.parametrize(
    ("expect", "body", "passes"),
    [
        ("PL3201", TURNSTILE, True),
        ("findings", TURNSTILE, True),
        ("CLEAN", TURNSTILE, False),
        ("PL3001", TURNSTILE, False),
        ("PL3201", FIXED, False),
        ("PL3201", TURNSTILE.replace("coins == 0 implies", ""), False),
        ("PL3201,PL3001", TURNSTILE.replace("coins == 0 implies", ""), True),
        ("PL1001", BROKEN, True),
    ],
)
def test_expect(kernel, expect, body, passes):
    cell = kernel.run(f"%%poly --quiet --expect {expect}\n{body}")
    assert cell.ok == passes
    assert (cell.outputs == []) if passes else "but the result is" in cell.text


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("--max-state 3", "did you mean `--max-states`?"),
        ("--max-states many", "--max-states must be a whole number above zero, not 'many'"),
        ("--expect GOOD", "--expect must be"),
        ("--view 3d", "--view must be one of"),
        ("--as 2x", "--as must be a Python variable name"),
        ("my-lamp", "is not a module name"),
        ("--save 'a.poly", "quotation"),
    ],
)
def test_a_bad_option_is_named(kernel, line, complaint):
    cell = kernel.run(f"%%poly {line}\n{LAMP}")
    assert not cell.ok
    assert complaint in cell.text
    assert "Traceback" not in cell.text


def test_views(kernel):
    pages = {v: kernel.run(f"%%poly --view {v}\n{TURNSTILE}").html for v in ("witness", "graph", "verdict", "text")}
    assert {view: ("<table" in page, "<img" in page, "FINDINGS" in page) for view, page in pages.items()} == {
        "witness": (True, False, True),
        "graph": (False, True, True),
        "verdict": (False, False, True),
        "text": (False, False, False),
    }


def test_a_fragment_is_answered_and_can_be_added(kernel):
    kernel.run(f"%%poly\n{TURNSTILE}")
    fragment = "action Empty()\non Empty { coins' = 0  mode' = Locked }"
    alone = kernel.run(f"%%poly\n{fragment}")
    assert "this belongs inside a machine" in alone.text
    assert "--into hello.Gate" in alone.text
    for _ in range(2):
        assert kernel.run(f"%%poly --into hello.Gate --expect CLEAN\n{fragment}").ok
    assert kernel.value("hello.report.transition_count") == "21"


def test_a_refused_fragment_is_not_kept(kernel):
    kernel.run(f"%%poly\n{FIXED}")
    cell = kernel.run("%%poly --into hello.Gate\n\ninvariant typo: cions < 4")
    assert "cell --into hello.Gate, line 3  PL1001" in cell.text
    assert kernel.run("%%poly --into hello.Gate --expect CLEAN\ninvariant few: coins < 4").ok


def test_a_cell_uses_another_cell_before_a_file(kernel, tmp_path):
    (tmp_path / "colours.poly").write_text("module colours enum Colour { Red, Green }")
    user = "%%poly paint\nuse colours machine M { state { c : colours.Colour = Red } action Set(to: colours.Colour) on Set { c' = to } }"  # noqa: E501
    assert "2 states" in kernel.run(user).text
    kernel.run("%%poly colours\nenum Colour { Red, Green, Blue }")
    assert kernel.value("paint.report.stale") == "True"
    assert "3 states" in kernel.run(user).text


def test_a_policy_waits_for_its_program_and_refuses_no_other_cell(kernel):
    assert "no program has the scope hello yet" in kernel.run(f"%%poly --expect INCONCLUSIVE\n{POLICY}").text
    assert kernel.run(f"%%poly lamp --expect CLEAN\n{LAMP}").ok
    kernel.run(f"%%poly\n{FIXED}")
    assert kernel.value("hello").startswith("<Program hello, quiet_hours_policy")


@pytest.mark.parametrize("policy_first", [False, True])
def test_a_policy_s_findings_show_on_running_either_cell(kernel, policy_first):
    text = (CASES / "policies" / "escalation-is-no-denial.poly").read_text(encoding="utf-8")
    program, policy = text[: text.index("policy money")], text[text.index("policy money") :]
    cells = [f"%%poly\n{program}", f"%%poly --view policy\n{policy}"][:: -1 if policy_first else 1]
    assert ("verdict: INCONCLUSIVE" if policy_first else "verdict: CLEAN") in kernel.run(cells[0]).text
    for cell in (cells[1], cells[0]):
        assert "PL6503 NEVER_VIOLATED  money.large" in kernel.run(cell).text
    assert kernel.run(f"%%poly --expect CLEAN\n{policy.replace('escalate', 'deny')}").ok
    assert kernel.run(f"%%poly --expect CLEAN\n{program}").ok


def test_save_writes_a_file_that_checks_and_loses_no_other(kernel, tmp_path):
    assert kernel.run(f"%%poly lamp --save lamp.poly\n{LAMP}").ok
    saved = (tmp_path / "lamp.poly").read_text()
    assert saved == f"module lamp\n{LAMP}\n"
    assert "verdict: CLEAN" in kernel.run("%poly check lamp.poly").text
    assert not kernel.run(f"%%poly other --save lamp.poly\n{LAMP}").ok
    assert not kernel.run("%%poly lamp --save lamp.poly\nmachine").ok
    assert os.listdir(tmp_path) == ["lamp.poly"]
    assert (tmp_path / "lamp.poly").read_text() == saved


@pytest.mark.parametrize("above", ["# A lamp\n", "\n// A lamp\n\n# of mine\n"])
def test_a_comment_above_the_magic_is_named_as_the_cause(kernel, above):
    cell = kernel.run(f"{above}%%poly lamp\n{LAMP}")
    assert not cell.ok
    assert "`%%poly` must be the cell's first line" in cell.text
    assert "Traceback" not in cell.text
    assert kernel.run(f'# Python\ntext = """\n{above}%%poly\n"""').ok


def test_commands(kernel, tmp_path):
    (tmp_path / "hello.poly").write_text(TURNSTILE)
    checked = kernel.run("%poly check hello.poly")
    assert (checked.text, "<img" in checked.html) == (TURNSTILE_REPORT, True)
    assert "<img" in kernel.run("%poly graph hello.poly --by mode").html
    assert "UNGUARDED_RETRY" in kernel.run("%poly explain PL4003").html
    assert "explain" in kernel.run("%poly --help").text
    assert not kernel.run("%poly check missing.poly").ok
    assert "UsageError" in kernel.run("%poly chekc").text
    assert "--expect" in kernel.run("%%poly?").reply["payload"][0]["data"]["text/plain"]


def test_load_replaces_only_a_cell_that_holds_nothing_else(kernel, tmp_path):
    (tmp_path / "hello.poly").write_text(TURNSTILE)
    [payload] = kernel.run("%poly load hello.poly").reply["payload"]
    assert (payload["text"], payload["replace"]) == (f"%%poly\n{TURNSTILE.rstrip()}", True)
    [payload] = kernel.run("x = 1\n%poly load hello.poly").reply["payload"]
    assert not payload["replace"]
    assert "did you mean `hello.poly`?" in kernel.run("%poly load helo.poly").text


def test_the_stop_button_gives_a_report_and_progress_leaves_nothing(kernel):
    presses = [kernel.manager.interrupt_kernel]
    cell = kernel.run(f"%%poly --timeout 100s\n{ENDLESS}", on_update=lambda: presses and presses.pop()())
    assert "/s, depth " in cell.updates[0]
    assert len(cell.outputs) == 1
    assert "PL3901" in cell.text
    assert "interrupt" in cell.text
    assert kernel.value("counters.report.verdict, counters.report.state_count > 0") == "INCONCLUSIVE True"


def test_a_search_that_outgrows_its_memory_leaves_the_kernel_alive(kernel):
    cell = kernel.run(f"%%poly --max-memory 40M --expect PL3901\n{ENDLESS}")
    assert cell.ok
    assert "memory" in cell.text
    assert len(cell.html) < 100_000
    assert kernel.run(f"%%poly --expect CLEAN\n{FIXED}").ok


def test_a_kernel_searches_an_unchanged_module_once(kernel):
    kernel.run(
        "import polynb\nfrom unittest import mock\nfrom polynb.engine.search import Search\n"
        "spy = mock.patch.object(Search, 'run', autospec=True, side_effect=Search.run)\nruns = spy.start()"
    )
    dial = "module dial\nmachine Dial { state { n : 0..11002 = 0 } action Up() on Up { n' = (n + 1) % 11003 } }"
    try:
        first = kernel.run(f"%%poly --save dial.poly\n{dial}")
        assert "CLEAN" in first.text
        assert "provisional" not in str(first.outputs)
        for again in (f"%%poly\n// moved\n{dial}", "%poly check dial.poly", "dial.check()"):
            assert "CLEAN" in kernel.run(again).text
        assert kernel.value("runs.call_count") == "1"
    finally:
        kernel.run("spy.stop()")
