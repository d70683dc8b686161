"""Overlays of a layer's worst, median and best scan."""

import io
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from annotator.annotation.truth import load_reading
from annotator.reports.overlays import MASK_RGB, TRUTH_RGB, overlay
from annotator.reports.validation.drawing import Drawing, panels
from annotator.reports.validation.measures import DICE
from annotator.reports.validation.measuring import lung_sides
from annotator.reports.validation.results import LayerResult, ScanResult
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Plane
from imaging.masks import Mask, unpack_slice
from imaging.metrics.sizes import long_axis
from imaging.recipes import LUNG_RECIPE


def draw_long_axes(axes: Axes, mask: Mask, layer: Layer, grid: Grid, rgb: tuple[int, int, int]) -> None:
    one_slice = replace(grid, shape=(1, *grid.shape[1:]), origins=grid.origins[:1])
    # A sagittal slice passes through one lung.
    lungs = [np.isin(mask[None], layer.values)] if Plane.of(grid) is Plane.SAGITTAL else None
    for (lung,) in lungs or lung_sides(mask[None], layer, one_slice).values():
        if lung.any():
            rows, columns = long_axis(lung, grid).T
            axes.plot(columns, rows, "--", color=np.divide(rgb, 255), linewidth=0.9)


def draw_scan(row: list[Axes], result: LayerResult, rank: str, scan: ScanResult) -> None:
    volume, shown = load_reading(scan.reference.reading_id).scan.volume(), scan.shown
    rows, columns = shape = volume.grid.shape[1:]
    mask, truth = unpack_slice(shown.mask, shape), unpack_slice(shown.truth, shape)
    dice = f"{result.title_of(DICE)} {scan.dice:.3f}"
    picture_of = partial(overlay, volume, result.layer, shown.index)
    pictures = {
        f"{rank}: {scan.scan.name[:40]}, slice {shown.index + 1}": picture_of(mask, truth),
        f"Regions; the scan's {dice}": picture_of(mask, truth, regions=True),
    }
    if shown.baseline:
        pictures[result.baseline_name] = picture_of(unpack_slice(shown.baseline, shape), truth)
    for axes, (title, picture) in zip(row, pictures.items(), strict=True):
        aspect = picture.height / picture.width * columns / rows
        axes.imshow(picture, extent=(0, columns, rows, 0), aspect=aspect, interpolation="none")
        axes.set(title=title)
        axes.set_axis_off()
    if result.layer.recipe == LUNG_RECIPE:
        draw_long_axes(row[0], mask, result.layer, volume.grid, MASK_RGB)
        draw_long_axes(row[0], truth, result.layer, volume.grid, TRUTH_RGB)


def example_overlays(result: LayerResult) -> Drawing:
    ranked = sorted(result.scans, key=lambda scan: scan.dice)
    ranks = {len(ranked) // 2: "Median", len(ranked) - 1: "Best", 0: "Worst" if len(ranked) > 1 else "Only scan"}
    file, columns = io.BytesIO(), 1 + len(result.series)
    with panels(result, len(ranks) * columns, columns, file, height_inches=3.3, pictures=True) as grid:
        for row, (position, rank) in enumerate(sorted(ranks.items())):
            draw_scan(grid[row * columns : (row + 1) * columns], result, rank, ranked[position])
    caption = (
        "Boundaries and regions on the slice where each scan's masks differ most: orange for the masks, blue for the "
        "reference and green for both. In axial and coronal slices the patient's right is on the left."
    )
    long_axes = " Dashed lines are the long axes." if result.layer.recipe == LUNG_RECIPE else ""
    return Drawing("overlays", caption + long_axes, file.getvalue())
