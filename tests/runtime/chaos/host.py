"""What each `poly run --host` calls. It binds the model, and dispatches this process's share of the jobs."""

import json
import os
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import polynb
from tests.runtime.chaos import jobs
from tests.runtime.chaos.project import USAGE


def connect(runtime):
    plan, worker = json.loads(os.environ["CHAOS"]), int(os.environ["WORKER"])

    def model(question):
        with closing(HTTPConnection("127.0.0.1", plan["port"], timeout=question.timeout_ms / 1000)) as target:
            target.request("POST", "/judge", json.dumps({"worker": str(worker), "intent": None, "attempt": 1}))
            target.getresponse()
        return {"answer": True, "distribution": {True: 1.0}, "usage": USAGE}

    runtime.provide("small", model)
    threading.excepthook = lambda failure: (threading.__excepthook__(failure), os._exit(1))
    threading.Thread(target=call, args=(runtime, plan, worker), daemon=True).start()
    threading.Thread(target=end_with_parent, daemon=True).start()


def call(runtime, plan, worker):
    """Like a client, it sends again whatever it got no answer to, in this life or the last."""
    folder, allowed = Path(plan["folder"]), 0
    share = jobs.share_of(jobs.jobs_for(plan["effects"]), worker, plan["workers"])
    for job in share[len(jobs.answers_of(folder, worker)) :]:
        while job.number >= allowed and job.number >= (allowed := jobs.released(folder)):
            time.sleep(0.02)
        jobs.note_answer(folder, worker, job, send(runtime, job))


def send(runtime, job):
    while True:
        try:
            if job.machine == "Alarm":
                runtime.create(job.machine, id=job.instance)
            return runtime.dispatch(job.instance, job.action, job.data, action_id=job.action_id)
        except polynb.StoreError:
            time.sleep(0.1)


def end_with_parent():
    os.read(0, 1)
    os._exit(1)
