"""Reading the voxels of a CT or MR stack, or an X-ray."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid

from imaging.grid import Grid
from imaging.intensities import INT16
from imaging.readers.dicom_files import DicomFile, HeaderReader, frame_headers, number, numbers, text
from imaging.readers.dicom_pixels import stored_frames
from imaging.readers.dicom_slices import XRAY_MODALITIES, modality_of
from imaging.readers.found import ScanData, SourceFile
from imaging.readers.isolation import isolated, shared_array, shares
from imaging.readers.values import volume_of
from imaging.resampling import AIR_HU
from imaging.volume import Modality

HIGHEST_AIR_HU = -900
HIGHEST_TISSUE_HU = 3071


def read_frames(reader: HeaderReader, frames: list[tuple[SourceFile, int]], grid: Grid) -> ScanData:
    """The scan whose slices are these frames of these files."""
    files = {source: reader.read(source.path) for source, _ in frames}
    spread = {source: frame_headers(file.header) for source, file in files.items()}
    slices = [(files[source], index, spread[source][index]) for source, index in frames]
    headers = [header for _, _, header in slices]
    calibrated = _holds_hu(slices[0][0], headers[0])
    scaling = (number(header, keyword, 0) for header in headers for keyword in ("RescaleSlope", "RescaleIntercept"))
    is_whole = calibrated and all(value == int(value) for value in scaling)
    values = shared_array(grid.shape, np.int16 if is_whole else np.float32)
    isolated([partial(_decode, slices, share, values, calibrated=calibrated) for share in shares(len(slices))])
    volume = volume_of(values, grid, calibrated=calibrated)
    return ScanData(replace(volume, modality=Modality.MR) if modality_of(slices[0][0]) == "MR" else volume, headers)


def _holds_hu(file: DicomFile, header: Dataset) -> bool:
    """ITK marks every CT that it writes US, for unspecified, so only an Enhanced CT is taken at its word."""
    if modality_of(file) != "CT":
        return False
    units = text(header, "RescaleType").upper()
    if units == "US" and file.sop_class != uid.EnhancedCTImageStorage:
        return number(header, "RescaleSlope", 1) >= 0.05
    return units == "" or units.startswith(("HU", "HOUNS"))


def _decode(
    slices: list[tuple[DicomFile, int, Dataset]], share: range, values: NDArray[Any], *, calibrated: bool
) -> None:
    for file, run in groupby(share, key=lambda index: slices[index][0]):
        indices = list(run)
        for index, stored in zip(indices, stored_frames(file, [slices[index][1] for index in indices]), strict=True):
            plane = (_hounsfield_units if calibrated else _rescaled)(stored, slices[index][2])
            values[index] = np.clip(plane, INT16.min, INT16.max) if values.dtype == np.int16 else plane


def _hounsfield_units(stored: NDArray[Any], header: Dataset) -> NDArray[Any]:
    """Padding that would read as tissue or metal becomes air. Padding at or below air keeps its value."""
    hu = _rescaled(stored, header)
    if (limits := _padding_range(header)) is None:
        return hu
    padding = (stored >= limits[0]) & (stored <= limits[1]) & (hu > HIGHEST_AIR_HU)
    hu[padding & (hu > HIGHEST_TISSUE_HU)] = AIR_HU
    # Some headers declare a value that the patient has too, so that counts only around the field of view.
    if padding[[0, 0, -1, -1], [0, -1, 0, -1]].any():
        for side in (slice(None), slice(None, None, -1)):
            hu[:, side][np.logical_and.accumulate(padding[:, side], axis=1)] = AIR_HU
    return hu


def _padding_range(header: Dataset) -> list[int] | None:
    """In stored values. Writers confuse signed and unsigned, so only the bits count."""
    if numbers(header, "PixelPaddingValue", 1) is None:
        return None
    first = number(header, "PixelPaddingValue", 0)
    count = 2 ** int(number(header, "BitsStored", 16))
    lowest = -count // 2 if number(header, "PixelRepresentation", 0) else 0
    return sorted(
        (int(end) - lowest) % count + lowest for end in (first, number(header, "PixelPaddingRangeLimit", first))
    )


def _rescaled(stored: NDArray[Any], header: Dataset) -> NDArray[Any]:
    slope, intercept = number(header, "RescaleSlope", 1) or 1, number(header, "RescaleIntercept", 0)
    if text(header, "PhotometricInterpretation") == "MONOCHROME1" and text(header, "Modality") in XRAY_MODALITIES:
        # An X-ray stored as a negative is turned, so that bone is white in every scan.
        stored = 2 ** int(header.BitsStored) - 1 - stored.astype(np.int64)
    if slope == 1 and intercept == int(intercept):
        return np.add(stored, int(intercept), dtype=np.int32, casting="unsafe")
    return stored * slope + intercept
