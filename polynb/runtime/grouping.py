"""Commits the steps of threads that wait at the same time as one transaction, so that they share one disk sync.

The first to arrive leads: it runs each waiting job in order of arrival and commits. Nobody is answered before that.
If the group fails, nothing of it is committed, and its halves are tried apart until a failure has one owner.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager

from polynb.runtime.errors import StoreError
from polynb.runtime.events import Body
from polynb.runtime.runs import Work

LARGEST_GROUP = 64


class _Job:
    def __init__(self, do: Callable[[Work], Body]) -> None:
        self.do = do
        self.answer: Body | Exception | None = None


class Grouping:
    def __init__(self, commit: Callable[[], AbstractContextManager[Work]]) -> None:
        self._commit = commit
        self._change = threading.Condition()
        self._waiting = deque[_Job]()
        self._led = False

    def run(self, do: Callable[[Work], Body]) -> Body:
        """`do` may run in another thread, and more than once, so it must change nothing but its transaction."""
        # Ctrl-C strikes only the main thread, and at any moment. It would leave those whom it led without an answer.
        if threading.current_thread() is threading.main_thread():
            with self._commit() as work:
                return do(work)
        job = _Job(do)
        self._waiting.append(job)
        while job.answer is None:
            if self._take_lead(job):
                self._lead()
        if isinstance(job.answer, Exception):
            raise job.answer
        return job.answer

    def _take_lead(self, job: _Job) -> bool:
        """False if another leader answers the job first."""
        with self._change:
            self._change.wait_for(lambda: job.answer is not None or not self._led)
            if job.answer is not None:
                return False
            self._led = True
            return True

    def _lead(self) -> None:
        group = [self._waiting.popleft() for _ in range(min(len(self._waiting), LARGEST_GROUP))]
        try:
            self._settle(group)
        finally:
            for job in group:
                if job.answer is None:
                    job.answer = StoreError("the thread that was committing this step was stopped")
            with self._change:
                self._led = False
                self._change.notify_all()

    def _settle(self, group: list[_Job]) -> None:
        work = None
        try:
            with self._commit() as work:
                answers = [job.do(work) for job in group]
        except Exception as error:
            # A store that could not even be locked would fail each of them alike.
            if len(group) == 1 or work is None or work.committed:
                for job in group:
                    job.answer = error
                return
        else:
            for job, answer in zip(group, answers, strict=True):
                job.answer = answer
            return
        self._settle(group[: len(group) // 2])
        self._settle(group[len(group) // 2 :])
