"""What the report's figures share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from annotator.reports.validation.results import LayerResult

# For the masks, then the baseline. They differ in dashes too, for print in grey.
LINES: tuple[dict[str, Any], ...] = ({"color": "#0072b2", "linestyle": "-"}, {"color": "#d55e00", "linestyle": "--"})
GUIDE: dict[str, Any] = {"color": "#777777", "linestyle": ":", "linewidth": 0.9}
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "svg.fonttype": "none",
    "svg.hashsalt": "contourloop",
    # A name with dollar signs in it is not a formula.
    "text.parse_math": False,
}
WIDTH_INCHES, MIN_WIDTH_INCHES = 10, 5.5
# To the left of a panel, below it, to its right and above it.
PLOT_MARGINS_INCHES, PICTURE_MARGINS_INCHES = (0.65, 0.45, 0.12, 0.38), (0.05, 0.05, 0.05, 0.25)


@dataclass(frozen=True)
class Drawing:
    """`name` is its file's."""

    name: str
    caption: str
    svg: bytes


def context_of(result: LayerResult) -> str:
    """What every figure says of itself, so that it stays honest when used alone."""
    assisted = ", assisted" if result.assisted else ""
    return f"{result.layer.name}: {result.origin.name} against {result.reference}{assisted}; {result.split} patients"


@contextmanager
def panels(
    result: LayerResult,
    count: int,
    columns: int,
    file: io.BytesIO,
    *,
    height_inches: float = 2.6,
    pictures: bool = False,
) -> Iterator[list[Axes]]:
    """A grid of `count` panels, written to `file` as SVG once they are drawn. `pictures` have no axes.

    The margins are fixed, because having Matplotlib work them out takes longer than drawing.
    """
    rows, used = ceil(count / columns), min(count, columns)
    width_inches = max(MIN_WIDTH_INCHES, WIDTH_INCHES * used / columns)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width_inches, 0.6 + height_inches * rows))
        top = 1 - 0.05 / figure.get_figheight()
        figure.suptitle(context_of(result), x=0.005, y=top, ha="left", color="#555555", fontsize=8, wrap=True)
        left, below, right, above = PICTURE_MARGINS_INCHES if pictures else PLOT_MARGINS_INCHES
        cell = np.array([width_inches / used, height_inches])
        corners = (cell * (at % used, rows - 1 - at // used) + (left, 0.3 + below) for at in range(count))
        size, whole = cell - (left + right, below + above), figure.get_size_inches()
        axes = [figure.add_axes((*corner / whole, *size / whole)) for corner in corners]
        yield axes
        if (legend := axes[0].get_legend_handles_labels())[0]:
            figure.legend(*legend, loc="lower center", ncols=4)
        figure.savefig(file, format="svg", dpi=140, metadata={"Date": None, "Creator": None})
