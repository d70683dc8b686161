"""The scans of nnU-Net data sets, which carry a channel's number and are repeated in every data set that uses them."""

import filecmp
from collections import defaultdict

from imaging.readers.found import Found, FoundScan
from imaging.readers.side_files import DATA_SET, MANIFEST

FIRST_CHANNEL = "_0000"


def name_by_case(found: Found) -> None:
    """A case in several data sets is kept once. It, and any case of an export, goes by its own name."""
    cases: dict[str, list[FoundScan]] = defaultdict(list)
    copies = set()
    for scan in found.scans:
        path, case = scan.files[0].path, scan.name.removesuffix(FIRST_CHANNEL)
        data_set = path.parent.parent
        if case in ("", scan.name) or not (data_set / DATA_SET).is_file():
            continue
        same = (other for other in cases[case] if filecmp.cmp(path, other.files[0].path, shallow=False))
        if first := next(same, None):
            first.name = case
            found.skip(scan.files, "A second copy of an image that is already here.")
            copies.add(scan)
        else:
            scan.name = case if (data_set.parent / MANIFEST).is_file() else scan.name
            cases[case].append(scan)
    found.scans = [scan for scan in found.scans if scan not in copies]
