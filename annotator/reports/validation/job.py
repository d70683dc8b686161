"""The job that makes a report."""

from typing import Any

from annotator.annotation.truth import truths
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.reports.models import Report
from annotator.reports.validation.comparing import compare
from annotator.reports.validation.document import finding, left_out, plain, report_files
from annotator.reports.validation.ordering import Order
from annotator.reports.validation.outside import outside_masks
from annotator.reports.validation.results import LayerResult
from annotator.reports.validation.sites import cross_sites
from annotator.reports.validation.sources import ProposedMasks, ReaderMasks, Source, confirmed_by
from annotator.reports.validation.splits import ALL
from annotator.reports.validation.storing import store_report
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.progress import Progress, part_of

# Where there are no test patients, a model is best judged on those it was not trained on. Other masks have seen none.
MODEL_SPLITS = [Split.TEST.value, Split.VALIDATION.value, Split.TRAIN.value]
OTHER_SPLITS = [Split.TEST.value, ALL]


def measure_layers(project: Project, order: Order, progress: Progress) -> tuple[list[LayerResult], list[str]]:
    """The results of the layers that have anything to compare, and notes on the whole."""

    def against_truth(source: Source, splits: list[str]) -> list[LayerResult]:
        name = "the simulated reader's masks" if project.simulated else "the confirmed masks"
        return compare(project, source, truths(project), name, splits, progress)

    splits, notes = [order.split] if order.split else None, []
    if order.readers:
        judged, reference = order.readers
        pair = ReaderMasks(project, judged), confirmed_by(project, reference)
        results = compare(project, *pair, f"reader {reference}", splits or OTHER_SPLITS, progress)
    elif order.has_outside_masks:
        with outside_masks(project, order, part_of(progress, 0, 0)) as masks:
            results, notes = against_truth(masks, splits or OTHER_SPLITS), masks.notes
    else:
        results = against_truth(ProposedMasks(project, order.iteration), splits or MODEL_SPLITS)
    empty = [result for result in results if not result.scans]
    remarks = [left_out(result) for result in empty if result.left_out]
    if len(empty) == len(results):
        raise InputError(" ".join([*remarks, nothing_to_compare(order, other=bool(remarks))]))
    if empty:
        notes += [f"There was nothing to compare for: {', '.join(result.layer.name for result in empty)}.", *remarks]
    return [result for result in results if result.scans], notes


def nothing_to_compare(order: Order, *, other: bool) -> str:
    scan = "other " * other + ("scan" if order.split in (None, ALL) else f"scan of a {order.split} patient")
    if order.readers:
        return f"There is no {scan} of which both readers have confirmed the same part."
    matched = " that the masks belong to" if order.has_outside_masks else ""
    return f"No {scan}{matched} has a confirmed mask to compare with. Confirm some slices, or import masks."


def run_report(job: Job, progress: Progress) -> dict[str, Any]:
    if done := Report.objects.filter(job=job).first():
        return {"summary": done.summary, "report": done.pk}
    project, order = job.project, Order(**job.arguments)
    measuring = 0.3 if order.site_seconds else 0.85
    results, notes = measure_layers(project, order, part_of(progress, 0, measuring))
    across_sites = {}
    for done_layers, result in enumerate(results if order.site_seconds else []):
        start, end = (
            measuring + (0.85 - measuring) * layers / len(results) for layers in (done_layers, done_layers + 1)
        )
        table = cross_sites(project, result.layer, order.site_seconds or 0, part_of(progress, start, end))
        across_sites[result.layer.name] = table
        if not table.rows:
            notes.append(f"Training by site needs {result.layer.name} of both training and held-out patients.")
    progress(0.85, "Drawing the figures")
    files = report_files(project, results, across_sites, notes)
    progress(1, "Saving")
    patient_ids = {each.scan.patient_id for result in results for each in result.scans}
    report = store_report(job, files, summary="\n".join(map(finding, results)), patient_ids=patient_ids)
    return {"summary": report.summary, "report": report.pk, "layers": {r.layer.name: headline(r) for r in results}}


def headline(result: LayerResult) -> dict[str, Any]:
    dice = result.dice
    return {
        "masks": result.origin.name,
        "split": result.split,
        "patients": dice.count,
        "dice": plain(dice.mean),
        "dice_interval": [plain(dice.low), plain(dice.high)],
        "mean_dice": plain(result.mean_dice) if result.scans[0].masks.score.labels else None,
        "label_dice": {name: plain(value) for name, value in result.label_dice.items()},
        "assisted": result.assisted,
        "baseline": result.baseline_name or None,
        "patients_left_out": result.left_out,
    }
