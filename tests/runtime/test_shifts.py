"""How `poly run` stops, rides out a restart of its database, and reports its backlog."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest

import polynb
from polynb.cli import main
from polynb.commands.operating import shifts
from polynb.runtime.runtime import Runtime
from tests.runtime.chaos.project import Project
from tests.runtime.chaos.target import Target
from tests.support.postgres import PASSWORD
from tests.support.stores import sqlite_only
from tests.support.waiting import until

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@pytest.fixture(scope="module")
def admitted(tmp_path_factory):
    with Target() as target:
        yield Project(tmp_path_factory.mktemp("shifts"), target.url), target


@pytest.fixture
def site(admitted, monkeypatch):
    """The target holds each call until `answer` is set."""
    project, target = admitted
    site = SimpleNamespace(project=project, calls=[], answer=threading.Event(), out=io.StringIO(), err=io.StringIO())
    target.calls, target.answer = site.calls, lambda call: site.answer.wait(60) and 200
    for name, value in (project.environment | {"WORKER": "0"}).items():
        monkeypatch.setenv(name, value)
    before = {number: signal.signal(number, lambda *_: None) for number in SIGNALS}  # a stray one spares pytest
    yield site
    site.answer.set()
    for number, handler in before.items():
        signal.signal(number, handler)


def leave(site, address, *actions, **options):
    with site.project.load(address, **options) as runtime:
        runtime.create("Desk", id="d")
        for action in actions:
            runtime.dispatch("d", action)


def run(site, address, *flags, meanwhile):
    """The command has the main thread, as only that takes signals."""

    def beside():
        try:
            meanwhile()
        except BaseException:
            for number in SIGNALS:
                send(number)
            raise

    with ThreadPoolExecutor(1) as pool, redirect_stdout(site.out), redirect_stderr(site.err):
        done = pool.submit(beside)
        status = main(["run", "--project", str(site.project.root), "--db", address, *flags])
    done.result()
    return status


def send(number=signal.SIGTERM):
    os.kill(os.getpid(), number)


def said(site, words):
    until(lambda: words in site.err.getvalue())


def left_in(site, address):
    with site.project.load(address) as runtime:
        return runtime.state("d")["n"], sorted(each.why for each in runtime.run_until_idle(max_moves=0))


def verdicts(site, address):
    return [report.verdict for report in site.project.audits(address)]


@pytest.mark.parametrize(
    ("number", "flags", "status"),
    [(signal.SIGTERM, ["--workers", "1"], 0), (signal.SIGINT, ["--until-idle"], 2)],
    ids=["workers", "until-idle"],
)
def test_a_signal_lets_the_attempt_end_and_starts_no_other(site, address, number, flags, status):
    def meanwhile():
        until(lambda: site.calls)
        send(number)
        said(site, "stopping")
        site.answer.set()

    leave(site, address, "Ring", "Ring", "Ring")
    assert run(site, address, *flags, meanwhile=meanwhile) == status
    assert "backlog: 2 intents, queue age" in site.err.getvalue()
    assert verdicts(site, address) == ["CLEAN", "CLEAN"]
    steps, waiting = left_in(site, address)
    assert (len(site.calls), steps, len(waiting), "running" in waiting) == (1, 4, 2, False)


@pytest.mark.parametrize(
    "flags", [["--grace", "50ms"], ["--grace", "0", "--until-idle"]], ids=["workers", "until-idle"]
)
def test_an_attempt_that_outlasts_the_grace_is_given_up_and_the_journal_signed(site, address, flags):
    leave(site, address, "Ring")
    status = run(site, address, "--json", *flags, meanwhile=lambda: (until(lambda: site.calls), send()))
    assert (status, json.loads(site.out.getvalue()).get("givenUp")) == ((2, None) if "0" in flags else (0, 1))
    assert site.err.getvalue().count("attempts given up: 1") == 1
    assert verdicts(site, address) == ["CLEAN", "CLEAN"]
    assert left_in(site, address) == (1, ["running"])


@sqlite_only("it waits for no store, and a process costs a second")
def test_a_second_signal_ends_the_process_at_once(site, address):
    leave(site, address, "Ring")
    command = [sys.executable, "-m", "polynb", "run", "--project", site.project.root, "--db", address, "--grace", "1h"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            until(lambda: site.calls)
            process.terminate()
            assert any("a second signal" in line for line in process.stderr)
            process.terminate()
            assert (process.wait(30), process.stderr.read()) == (2, "poly: interrupted\n")
        finally:
            process.kill()
    assert left_in(site, address) == (1, ["running"])


@sqlite_only("the bound is the command's own, whatever holds the store up")
def test_a_store_that_never_answers_does_not_keep_it_from_ending(site, tmp_path, monkeypatch):
    monkeypatch.setattr(shifts, "SIGNING_SECONDS", 0.1)
    monkeypatch.setattr(Runtime, "_seal", lambda _: site.answer.wait(60))
    status = run(site, str(tmp_path / "s"), "--grace", "0", meanwhile=lambda: (said(site, "running"), send()))
    assert (status, "the store did not answer in time" in site.err.getvalue()) == (2, True)


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["text", "json"])
def test_it_reports_queue_age_and_timer_lag_as_it_goes_and_at_the_end(site, address, monkeypatch, flags):
    hour_ago = polynb.ManualClock(time.time_ns() // 10**6 - 3_600_000)
    leave(site, address, "Ask", clock=hour_ago)
    with site.project.load(address, clock=hour_ago) as runtime:
        runtime.dispatch(runtime.create("Alarm").id, "Set")
    monkeypatch.setattr("polynb.runtime.working._turn", lambda *_: 0)  # workers that do not keep up

    def meanwhile():
        until(lambda: site.err.getvalue().count("backlog") >= 2)
        send()

    assert run(site, address, "--report-every", "20ms", *flags, meanwhile=meanwhile) == 0
    lines = [line for line in site.err.getvalue().splitlines() if "backlog" in line]
    assert len(lines) >= 3
    if flags:
        for report in (each["backlog"] for each in map(json.loads, [*lines, site.out.getvalue()])):
            hours = [round(report[name] / 3_600_000, 1) for name in ("queueAgeMs", "timerLagMs")]
            assert (report["intents"], report["timers"], hours) == (1, 1, [1, 1])
    else:
        form = r"poly: backlog: 1 intent, queue age 3,6\d\d\.\d s; 1 timer, timer lag 3,[56]\d\d\.\d s"
        assert all(re.fullmatch(form, line) for line in lines), lines


def test_a_bad_time_is_bad_usage(capsys):
    for flag, value in [("--grace", "-1"), ("--grace", "soon"), ("--report-every", "0")]:
        assert main(["run", flag, value]) == 64
        assert f"{flag} must be a time" in capsys.readouterr().err


def test_it_rides_out_restarts_of_the_database_and_says_if_it_stops_in_one(site, private_postgres):
    address = private_postgres.fresh_store()

    def meanwhile():
        until(lambda: site.calls)
        private_postgres.stop("immediate")
        site.answer.set()  # the result has to wait for the store
        said(site, "will try again")
        private_postgres.start()
        said(site, "the store can be used again")
        until(lambda: "backlog: 0 intents" in site.err.getvalue())
        private_postgres.stop()
        send()

    leave(site, address, "Ring", "Ring")
    status = run(site, address, "--workers", "1", "--grace", "50ms", "--report-every", "50ms", meanwhile=meanwhile)
    log = site.err.getvalue()
    assert (status, "the next runtime signs the journal" in log) == (2, True)
    assert [each for each in ("Traceback", PASSWORD) if each in log] == []
    private_postgres.start()
    assert (len(site.calls), left_in(site, address)) == (2, (4, []))
    assert verdicts(site, address) == ["CLEAN", "CLEAN"]
