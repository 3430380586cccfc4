"""A search that is stopped, by memory, time or a person, ends INCONCLUSIVE with a report."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.command import json_report, poly
from tests.support.known_answers import POLY

WHEELS = 12
# 10**48 states of three words each, none of them wrong.
ENDLESS = f"""
module endless
service machine Lock {{
  state {{ wheel : map<0..{WHEELS - 1}, 0..9999> = [{", ".join("0" * WHEELS)}] }}
  action Turn(which: 0..{WHEELS - 1})
  on Turn(which) {{ wheel' = wheel with [which] = (wheel[which] + 1) % 10000 }}
  PROPERTY
}}
"""
LIVENESS = "liveness moves: wheel[0] == 1 leads to wheel[0] == 2 under fair { Turn(*) }"
MEGABYTE = 2**20

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")


def endless(folder, property_text=""):
    path = folder / "endless.poly"
    path.write_text(ENDLESS.replace("PROPERTY", property_text))
    return path


def assert_stopped(run):
    """Returns how many states were found."""
    top = json_report(run)
    assert (top["verdict"], run.returncode) == ("INCONCLUSIVE", 2), run.stdout[:2000]
    [machine] = top["report"]["machines"]
    assert {entry["code"] for entry in machine["diagnostics"]} == {"PL3901"}
    return machine.get("instance", {}).get("states", 0)


def limited_to(megabytes):
    return ["sh", "-c", f'ulimit -v {megabytes * 1024} && exec "$@"', "sh"]


@pytest.mark.parametrize("property_text", ["", LIVENESS], ids=["safety", "liveness"])
def test_search_stops_at_max_memory(tmp_path, property_text):
    run = poly("check", endless(tmp_path, property_text), "--json", "--max-memory", "200MB")
    assert 0 < assert_stopped(run) < 200 * MEGABYTE / 24


@linux_only
@pytest.mark.parametrize("megabytes", [300, 450, 600, 900])
def test_search_stops_under_an_address_space_limit(tmp_path, megabytes):
    assert_stopped(poly("check", endless(tmp_path), "--json", prefix=limited_to(megabytes)))


@linux_only
def test_search_stops_when_its_allowance_is_more_than_the_process_may_have(tmp_path):
    run = poly("check", endless(tmp_path), "--json", "--max-memory", "64GB", prefix=limited_to(700))
    assert assert_stopped(run) > 0


def test_search_stops_at_its_timeout(tmp_path):
    assert_stopped(poly("check", endless(tmp_path), "--json", "--timeout", "1"))


def test_interrupt_gives_a_report_of_what_was_covered(tmp_path):
    command = [*POLY, "check", endless(tmp_path), "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            # Only the search itself takes this much.
            while process.poll() is None and psutil.Process(process.pid).memory_info().rss < 220 * MEGABYTE:
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert assert_stopped(subprocess.CompletedProcess(command, process.returncode, output, errors)) > 0
    assert "interrupt" in output.lower()
