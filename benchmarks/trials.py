"""Dice by the commands that a user would type: `import`, `train` and `segment`, with defaults."""

import csv
import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import nibabel
import numpy as np

from benchmarks.harness.installation import Installation
from benchmarks.places import DATA, scratch_folder
from benchmarks.stopwatch import timed
from imaging.metrics.overlap import dice

PROJECT, ENDING = ("--project", "Trial"), ".nii.gz"


@dataclass(frozen=True)
class Trial:
    """The training cases' `images` and `masks`, and the test cases' `tests` and `truths`, by case.

    `labels` is what `--labels` takes, and `values` are the labels of `layer` by name.
    """

    images: Mapping[str, list[Path]]
    masks: Mapping[str, Path]
    patients: Mapping[str, str]
    tests: Mapping[str, list[Path]]
    truths: Mapping[str, Path]
    labels: Path | str
    layer: str
    values: Mapping[str, int]

    @classmethod
    def of_nnunet(cls, folder: str, labelled: int | None = None) -> Self:
        """If only so many patients are `labelled`, they are the first by the `order` in its table, or else by name."""
        source = DATA / folder
        masks, truths = (_by_case((source / name).iterdir()) for name in ("labelsTr", "labelsTs"))
        rows = {name: {"patient": name, "order": str(order)} for order, name in enumerate(masks, start=1)}
        if (source / "cases.csv").exists():
            rows = {name: row for name, row in _rows(source).items() if name in masks}
        images, tests = (
            {name: sorted((source / kind).glob(f"{name}_*")) for name in names}
            for kind, names in (("imagesTr", masks), ("imagesTs", truths))
        )
        masks = {name: masks[name] for name, row in rows.items() if labelled is None or int(row["order"]) <= labelled}
        values = {
            name: value for name, value in json.loads((source / "dataset.json").read_text())["labels"].items() if value
        }
        patients = {name: row["patient"] for name, row in rows.items()}
        return cls(images, masks, patients, tests, truths, source / "dataset.json", "structures", values)

    @classmethod
    def of_covid(cls, labelled_fold: int, test_fold: int, leaving_out: str) -> Self:
        """The third fold is unlabelled."""
        source = DATA / "covid-volumes"
        rows = {name: row for name, row in _rows(source).items() if name != leaving_out}
        scans = {name: [source / "images" / f"{name}{ENDING}"] for name in rows}
        masks, truths = (
            {name: source / "lesions" / f"{name}{ENDING}" for name, row in rows.items() if int(row["fold"]) == fold}
            for fold in (labelled_fold, test_fold)
        )
        images, tests = (
            {name: x for name, x in scans.items() if (name in truths) == is_test} for is_test in (False, True)
        )
        patients = {name: row["patient"] for name, row in rows.items()}
        return cls(images, masks, patients, tests, truths, "lesion", "lesions", {"lesion": 1})

    def imported(self, folder: Path) -> Installation:
        """Every patient is a training patient, and the test scans never enter the project."""
        app, cases = Installation(folder / "home"), folder / "cases.csv"
        cases.write_text(
            "case,patient,split\n" + "".join(f"{name},{self.patients[name]},train\n" for name in self.images)
        )
        images = _gathered(folder / "images", (path for paths in self.images.values() for path in paths))
        masks = f"{self.layer}={_gathered(folder / 'masks', self.masks.values())}"
        app.run("import", images, *PROJECT, "--labels", self.labels, "--masks", masks, "--cases", cases)
        return app

    def run(self, seconds: float) -> dict[str, Any]:
        with scratch_folder() as folder:
            app = self.imported(folder)
            (version,) = json.loads(app.run("train", *PROJECT, "--seconds", seconds, "--json").stdout)["versions"]
            *_, in_use = json.loads(app.run("model", "list", *PROJECT, "--json").stdout)["in_use"]
            tests = _gathered(folder / "tests", (path for paths in self.tests.values() for path in paths))
            segment_seconds, _ = timed(app.run, "segment", tests, *PROJECT, "--out", folder / "out")
            return self.scores(folder / "out" / self.layer) | {
                "training_scans": version["scans"],
                "steps": version["steps"],
                "notes": version["notes"],
                "segment_seconds": segment_seconds,
                "proposer": in_use["title"],
                "recipe": in_use["recipe"],
            }

    def scores(self, proposals: Path) -> dict[str, Any]:
        by_scan = [self._score(proposals / truth.name, truth) for truth in self.truths.values()]
        by_label = {name: fmean(score[name] for score in by_scan) for name in self.values}
        return {"dice": fmean(by_label.values()), "dice_by_label": by_label, "test_scans": len(by_scan)}

    def _score(self, proposal: Path, truth: Path) -> dict[str, float]:
        """Read with nibabel and not with our own readers, so that a mask on a wrong grid cannot go unnoticed."""
        images = [nibabel.Nifti1Image.from_filename(path) for path in (proposal, truth)]
        assert np.allclose(images[0].affine, images[1].affine, atol=1e-3), f"{proposal.name} is not on its scan's grid."
        found, wanted = (np.asarray(image.dataobj).astype(np.uint8) for image in images)
        return {name: dice(found, wanted, value) for name, value in self.values.items()}


def _by_case(paths: Iterable[Path]) -> dict[str, Path]:
    return {path.name.removesuffix(ENDING): path for path in sorted(paths)}


def _rows(source: Path) -> dict[str, dict[str, str]]:
    with (source / "cases.csv").open() as table:
        return {row["case"]: row for row in csv.DictReader(table)}


def _gathered(folder: Path, paths: Iterable[Path]) -> Path:
    folder.mkdir()
    for path in paths:
        shutil.copy(path, folder)
    return folder
