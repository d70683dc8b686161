"""From a scan's array to its masks: our lungs and lesions together, against nnU-Net's lesions alone."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

from benchmarks.fold_models import LAYERS
from benchmarks.places import DATA, ROOT, SCRATCH, peer_python
from benchmarks.stopwatch import shown, timed
from imaging.layout import Layout
from imaging.readers.single import read_scan
from imaging.volume import Volume
from models_zoo.networks import device
from models_zoo.networks.layer_model import LayerModel
from models_zoo.pipeline import Pipeline

REQUIREMENTS = ["nnunetv2==2.8.1", "torch==2.14.1", "torchvision==0.29.1"]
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
    peer = run_nnunet(volume)
    return {"segment_vs_nnunet": peer["seconds"] / median(runs), **ours, "nnunet": peer}


def run_nnunet(volume: Volume) -> dict[str, Any]:
    python = peer_python("nnunet", REQUIREMENTS)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        np.savez(Path(folder, "scan.npz"), hu=volume.voxels, spacing_mm=volume.grid.spacing_mm)
        settings = {f"nnUNet_{name}": f"{folder}/{name}" for name in ("raw", "preprocessed", "results")}
        settings |= dict.fromkeys(["nnUNet_def_n_proc", "OMP_NUM_THREADS"], str(torch.get_num_threads()))
        script = ROOT / "benchmarks" / "speed" / "nnunet_peer.py"
        command = [str(part) for part in (python, script, folder, DATA / "covid-volumes")]
        subprocess.run(command, env=os.environ | settings, stdout=sys.stderr, check=True)
        return json.loads(Path(folder, "figures.json").read_text())
