"""nnU-Net as a peer, in an environment of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.places import peer_python

REQUIREMENTS = ["nnunetv2==2.8.1", "torch==2.14.1", "torchvision==0.29.1"]


def run_nnunet(script: str, folder: Path, *arguments: object) -> dict[str, Any]:
    """Run one of this package's scripts on all cores, with `folder` for its files, and return its figures."""
    settings = {f"nnUNet_{name}": str(folder / name) for name in ("raw", "preprocessed", "results")}
    settings |= dict.fromkeys(["nnUNet_def_n_proc", "OMP_NUM_THREADS"], str(os.cpu_count()))
    command = [peer_python("nnunet", REQUIREMENTS), Path(__file__).with_name(script), folder, *arguments]
    subprocess.run(list(map(str, command)), env=os.environ | settings, stdout=sys.stderr, check=True)
    return json.loads((folder / "figures.json").read_text())
