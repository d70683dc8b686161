"""Dice outside the chest, and beside nnU-Net trained for ten times as long."""

from typing import Any

from benchmarks.nnunet import run_nnunet
from benchmarks.places import DATA, scratch_folder
from benchmarks.stopwatch import shown
from benchmarks.trials import Trial

SECONDS, PEER_SECONDS = 120, 1200
TRIALS = {
    "heart7": ("heart-mr", 7),
    "heart3": ("heart-mr", 3),
    "hippocampus": ("hippocampus-mr", None),
    "glioma": ("glioma-mr", None),
}


def measure() -> dict[str, Any]:
    figures: dict[str, Any] = {"train_seconds": SECONDS}
    for name, given in TRIALS.items():
        figures |= shown({f"{name}_{key}": value for key, value in Trial.of_nnunet(*given).run(SECONDS).items()})
    with scratch_folder() as folder:
        peer = run_nnunet("training_peer.py", folder, DATA / "hippocampus-mr", PEER_SECONDS)
        peer |= Trial.of_nnunet("hippocampus-mr").scores(folder / "out")
    return figures | {"lead_over_nnunet": figures["hippocampus_dice"] - peer["dice"], "nnunet": peer}
