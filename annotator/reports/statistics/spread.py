"""A mean with its spread."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt
from typing import Self


@dataclass(frozen=True)
class Spread:
    """Held as sums, which a database can supply and which add up across groups."""

    count: int
    total: float
    squares: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        values = list(values)
        return cls(len(values), sum(values), sum(value**2 for value in values))

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def sd(self) -> float | None:
        """The sample standard deviation; one value has none."""
        if self.count < 2:
            return None
        return sqrt(max(0, self.squares - self.total * self.mean) / (self.count - 1))
