"""Dividing a training's budget among its stages."""

import time
from collections.abc import Callable
from dataclasses import replace

from imaging.progress import Progress
from models_zoo.training.fitting import Budget

CHECKPOINT_SECONDS = 60


class Schedule:
    """Reports the progress about once a second, and calls `on_checkpoint` with the share done about once a minute.

    A training that is `resumed` at some share of its budget has only the rest.
    """

    def __init__(
        self,
        budget: Budget,
        tell: Progress,
        on_checkpoint: Callable[[float], None],
        spent_seconds: float = 0,
        resumed: float = 0,
    ) -> None:
        self.budget, self._tell, self._on_checkpoint, self._resumed = budget, tell, on_checkpoint, resumed
        self._start = self._told = self._saved = time.monotonic() - spent_seconds
        self._done = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def report(self, message: str, fraction: float = 0) -> None:
        if time.monotonic() - self._told >= 1 or self._told == self._start:
            self._tell(max(fraction, self._resumed), message)
            self._told = time.monotonic()

    def skip(self, share: float) -> None:
        self._done += share

    def stage(self, message: str, share: float) -> tuple[Budget, Callable[[float], None]]:
        """The budget of the next `share` of the training, and what to call at each of its steps."""
        done, self._done = self._done, self._done + share
        start = min(1, max(0, (self._resumed - done) / share))
        seconds_left = self.budget.seconds * (1 - self._resumed) - self.seconds
        left = Budget(seconds_left / (1 - max(done, self._resumed))) if self.budget.steps is None else self.budget

        def on_step(fraction: float) -> None:
            if time.monotonic() - self._saved >= CHECKPOINT_SECONDS:
                self._on_checkpoint(max(done + share * fraction, self._resumed))
                self._saved = time.monotonic()
            self.report(message, done + share * fraction)

        return replace(left * (share * (1 - start)), start=start), on_step
