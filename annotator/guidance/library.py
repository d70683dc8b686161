"""Confirmed regions of other patients, to show beside a new one."""

import base64
import io
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageFilter

from active_learning.regions.lattice import Box, window
from active_learning.regions.windowing import tissue_window
from active_learning.selection.likeness import nearest_by_patient
from annotator.annotation.marks import saved_slices
from annotator.annotation.models import Reading
from annotator.annotation.truth import load_reading, truths
from annotator.guidance.models import ErrorData, Finding, Region
from annotator.guidance.sources import engines_of
from annotator.projects.models import Project
from annotator.review.agreement import opinions, taken_over
from annotator.scans.models import Scan
from imaging.layers import Layer
from imaging.masks import Mask, truth_of, unpack_slice
from imaging.metrics.overlap import dice
from imaging.recipes import LUNG_LESION_RECIPE

SHOWN = 3
PICTURE_PIXELS = 144
LUNG_WINDOW_HU = (-1350, 150)
FINDINGS_WITHIN_MM = 10


@dataclass(frozen=True)
class Library:
    """A row for each region kept: its reading's number, slice and box, its look, and its patient."""

    places: list[tuple[int, int, Box]]
    looks: NDArray[np.float32]
    patients: NDArray[np.intp]

    @classmethod
    def of(cls, project: Project, layer: Layer, without_patient: int = 0) -> Self:
        kept = ErrorData.objects.filter(layer=layer.id, reading__in=truths(project, layer).values("reading"))
        rows = list(
            kept.exclude(scan__patient=without_patient).values_list("reading", "scan__patient", "places", "looks")
        )
        places = [(pk, index, box) for pk, _, each, _ in rows for index, box in each]
        looks = np.frombuffer(b"".join(bytes(looks) for *_, looks in rows), dtype=np.float32)
        patients = np.array([patient for _, patient, each, _ in rows for _ in each], dtype=np.intp)
        return cls(places, looks.reshape(len(places), -1 if places else 0), patients)


def similar_regions(region: Region, *, with_diagnosis: bool) -> dict[str, Any]:
    """The nearest region of each of the nearest other patients, and a notice if none is near."""
    scan = region.assessment.scan
    layer = scan.project.layer_by_id(region.assessment.layer_id)
    library, learned = Library.of(scan.project, layer, scan.patient_id), engines_of(layer).last()
    if not library.places:
        return {"notice": "No other patient has confirmed regions to compare with yet.", "regions": []}
    nearest = nearest_by_patient(np.frombuffer(region.look, np.float32), library.looks, library.patients, SHOWN)
    unusual = learned and learned.unusual_distance and nearest[0][1] > learned.unusual_distance
    return {
        "notice": "Nothing confirmed so far looks much like this region. These are the least unlike."
        if unusual
        else "",
        "regions": [_describe(layer, *library.places[index], with_diagnosis=with_diagnosis) for index, _ in nearest],
    }


def _describe(layer: Layer, reading_id: int, index: int, box: Box, *, with_diagnosis: bool) -> dict[str, Any]:
    reading = load_reading(reading_id)
    scan, truth = reading.scan, _truth_in(reading, layer, index, box)
    independent = opinions().filter(scan=scan).exclude(pk__in=taken_over().filter(layer=layer.id).values("reading"))
    drawn = [_truth_in(opinion, layer, index, box) for opinion in independent]
    return {
        "scan": scan.pk,
        "name": scan.name,
        "reading": reading.pk,
        "slice": index,
        "picture": _picture(scan, layer, index, box, truth),
        "labels": [label.name for label in layer.labels if (truth == label.value).any()],
        "findings": _findings_in(scan, layer, index, box),
        "readers": len(drawn),
        "agreement": fmean(dice(*pair) for pair in combinations(drawn, 2)) if len(drawn) > 1 else None,
        "details": [detail for detail in (with_diagnosis and scan.diagnosis, scan.description, scan.site) if detail],
    }


def _truth_in(reading: Reading, layer: Layer, index: int, box: Box) -> Mask:
    shape = reading.scan.grid.shape[1:]
    marks = saved_slices(reading, layer).filter(index=index).values_list("marks", flat=True).first()
    return truth_of(layer.relabelled(unpack_slice(bytes(marks), shape)) if marks else np.zeros(shape, np.uint8))[
        window(box)
    ]


def _findings_in(scan: Scan, layer: Layer, index: int, box: Box) -> list[str]:
    """Only what a reader answered, never what was inferred."""
    reach, (top, left, bottom, right) = int(FINDINGS_WITHIN_MM / scan.grid.spacing_mm[0]), box
    near = Finding.objects.filter(reading__scan=scan, layer=layer.id, slice_index__range=(index - reach, index + reach))
    inside = near.filter(row__range=(top, bottom - 1), column__range=(left, right - 1))
    answers = (answer for answered in inside.values_list("answered", flat=True) for answer in answered.items())
    return [f"{concept.replace('_', ' ')}: {state}" for concept, state in dict.fromkeys(answers)]


def _picture(scan: Scan, layer: Layer, index: int, box: Box, truth: Mask) -> str:
    """A PNG data address: the box, with the outlines of its labels."""
    plane = scan.volume(at_once=True).voxels[index]
    if not scan.calibrated:
        shown = (plane.min(), plane.max())
    else:
        shown = LUNG_WINDOW_HU if layer.recipe == LUNG_LESION_RECIPE else tissue_window(plane[window(box)])
    grey = np.interp(plane[window(box)], shown, (0, 255))
    size = (PICTURE_PIXELS, PICTURE_PIXELS)
    picture = Image.fromarray(grey.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC).convert("RGB")
    for label in layer.labels:
        filled = Image.fromarray(np.where(truth == label.value, 255, 0).astype(np.uint8))
        smooth = filled.resize(size, Image.Resampling.BICUBIC).point(lambda level: 255 * (level > 127))
        edge = np.asarray(smooth) > np.asarray(smooth.filter(ImageFilter.MinFilter(5)))
        picture.paste(ImageColor.getrgb(label.color), mask=Image.fromarray(edge))
    picture.save(png := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
