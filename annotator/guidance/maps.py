"""An assessment's pictures: the segmenter's uncertainty by pixel, and the engine's emphasis by tile."""

import io
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from annotator.annotation.models import Reading
from annotator.files import local_path
from annotator.guidance.models import Assessment
from annotator.guidance.sources import assessments_of
from imaging.layers import Layer

if TYPE_CHECKING:
    from active_learning.selection.error_map import ErrorMap

# Violet to yellow stays apart from the labels' colours, and in order under the common colour blindnesses.
LEVELS, COLOURS = (0, 40, 150, 255), ((120, 40, 200, 0), (150, 50, 220, 70), (250, 70, 150, 150), (255, 240, 120, 200))
PALETTE = np.array([np.interp(range(256), LEVELS, channel) for channel in zip(*COLOURS, strict=True)], np.uint8).T


def write_maps(errors: "ErrorMap", file: IO[bytes]) -> None:
    """Each slice is an array of its own, so that one can be read without the others."""
    prediction = errors.tiles.prediction
    frame, bits = prediction.canvas.frame, (prediction.entropy.clip(0, 1) * 255).astype(np.uint8)
    np.savez_compressed(
        file,
        allow_pickle=False,
        indices=frame.indices,
        corners=np.array(frame.corners),
        emphasis=errors.emphasis.astype(np.float16),
        **{f"slice {position}": plane for position, plane in enumerate(bits)},
    )


def _nearest(indices: NDArray[np.intp], index: int) -> int | None:
    """The position of the assessed slice that stands for `index`; None beyond the region of interest."""
    return int(np.abs(indices - index).argmin()) if indices[0] <= index <= indices[-1] else None


def _placed(picture: Image.Image, corners: NDArray[np.intp], whole: Image.Image) -> Image.Image:
    left, top, right, bottom = corners.tolist()
    whole.paste(picture.resize((right - left, bottom - top), Image.Resampling.BILINEAR), (left, top))
    return whole


def heat_map(assessment: Assessment, index: int) -> bytes:
    """A see-through PNG of the slice's size."""
    picture = Image.new("L", assessment.scan.grid.shape[:0:-1])
    with np.load(local_path(assessment.file)) as maps:
        if (position := _nearest(maps["indices"], index)) is not None:
            _placed(Image.fromarray(maps[f"slice {position}"]), maps["corners"], picture)
    picture.putpalette(PALETTE.tobytes(), "RGBA")
    picture.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def emphasis_for(reading: Reading, layer: Layer) -> Callable[[int], NDArray[np.float32]] | None:
    """By how much guided review should weigh each voxel of a slice; None where the engine adds nothing to entropy."""
    own = assessments_of(reading.scan.project).filter(scan=reading.scan, layer=layer.id)
    assessment = own.filter(by_engine=True, model__active=True).first()
    if assessment is None:
        return None
    with np.load(local_path(assessment.file)) as maps:
        indices, corners, factors = maps["indices"], maps["corners"], maps["emphasis"].astype(np.float32)

    def emphasis(index: int) -> NDArray[np.float32]:
        whole, position = Image.new("F", reading.scan.grid.shape[:0:-1], 1), _nearest(indices, index)
        return np.array(whole if position is None else _placed(Image.fromarray(factors[position]), corners, whole))

    return emphasis
