"""DICOM RTSTRUCT: one structure set for each scan, with a region of interest for every label of every layer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid

from imaging.deidentify.repair import PATIENT_AND_STUDY, UTF_8
from imaging.layers import Label, Layer
from imaging.meanings import MEANINGS
from imaging.readers.own_exports import SOFTWARE, short_text
from imaging.writers.contoured_scan import ContouredScan, new_file, rgb
from imaging.writers.dicom_values import (
    VERSION,
    content_uid,
    derived_uid,
    image_reference,
    item,
)
from imaging.writers.image_series import (
    OPTIONAL_OF_PATIENT,
    as_dicom_slices,
    copy_valid,
    exported_headers,
    save,
    write_images,
)
from imaging.writers.outlines import outlines

SERIES_NUMBER = 9000
DETACHED_STUDY = "1.2.840.10008.3.1.2.3.1"


def write(scans: Iterable[ContouredScan], folder: Path) -> None:
    for scan in map(as_dicom_slices, scans):
        headers = exported_headers(scan)
        write_images(scan, headers, folder)
        # Explicit VR has no room for the length of a long contour.
        save(
            structure_set(scan, headers), new_file(folder, "structures", f"{scan.name}.dcm"), uid.ImplicitVRLittleEndian
        )


def structure_set(scan: ContouredScan, headers: Sequence[Dataset]) -> Dataset:
    first = headers[0]
    instance_uid = content_uid(scan, scan.masks, first.SeriesInstanceUID, "RTSTRUCT")
    dataset = item(
        **dict.fromkeys((*PATIENT_AND_STUDY, "OperatorsName", "PositionReferenceIndicator")),
        SpecificCharacterSet=UTF_8,
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=instance_uid,
        Modality="RTSTRUCT",
        SeriesInstanceUID=derived_uid(instance_uid, "series"),
        SeriesNumber=SERIES_NUMBER,
        SeriesDescription=SOFTWARE,
        InstanceNumber=1,
        Manufacturer=SOFTWARE,
        SoftwareVersions=VERSION,
        StructureSetLabel=SOFTWARE,
        StructureSetDescription="For research use only",
        StructureSetDate=f"{scan.contoured_at:%Y%m%d}",
        StructureSetTime=f"{scan.contoured_at:%H%M%S}",
        ApprovalStatus="UNAPPROVED",
        ReferencedFrameOfReferenceSequence=[frame_reference(headers)],
        StructureSetROISequence=[],
        ROIContourSequence=[],
        RTROIObservationsSequence=[],
    )
    copy_valid(first, dataset, (*PATIENT_AND_STUDY, *OPTIONAL_OF_PATIENT, "StudyInstanceUID", "FrameOfReferenceUID"))
    regions = [(layer, label) for layer in scan.masks for label in scan.segments(layer)]
    uses = Counter(label.name.casefold() for _, label in regions)
    for layer, label in regions:
        # Planning systems refuse two regions of one name.
        name = label.name if uses[label.name.casefold()] == 1 else f"{layer.name}: {label.name}"
        add_region(dataset, scan, layer, label, name, list(contours(scan, layer, label, headers)))
    return dataset


def add_region(
    dataset: Dataset, scan: ContouredScan, layer: Layer, label: Label, name: str, drawn: list[Dataset]
) -> None:
    number = len(dataset.StructureSetROISequence) + 1
    dataset.StructureSetROISequence.append(
        item(
            ROINumber=number,
            ROIName=short_text(name),
            ReferencedFrameOfReferenceUID=dataset.FrameOfReferenceUID,
            ROIGenerationAlgorithm="SEMIAUTOMATIC" if layer.name in scan.assisted else "MANUAL",
        )
    )
    shape = {"ContourSequence": drawn} if drawn else {}
    dataset.ROIContourSequence.append(item(ReferencedROINumber=number, ROIDisplayColor=list(rgb(label)), **shape))
    dataset.RTROIObservationsSequence.append(
        item(
            ObservationNumber=number,
            ReferencedROINumber=number,
            RTROIInterpretedType="ORGAN" if label.role in MEANINGS and MEANINGS[label.role].is_anatomy else None,
            ROIInterpreter=None,
        )
    )


def frame_reference(headers: Sequence[Dataset]) -> Dataset:
    first = headers[0]
    series = item(SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=list(map(image_reference, headers)))
    study = item(
        ReferencedSOPClassUID=DETACHED_STUDY,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    return item(FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[study])


def contours(scan: ContouredScan, layer: Layer, label: Label, headers: Sequence[Dataset]) -> Iterator[Dataset]:
    grid = scan.volume.grid
    for header, origin, labels in zip(headers, grid.origins, scan.masks[layer], strict=True):
        if (region := labels == label.value).any():
            image = image_reference(header)
            yield from (contour(origin + outline @ grid.steps[1:], image) for outline in outlines(region))


def contour(points_lps: NDArray[np.float64], image: Dataset) -> Dataset:
    drawn = item(
        ContourImageSequence=[image], ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=len(points_lps)
    )
    text = "\\".join(map(repr, (points_lps.round(4) + 0.0).ravel().tolist()))
    # Given as bytes, which implicit VR writes alike, because pydicom would make an object of every number.
    drawn.add_new("ContourData", "OB", text.encode() + b" " * (len(text) % 2))
    return drawn
