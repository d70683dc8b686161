"""The scans of nnU-Net data sets, which carry a channel's number and are repeated in every data set that uses them."""

import filecmp
from collections import defaultdict

from imaging.readers.found import Found, FoundScan
from imaging.readers.side_files import DATA_SET

FIRST_CHANNEL = "_0000"


def name_by_case(found: Found) -> None:
    """Each case is kept once, under its own name."""
    cases: dict[str, list[FoundScan]] = defaultdict(list)
    copies = set()
    for scan in found.scans:
        path = scan.files[0].path
        if not (scan.name.endswith(FIRST_CHANNEL) and (path.parent.parent / DATA_SET).is_file()):
            continue
        scan.name = scan.name.removesuffix(FIRST_CHANNEL) or scan.name
        if any(filecmp.cmp(path, other.files[0].path, shallow=False) for other in cases[scan.name]):
            found.skip(scan.files, "A second copy of an image that is already here.")
            copies.add(scan)
        else:
            cases[scan.name].append(scan)
    found.scans = [scan for scan in found.scans if scan not in copies]
