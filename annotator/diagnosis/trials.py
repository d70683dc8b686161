"""What cross-validating and testing found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from active_learning.diagnosis.choices import ClassifierRecipe
from annotator.diagnosis.cohort import Cohort
from imaging.metrics.classification import risk_measures


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe's probabilities for the slices of each scan of a cohort, none of whose patients it had seen."""

    recipe: ClassifierRecipe
    cohort: Cohort
    by_slice: list[NDArray]

    @cached_property
    def probabilities(self) -> NDArray:
        return np.array([slices.mean(axis=0) for slices in self.by_slice])

    @property
    def risks(self) -> NDArray:
        return self.probabilities[:, self.cohort.positive].sum(axis=1)

    @property
    def diseased(self) -> NDArray[np.bool_]:
        return np.isin(self.cohort.labels, self.cohort.positive)

    @cached_property
    def measures(self) -> dict[str, float]:
        return risk_measures(self.cohort.labels, self.probabilities, self.cohort.positive)

    @property
    def auc(self) -> float:
        return self.measures["AUC"]
