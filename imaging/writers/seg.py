"""DICOM SEG: one binary segmentation for each layer, which is the kind that every viewer reads."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from imaging.grid import REGULAR_WITHIN_MM, Grid
from imaging.layers import Label, Layer
from imaging.meanings import MEANINGS
from imaging.readers.own_exports import SOFTWARE, short_text
from imaging.resampling import regular_grid
from imaging.writers.contoured_scan import ContouredScan, new_file, rgb
from imaging.writers.dicom_values import VERSION, content_uid, decimals, derived_uid
from imaging.writers.image_series import as_dicom_slices, exported_headers, write_images

ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
ABNORMALITY = Code("49755003", "SCT", "Morphologically Abnormal Structure")
TISSUE = Code("85756007", "SCT", "Tissue")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
# High, so that a study's list of series shows them after the scanner's own.
FIRST_SERIES_NUMBER = 9001

# highdicom remarks on any name without a "^", as pseudonyms are, and would put the name in the log.
warnings.filterwarnings("ignore", "The string .* is unlikely to represent the intended person name")


def write(scans: Iterable[ContouredScan], folder: Path) -> None:
    for scan in map(as_dicom_slices, scans):
        headers = exported_headers(scan)
        write_images(scan, headers, folder)
        for layer in scan.masks:
            segmentation(scan, layer, headers).save_as(new_file(folder, layer.name, f"{scan.name}.dcm"))


def segmentation(scan: ContouredScan, layer: Layer, headers: Sequence[Dataset]) -> Dataset:
    """The layer as drawn on the slices that `image_headers` describes."""
    labels = scan.segments(layer)
    numbers = np.zeros(256, np.uint8)
    numbers[[label.value for label in labels]] = np.arange(len(labels)) + 1
    instance_uid = content_uid(scan, [layer], headers[0].SeriesInstanceUID, "SEG")
    seg = highdicom.seg.Segmentation(
        source_images=headers,
        pixel_array=numbers[scan.masks[layer]],
        segmentation_type="BINARY",
        omit_empty_frames=bool(scan.masks[layer].any()),
        segment_descriptions=[description(scan, layer, label, number) for number, label in enumerate(labels, 1)],
        series_instance_uid=derived_uid(instance_uid, "series"),
        series_number=FIRST_SERIES_NUMBER + list(scan.masks).index(layer),
        series_description=f"{SOFTWARE} {layer.name}",
        sop_instance_uid=instance_uid,
        instance_number=1,
        manufacturer=SOFTWARE,
        manufacturer_model_name=SOFTWARE,
        software_versions=VERSION,
        device_serial_number="0",
        content_label=layer.name.upper()[:16],
        content_description="For research use only",
    )
    state_slice_spacing(seg, scan.volume.grid)
    make_repeatable(seg, scan)
    return seg


def description(scan: ContouredScan, layer: Layer, label: Label, number: int) -> highdicom.seg.SegmentDescription:
    category, kind = TISSUE, TISSUE
    if meaning := MEANINGS.get(label.role):
        category, kind = (
            ANATOMY if meaning.is_anatomy else ABNORMALITY,
            Code(meaning.code, meaning.scheme, meaning.title),
        )
    assisted = layer.name in scan.assisted
    algorithm = highdicom.AlgorithmIdentificationSequence(SOFTWARE, ARTIFICIAL_INTELLIGENCE, VERSION)
    return highdicom.seg.SegmentDescription(
        number,
        short_text(label.name),
        category,
        kind,
        algorithm_type="SEMIAUTOMATIC" if assisted else "MANUAL",
        algorithm_identification=algorithm if assisted else None,
        display_color=highdicom.color.CIELabColor.from_rgb(*rgb(label)),
    )


def state_slice_spacing(seg: Dataset, grid: Grid) -> None:
    """Readers rebuild the volume from it, and highdicom leaves it out when a series is tilted or lacks a slice."""
    step_mm = regular_grid(grid).spacing_mm[0]
    if np.abs(grid.depths_mm - np.rint(grid.depths_mm / step_mm) * step_mm).max() <= REGULAR_WITHIN_MM:
        seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = decimals([step_mm])[0]


def make_repeatable(seg: Dataset, scan: ContouredScan) -> None:
    """Replace what highdicom took from the clock and from chance."""
    del seg.ContributingEquipmentSequence
    seg.ContentDate = seg.InstanceCreationDate = f"{scan.contoured_at:%Y%m%d}"
    seg.ContentTime = seg.InstanceCreationTime = f"{scan.contoured_at:%H%M%S}"
    for item in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        item.DimensionOrganizationUID = derived_uid(seg.SOPInstanceUID, "dimensions")
