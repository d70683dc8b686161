"""Passing any number of scans through a bank of bounded size while a network trains on it."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from models_zoo.training.fitting import Budget
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank

# A training that is counted in steps must not depend on the clock, so it reads a scan every so many.
STEPS_A_SCAN = 20

Scan = TypeVar("Scan")
# Given a scan and the bytes that are its share of the bank: its slices, and whether reading it again would give others.
Reader = Callable[[Scan, int], tuple[ConfirmedSlices, bool] | None]


class SliceStream(Generic[Scan]):
    """Reads `examples` in turn. One that was pushed out of the bank, or gave a sample, gets another turn."""

    def __init__(self, examples: Sequence[Scan], read: Reader[Scan], most_bytes: int, rng: np.random.Generator) -> None:
        self.bank = SliceBank([], rng)
        self._examples, self._read, self._most_bytes = examples, read, most_bytes
        self._waiting = deque(range(len(examples)))
        self._held: dict[int, ConfirmedSlices] = {}
        self._turns = self._steps = 0
        self._began, self._reading_seconds = 0.0, 0.0

    def __bool__(self) -> bool:
        return bool(self._held)

    @property
    def unread(self) -> int:
        return max(0, len(self._examples) - self._turns)

    @property
    def unread_examples(self) -> Sequence[Scan]:
        return self._examples[self._turns :]

    @property
    def room(self) -> int:
        return self._most_bytes - sum(scan.nbytes for scan in self._held.values())

    def read_next(self) -> None:
        """The bank has it after the next `update`."""
        share = self.room // self.unread if self.unread else self._most_bytes // len(self._examples)
        position = self._waiting.popleft()
        self._turns += 1
        self._held.pop(position, None)
        if not (found := self._read(self._examples[position], share)):
            return
        slices, has_more = found
        while self._held and self.room <= 0:
            del self._held[oldest := next(iter(self._held))]
            if oldest not in self._waiting:
                self._waiting.append(oldest)
        self._held[position] = slices
        if has_more:
            self._waiting.append(position)

    def update(self) -> SliceBank:
        self.bank.hold(list(self._held.values()))
        return self.bank

    def after_step(self, budget: Budget, share: float, head_start: float = 0) -> None:
        """Read on for `share` of the time, and while some scans are unread for `head_start` of the budget besides."""
        self._steps += 1
        self._began = self._began or time.monotonic()
        spare_seconds = head_start * budget.seconds * bool(self.unread)
        if budget.steps is None:
            due = self._reading_seconds < share * (time.monotonic() - self._began) + spare_seconds
        else:
            due = self._steps % STEPS_A_SCAN == 0 or self._steps <= head_start * budget.steps * bool(self.unread)
        if due and self._waiting:
            began = time.monotonic()
            self.read_next()
            self.update()
            self._reading_seconds += time.monotonic() - began
