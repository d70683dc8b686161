"""A layer's plots."""

import io
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from annotator.reports.statistics import agreement
from annotator.reports.statistics.agreement import CUT_OFF, Estimate, Numbers, measured
from annotator.reports.validation.drawing import GUIDE, LINES, Drawing, panels
from annotator.reports.validation.measures import AUC, OVERLAP, VOLUME, Measure, Size
from annotator.reports.validation.results import LayerResult, pooled_roc
from annotator.reports.validation.tables import sizes_measured

MAX_SLICE_DOTS = 1500


def cumulative(axes: Axes, result: LayerResult, part: str, measure: Measure, *, of_slices: bool) -> None:
    """The share of cases that reach each value or better it."""
    cut_offs = []
    for series, line in zip(result.series, LINES, strict=False):
        values = measured((series.by_slice if of_slices else series.by_patient)(part, measure))
        if values.size:
            axes.ecdf(values, complementary=measure.higher_is_better, label=series.name, **line)
            cut_offs.append(agreement.cut_off(values, higher_is_better=measure.higher_is_better))
            axes.plot(cut_offs[-1], CUT_OFF, "o", color=line["color"], markersize=4)
    axes.axhline(CUT_OFF, **GUIDE)
    reached = " / ".join(f"{value:.3f}" if value < 10 else f"{value:.1f}" for value in cut_offs)
    unit = "slices" if of_slices else "patients"
    axes.set(title=f"{part}\n80%: {reached or 'not defined'}", xlabel=result.title_of(measure))
    axes.set(ylabel=f"Share of {unit}", ylim=(0, 1.03))
    axes.locator_params(axis="x", nbins=3 if measure.higher_is_better else 6)
    axes.ticklabel_format(axis="x", useOffset=False)


def overlap_plots(result: LayerResult) -> Drawing:
    file = io.BytesIO()
    wanted = [(ratio, of_slices) for of_slices in (False, True) for ratio in OVERLAP.values()]
    with panels(result, len(wanted), len(OVERLAP), file, height_inches=2.1) as grid:
        for axes, (ratio, of_slices) in zip(grid, wanted, strict=True):
            cumulative(axes, result, result.main, ratio, of_slices=of_slices)
    caption = "The share of patients, and of slices with anything in either mask, that reach each score."
    return Drawing("overlap-cumulative", caption, file.getvalue())


def size_error(axes: Axes, result: LayerResult, part: str, size: Size) -> None:
    cumulative(axes, result, part, size.error, of_slices=size != VOLUME)


def scatter(axes: Axes, result: LayerResult, part: str, size: Size, place: Callable[..., tuple]) -> Numbers:
    """Draw slices and patients where `place(masks, reference)` puts them, and return the patients' two sizes."""
    slices, patients = (
        agreement.paired(values(part, size.of_masks), values(part, size.of_reference))
        for values in (result.masks.by_slice, result.masks.by_patient)
    )
    thinned = slices[:, :: 1 + slices.shape[1] // MAX_SLICE_DOTS]
    axes.plot(*place(*thinned), ".", color="#b8c4cc", markersize=3, label="Slices")
    axes.plot(*place(*patients), "o", color=LINES[0]["color"], markersize=5, label="Patients")
    return patients


def correlation(axes: Axes, result: LayerResult, part: str, size: Size) -> None:
    r, _ = agreement.correlation(*scatter(axes, result, part, size, lambda masks, reference: (reference, masks)))
    axes.axline((0, 0), slope=1, label="Equal sizes", **GUIDE)
    axes.set(title=part if np.isnan(r) else f"{part}: r = {r:.3f}", xlabel=size.of_reference.title(), ylabel=size.title)


def bland_altman(axes: Axes, result: LayerResult, part: str, size: Size) -> None:
    masks, reference = scatter(axes, result, part, size, lambda first, second: ((first + second) / 2, first - second))
    bias = Estimate.of(masks - reference)
    axes.axhline(bias.mean, linewidth=1, label="Bias", **LINES[0])
    for limit, label in zip(measured(bias.limits_of_agreement), ("95% limits of agreement", None), strict=False):
        axes.axhline(limit, label=label, **GUIDE)
    axes.set(title=f"{part}: bias {bias.mean:+.1f} {size.unit}", ylabel=f"Masks less reference ({size.unit})")
    axes.set(xlabel=f"Mean {size.name.lower()} ({size.unit})")


SIZE_PLOTS = {
    "size-error-cumulative": (
        size_error,
        "The share of slices, or for volume of patients, within each absolute error.",
    ),
    "size-correlation": (correlation, "Sizes in the masks against the reference. Pearson's r is over patients."),
    "size-bland-altman": (bland_altman, "Bland-Altman plots. The bias and its limits are over patients."),
}


def size_plots(result: LayerResult) -> list[Drawing]:
    wanted, drawings = list(sizes_measured(result)), []
    for name, (draw, caption) in SIZE_PLOTS.items() if wanted else ():
        file = io.BytesIO()
        with panels(result, len(wanted), 3, file) as grid:
            for axes, (part, size) in zip(grid, wanted, strict=True):
                draw(axes, result, part, size)
        drawings.append(Drawing(name, caption, file.getvalue()))
    return drawings


def roc_plots(result: LayerResult) -> Drawing:
    file, parts = io.BytesIO(), [part for part, _ in result.keys([AUC])]
    rates = np.concatenate([[0], np.geomspace(1e-5, 1, 200)])
    with panels(result, len(parts), 3, file) as grid:
        for axes, part in zip(grid, parts, strict=True):
            areas = []
            for series, line in zip(result.series, LINES, strict=False):
                rocs = [pooled_roc(scans, part) for scans in series.patients]
                if curves := [np.interp(rates, *roc.curve) for roc in rocs if roc.is_defined]:
                    axes.plot([0, *rates], [0, *np.mean(curves, axis=0)], label=series.name, **line)
                    areas.append(f"{series.estimate(part, AUC).mean:.3f}")
            axes.plot([0, 1], [0, 1], **GUIDE)
            axes.set(title=f"{part}: AUC {' / '.join(areas) or 'not defined'}")
            axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
    caption = (
        "Voxel-wise ROC curves, averaged over patients. Only a model has probabilities. Any other mask has one "
        "operating point, and its AUC is the mean of its sensitivity and specificity."
    )
    return Drawing("roc", caption, file.getvalue())


def loss_plots(result: LayerResult) -> list[Drawing]:
    if not (result.origin.version and (losses := result.origin.version.record.get("losses"))):
        return []
    file = io.BytesIO()
    with panels(result, 1, 3, file) as (axes,):
        axes.plot(*np.transpose(losses), **LINES[0])
        axes.set(xlabel="Training step", ylabel="Loss", ylim=(0, None))
    return [Drawing("loss", "The model's training loss.", file.getvalue())]
