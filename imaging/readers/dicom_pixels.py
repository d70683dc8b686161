"""Decoding the stored values of DICOM frames. The decoders are native code, so call this `isolated`."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from imagecodecs import jpeg8_decode
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import as_pixel_options, get_decoder

from imaging.errors import InputError
from imaging.readers.dicom_files import CUT_SHORT, DicomFile, frame_count

END_OF_JPEG = b"\xff\xd9"


def require_decodable(file: DicomFile) -> None:
    try:
        available = file.syntax in uid.JPEGTransferSyntaxes or get_decoder(file.syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        raise InputError(f"Its compression ({file.syntax.name}) cannot be read.")
    header = file.header
    claimed_bytes = header.Rows * header.Columns * frame_count(header) * header.BitsAllocated // 8
    if file.pixel_span is None or (not file.syntax.is_encapsulated and file.pixel_span[1] < claimed_bytes):
        raise InputError(f"Its header claims {header.Rows} x {header.Columns} pixels, more than the file holds.")


def stored_frames(file: DicomFile, indices: Sequence[int]) -> Iterator[NDArray[Any]]:
    """The frames at `indices`, counted from zero, before any rescaling."""
    pixels = file.pixel_bytes()
    options = as_pixel_options(file.header, pixel_keyword="PixelData", pixel_vr="OW")
    options.pop("extended_offsets", None)
    if file.syntax.is_encapsulated:
        streams = list(generate_frames(pixels, number_of_frames=frame_count(file.header)))
        for index in indices:
            yield _decompressed(streams[index], file.syntax, options | {"number_of_frames": 1})
    elif options["bits_allocated"] == 1:
        for index in indices:
            yield _bit_frame(pixels, index, (options["rows"], options["columns"]))
    else:
        options["pixel_vr"] = "OB" if options["bits_allocated"] == 8 else "OW"
        for index in indices:
            yield get_decoder(file.syntax).as_array(pixels, index=index, raw=True, **options)[0]


def _decompressed(stream: bytes, syntax: uid.UID, options: dict[str, Any]) -> NDArray[Any]:
    shape = (options["rows"], options["columns"])
    if syntax != uid.RLELossless and _stream_shape(stream, syntax) != shape:
        raise InputError("Its compressed image is not the size that its header gives.")
    if syntax not in uid.JPEGTransferSyntaxes:
        if options["bits_allocated"] == 1:
            options["bits_allocated"] = 8
        return get_decoder(syntax).as_array(encapsulate([stream]), raw=True, **options)[0]
    # libjpeg-turbo is several times faster than pydicom's plug-ins, but paints a missing end grey without a word.
    if END_OF_JPEG not in stream[-64:]:
        raise InputError(CUT_SHORT)
    frame = jpeg8_decode(stream)
    if options["pixel_representation"] == 0:
        return frame
    spare_bits = 8 * frame.itemsize - options["bits_stored"]
    return (frame << spare_bits).view(f"i{frame.itemsize}") >> spare_bits


def _stream_shape(stream: bytes, syntax: uid.UID) -> tuple[int, int]:
    """The size that a compressed frame claims, which is what a decoder would set memory aside for."""
    if syntax in uid.JPEG2000TransferSyntaxes:
        width, height, left, top = struct.unpack_from(">4I", stream, stream.index(b"\xff\x4f\xff\x51") + 8)
        return height - top, width - left
    offset = 2
    while stream[offset + 1] not in (0xC0, 0xC1, 0xC2, 0xC3, 0xF7):
        offset += 1 if stream[offset + 1] == 0xFF else 2 + struct.unpack_from(">H", stream, offset + 2)[0]
    return struct.unpack_from(">2H", stream, offset + 5)


def _bit_frame(pixels: bytes, index: int, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """One-bit frames follow each other without padding, so a frame may start in the middle of a byte."""
    size = shape[0] * shape[1]
    first_byte, first_bit = divmod(index * size, 8)
    packed = np.frombuffer(pixels, np.uint8, count=-(-(first_bit + size) // 8), offset=first_byte)
    return np.unpackbits(packed, bitorder="little")[first_bit : first_bit + size].reshape(shape)
