"""Dice outside the chest, by the commands that a user would type: `import`, `train` and `segment`, with defaults."""

import csv
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import nibabel
import numpy as np

from benchmarks.harness.installation import Installation
from benchmarks.places import DATA, SCRATCH
from benchmarks.stopwatch import shown, timed
from imaging.metrics.overlap import dice

SECONDS = 120
PROJECT, LAYER, ENDING = ("--project", "Anatomy"), "structures", ".nii.gz"


@dataclass(frozen=True)
class Trial:
    """A data set in nnU-Net's layout. Given `patients`, only so many come with masks, by the `order` in its table."""

    folder: str
    patients: int | None = None


TRIALS = {
    "heart7": Trial("heart-mr", 7),
    "heart3": Trial("heart-mr", 3),
    "hippocampus": Trial("hippocampus-mr"),
    "glioma": Trial("glioma-mr"),
}


def measure() -> dict[str, Any]:
    figures: dict[str, Any] = {"train_seconds": SECONDS}
    for name, trial in TRIALS.items():
        figures |= shown({f"{name}_{key}": value for key, value in run(trial, SECONDS).items()})
    return figures


def run(trial: Trial, seconds: float) -> dict[str, Any]:
    """The test scans never enter the project."""
    source = DATA / trial.folder
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        folder = Path(scratch)
        app, (masks, cases) = Installation(folder / "home"), _training_files(source, trial.patients, folder)
        labels = source / "dataset.json"
        app.run(
            "import", source / "imagesTr", *PROJECT, "--labels", labels, "--masks", f"{LAYER}={masks}", "--cases", cases
        )
        (version,) = json.loads(app.run("train", *PROJECT, "--seconds", seconds, "--json").stdout)["versions"]
        (in_use,) = json.loads(app.run("model", "list", *PROJECT, "--json").stdout)["in_use"]
        segment_seconds, _ = timed(app.run, "segment", source / "imagesTs", *PROJECT, "--out", folder / "out")
        values = {name: value for name, value in json.loads(labels.read_text())["labels"].items() if value}
        truths = sorted((source / "labelsTs").iterdir())
        scores = [_scores(folder / "out" / LAYER / truth.name, truth, values) for truth in truths]
    by_label = {name: fmean(score[name] for score in scores) for name in values}
    return {
        "dice": fmean(by_label.values()),
        "dice_by_label": by_label,
        "test_scans": len(scores),
        "training_scans": version["scans"],
        "steps": version["steps"],
        "segment_seconds": segment_seconds,
        "recipe": in_use["recipe"],
    }


def _training_files(source: Path, patients: int | None, folder: Path) -> tuple[Path, Path]:
    """A folder of the masks to learn from, and a case table that makes every patient a training patient."""
    masks, cases = folder / "labelsTr", folder / "cases.csv"
    names = [path.name.removesuffix(ENDING) for path in sorted((source / "labelsTr").iterdir())]
    rows = {name: {"patient": name} for name in names}
    if (source / "cases.csv").exists():
        with (source / "cases.csv").open() as table:
            rows = {row["case"]: row for row in csv.DictReader(table) if row["case"] in rows}
    masks.mkdir()
    for name, row in rows.items():
        if patients is None or int(row["order"]) <= patients:
            shutil.copy(source / "labelsTr" / f"{name}{ENDING}", masks)
    cases.write_text("case,patient,split\n" + "".join(f"{name},{row['patient']},train\n" for name, row in rows.items()))
    return masks, cases


def _scores(proposal: Path, truth: Path, values: dict[str, int]) -> dict[str, float]:
    """Read with nibabel and not with our own readers, so that a mask on a wrong grid cannot go unnoticed."""
    images = [nibabel.Nifti1Image.from_filename(path) for path in (proposal, truth)]
    assert np.allclose(images[0].affine, images[1].affine, atol=1e-3), f"{proposal.name} is not on its scan's grid."
    found, wanted = (np.asarray(image.dataobj).astype(np.uint8) for image in images)
    return {name: dice(found, wanted, value) for name, value in values.items()}
