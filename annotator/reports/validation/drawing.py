"""What the report's figures share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any

import matplotlib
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
    "figure.constrained_layout.h_pad": 0.08,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "svg.fonttype": "none",
    "svg.hashsalt": "contourloop",
    # A name with dollar signs in it is not a formula.
    "text.parse_math": False,
}
WIDTH_INCHES, MIN_WIDTH_INCHES = 10, 5.5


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
    result: LayerResult, count: int, columns: int, file: io.BytesIO, *, height_inches: float = 2.6
) -> Iterator[list[Axes]]:
    """A grid of `count` panels, written to `file` as SVG once they are drawn."""
    rows, used = ceil(count / columns), min(count, columns)
    width_inches = max(MIN_WIDTH_INCHES, WIDTH_INCHES * used / columns)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width_inches, 0.6 + height_inches * rows), layout="constrained")
        figure.suptitle(context_of(result), x=0.005, ha="left", color="#555555", fontsize=8, wrap=True)
        axes = [figure.add_subplot(rows, used, position + 1) for position in range(count)]
        yield axes
        if (legend := axes[0].get_legend_handles_labels())[0]:
            figure.legend(*legend, loc="outside lower center", ncols=4)
        figure.savefig(file, format="svg", dpi=140, metadata={"Date": None, "Creator": None})
