"""A layer's tables. Every interval and test counts patients."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from annotator.reports.statistics import agreement
from annotator.reports.statistics.agreement import Estimate
from annotator.reports.validation.measures import AGREEMENT, AUC, DICE, SIZES, Size
from annotator.reports.validation.results import LayerResult

Row = Sequence[object]
TESTS = ["Paired t, p", "Mann-Whitney, p", "Wilcoxon, p"]
ERRORS = [size.error for size in SIZES]


@dataclass(frozen=True)
class Table:
    """`name` is its file's. Floats that are NaN were not measured."""

    name: str
    title: str
    header: Sequence[str]
    rows: Iterable[Row]
    note: str = ""


def summary_table(result: LayerResult) -> Table:
    rows = []
    for part, measure in result.keys([*AGREEMENT, *ERRORS]):
        estimate = result.masks.estimate(part, measure)
        cut_off = agreement.cut_off(result.masks.by_patient(part, measure), higher_is_better=measure.higher_is_better)
        spread = [estimate.mean, estimate.sd, estimate.low, estimate.high, estimate.median, cut_off]
        rows.append([part, result.title_of(measure), estimate.count, *spread])
    header = ["Part", "Measure", "Patients", "Mean", "SD", "95% CI from", "95% CI to", "Median", "80% cut-off"]
    note = "Four patients in five reach the cut-off or do better. A measure counts the patients for whom it is defined."
    return Table("agreement", "Agreement with the reference", header, rows, note)


def sizes_measured(result: LayerResult) -> Iterator[tuple[str, Size]]:
    for size in SIZES:
        yield from (
            (part, size) for part, error in result.keys([size.error]) if result.masks.estimate(part, error).count
        )


def size_tables(result: LayerResult) -> list[Table]:
    sizes, tests = [], []
    for part, size in sizes_measured(result):
        pairs = agreement.paired(*(result.masks.by_patient(part, of) for of in (size.of_masks, size.of_reference)))
        means, bias = pairs.mean(axis=1), Estimate.of(pairs[0] - pairs[1])
        start = [part, size.title, bias.count]
        sizes.append([*start, *means, agreement.figure_of_merit(*means), bias.mean, *bias.limits_of_agreement])
        tests.append([*start, *agreement.correlation(*pairs), *agreement.p_values(*pairs)])
    start_header = ["Part", "Size", "Patients"]
    header = [*start_header, "Masks", "Reference", "Figure of merit (%)", "Bias", "Lower limit", "Upper limit"]
    return [
        Table(
            "sizes", "Sizes", header, sizes, "Means over patients, with Bland-Altman bias and 95% limits of agreement."
        ),
        Table(
            "size-tests",
            "Correlation and tests of the sizes",
            [*start_header, "Pearson r", "Pearson, p", *TESTS],
            tests,
            "A small p in the last three means that the masks' sizes differ systematically from the reference's.",
        ),
    ]


def baseline_table(result: LayerResult) -> Table:
    rows = []
    for part, measure in result.keys([*AGREEMENT, *ERRORS]) if result.baseline else []:
        pairs = agreement.paired(*(series.by_patient(part, measure) for series in result.series))
        # The baseline has no probabilities, so any model would seem to beat its AUC.
        if pairs.size and measure != AUC and (part == result.main or measure in (DICE, *ERRORS)):
            means = pairs.mean(axis=1)
            better = agreement.improvement_percent(*means, higher_is_better=measure.higher_is_better)
            rows.append([part, result.title_of(measure), pairs.shape[1], *means, better, *agreement.p_values(*pairs)])
    header = ["Part", "Measure", "Patients", "Masks", "Classical", "Improvement (%)", *TESTS]
    note = (
        f"Baseline: {result.baseline_name}. A positive improvement is a higher score or a smaller error. The p-values "
        "are not corrected for their number."
    )
    return Table("baseline", "Against the classical baseline", header, rows, note)


def sample_size_table(result: LayerResult) -> Table:
    dice = result.title_of(DICE)
    needed: dict[str, int | None] = {
        f"Any proportion to within {margin:.0%}": agreement.patients_for_proportion(margin) for margin in (0.05, 0.03)
    }
    for margin in (0.05, 0.02):
        needed[f"Mean {dice} to within {margin}, at the spread seen here"] = agreement.patients_for_mean(
            result.dice.sd, margin
        )
    if result.baseline:
        gain = Estimate.of(result.masks.by_patient(result.main, DICE) - result.baseline.by_patient(result.main, DICE))
        needed[f"This difference in {dice} from the baseline, with 80% power"] = agreement.patients_for_difference(gain)
    rows = [[aim, count, len(result.patients)] for aim, count in needed.items()]
    note = "At 95% confidence. Those that depend on a spread need two patients, and are rough with few."
    return Table("sample-size", "Sample size", ["To establish", "Patients needed", "Patients here"], rows, note)


def patient_table(result: LayerResult) -> Table:
    keys = result.keys([*AGREEMENT, *(m for size in SIZES for m in (size.of_masks, size.of_reference, size.error))])
    rows = [
        [series.name, scans[0].scan.patient.name, scans[0].scan.patient.split, any(scan.assisted for scan in scans)]
        + [figures.get(key) for key in keys]
        for series in result.series
        for scans, figures in zip(result.patients, series.figures, strict=True)
    ]
    header = ["Source", "Patient", "Patient's split", "Assisted", *(f"{p}: {result.title_of(m)}" for p, m in keys)]
    return Table("patients", "Every patient", header, rows)


def scan_table(result: LayerResult) -> Table:
    """Worst first."""
    rows = [
        [
            *(each.scan.name, each.scan.patient.name, each.scan.site, each.scan.patient.split),
            *("yes" if each.assisted else "no", len(each.reviewed), each.dice),
        ]
        for each in sorted(result.scans, key=lambda each: each.dice)
    ]
    header = ["Scan", "Patient", "Site", "Patient's split", "Assisted", "Slices reviewed", result.title_of(DICE)]
    return Table("scans", "Every scan, worst first", header, rows)


def slice_table(result: LayerResult) -> Table:
    keys = list(dict.fromkeys(key for scan in result.scans for key in scan.masks.by_slice))
    rows = (
        [each.scan.name, index + 1]
        + [each.masks.by_slice[key][position] if key in each.masks.by_slice else None for key in keys]
        for each in result.scans
        for position, index in enumerate(each.reviewed)
    )
    return Table("slices", "Every slice", ["Scan", "Slice", *(f"{p}: {result.title_of(m)}" for p, m in keys)], rows)
