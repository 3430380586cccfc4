import json
import subprocess
import sys

import pytest

import polynb
from polynb import Program, Verdict
from polynb.program.limits import options_from
from tests.support.turnstile import EXAMPLES, FIXED, TURNSTILE, TURNSTILE_REPORT, counters


def test_the_turnstile():
    program = Program.from_source(TURNSTILE, name="hello.poly")
    report = program.check()
    assert program.report is report
    assert (report.verdict, report.state_count, str(report)) == (Verdict.FINDINGS, 7, TURNSTILE_REPORT)
    [finding] = report.findings
    assert (finding.code, finding.code.name, finding.machine, finding.line) == ("PL3201", "DEADLOCK", "Gate", 5)
    assert [step.action for step in finding.witness] == ["Coin", "Coin", "Coin", "Push"]
    assert finding.witness[-1].post == {"mode": "Locked", "coins": 3}
    finding.witness[-1].post.clear()
    assert str(report) == TURNSTILE_REPORT


def test_the_fixed_turnstile():
    report = Program.from_source(FIXED).report
    assert (report.verdict, report.findings, report.state_count, report.transition_count) == ("CLEAN", (), 7, 21)


def test_the_json_report(snapshot):
    assert json.loads(Program.from_source(TURNSTILE, name="hello.poly").check().to_json()) == snapshot


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.poly")), ids=lambda path: path.stem)
def test_an_example_has_the_verdict_of_its_first_line(path, snapshot, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    report = Program.from_path(path.name).check()
    first_line = path.read_text().partition("\n")[0]
    assert first_line.startswith(f"// {report.verdict}:")
    assert all(finding.code in first_line for finding in report.findings)
    assert str(report) == snapshot


def test_a_limit_is_never_clean():
    report = Program.from_source(counters(99)).check(max_states=100)
    assert (report.verdict, [each.code for each in report.diagnostics]) == (Verdict.INCONCLUSIVE, ["PL3901"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_states", value) for value in (0, -1, 1.5, True, "lots", [], -(10**400))),
        *(("timeout", value) for value in (0, float("nan"), "30 years", "")),
        *(("max_memory", value) for value in ("2X", "-1G", False)),
        ("reference", "none"),
        ("sample", 0),
        ("representatives", "1,5"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_limit_is_refused_by_name_and_value(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be") as refusal:
        Program.from_source(TURNSTILE).check(**{name: value})
    assert str(refusal.value).endswith(f"not {value!r}")


def test_limits_as_people_write_them():
    assert [options_from(timeout=t).timeout_seconds for t in (2, "30s", "1.5m", "250ms")] == [2, 30, 90, 0.25]
    assert {options_from(max_memory=m).max_memory_bytes for m in (2**31, "2G", "2 GiB", "2048mb")} == {2**31}
    assert {options_from(max_states=n).max_states for n in (1e6, "1,000,000", "1_000_000", "1M")} == {10**6}


def test_bad_sources_are_refused_at_the_door(tmp_path):
    with pytest.raises(TypeError, match="text must be a str, not b'module"):
        Program.from_source(b"module m")
    with pytest.raises(TypeError, match="from_source"):
        Program("module m")
    with pytest.raises(FileNotFoundError, match=r"gone\.poly"):
        Program.from_path(tmp_path / "gone.poly")


def test_a_graph_needs_a_machine_its_fields_and_no_errors():
    program = Program.from_source(TURNSTILE)
    assert program.graph().to_dot() == program.graph("hello.Gate").to_dot()
    with pytest.raises(ValueError, match="machine must be one of Gate, not 'Gaet'"):
        program.graph("Gaet")
    with pytest.raises(ValueError, match="by must be one of mode, coins, not 'coin'"):
        program.graph("Gate", by=["coin"])
    with pytest.raises(ValueError, match="no machine"):
        Program.from_source("module types enum A { B }").graph()
    with pytest.raises(ValueError, match="PL0001"):
        Program.from_source("module").graph()


def test_a_graph_of_a_large_stopped_search_stops_there_too():
    program = Program.from_source(counters(9999, "abc"))
    found = program.check(max_memory="60M").state_count
    assert f"of {found:,} states found before the search stopped" in str(program.graph())


def test_importing_polynb_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import polynb; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names] == ["polynb"]
    assert {"Program", "Report", "Verdict", "load"} <= set(polynb.__all__)
    documented = (EXAMPLES.parent / "docs/api.md").read_text()
    assert all(getattr(polynb, name).__name__ == name and f"`{name}" in documented for name in polynb.__all__)


def test_the_documented_examples_run(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    names = {}
    for example in (EXAMPLES.parent / "docs/api.md").read_text().split("```python\n")[1:]:
        exec(example.split("```")[0], names)
    assert names["svg"].startswith("<svg")
