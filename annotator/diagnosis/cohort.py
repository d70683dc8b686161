"""The labelled scans that classifiers learn from and are tested on."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import F
from numpy.typing import NDArray

from active_learning.diagnosis.classes import ScanClass
from active_learning.diagnosis.pictures import sampled_slices, shows_soft_tissue
from annotator.diagnosis.features import rows_of
from annotator.diagnosis.labelling import counted_scans, reference_classes
from annotator.diagnosis.models import classes_of
from annotator.projects.models import Project
from annotator.scans.models import Scan, Split
from annotator.wording import counted
from imaging.deidentify.pseudonyms import PSEUDONYM
from imaging.errors import InputError
from imaging.layout import Plane
from imaging.progress import Progress
from imaging.volume import ONE_CT
from models_zoo.classifiers.calibrated import TrainingSet

# An SVM's memory grows with the square of its rows, so past this each scan gives fewer slices.
MOST_ROWS = 8000


@dataclass(frozen=True, eq=False)
class Cohort:
    """`labels` are positions in `classes`."""

    name: str
    classes: list[ScanClass]
    scans: list[Scan]
    labels: NDArray[np.int64]
    soft_tissue: bool = False

    @property
    def planes(self) -> set[Plane]:
        return set(map(plane_of, self.scans))

    @property
    def positive(self) -> list[int]:
        return [position for position, each in enumerate(self.classes) if each.positive]

    @property
    def patients(self) -> list[int]:
        return [scan.patient_id for scan in self.scans]

    @cached_property
    def kept(self) -> list[NDArray[np.intp]]:
        """For each scan, which of its sampled slices are used."""
        most = max(1, MOST_ROWS // len(self.scans))
        counts = (len(sampled_slices(scan.slices)) for scan in self.scans)
        return [((np.arange(min(count, most)) + 0.5) * count / min(count, most)).astype(np.intp) for count in counts]

    def training_set(self, features: str, progress: Progress, *, mirror: bool = False) -> TrainingSet:
        views: list[list[NDArray]] = [[], []]
        for done, (scan, kept) in enumerate(zip(self.scans, self.kept, strict=True)):
            progress(done / len(self.scans), "reading the scans")
            for mirrored in {False, mirror}:
                views[mirrored].append(rows_of(scan, features, soft_tissue=self.soft_tissue, mirrored=mirrored)[kept])
        counts = [len(kept) for kept in self.kept]
        labels, patients = np.repeat(self.labels, counts), np.repeat(self.patients, counts)
        return TrainingSet(np.concatenate(views[0]), labels, patients, np.concatenate(views[1]) if mirror else None)

    def by_scan(self, by_row: NDArray) -> list[NDArray]:
        return np.split(by_row, np.cumsum([len(kept) for kept in self.kept])[:-1])


def cohort_of(name: str, classes: list[ScanClass], scans: list[Scan], reference: dict[int, ScanClass]) -> Cohort:
    kept = [scan for scan in scans if reference.get(scan.pk) in classes]
    return Cohort(name, classes, kept, np.array([classes.index(reference[scan.pk]) for scan in kept], dtype=np.int64))


def scans_of(project: Project) -> list[Scan]:
    scans = counted_scans(project).annotate(row_step=F("geometry__row_step"), column_step=F("geometry__column_step"))
    return list(scans.select_related("patient").defer("geometry").order_by("pk"))


def plane_of(scan: Any) -> Plane:
    """For one of `scans_of`, without loading its geometry, which is large."""
    return Plane.along(scan.row_step, scan.column_step)


def limits_of(project: Project, scans: list[Scan]) -> list[str]:
    notes = []
    if len(planes := sorted(set(map(plane_of, scans)))) > 1:
        notes.append(f"The scans lie in different planes ({', '.join(planes)}), which the classifier may have learned.")
    if len(project.sequences) > 1:
        notes.append(f"The classifier sees only the first sequence, {project.sequence_kinds[0].name}.")
    return notes


def require_same_sequence(project: Project, outside: Project) -> None:
    """A lone sequence is often named by chance, so only its modality is compared."""
    here, there = ((each.sequence_kinds or [ONE_CT])[0] for each in (project, outside))
    by_name = min(len(project.sequences), len(outside.sequences)) > 1
    ours, theirs = (each.name if by_name else each.modality for each in (here, there))
    if here.modality != there.modality or ours.casefold() != theirs.casefold():
        raise InputError(f"The classifier sees {ours}, and the scans of {outside.name} begin with {theirs}.")


def cohorts(project: Project, folds: int, outside: Project | None) -> tuple[Cohort, list[Cohort], list[str]]:
    """The training patients' scans, the test sets, and notes on what was left out."""
    classes, everything = classes_of(project), scans_of(project)
    reference = reference_classes(project, classes)
    labelled = [scan for scan in everything if scan.pk in reference]
    is_xray = 2 * sum(scan.is_xray for scan in labelled) > len(labelled)
    alike = [scan for scan in labelled if scan.is_xray == is_xray]
    training = [scan for scan in alike if scan.patient.split == Split.TRAIN]
    patients = defaultdict(set)
    for scan in training:
        patients[reference[scan.pk]].add(scan.patient_id)
    learned = [each for each in classes if each.learned and len(patients[each]) >= folds]
    if {each.positive for each in learned} != {True, False}:
        counts = ", ".join(f"{each.name} {len(patients[each])}" for each in classes if each.learned)
        raise InputError(
            f"{folds} folds need {folds} training patients in a class that counts towards risk, and as many in one "
            f"that does not. There are: {counts}."
        )
    if len(training) > MOST_ROWS:
        raise InputError(f"A classifier can learn from at most {MOST_ROWS:,} scans, and there are {len(training):,}.")
    tests = [cohort_of("Held-out patients", learned, [x for x in alike if x.patient.split != Split.TRAIN], reference)]
    notes = [
        f"{each.name} is left out: it has fewer than {folds} training patients."
        for each in classes
        if each.learned and each not in learned
    ]
    if mixed := len(labelled) - len(alike):
        notes.append(
            f"X-rays are not mixed with other scans, which leaves out {counted(mixed, 'scan')} of the rarer kind."
        )
    notes += [] if is_xray else limits_of(project, alike)
    if unknown := sum(bool(scan.diagnosis) and scan.pk not in reference for scan in everything):
        notes.append(f"Left out {counted(unknown, 'scan')} whose diagnosis in the case table is none of the classes.")
    if outside:
        require_same_sequence(project, outside)
        known = {scan.checksum for scan in everything}
        # A pseudonym is one person in every project, whereas names such as "7" recur by chance.
        here = set(filter(PSEUDONYM.fullmatch, (scan.patient.name for scan in everything)))
        strangers = [scan for scan in scans_of(outside) if scan.checksum not in known and scan.patient.name not in here]
        others = [scan for scan in strangers if scan.is_xray == is_xray]
        tests.append(cohort_of(f"Outside: {outside.name}", learned, others, reference_classes(outside, classes)))
        if not tests[-1].scans:
            raise InputError(
                f"{outside.name} has no scan of this kind, in one of these classes, whose patient is not also here."
            )
    found = [cohort_of("Cross-validation", learned, training, reference), *(each for each in tests if each.scans)]
    first, *rest = (replace(each, soft_tissue=shows_soft_tissue(project.layers)) for each in found)
    return first, rest, notes
