"""The figures of a classifier's report and of a scan's."""

import io
from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from active_learning.diagnosis.classes import RISK_CUTS
from annotator.reports.validation.drawing import GUIDE, LINES, STYLE, WIDTH_INCHES

if TYPE_CHECKING:
    from annotator.diagnosis.trials import Trial

COLOURS = {"lungs": LINES[0]["color"], "lesions": LINES[1]["color"]}
# Higher frequencies hold next to nothing.
PLOTTED_FREQUENCIES = 32


def saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()


@matplotlib.rc_context(STYLE)
def classifier_plots(trials: Sequence["Trial"], control: "Trial") -> bytes:
    """ROC curves, and the cross-validated risk's distribution and calibration, as SVG."""
    figure = Figure(figsize=(WIDTH_INCHES, 6), layout="constrained")
    roc, calibration, spread, cumulative = figure.subplots(2, 2).ravel()
    for name, trial in [*((trial.cohort.name, trial) for trial in trials), (control.recipe.title, control)]:
        if not np.isnan(trial.auc):
            roc.plot(*roc_curve(trial.diseased, trial.risks)[:2], label=f"{name}: {trial.auc:.3f}")
    roc.set(title="ROC curves and their areas", xlabel="1 - specificity", ylabel="Sensitivity")
    risks, diseased = trials[0].risks, trials[0].diseased
    fifths = [part for part in np.array_split(np.argsort(risks), 5) if part.size]
    calibration.plot([risks[x].mean() for x in fifths], [diseased[x].mean() for x in fifths], "o-")
    calibration.set(title="Calibration, by fifths of the scans", xlabel="Mean risk", ylabel="Share positive")
    groups, names = [risks[~diseased], risks[diseased]], ["Negative", "Positive"]
    spread.hist(groups, np.linspace(0, 1, 11), label=names, color=list(COLOURS.values()))
    spread.set(title="Cross-validated risk", xlabel="Risk", ylabel="Scans")
    for group, name, line in zip(groups, names, LINES, strict=True):
        cumulative.ecdf(group, label=name, **line)
    cumulative.set(title="The same, cumulative", xlabel="Risk", ylabel="Share of scans", xlim=(0, 1))
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], **GUIDE)
    for cut in RISK_CUTS:
        spread.axvline(cut, **GUIDE)
        cumulative.axvline(cut, **GUIDE)
    for axes in (roc, spread, cumulative):
        axes.legend()
    return saved(figure, "svg")


def front_view(axes: Axes, surfaces: dict[str, list]) -> None:
    for name, points in surfaces.items():
        down, _, left = np.reshape(points, (-1, 6)).T[:3]
        axes.plot(left, -down, ".", color=COLOURS[name], markersize=3, alpha=0.05 if name == "lungs" else 0.3, mew=0)
    axes.set(title="From the front", aspect="equal", xlabel="Right to left (mm)", ylabel="mm")


@matplotlib.rc_context(STYLE)
def burden_plots(
    histogram: dict[str, list] | None, surfaces: dict[str, list] | None, bispectrum: NDArray | None
) -> str:
    """Those that the scan can give, as a PNG in base 64."""
    count = bool(surfaces) + bool(histogram) + 2 * (bispectrum is not None)
    figure = Figure(figsize=(WIDTH_INCHES, 2.7 if count else 0.1), layout="constrained")
    grid = figure.add_gridspec(1, 4)
    places = (grid[position] for position in range(4))
    if surfaces:
        front_view(figure.add_subplot(next(places)), surfaces)
    if histogram:
        axes = figure.add_subplot(next(places), title="Density", xlabel="HU", ylabel="Voxels")
        for name, colour in COLOURS.items():
            axes.stairs(histogram[name], histogram["edges_hu"], fill=True, color=colour, label=name.title())
        axes.legend()
    if bispectrum is not None:
        shown = np.log10(1 + bispectrum[1:PLOTTED_FREQUENCIES, 1:PLOTTED_FREQUENCIES])
        frequencies, labels = np.indices(shown.shape) + 1, {"xlabel": "f1", "ylabel": "f2"}
        flat = figure.add_subplot(next(places), title="Radon bispectrum (log10)", aspect="equal", **labels)
        figure.colorbar(flat.pcolormesh(*frequencies, shown), shrink=0.7)
        raised: Any = figure.add_subplot(next(places), projection="3d", **labels)
        raised.plot_surface(*frequencies, shown, cmap="viridis")
        raised.view_init(25, 35)
    return b64encode(saved(figure, "png")).decode()
