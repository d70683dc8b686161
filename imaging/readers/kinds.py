"""Telling what a file is from its first bytes, since discs often give files no extension."""

from enum import Enum, auto
from pathlib import PurePosixPath

from imaging.readers.side_files import SIDE_FILES

HEAD_BYTES = 600


class Kind(Enum):
    DICOM = auto()
    NIFTI = auto()
    NRRD = auto()
    METAIMAGE = auto()
    PICTURE = auto()
    TABLE = auto()
    ZIP = auto()
    TAR = auto()
    # The voxels that belong to a .mhd, .nhdr or .hdr header.
    VOXELS = auto()
    # Nothing or only zeros, as a copy that broke off leaves.
    EMPTY = auto()


BY_ENDING = {
    (".nii", ".nii.gz", ".hdr"): Kind.NIFTI,
    (".nrrd", ".nhdr"): Kind.NRRD,
    (".mha", ".mhd"): Kind.METAIMAGE,
    (".raw", ".zraw", ".raw.gz", ".img"): Kind.VOXELS,
    (".png", ".jpg", ".jpeg"): Kind.PICTURE,
    (".csv", ".tsv", ".xlsx"): Kind.TABLE,
    (".zip",): Kind.ZIP,
    (".tar", ".tar.gz", ".tgz"): Kind.TAR,
}
BY_START = {
    b"NRRD000": Kind.NRRD,
    b"\x89PNG": Kind.PICTURE,
    b"\xff\xd8\xff": Kind.PICTURE,
    # Old DICOM files have no preamble, and begin with group 2 or 8.
    b"\x02\x00\x00\x00UL": Kind.DICOM,
    b"\x02\x00\x01\x00OB": Kind.DICOM,
    b"\x08\x00\x00\x00": Kind.DICOM,
    b"\x08\x00\x05\x00": Kind.DICOM,
    b"\x08\x00\x08\x00": Kind.DICOM,
    b"\x08\x00\x16\x00": Kind.DICOM,
}


def kind_of(path: PurePosixPath, head: bytes) -> Kind | None:
    if _is_clutter(path):
        return None
    if not head:
        return Kind.EMPTY
    if head[128:132] == b"DICM":
        return Kind.DICOM
    by_ending = (kind for endings, kind in BY_ENDING.items() if path.name.lower().endswith(endings))
    by_start = (kind for start, kind in BY_START.items() if head.startswith(start))
    return next(by_ending, None) or next(by_start, None if any(head) else Kind.EMPTY)


def why_unknown(path: PurePosixPath) -> str:
    if _is_clutter(path):
        return "A file that the operating system keeps for itself."
    if path.name in SIDE_FILES:
        return "It only describes other files."
    if path.suffix.lower() in (".7z", ".rar", ".iso"):
        return f"{path.suffix} archives cannot be opened; unpack it first, or use zip."
    return "Not a DICOM, NIfTI, NRRD, MetaImage, PNG or JPEG file."


def _is_clutter(path: PurePosixPath) -> bool:
    return path.name.startswith(("._", "~$")) or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")
