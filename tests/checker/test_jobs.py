"""With several jobs a check says just what it says with one, whatever happens to the work beside it."""

import os
import pickle
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from polynb import checker
from polynb.checker import agreement, budget, comparisons, refinement
from polynb.checker.memory import Memory
from polynb.checker.options import Options
from polynb.checker.parallel import beside, cores, crew, early, processes
from polynb.checker.parallel.desk import Desk
from polynb.checker.parallel.units import CompareStates
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Verdict
from polynb.encoding import translation
from polynb.engine import ir
from polynb.engine.search import Search
from polynb.program.limits import BadArgument, options_from
from tests.support.known_answers import CASES

DIALS = "module dials\n" + "".join(
    f"""machine {name} {{
  state {{ n: -{top}..{top} = 0 }}
  action Up()
  action Halve()
  on Up {{ require n < {top} else reject "top"  n' = n + 1 }}
  on Halve {{ n' = (0 - n) / 2 }}
}}
"""
    for name, top in [("Small", 20), ("Large", 90)]
)
KINDS = (
    "compose/copies-3",
    "compose/attached-children",
    "compose/overridden-state-deadlocks",
    "flow/through-a-child",
    "flow/through-a-message",
)


def compiled(*cases, text=DIALS):
    paths = [CASES / f"{case}.poly" for case in cases]
    sources = [Source(path.name, path.read_text(encoding="utf-8"), path.parent) for path in paths]
    return compile_sources(sources or [Source("dials.poly", text)])


def check(compilation, jobs, **options):
    return checker.check(compilation, Options(jobs=jobs, **options)).report


def helpers_alive():
    return [each for each in psutil.Process().children() if "parallel.worker" in " ".join(each.cmdline())]


@pytest.fixture(autouse=True)
def nothing_is_left():
    yield
    assert not helpers_alive()
    assert not [each for each in threading.enumerate() if each.name in ("poly helper", "poly search")]


@pytest.fixture
def helped(monkeypatch):
    """Small checks get helpers too, and leave them all the units while one lives. Gives the units that they did."""
    done, take, perform = [], crew.Crew._take, processes.Process.perform

    def leave(self, tasks, at):
        is_helped = any(each.is_alive() for each in self._threads) and threading.current_thread() not in self._threads
        return None if is_helped else take(self, tasks, at)

    monkeypatch.setattr(comparisons, "SLOW_TRANSITIONS", 1)
    monkeypatch.setattr(crew, "TRANSITIONS_A_HELPER", 1)
    monkeypatch.setattr(agreement, "TRANSITIONS_A_SHARE", 100)
    monkeypatch.setattr(crew.Crew, "_take", leave)
    monkeypatch.setattr(processes.Process, "perform", lambda its, unit: (perform(its, unit), done.append(unit))[0])
    return done


@pytest.fixture
def on_threads(helped, monkeypatch):
    """Helpers stay in this process, where they see a seeded fault. All that they are given and give is pickled."""

    def copied(value):
        return pickle.loads(pickle.dumps(value))

    def ask(self, unit):
        return copied(self.desk.perform(copied(unit)))

    monkeypatch.setattr(processes.Process, "start", lambda self: setattr(self, "desk", Desk(self._brief)))
    monkeypatch.setattr(processes.Process, "_ask", ask)
    return helped


def test_a_process_does_every_kind_of_unit_and_the_report_is_the_same(helped):
    program = compiled(*KINDS)
    assert check(program, 2) == check(program, 1)
    kinds = {"states" if isinstance(each, CompareStates) else (each.subject.kind, each.asks) for each in helped}
    whole = {(kind, asks) for kind in ("machine", "family", "configuration") for asks in ("check", "flow")}
    assert kinds == {"states", ("configuration", "graph"), *whole}
    assert any(each.subject.initial for each in helped)


@pytest.mark.parametrize("options", [{"symmetry": True}, {"max_states": 7}, {"representatives": 1}, {"sample": 3}])
def test_options_reach_the_helpers(on_threads, options):
    program = compiled("compose/stuck", "two-distinct-bodies")
    assert check(program, 3, **options) == check(program, 1, **options)


def test_the_helpers_compare_each_state_once(on_threads):
    counts = [each.instance.states for each in check(compiled(), 4).files[0].searches]
    shares = [each for each in on_threads if isinstance(each, CompareStates)]
    states = [(each.machine, state) for each in shares for state in each.states]
    assert len(shares) > 2 and len(states) == len(set(states)) == sum(counts)


def seed_a_fault(monkeypatch, where):
    judge = refinement.Refinement._state

    def disagree(self, packed, visit):
        if where(state := judge(self, packed, visit)):
            raise refinement.Mismatch(f"seeded at {state['n']}")
        return state

    monkeypatch.setattr(refinement.Refinement, "_state", disagree)


def test_the_first_disagreement_is_named_though_a_helper_meets_a_later_one_first(on_threads, monkeypatch):
    seed_a_fault(monkeypatch, lambda state: state["n"] > 4)
    report = check(compiled(), 3)
    assert report == check(compiled(), 1)
    assert [entry.message[-11:] for entry in report.files[0].in_order()] == ["seeded at 5"] * 2


def test_a_disagreement_that_only_a_helper_met_still_refuses(on_threads, monkeypatch):
    seed_a_fault(monkeypatch, lambda state: state["n"] == 60 and threading.current_thread().name == "poly helper")
    small, large = check(compiled(), 2).files[0].searches
    assert (small.verdict, large.verdict) == (Verdict.CLEAN, Verdict.REFUSED)


def test_a_process_does_not_vouch_for_native_code_that_it_did_not_make(helped, monkeypatch):
    monkeypatch.setitem(translation._OPERATORS, "/", lambda left, right: ir.quotient(left + 100, right) - 50)
    monkeypatch.setattr(agreement, "require_same", lambda *_: None)  # only the comparison of steps can tell
    report = check(compiled(), 2)
    assert report.verdict is Verdict.REFUSED and report == check(compiled(), 1)


def test_the_work_of_a_process_that_is_killed_is_done_again(helped, monkeypatch):
    perform, compared, states = processes.Process.perform, [], refinement.Refinement.states

    def die(self, unit):
        if isinstance(unit, CompareStates):
            os.kill(self._child.pid, signal.SIGKILL)
        return perform(self, unit)

    expected = check(compiled(), 1)
    monkeypatch.setattr(processes.Process, "perform", die)
    monkeypatch.setattr(
        refinement.Refinement, "states", lambda its, given: states(its, given) or compared.extend(given)
    )
    assert check(compiled(), 2) == expected
    assert len(compared) == sum(each.instance.states for each in expected.files[0].searches)


def refusing(error):
    def refuse(*_, **__):
        raise error

    return refuse


@pytest.mark.parametrize(
    "lack",
    [
        (subprocess, "Popen", refusing(PermissionError())),
        (sys, "executable", "/no/such/python"),
        (sys, "executable", ""),
        (processes, "_START", "print('no pickle')"),
        (threading.Thread, "start", refusing(RuntimeError("can't start new thread"))),
    ],
)
def test_it_works_where_nothing_can_be_started(helped, monkeypatch, lack):
    expected = check(compiled(), 1)
    monkeypatch.setattr(beside, "LONG_SEARCH_SECONDS", 0)
    monkeypatch.setattr(*lack)
    assert check(compiled(), 2) == expected and not helped


def test_a_small_check_starts_nothing(monkeypatch):
    monkeypatch.setattr(beside, "LONG_SEARCH_SECONDS", 60)  # a busy machine makes any search long
    monkeypatch.setattr(threading.Thread, "start", refusing(AssertionError()))
    assert check(compiled("compose/copies-3"), 8).verdict is Verdict.CLEAN


@pytest.mark.parametrize("cases", [(), ("compose/attached-children",), KINDS[2:3], KINDS[4:]])
@pytest.mark.parametrize("why", ["interrupt", "time limit"])
def test_a_comparison_that_was_put_off_and_never_made_is_named(monkeypatch, cases, why):
    monkeypatch.setattr(comparisons, "SLOW_TRANSITIONS", 1)
    program, memory, provisional, announce = compiled(*cases), Memory(), [], budget.Budget.announce

    def stop(self, verdict, progress):
        announce(self, verdict, progress)
        signal.raise_signal(signal.SIGINT) if why == "interrupt" else setattr(self, "_deadline", 0)

    with monkeypatch.context() as patch:
        patch.setattr(budget.Budget, "announce", stop)
        stopped = check(program, 2, memory=memory, timeout_seconds=600, progress=provisional.append)
    whole, [file] = check(program, 1), stopped.files
    assert provisional[-1].provisional is whole.verdict
    assert stopped.verdict is Verdict.worst([whole.verdict, Verdict.INCONCLUSIVE])
    for search in file.searches:
        assert search.verdict is not Verdict.CLEAN and search.instance.compared == 0
        assert not search.flow or search.flow.compared == 0
        assert any(each.subject == search.name and why in each.reason for each in file.not_run)
    monkeypatch.setattr(crew.Crew, "_finish", refusing(LookupError()))
    with pytest.raises(LookupError):  # since none was remembered as made
        check(program, 2, memory=memory, timeout_seconds=600)


def test_what_helpers_confirmed_is_not_compared_again(on_threads):
    memory = Memory()
    first = check(compiled(), 2, memory=memory)
    assert on_threads
    on_threads.clear()
    assert check(compiled(), 3, memory=memory) == first and not on_threads


@pytest.fixture
def taken(monkeypatch):
    """Each search counts as long, and the next ones start at once. Gives those that were made early and taken."""
    searches, run, take_over = [], Search.run, Search.take_over
    monkeypatch.setattr(beside, "LONG_SEARCH_SECONDS", 0)
    monkeypatch.setattr(Search, "run", lambda self, tick: (run(self, tick), tick())[0])
    monkeypatch.setattr(Search, "take_over", lambda self, twin: searches.append(twin) or take_over(self, twin))
    monkeypatch.setattr(agreement, "MOST_TRANSITIONS_REPEATED", 0)
    monkeypatch.setattr(refinement, "SAMPLE_SIZE", 50)
    monkeypatch.setattr("polynb.checker.together.agreement.SAMPLE_SIZE", 50)
    monkeypatch.setattr(cores, "BYTES_A_JOB", 1)
    return searches


@pytest.mark.parametrize("options", [{}, {"symmetry": True, "max_states": 9}])
def test_each_search_but_the_first_is_foreseen_and_the_report_is_the_same(taken, monkeypatch, options):
    program = compiled("compose/stuck", "flow/through-a-child", "flow/through-a-message", "effects/path-count-fails")
    asked, explore = [], budget.Budget.explore
    monkeypatch.setattr(budget.Budget, "explore", lambda *a, **k: asked.append(a[2:]) or explore(*a, **k))
    expected, count = check(program, 1, **options), len(asked)
    assert not taken and any("searching for" in "".join(each) for each in asked)
    assert check(program, 64, **options) == expected
    assert len(taken) == count - 1


def test_a_wrong_forecast_is_not_taken(taken, monkeypatch):
    from polynb.checker.parallel.forecast import Forecast

    foresee = Forecast.__iter__

    def swapped(self):
        small, large = foresee(self)
        yield from (small, large._replace(system=small.system))

    monkeypatch.setattr(Forecast, "__iter__", swapped)
    assert check(compiled(), 2) == check(compiled(), 1) and not taken


def test_an_interrupt_keeps_what_an_awaited_search_had_found(taken, monkeypatch):
    run = Search.run

    def endless(self, tick):
        run(self, tick)
        while threading.current_thread().name == "poly search":
            self.complete = False
            tick()
            threading.Event().wait(0.005)

    def interrupt(progress):
        if (progress.subject, progress.activity) == ("Large", "searching") and progress.states > 90:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Search, "run", endless)
    monkeypatch.setattr(early, "_WAIT_SECONDS", 0.06)
    _, large = check(compiled(), 2, progress=interrupt).files[0].searches
    assert large.verdict is Verdict.INCONCLUSIVE and large.instance.states == taken[0].count > 90


def test_work_beside_ends_when_memory_gets_short(taken, helped, monkeypatch):
    monkeypatch.setattr(agreement, "MOST_TRANSITIONS_REPEATED", 10**6)
    expected, resident = check(compiled(), 1), []
    monkeypatch.setattr(beside, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(processes.Process, "resident_bytes", property(lambda _: resident.append(1) or 2**29))
    assert check(compiled(), 2, max_memory_bytes=2**29) == expected
    assert resident and not helped


def test_a_search_that_runs_out_of_memory_beside_other_work_is_made_again_alone(on_threads, monkeypatch):
    expected, run = check(compiled(), 1), Search.run

    def crowded_out(self, tick):
        if any(each.name == "poly helper" for each in threading.enumerate()):
            raise MemoryError
        run(self, tick)

    monkeypatch.setattr(beside, "LONG_SEARCH_SECONDS", 60)
    monkeypatch.setattr(Search, "run", crowded_out)
    assert check(compiled(), 2) == expected


def test_a_search_past_its_allowance_stops_at_the_same_state(taken):
    program = compiled(text=DIALS.replace("90", "90000"))
    report = check(program, 2, max_memory_bytes=50_000)
    assert report.verdict is Verdict.INCONCLUSIVE
    assert report == check(program, 1, max_memory_bytes=50_000)


def test_the_number_of_jobs(monkeypatch):
    assert (cores.jobs_for(None, 2**40), cores.jobs_for(6, 2**40), cores.jobs_for(6, 2**29)) == (1, 6, 2)
    monkeypatch.delenv("POLY_JOBS")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4, 6, 8}, raising=False)
    for quotas, jobs in ([], 5), ([7, 3], 3):
        monkeypatch.setattr(cores, "container_quotas", lambda quotas=quotas: quotas)
        assert cores.jobs_for(None, 2**40) == jobs


def test_there_is_one_job_under_a_limit_on_addresses(monkeypatch):
    monkeypatch.setattr("polynb.engine.memory._address_limits", lambda: iter([(2**40, 0)]))
    assert cores.jobs_for(6, 2**39) == 1


def test_the_quotas_of_both_kinds_of_control_group_are_read(tmp_path):
    files = {
        "memberships": "0::/pod/box\n3:cpu,cpuacct:/old\n2:cpuset:/other\n",
        "pod/box/cpu.max": "max 100000\n",
        "pod/cpu.max": "250000 100000\n",
        "cpu/old/cpu.cfs_quota_us": "50000\n",
        "cpu/old/cpu.cfs_period_us": "100000\n",
        "cpu/cpu.cfs_quota_us": "-1\n",
        "cpu/cpu.cfs_period_us": "100000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cores.container_quotas(tmp_path, tmp_path / "memberships")) == [3, 1]


@pytest.mark.parametrize("bad", ["0", "-2", "many", "1.5"])
def test_a_bad_number_is_refused_by_its_name(monkeypatch, bad):
    with pytest.raises(BadArgument) as flag:
        options_from(jobs=bad)
    monkeypatch.setenv("POLY_JOBS", bad)
    with pytest.raises(BadArgument) as variable:
        options_from()
    complaint = f"must be a whole number above zero, not {bad!r}"
    assert (flag.value.as_flag(), variable.value.as_flag()) == (f"--jobs {complaint}", f"POLY_JOBS {complaint}")
