"""Which of a study's series to suggest for contouring."""

import re
from collections import defaultdict
from collections.abc import Sequence

from imaging.readers.found import FoundScan
from imaging.volume import Modality

LUNG_WORDS = re.compile(r"LUNG|PULM|POUMON|POLMON|PARENCH|HRCT", re.IGNORECASE)
CHEST_WORDS = re.compile(r"CHEST|THORA|TORAX", re.IGNORECASE)
OTHER_PARTS = re.compile(r"HEAD|BRAIN|SKULL|NECK|SPINE|ABD|PELVI", re.IGNORECASE)
PROJECTIONS = re.compile(r"(?<![A-Z])(MIP|MINIP|VRT)(?![A-Z])", re.IGNORECASE)
# The sharp kernels of Siemens, Canon, GE and Philips.
LUNG_KERNEL = re.compile(r"\b(BL\d\d|(B|BR|I)[5-8]\d|FC[58]\d|LUNG|BONE|(L|Y[A-D])\b)", re.IGNORECASE)
# MR does not mark its localizers as such.
SURVEY = re.compile(r"LOCALI[SZ]ER|SCOUT|^SURVEY|3.?PL(ANE)?.?LOC", re.IGNORECASE)
AXIAL_COSINE = 0.8
SIDE_VIEW = re.compile(r"(?<![A-Z])(LAT|LAT[EÉ]RALE?|OBL|OBLIQUE|SEITL|SEITLICH|PROFIL)(?![A-Z])", re.IGNORECASE)
FRONTAL_VIEW = re.compile(r"(?<![A-Z])(P\.?A|A\.?P|FRONTAL|FACE|DECUB[A-Z]*)(?![A-Z])", re.IGNORECASE)


def names_a_side_view(description: str) -> bool:
    """One such as "Chest PA and lateral" names the examination, and says nothing of an X-ray in it."""
    return bool(SIDE_VIEW.search(description)) and not FRONTAL_VIEW.search(description)


def suggested(scans: Sequence[FoundScan], *, for_lungs: bool = True) -> set[FoundScan]:
    """The axial lung series of each study, and every scan that is not part of one.

    Where nothing marks a series as of the chest, or the work is not `for_lungs`, all the study's axial series are
    suggested rather than a guess. A project holds one modality, so beside CT no MR is.
    """
    studies, has_ct = defaultdict(list), any(scan.modality is Modality.CT for scan in scans)
    for scan in scans:
        if scan.question or (has_ct and scan.modality is Modality.MR):
            continue
        series = None if scan.is_xray or scan.sequences else scan.series
        studies[(series.patient_id, series.study_uid) if series and series.study_uid else scan].append(scan)
    chosen = set()
    for study in studies.values():
        volumes = [scan for scan in study if scan.grid.shape[0] > 1] or study
        axial = [scan for scan in volumes if abs(scan.grid.normal[2]) > AXIAL_COSINE] or volumes
        chest = [scan for scan in axial if for_lungs and _is_of_the_chest(scan)]
        chosen |= {max(chest, key=_merit)} if chest else set(axial)
    return chosen


def _is_of_the_chest(scan: FoundScan) -> bool:
    if scan.series is None:
        return False
    words = f"{scan.series.description} {scan.series.body_part} {scan.series.kernel}"
    if LUNG_WORDS.search(words) or CHEST_WORDS.search(words):
        return True
    return bool(LUNG_KERNEL.search(scan.series.kernel)) and not OTHER_PARTS.search(words)


def _merit(scan: FoundScan) -> tuple[int, ...]:
    """True slices before projections, a lung reconstruction before a soft one, and then the most slices."""
    assert scan.series
    description, kernel = scan.series.description, scan.series.kernel
    return (
        not PROJECTIONS.search(description),
        bool(LUNG_WORDS.search(f"{description} {kernel}") or LUNG_KERNEL.search(kernel)),
        not re.search(r"\bEXP|PRONE|BONE", description, re.IGNORECASE),
        scan.grid.shape[0],
    )
