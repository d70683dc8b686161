from typing import NamedTuple


class Size(NamedTuple):
    """`slices` and `revisions` are of the scan that is opened. `others` is how many there are of everything else that
    a page lists: readers, iterations, jobs, reports, exports, comments, regions and so on."""

    scans: int
    slices: int
    revisions: int
    others: int
    pixels: int = 512


SIZES = {
    "usual": Size(scans=300, slices=100, revisions=100, others=5),
    "tenfold": Size(scans=3000, slices=1000, revisions=1000, others=50),
}
