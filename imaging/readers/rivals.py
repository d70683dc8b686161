"""Telling two opinions of one layer, which must not be united, from files that each hold a part of it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from imaging.readers.evidence import upwards
from imaging.readers.names import COPY_MARK, stem
from imaging.readers.vocabulary import (
    CHEST_WORDS,
    FILE_WORDS,
    LESION_WORDS,
    among,
    case_words,
    without_attempts,
    words_of,
)

# Two lesions may touch, but do not share more than this of the smaller one.
MOST_SHARED = 0.25


@dataclass(frozen=True)
class Drawing:
    """What one file gives a layer: the keys of its segments, and each drawn label's voxels, sorted."""

    path: PurePosixPath
    segments: frozenset[str]
    voxels: Mapping[int, NDArray[np.int32]]


@dataclass(frozen=True)
class _Naming:
    """Of reader2/case7_nodule_3: nodule is `shown`, 3 an `ordinal`, and reader and 2 are `makers`."""

    shown: set[str]
    ordinals: list[str]
    makers: list[str]


def are_rivals(one: Drawing, other: Drawing, label_words: Collection[str]) -> bool:
    """Whether they differ, and neither their names nor their voxels say that they show different things."""
    labels = one.voxels.keys() & other.voxels.keys()
    if len(labels) == len(one.voxels) == len(other.voxels) and all(
        np.array_equal(one.voxels[label], other.voxels[label]) for label in labels
    ):
        return False
    first, second = _naming(one.path, other.path, label_words), _naming(other.path, one.path, label_words)
    coincide = any(_coincide(one.voxels[label], other.voxels[label]) for label in labels)
    # A lesion, a nodule and a tumour may be one thing.
    if any(not among(word, LESION_WORDS) for word in first.shown ^ second.shown):
        return coincide and first.makers != second.makers
    if coincide or first.makers != second.makers:
        return True
    if (first.shown, first.ordinals) != (second.shown, second.ordinals):
        return False
    if not (one.voxels and other.voxels):
        return True
    is_named = not all(key.isdigit() for key in one.segments | other.segments)
    return stem(one.path) == stem(other.path) and not (is_named and one.segments.isdisjoint(other.segments))


def _naming(path: PurePosixPath, other: PurePosixPath, label_words: Collection[str]) -> _Naming:
    """Folders that both lie in say nothing about the difference between them."""
    naming = _Naming(set(), [], [])
    for name in (stem(part) for part in upwards(path) if not other.is_relative_to(part)):
        words = [word for word in words_of(name) if not among(word, FILE_WORDS)]
        plain = COPY_MARK.sub("", name)
        told = without_attempts(words_of(plain))
        naming.makers.extend(_less(words, told))
        for word in _less(told, case_words(plain, label_words, numbered_structures=True)):
            if word.isdigit() or len(word) == 1:
                naming.ordinals.append(word)
            elif not among(word, CHEST_WORDS):
                naming.shown.add(word)
    return naming


def _less(words: Collection[str], taken: Collection[str]) -> list[str]:
    return sorted((Counter(words) - Counter(taken)).elements())


def _coincide(one: NDArray[np.int32], other: NDArray[np.int32]) -> bool:
    return len(np.intersect1d(one, other, assume_unique=True)) > MOST_SHARED * min(len(one), len(other))
