"""nnU-Net v2's raw data sets, one for each layer, since layers overlap and nnU-Net's labels may not."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.readers.side_files import DATA_SET, NOT_REVIEWED
from imaging.writers.contoured_scan import ContouredScan, channel_name, new_file
from imaging.writers.nifti import write_nifti

FOLDS = 5
# Any other name of a channel gets z-scores.
NORMALISATIONS = ("ct", "nonorm", "rescale_to_0_1", "rgb_to_0_1")

Fold = dict[str, list[str]]


def write(scans: Iterable[ContouredScan], folder: Path) -> None:
    data_sets: dict[Layer, DataSet] = {}
    for scan in scans:
        images: Sequence[Path] = ()
        for layer in scan.masks:
            name = f"Dataset{len(data_sets) + 1:03}_{layer.name}"
            images = data_sets.setdefault(layer, DataSet(layer, folder / name)).add(scan, images)
    for data_set in data_sets.values():
        data_set.describe()


@dataclass
class DataSet:
    """Test patients go where nnU-Net never trains on them. `patients` has those of the other scans, by scan."""

    layer: Layer
    folder: Path
    patients: dict[str, str] = field(default_factory=dict)
    validation: list[str] = field(default_factory=list)
    has_ignore: bool = False
    sequences: list[dict[str, str]] = field(default_factory=list)
    uncalibrated: set[int] = field(default_factory=set)

    def add(self, scan: ContouredScan, written: Sequence[Path]) -> list[Path]:
        """Returns the scan's files, which the next layer can copy rather than compress again."""
        part = "Ts" if scan.split == "test" else "Tr"
        images = []
        for number, sequence in enumerate(scan.volume.sequences):
            images.append(new_file(self.folder, f"images{part}", f"{channel_name(scan.name, number)}.nii.gz"))
            if written:
                shutil.copyfile(written[number], images[-1])
            else:
                write_nifti(images[-1], sequence.voxels, sequence.grid)
            if not sequence.calibrated:
                self.uncalibrated.add(number)
        self.sequences = [{"name": x.sequence, "modality": x.modality} for x in scan.volume.sequences]
        mask = scan.masks[self.layer]
        # nnU-Net wants consecutive labels, with ignore the highest.
        numbers = np.zeros(256, np.uint8)
        numbers[[*sorted(self.layer.values), IGNORE]] = np.arange(len(self.layer.labels) + 1) + 1
        write_nifti(self.folder / f"labels{part}" / f"{scan.name}.nii.gz", numbers[mask], scan.volume.grid)
        self.has_ignore |= bool(mask.max() == IGNORE)
        if part == "Tr":
            self.patients[scan.name] = scan.patient
        if scan.split == "validation":
            self.validation.append(scan.name)
        return images

    def channel(self, number: int) -> str:
        """nnU-Net normalises by this name. "CT" treats all scans alike, which is right only for Hounsfield units."""
        if number not in self.uncalibrated:
            return "CT"
        name = self.sequences[number]["name"]
        return "zscore" if name.casefold() in ("", *NORMALISATIONS) else name

    def describe(self) -> None:
        labels = sorted(self.layer.labels, key=lambda label: label.value)
        names = [f"{x.name} (label)" if x.name in ("background", NOT_REVIEWED) else x.name for x in labels]
        description = {
            "channel_names": {str(number): self.channel(number) for number in range(len(self.sequences))},
            **({"sequences": self.sequences} if self.sequences[0]["name"] else {}),
            "labels": {
                name: number for number, name in enumerate(["background", *names, *[NOT_REVIEWED] * self.has_ignore])
            },
            "numTraining": len(self.patients),
            "file_ending": ".nii.gz",
        }
        (self.folder / DATA_SET).write_text(json.dumps(description, indent=2) + "\n")
        if folds := self.folds():
            (self.folder / "splits_final.json").write_text(json.dumps(folds, indent=2) + "\n")

    def folds(self) -> list[Fold]:
        """The project's own split or, with no validation patient, folds by patient. nnU-Net's own would be by scan."""
        if self.validation:
            return [self.fold(set(self.validation))]
        patients = sorted(set(self.patients.values()))
        count = min(FOLDS, len(patients)) if len(patients) > 1 else 0
        groups = (set(patients[start::count]) for start in range(count))
        return [self.fold({scan for scan, patient in self.patients.items() if patient in group}) for group in groups]

    def fold(self, held_out: set[str]) -> Fold:
        return {"train": sorted(self.patients.keys() - held_out), "val": sorted(held_out)}
