"""The names that scans and masks take from their files."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from imaging.readers.found import FoundScan

# Only known extensions go, since names such as 1.3.6.1.4 and case.v2 are full of dots.
EXTENSIONS = re.compile(
    r"(\.(gz|zip|tar|tgz|nii|hdr|img|seg|nrrd|nhdr|mha|mhd|dcm|dicom|ima|png|jpe?g))+$", re.IGNORECASE
)
# What a browser adds to a second download: name (1).nii.gz, or name.nii (1).gz.
COPY_MARK = re.compile(r" ?\(\d{1,2}\)$")
# One patient's time points, as ACDC, M&Ms, BIDS and BraTS name them, and the volumes of a 4D file.
TIME_POINT = re.compile(r"(.+?)[_-](frame\d+|volume\d+|ses-[^\W_]+(_.+)?|E[DS]|(?<=BraTS-[A-Z]{3}-\d{5}-)\d{3})")


def patient_in_name(scan: FoundScan) -> str:
    """Empty unless a file's name is that of a patient and a time point."""
    match = None if scan.series else TIME_POINT.fullmatch(scan.name)
    return match[1] if match and (scan.variant or not match[2].startswith("volume")) else ""


def stem(path: PurePosixPath) -> str:
    name = EXTENSIONS.sub("", path.name)
    mark = COPY_MARK.search(name)
    return (EXTENSIONS.sub("", name[: mark.start()]) + mark[0] if mark else name) or "scan"


def natural_order(path: object) -> list[tuple[int, str]]:
    """A sort key under which 2.png comes before 10.png."""
    return [(int(digits or 0), text) for digits, text in re.findall(r"(\d{0,30})(\D*)", str(path).casefold())]


def tell_apart(scans: Sequence[FoundScan]) -> None:
    """Rename scans that share a name, by the folders above them or else by a number."""
    for depth in range(max((len(scan.location.parents) for scan in scans), default=0)):
        folders: dict[str, set[str]] = {}
        above = {scan: stem(scan.location.parents[depth]) for scan in scans if depth < len(scan.location.parents)}
        for scan, folder in above.items():
            folders.setdefault(scan.name, set()).add(folder)
        for scan, folder in above.items():
            if len(folders[scan.name]) > 1:
                scan.name = f"{folder}_{scan.name}"
    totals, seen = Counter(scan.name for scan in scans), Counter[str]()
    for scan in scans:
        if totals[scan.name] > 1:
            seen[scan.name] += 1
            scan.name = f"{scan.name}_{seen[scan.name]}"
