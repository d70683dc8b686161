"""What each product is put through."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any, Protocol

from benchmarks.peers.strokes import Scribbled, scribbled_lesions
from benchmarks.stopwatch import shown
from imaging.layers import LESIONS
from imaging.masks import Mask
from imaging.metrics.overlap import dice
from models_zoo.example import Example
from models_zoo.prompts.gestures import Prompt

LESIONS_A_SCAN = 4


class Product(Protocol):
    def propose(self, example: Example) -> tuple[float, Mask]: ...

    def scribble(self, example: Example, strokes: Sequence[Prompt]) -> Iterator[tuple[float, Mask]]: ...


def try_out(product: Product, warm_up: Example, examples: Sequence[Example]) -> dict[str, Any]:
    """The first proposal and the first strokes, which load models and libraries, are on a scan that does not count."""
    product.propose(warm_up)
    list(product.scribble(warm_up, _lesions_of(warm_up)[0].strokes))
    return shown(_proposals(product, examples)) | shown(_scribbles(product, examples))


def _proposals(product: Product, examples: Sequence[Example]) -> dict[str, Any]:
    seconds, dices = {}, {}
    for example in examples:
        seconds[example.name], mask = product.propose(example)
        dices[example.name] = dice(mask, _truth_of(example))
    return {
        "proposal_seconds": fmean(seconds.values()),
        "proposal_dice": fmean(dices.values()),
        "proposal_seconds_by_case": seconds,
        "proposal_dice_by_case": dices,
    }


def _scribbles(product: Product, examples: Sequence[Example]) -> dict[str, Any]:
    seconds, dices = [], []
    for example in examples:
        for lesion in _lesions_of(example):
            answers = list(product.scribble(example, lesion.strokes))
            seconds += [took for took, _ in answers]
            dices.append([dice(mask, lesion.truth) for _, mask in answers])
    return {
        "scribble_ms": 1000 * median(seconds),
        "slowest_scribble_ms": 1000 * max(seconds),
        "dice_by_stroke": [fmean(after) for after in zip(*dices, strict=True)],
        "scribbled_lesions": len(dices),
    }


def _lesions_of(example: Example) -> list[Scribbled]:
    return scribbled_lesions(_truth_of(example), example.volume().grid.spacing_mm[1:], LESIONS_A_SCAN)


def _truth_of(example: Example) -> Mask:
    truth = example.truth(LESIONS)
    assert truth is not None
    return truth
