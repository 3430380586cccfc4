"""Starts the server and the workers, upsets them in turn, and gathers the evidence."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

import psycopg

from tests.runtime.chaos import jobs
from tests.runtime.chaos.checks import Evidence
from tests.runtime.chaos.project import PRICE, Project
from tests.runtime.chaos.target import Target
from tests.support.known_answers import ROOT

_PATIENCE_SECONDS = 180  # with no progress at all
_AFFORDED = 0.6  # of the model calls


class Sizes(NamedTuple):
    effects: int = 10_000
    workers: int = 4
    kills: int = 20
    restarts: int = 4
    lease: int = 5  # seconds
    seed: int = 0


class Worker:
    """One `poly run`, through all its lives."""

    def __init__(self, number, folder, command, environment):
        self.name, self.log, self._command = str(number), folder / f"log-{number}", command
        self._environment, self._lives = os.environ | environment | {"WORKER": self.name}, 0

    def start(self):
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(self._command, cwd=ROOT, env=self._environment, **streams)
        self._lives += 1

    def is_ready(self):
        return self.log.read_text().count("poly: running ") == self._lives

    def kill(self):
        with self.process:
            self.process.kill()


class Run:
    def __init__(self, folder, server, sizes):
        self._folder, self._server, self._sizes = folder, server, sizes
        self._address, self._dice = server.fresh_store(), random.Random(sizes.seed)
        self._jobs, self._workers = jobs.jobs_for(sizes.effects), []
        self._shares = [jobs.share_of(self._jobs, number, sizes.workers) for number in range(sizes.workers)]
        self._cap = PRICE * max(1, int(_AFFORDED * sum(job.action == "Ask" for job in self._jobs)))
        self._doomed, self._caught, self._killed = {}, threading.Event(), threading.Event()
        self._upsets = []

    def evidence(self):
        with Target(self._answer) as target, ExitStack() as undo:
            self._target = target
            project = Project(self._folder, target.url, cap=self._cap, lease_seconds=self._sizes.lease)
            with project.load(self._address) as runtime:
                for desk in jobs.desks():
                    runtime.create("Desk", id=desk)
            self._watcher = self._connect()
            undo.callback(lambda: self._watcher.close())
            self._start_workers(project, undo)
            began = time.monotonic()
            self._work()
            seconds = time.monotonic() - began
            for worker in self._workers:
                worker.process.send_signal(signal.SIGTERM)
            exits = [worker.process.wait(_PATIENCE_SECONDS) for worker in self._workers]
        with closing(self._connect()) as store:
            events = store.execute("SELECT run, kind, body FROM poly_events ORDER BY position").fetchall()
            return Evidence(
                jobs=self._jobs,
                cap=self._cap,
                answers=[each for worker in self._workers for each in jobs.answers_of(self._folder, worker.name)],
                calls=target.calls,
                events=[(run, kind, json.loads(body)) for run, kind, body in events],
                states={id_: json.loads(state) for id_, state in store.execute("SELECT id, state FROM poly_runs")},
                accounts=store.execute("SELECT spent, reserved, overrun FROM poly_accounts").fetchall(),
                audits=project.audits(self._address),
                exits=exits,
                upsets=self._upsets,
                seconds=seconds,
            )

    def _connect(self):
        return psycopg.connect(self._address, autocommit=True)

    def _start_workers(self, project, undo):
        jobs.release(self._folder, 0)
        plan = self._sizes._asdict() | {"folder": str(self._folder), "port": self._target.server_port}
        command = [sys.executable, "-m", "polynb", "run", "--project", project.root, "--db", self._address]
        command += ["--host", "host.py:connect", "--report-every", "5s"]
        for number in range(self._sizes.workers):
            worker = Worker(number, self._folder, command, project.environment | {"CHAOS": json.dumps(plan)})
            worker.start()
            undo.callback(worker.kill)
            self._workers.append(worker)
        self._until(lambda: all(worker.is_ready() for worker in self._workers))

    def _work(self):
        """The jobs are released in stages, and each upset falls while a stage's work is under way."""
        kills, restarts = (self._kill_in_a_call, self._kill), (self._crash_server, self._restart_server)
        upsets = [kills[turn % 2] for turn in range(self._sizes.kills)]
        upsets += [restarts[turn % 2] for turn in range(self._sizes.restarts)]
        self._dice.shuffle(upsets)
        sends = sum(map(len, self._shares))
        for stage, upset in enumerate(upsets):
            jobs.release(self._folder, len(self._jobs) * (stage + 1) // (len(upsets) + 1))
            upset(lambda stage=stage: self._progress() >= sends * (stage + 0.25) / (len(upsets) + 1))
        jobs.release(self._folder, len(self._jobs))
        self._until(lambda: self._progress() == sends)

    def _progress(self):
        """The jobs that were acknowledged, less the work that they have left waiting."""
        answered = jobs.count_answers(self._folder)
        waiting = "SELECT (SELECT count(*) FROM poly_intents) + (SELECT count(*) FROM poly_timers)"
        return answered - self._watcher.execute(waiting).fetchone()[0]

    def _until(self, condition):
        heard = (len(self._target.calls), time.monotonic())
        while not condition():
            for worker in self._workers:
                assert worker.process.poll() is None, f"a worker ended by itself:\n{worker.log.read_text()[-3000:]}"
            heard = heard if len(self._target.calls) == heard[0] else (len(self._target.calls), time.monotonic())
            assert time.monotonic() - heard[1] < _PATIENCE_SECONDS, f"the work has stalled; see {self._folder}"
            time.sleep(0.05)

    def _answer(self, call):
        if self._doomed.pop(call.kind, None):
            self._caller = self._workers[int(call.worker)]
            self._caught.set()
            self._killed.wait(_PATIENCE_SECONDS)
        time.sleep(0.01)
        # The target has acted, and its answer leaves that unclear.
        return 503 if call.intent and call.intent.endswith("0") and call.attempt == 1 else 200

    def _kill(self, is_time):
        self._until(is_time)
        self._replace(self._dice.choice(self._workers), "kill")

    def _kill_in_a_call(self, is_time):
        """The target has the call, and the worker will never know."""
        self._caught.clear()
        self._killed.clear()
        kind = ("ring", "pay")[self._upsets.count("kill in a call") % 2]
        self._doomed[kind] = True
        self._until(self._caught.is_set)
        self._replace(self._caller, "kill in a call")
        self._until(is_time)

    def _replace(self, worker, upset):
        worker.kill()
        self._killed.set()
        self._upsets.append(upset)
        worker.start()
        self._until(worker.is_ready)

    def _restart_server(self, is_time, mode="fast"):
        self._until(is_time)
        self._watcher.close()
        self._server.restart(mode)
        self._watcher = self._connect()
        self._upsets.append(f"{mode} restart")

    def _crash_server(self, is_time):
        self._restart_server(is_time, "immediate")
