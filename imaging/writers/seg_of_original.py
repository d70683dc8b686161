"""A SEG for the archive that a scan came from, which refers to the images there rather than to exported ones."""

from collections.abc import Sequence

from pydicom import Dataset

from imaging.deidentify.repair import PATIENT_AND_STUDY
from imaging.layers import Layer
from imaging.writers.contoured_scan import ContouredScan
from imaging.writers.dicom_values import image_reference
from imaging.writers.image_series import image_headers
from imaging.writers.seg import segmentation


def segmentation_of_original(scan: ContouredScan, layer: Layer) -> Dataset:
    """The scan's headers must hold the original identity and UIDs."""
    stand_ins = image_headers(scan)
    seg = segmentation(scan, layer, stand_ins)
    # An archive files by these as it has them, valid or not.
    for keyword in (*PATIENT_AND_STUDY, "StudyInstanceUID", "FrameOfReferenceUID"):
        if scan.headers[0].get(keyword):
            seg.add(scan.headers[0][keyword])
    refer_to(seg, scan.headers, stand_ins)
    return seg


def refer_to(seg: Dataset, originals: Sequence[Dataset], stand_ins: Sequence[Dataset]) -> None:
    """A stand-in differs from its original where that is a frame of an enhanced image, or has an invalid UID."""
    by_uid = {stand_in.SOPInstanceUID: original for stand_in, original in zip(stand_ins, originals, strict=True)}
    instances = {original.SOPInstanceUID: original for original in originals}.values()
    seg.SourceImageSequence = [image_reference(original) for original in instances]
    seg.ReferencedSeriesSequence[0].SeriesInstanceUID = originals[0].SeriesInstanceUID
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [image_reference(original) for original in instances]
    sources = [
        frame.DerivationImageSequence[0].SourceImageSequence[0] for frame in seg.PerFrameFunctionalGroupsSequence
    ]
    # Frames on the same slice may share one item, so all are looked up before any is changed.
    for source, original in [(source, by_uid[source.ReferencedSOPInstanceUID]) for source in sources]:
        source.update(image_reference(original))
        if "ReferencedFrameNumber" in original:
            source.ReferencedFrameNumber = original.ReferencedFrameNumber
