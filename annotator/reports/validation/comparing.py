"""Measuring a source of masks against the reference, scan by scan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.reports.validation.cases import Case, cases_of, choose_split
from annotator.reports.validation.measuring import Answer, Reference, measure
from annotator.reports.validation.results import LayerResult, ScanResult, ShownSlice
from annotator.reports.validation.sources import Source, had_help
from imaging.layers import LESIONS, LUNGS, Layer
from imaging.masks import IGNORE, Mask, pack_slice
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress
from models_zoo.classical import propose


@dataclass(frozen=True)
class Comparison:
    """Each layer is measured on the first of the `splits` in which it has any reference."""

    source: Source
    references: QuerySet[Reading]
    reference_name: str
    splits: Sequence[str]


def compare(comparison: Comparison, layers: Sequence[Layer], progress: Progress) -> list[LayerResult]:
    """A result for each layer that has anything to compare. One scan at a time is held in memory."""
    results, work = [], defaultdict(list)
    for layer in layers:
        cases = comparison.source.covered(cases_of(comparison.references, layer.name), layer)
        split, cases = choose_split(cases, comparison.splits)
        results.append(LayerResult(layer, comparison.source.origin(layer), comparison.reference_name, split))
        for case in cases:
            work[case].append(results[-1])
    for done, (case, wanted) in enumerate(work.items()):
        progress(done / len(work), f"Measuring scan {done + 1} of {len(work)}")
        reading = case.reading()
        with_baseline = [r.layer for r in wanted if r.layer.name in (LUNGS, LESIONS) or r.origin.is_classical]
        classical = propose(reading.scan.volume(), with_baseline)
        for result in wanted:
            if scan := compare_scan(comparison.source, case, reading, result, classical.get(result.layer.name)):
                result.scans.append(scan)
    return [result for result in results if result.scans]


def compare_scan(
    source: Source, case: Case, reading: Reading, result: LayerResult, classical: Mask | None
) -> ScanResult | None:
    """None if no voxel is known in both masks."""
    scan, layer = reading.scan, result.layer
    truth = read_truth(reading, layer.name)
    if truth is None:
        return None
    if result.origin.is_classical and classical is not None:
        answer, classical = Answer(classical), None
    else:
        answer = source.answer(scan, layer)
    truth[answer.mask == IGNORE] = IGNORE
    if truth.min() == IGNORE:
        return None
    reference = Reference(truth, layer, scan.grid, scan.measured)
    slices = list(map(Overlap.of, answer.mask, truth))
    index = max(
        range(len(slices)), key=lambda at: (slices[at].wrong, slices[at].true_positive, slices[at].true_negative)
    )
    baseline_slice = None if classical is None else pack_slice(classical[index])
    return ScanResult(
        case,
        assisted=had_help(reading, layer) or source.was_assisted(scan, layer),
        reviewed=reference.reviewed,
        whole=reference.is_whole,
        masks=measure(answer, reference),
        baseline=None if classical is None else measure(Answer(classical), reference),
        shown=ShownSlice(index, pack_slice(answer.mask[index]), pack_slice(truth[index]), baseline_slice),
    )
