"""Keep a task's advice up to date in the background."""

import threading
from collections.abc import Mapping
from contextvars import copy_context
from dataclasses import replace

from propagule.engine.threads import thread_count, use_threads
from propagule.page.tasks import Task
from propagule.progress import logger, quietly


class Learner:
    """Holds the latest `advice`. The first is worked out at once, and the rest in a thread.

    Answers that come during a fit are taken together by the next one.
    """

    def __init__(self, task: Task, labels: Mapping[int, str], skipped: set[int]) -> None:
        self.advice = task.advise(labels, skipped)
        self._task = task
        self._waiting: tuple[Mapping[int, str], set[int]] | None = None
        self._lock, self._idle = threading.Lock(), threading.Event()
        self._idle.set()

    @property
    def busy(self) -> bool:
        """Whether the advice is behind the answers."""
        return not self._idle.is_set()

    def learn(self, labels: Mapping[int, str], skipped: set[int]) -> None:
        """Start learning from these, and return at once."""
        with self._lock:
            self._waiting = dict(labels), set(skipped)
            if not self.busy:
                self._idle.clear()
                threading.Thread(target=copy_context().run, args=[self._work], daemon=True).start()

    def wait(self) -> None:
        """Return when the advice has caught up."""
        self._idle.wait()

    def _work(self) -> None:
        while True:
            with self._lock:
                known, self._waiting = self._waiting, None
                if known is None:
                    self._idle.set()
                    return
            try:
                with quietly(), use_threads(max(thread_count() - 1, 1)):  # One core is left for the browser.
                    self.advice = self._task.advise(*known)
            except Exception as error:  # Labelling can go on without a model, and the next answer tries again.
                note = f"The model could not learn from the latest answers: {str(error) or type(error).__name__}"
                logger.warning(note)
                self.advice = replace(self.advice, result=None, doubts=[], note=note)
