"""From a scan's array to its masks: our lungs and lesions together, against nnU-Net's lesions alone."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

from benchmarks.fold_models import LAYERS
from benchmarks.nnunet import run_nnunet
from benchmarks.places import DATA, scratch_folder
from benchmarks.stopwatch import shown, timed
from imaging.layout import Layout
from imaging.readers.single import read_scan
from models_zoo.networks import device
from models_zoo.networks.layer_model import LayerModel
from models_zoo.pipeline import Pipeline

REPEATS = 5


def segment_vs_nnunet(path: Path, models: Mapping[str, LayerModel]) -> dict[str, Any]:
    """Our median against one of its runs, after each has warmed up."""
    volume = read_scan(path)
    volume = Layout.to_standard(volume.grid).volume(volume)
    runs = [timed(Pipeline(LAYERS, models).run, volume)[0] for _ in range(REPEATS + 1)][1:]
    ours = shown(
        {
            "segment_seconds": median(runs),
            "segment_device": device.describe(),
            "segment_threads": torch.get_num_threads(),
        }
    )
    with scratch_folder() as folder:
        np.savez(folder / "scan.npz", hu=volume.voxels, spacing_mm=volume.grid.spacing_mm)
        peer = run_nnunet("segmenting_peer.py", folder, DATA / "covid-volumes")
    return {"segment_vs_nnunet": peer["seconds"] / median(runs), **ours, "nnunet": peer}
