"""Opening NRRD and MetaImage files, Slicer's layered segmentations among them."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.masks import IGNORE
from imaging.readers import limits
from imaging.readers.found import Format, Segment, Stated
from imaging.readers.isolation import isolated, shared_array
from imaging.readers.own_exports import NO_VOXELS
from imaging.readers.volume_files import VolumeFile, checked_grid, require_room

IMAGE_IO = {Format.NRRD: "NrrdImageIO", Format.METAIMAGE: "MetaImageIO"}
MAX_HEADER_BYTES = 2**21
END_OF_HEADER = {Format.NRRD: rb"\n\r?\n", Format.METAIMAGE: rb"(?m)^ElementDataFile *= *(?:LOCAL|Local|local)\r?\n"}
DATA_FILE = re.compile(rb"data ?file\s*:(?!=)(.*)|ElementDataFile\s*[=:](.*)", re.IGNORECASE)
METAIMAGE_FIELD = re.compile(rb"[^=:]{1,250}= *[^\s=:].{0,400}")
PLAIN_FILE_NAME = re.compile(r"(\./)?(?!LIST)\w[^/\\%]*")
COMPRESSED = re.compile(rb"^(encoding: *(gz|bz)|CompressedData *= *[T1])", re.IGNORECASE | re.MULTILINE)


def open_itk_file(path: Path, file_format: Format) -> VolumeFile:
    with path.open("rb") as stream:
        head = stream.read(MAX_HEADER_BYTES)
    header, *voxels = re.split(END_OF_HEADER[file_format], head, maxsplit=1)
    if len(head) == MAX_HEADER_BYTES and not voxels:
        raise InputError(f"Its header is damaged, or longer than the limit of {MAX_HEADER_BYTES // 2**20} MB.")
    data_path = _data_path(path, header, file_format)
    reader = sitk.ImageFileReader()
    reader.SetImageIO(IMAGE_IO[file_format])
    reader.SetFileName(str(path))
    (facts,) = isolated([partial(_facts, reader)])
    size, dimensions = facts["size"], len(facts["size"])
    limits.require_plausible((*size, facts["components"]))
    shape = (*size, 1, 1)[:3][::-1]
    layers = facts["components"] * prod(size[3:])
    claimed_bytes = layers * prod(shape) * np.dtype(facts["dtype"]).itemsize
    require_room(data_path, claimed_bytes, compressed=bool(COMPRESSED.search(header)))
    affine, spatial = np.eye(4), min(3, dimensions)
    steps = np.reshape(facts["direction"], (dimensions, dimensions)) * facts["spacing"]
    affine[:spatial, :spatial], affine[:spatial, 3] = steps[:spatial, :spatial], facts["origin"][:spatial]
    read = partial(_values, reader, (layers, *shape), facts["dtype"])
    grid = checked_grid(shape, affine[:, [2, 1, 0, 3]])
    return VolumeFile(file_format, grid, read, data_path, layers, segments=_segments(facts["fields"]))


def _data_path(path: Path, header: bytes, file_format: Format) -> Path:
    """The file with the voxels. ITK would open any path that a header names, so it must be one beside the header."""
    lines = [line.strip() for line in header.splitlines() if line.strip() and not line.startswith(b"#")]
    # ITK reads a field without a value on into the next line, and would then see another header than this does.
    if file_format is Format.METAIMAGE and not all(map(METAIMAGE_FIELD.fullmatch, header.strip().splitlines())):
        raise InputError("Its header is damaged.")
    named = filter(None, map(DATA_FILE.search, lines))
    names = [(match[1] or match[2] or b"").strip().decode(errors="replace") for match in named]
    if not names:
        return path
    if len(names) > 1 or not PLAIN_FILE_NAME.fullmatch(names[0]):
        raise InputError("Its voxels must be in one file, in the same folder as its header.")
    data_path = path.parent / names[0]
    if not data_path.is_file():
        raise InputError("The file that holds its voxels is missing; import the header together with it.")
    return data_path


def _facts(reader: sitk.ImageFileReader) -> dict[str, Any]:
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise InputError("Its header is damaged.") from error
    return {
        "size": reader.GetSize(),
        "components": reader.GetNumberOfComponents(),
        "dtype": sitk.GetArrayViewFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype.str,
        "origin": reader.GetOrigin(),
        "spacing": reader.GetSpacing(),
        "direction": reader.GetDirection(),
        "fields": {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys() if key.startswith("Segment")},
    }


def _values(reader: sitk.ImageFileReader, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    values = shared_array(shape, dtype)

    def fill() -> None:
        # ITK's pool of threads does not survive the fork.
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
        image = reader.Execute()
        voxels = sitk.GetArrayViewFromImage(image)
        values[:] = (np.moveaxis(voxels, -1, 0) if image.GetNumberOfComponentsPerPixel() > 1 else voxels).reshape(shape)

    isolated([fill])
    return values


def _segments(fields: dict[str, str]) -> dict[tuple[int, int], Segment]:
    """Slicer's segments by layer and value. Older files give each segment a layer of its own, with value 1."""
    segments = {}
    for key, field in fields.items():
        if match := re.fullmatch(r"Segment(\d+)_Name", key):
            layer = fields.get(f"Segment{match[1]}_Layer", match[1])
            value = fields.get(f"Segment{match[1]}_LabelValue", "1")
            if not (layer.isdecimal() and value.isdecimal()):
                raise InputError("Its list of segments is damaged.")
            name = field.encode(errors="replace").decode()
            # Our exports identify a segment as LAYER_VALUE, which Slicer keeps.
            own = re.fullmatch(rf"([a-z][a-z0-9_]*)_{value}", fields.get(f"Segment{match[1]}_ID", ""))
            stated = Stated(own[1], None if int(value) == IGNORE else name) if own else None
            segments[int(layer), int(value)] = Segment(int(value), name, NO_VOXELS, stated)
    # Two layers may each have a label of one name.
    uses = Counter(segment.name for segment in segments.values())
    return {
        key: replace(each, name=f"{each.stated.layer}: {each.name}") if each.stated and uses[each.name] > 1 else each
        for key, each in segments.items()
    }
