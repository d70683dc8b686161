"""What a training makes of unlabelled scans and of more time, and its memory in a project ten times the size."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from benchmarks.datasets import WITHOUT_LESIONS
from benchmarks.places import scratch_folder
from benchmarks.stopwatch import shown
from benchmarks.trials import PROJECT, Trial

DEFAULT_SECONDS, CHEST_SECONDS, LONG_SECONDS = 45, 90, 420


def measure() -> dict[str, Any]:
    return shown(unlabelled_gains()) | shown(longer()) | memory()


def unlabelled_gains() -> dict[str, Any]:
    """The same labelled scans and the same time, with the other training scans in the project and without."""
    trials = {
        "hippocampus5": (Trial.of_nnunet("hippocampus-mr", 5), DEFAULT_SECONDS),
        "glioma5": (Trial.of_nnunet("glioma-mr", 5), DEFAULT_SECONDS),
        "covid": (Trial.of_covid(labelled_fold=2, test_fold=1, leaving_out=WITHOUT_LESIONS), CHEST_SECONDS),
    }
    figures: dict[str, Any] = {}
    for name, (trial, seconds) in trials.items():
        alone = replace(trial, images={case: trial.images[case] for case in trial.masks})
        results = {"with": trial.run(seconds), "without": alone.run(seconds)}
        gain = results["with"]["dice"] - results["without"]["dice"]
        figures |= shown({f"{name}_unlabelled_gain": gain, name: results})
    return figures


def longer() -> dict[str, Any]:
    trial = Trial.of_nnunet("hippocampus-mr")
    return {"hippocampus_by_seconds": {seconds: trial.run(seconds) for seconds in (DEFAULT_SECONDS, LONG_SECONDS)}}


def memory() -> dict[str, Any]:
    usual = Trial.of_nnunet("glioma-mr")
    with scratch_folder() as folder:
        return {"usual": _peak_of_training(usual), "tenfold": _peak_of_training(_repeated(usual, 10, folder))}


def _repeated(trial: Trial, times: int, folder: Path) -> Trial:
    """Each copy is shifted by some voxels, so that it is another scan."""

    def shifted(path: Path, case: str, copy: int) -> Path:
        image, target = nibabel.Nifti1Image.from_filename(path), folder / path.name.replace(case, f"{case}x{copy}")
        nibabel.Nifti1Image(np.roll(np.asarray(image.dataobj), copy, axis=0), image.affine).to_filename(target)
        return target

    copies = {f"{case}x{copy}": (case, copy) for case in trial.images for copy in range(times)}
    return replace(
        trial,
        images={name: [shifted(x, case, copy) for x in trial.images[case]] for name, (case, copy) in copies.items()},
        masks={name: shifted(trial.masks[case], case, copy) for name, (case, copy) in copies.items()},
        patients={name: name for name in copies},
    )


def _peak_of_training(trial: Trial) -> dict[str, Any]:
    with scratch_folder() as folder:
        app = trial.imported(folder)
        with subprocess.Popen(
            [*app.command, "train", *PROJECT, "--json"], stdout=subprocess.PIPE, **app.options
        ) as run:
            (version,) = json.loads(run.stdout.read() if run.stdout else "")["versions"]
            *_, usage = os.wait4(run.pid, 0)
    return {"scans": len(trial.images), "scans_read": version["scans"], "peak_gb": usage.ru_maxrss * 1024 / 1e9}
