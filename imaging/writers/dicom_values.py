"""Identifiers, references, text and numbers in the forms that DICOM allows."""

import hashlib
from collections import namedtuple
from collections.abc import Iterable
from importlib.metadata import version

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID
from pydicom.valuerep import format_number_as_ds

from imaging.deidentify.repair import elements, uid_from
from imaging.layers import Layer
from imaging.writers.contoured_scan import ContouredScan

VERSION = version("contourloop")
# What of a layer goes into a UID. Its `repr`, like a label's, must not change, or no export could be made again.
UidLayer = namedtuple("Layer", ["name", "labels"])  # type: ignore[name-match]


def derived_uid(*parts: object) -> UID:
    """The same UID whenever `parts` are the same, so that an export made again is the same DICOM object."""
    return uid_from(repr(parts))


def content_uid(scan: ContouredScan, layers: Iterable[Layer], *parts: object) -> UID:
    """A UID that changes with the masks. An archive keeps the first object it got under a UID, and drops the next."""
    contents = [
        (
            UidLayer(layer.name, scan.uid_labels.get(layer.name, layer.labels)),
            hashlib.sha256(np.ascontiguousarray(scan.masks[layer]).data).hexdigest(),
        )
        for layer in layers
    ]
    return derived_uid(contents, scan.contoured_at.isoformat(), *parts)


def item(**attributes: object) -> Dataset:
    return Dataset(elements(**attributes))


def image_reference(header: Dataset) -> Dataset:
    return item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID)


def decimals(values: Iterable[float]) -> list[str]:
    """At most 16 characters each."""
    return [format_number_as_ds(round(float(value), 9) + 0.0) for value in values]
