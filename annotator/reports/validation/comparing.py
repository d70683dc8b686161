"""Measuring a source of masks against the reference, scan by scan."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import example_of, load_reading
from annotator.iterations.in_use import pipeline_for, scans_seen
from annotator.projects.models import Project
from annotator.reports.validation.measuring import Answer, Reference, measure
from annotator.reports.validation.results import LayerResult, ScanResult, ShownSlice
from annotator.reports.validation.sources import Source, classical_proposers
from annotator.reports.validation.splits import choose_split
from annotator.scans.models import Scan
from imaging.masks import IGNORE, pack_slice
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress
from models_zoo.proposer import Prediction


def compare(
    project: Project,
    source: Source,
    references: QuerySet[ReadingLayer],
    reference_name: str,
    splits: Sequence[str],
    progress: Progress,
) -> list[LayerResult]:
    """Each layer's result, on the first of the `splits` that has a reference. One scan at a time is held in memory."""
    classical, results, work = classical_proposers(project), [], defaultdict(list)
    for layer in project.layers:
        origin, baseline = source.origin(layer), classical[layer.name]
        parts = list(references.filter(layer=layer.id).order_by("scan__name"))
        covered = source.covered(layer, {part.scan_id for part in parts})
        learned = set(scans_seen(origin.version).values_list("patient", flat=True)) if origin.version else set()
        split, parts, left_out = choose_split([part for part in parts if part.scan_id in covered], splits, learned)
        baseline_name = baseline.title if baseline.method and baseline != origin.proposer else ""
        results.append(LayerResult(layer, origin, reference_name, split, baseline_name, len(left_out)))
        for part in parts:
            work[part.scan_id].append((part, results[-1]))
    for done, wanted in enumerate(work.values()):
        progress(done / len(work), f"Measuring scan {done + 1} of {len(work)}")
        scan = load_reading(wanted[0][0].reading_id).scan
        answers = source.answers(scan, [result.layer for _, result in wanted])
        with_baseline = [result.layer.name for _, result in wanted if result.baseline_name]
        baselines = pipeline_for(classical).run(scan.volume(), with_baseline)
        for part, result in wanted:
            name = result.layer.name
            if name in answers and (found := compare_scan(project, scan, part, answers[name], baselines.get(name))):
                result.scans.append(found)
    return results


def compare_scan(
    project: Project, scan: Scan, part: ReadingLayer, answer: Answer, baseline: Prediction | None
) -> ScanResult | None:
    """None if no voxel is known in both masks."""
    layer, example = project.layer_by_id(part.layer_id), example_of(project, [part])
    if (truth := example.truth(layer.name)) is None:
        return None
    truth[answer.mask == IGNORE] = IGNORE
    if truth.min() == IGNORE:
        return None
    reference = Reference(truth, layer, scan.grid, scan.measured, example.unreviewed(layer.name))
    truth = reference.truth_for(answer)
    slices = list(map(Overlap.of, answer.mask, truth))
    index = max(
        range(len(slices)), key=lambda at: (slices[at].wrong, slices[at].true_positive, slices[at].true_negative)
    )
    baseline_slice = pack_slice(baseline.mask[index]) if baseline else None
    return ScanResult(
        part,
        assisted=part.assisted or answer.assisted,
        reviewed=reference.reviewed,
        whole=reference.is_whole,
        masks=measure(answer, reference),
        baseline=measure(Answer(baseline.mask), reference) if baseline else None,
        shown=ShownSlice(index, pack_slice(answer.mask[index]), pack_slice(truth[index]), baseline_slice),
    )
