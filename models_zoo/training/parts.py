"""Which labels the confirmed masks show to be one connected part, so that a proposal may lose any other."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from imaging.layers import Label, Layer
from imaging.masks import IGNORE, Mask
from imaging.meanings import MEANINGS
from imaging.truth import Unreviewed
from models_zoo.cleaning import parts_of
from models_zoo.networks.settings import Settings

# What lies apart from a label's largest part may be this share of it, as a slip of the brush is.
SLIP = 0.05
# A scan speaks for one part only if this share of its slices is wholly confirmed.
LEAST_CONFIRMED = 0.75
# A lesion is often single in the first few patients, and multiple in the next.
FEWEST_SCANS, FEWEST_SCANS_OF_A_FINDING = 5, 20
SCANS_PER_EXCEPTION = 50
# All the labels as one are counted under this key.
TOGETHER = 0


@dataclass
class PartCounts:
    """Counts, by label, the scans in which it is one part and those in which it is several."""

    layer: Layer
    single: Counter[int] = field(default_factory=Counter)
    several: Counter[int] = field(default_factory=Counter)

    def add(self, truth: Mask, unreviewed: Unreviewed) -> None:
        """A partly confirmed scan counts only against: where its parts stay apart even if all the rest joins them."""
        whole = np.array([(plane == IGNORE).mean() < 0.01 for plane in truth])
        groups = {value: [value] for value in self.layer.values}
        for key, group in (groups | {TOGETHER: self.layer.values} if len(groups) > 1 else groups).items():
            if not (region := np.isin(truth, group)).any():
                continue
            hidden = [index for index, values in unreviewed.items() if set(group) & set(values)]
            known = whole & ~np.isin(np.arange(len(truth)), hidden)
            if known.mean() >= LEAST_CONFIRMED and _is_single(region[known], region[known]):
                self.single[key] += 1
                continue
            possible = region | (truth == IGNORE)
            possible[hidden] |= truth[hidden] == 0
            self.several[key] += not _is_single(region, possible)

    def applied_to(self, settings: Settings) -> Settings:
        values = tuple(label.value for label in self.layer.labels if self._holds(label.value, _fewest(label)))
        joined = len(values) == len(self.layer.labels) and self._holds(TOGETHER, FEWEST_SCANS)
        return replace(settings, single_parts=values, joined=joined)

    def _holds(self, key: int, fewest: int) -> bool:
        return self.single[key] >= max(fewest, SCANS_PER_EXCEPTION * self.several[key])


def _fewest(label: Label) -> int:
    is_finding = label.role in MEANINGS and not MEANINGS[label.role].is_anatomy
    return FEWEST_SCANS_OF_A_FINDING if is_finding else FEWEST_SCANS


def _is_single(region: NDArray[np.bool_], joined_by: NDArray[np.bool_]) -> bool:
    if not region.any():
        return False
    box, parts = parts_of(joined_by)
    sizes = np.bincount(parts[region[box]])
    return bool(sizes.max() >= (1 - SLIP) * sizes.sum())
