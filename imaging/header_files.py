"""Keeping a scan's DICOM headers in one small file: each as explicit little-endian DICOM, after its length."""

import gzip
import struct
from io import BytesIO
from pathlib import Path
from typing import Any

from pydicom import Dataset
from pydicom.filebase import DicomBytesIO
from pydicom.filereader import read_dataset
from pydicom.filewriter import write_data_element

from imaging.deidentify.repair import UTF_8

LENGTH = struct.Struct("<I")


def pack_headers(headers: list[Dataset]) -> bytes:
    """The headers must declare UTF-8, as `repaired` ones do. Elements that slices share are encoded once."""
    distinct = {id(element): element for header in headers for element in header.values()}
    encoded = {key: _encoded(element) for key, element in distinct.items()}
    bodies = (
        b"".join(encoded[id(element)] for _, element in sorted((int(tag), item) for tag, item in header.items()))
        for header in headers
    )
    return gzip.compress(b"".join(LENGTH.pack(len(body)) + body for body in bodies), compresslevel=1, mtime=0)


def read_headers(path: Path) -> list[Dataset]:
    """One header per slice, in the order the scan was acquired."""
    headers = []
    with gzip.open(path) as stream:
        while length := stream.read(LENGTH.size):
            body = BytesIO(stream.read(*LENGTH.unpack(length)))
            headers.append(read_dataset(body, is_implicit_VR=False, is_little_endian=True))
    return headers


def _encoded(element: Any) -> bytes:
    buffer = DicomBytesIO()
    buffer.is_implicit_VR, buffer.is_little_endian = False, True
    try:
        write_data_element(buffer, element, [UTF_8])
    except Exception:  # A malformed element was read tolerantly, but is not worth passing on.
        return b""
    return buffer.getvalue()
