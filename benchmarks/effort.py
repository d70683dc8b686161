"""What the simulated reader spends on patients the model has not seen, and AI clicks against SAM 2.1 tiny."""

import json
import subprocess
import sys
from typing import Any

import numpy as np

from active_learning.simulation.click_trials import GOAL_DICE, click_figures
from active_learning.simulation.ways import SimulatedScan, simulate_scan, summary
from benchmarks import updates
from benchmarks.datasets import WITHOUT_LESIONS, Case, covid_volumes
from benchmarks.fold_models import LAYERS, fold_models
from benchmarks.places import ROOT, SCRATCH, peer_python
from imaging.layers import LESIONS
from models_zoo.networks.scan_view import body_box
from models_zoo.pipeline import Pipeline

LAYER = next(layer for layer in LAYERS if layer.name == LESIONS)
SAM_REQUIREMENTS = ["torch>=2.9", "torchvision", "transformers>=5,<6", "scipy"]
# SAM needs seconds for each slice, so both sides of that comparison use one seeded sample of the slices with lesions.
SAM_SLICES, SAM_SEED = 48, 0


def measure() -> dict[str, Any]:
    cases = [case for case in covid_volumes() if case.example.name != WITHOUT_LESIONS]
    scans = []
    for case in cases:
        print(f"Simulating {case.example.name}", file=sys.stderr)
        scan = simulate_scan(case.example, Pipeline(LAYERS, fold_models(case.fold)), LAYER)
        assert scan, f"{case.example.name} has no lesions."
        scans.append(scan)
    return summary(scans) | updates.measure() | against_sam(cases, scans)


def against_sam(cases: list[Case], scans: list[SimulatedScan]) -> dict[str, Any]:
    """The ratio is to whichever start suits SAM better."""
    slices = [(number, index) for number, scan in enumerate(scans) for index in scan.click_trials]
    sample = sorted(np.random.default_rng(SAM_SEED).permutation(slices)[:SAM_SLICES].tolist())
    ours = click_figures(scans[number].click_trials[index] for number, index in sample)
    planes = {}
    for number in sorted({number for number, _ in sample}):
        case = cases[number]
        volume, truth = case.example.volume(), case.example.truth(LESIONS)
        assert truth is not None
        proposal = Pipeline(LAYERS, fold_models(case.fold)).run(volume, [LESIONS])[LESIONS].mask
        box = body_box(volume)
        for index in (index for other, index in sample if other == number):
            planes[f"{number}-{index}"] = np.stack([each[index][box] for each in (volume.voxels, proposal, truth)])
    found = run_sam(planes)
    sam = {way: click_figures(found[way]) for way in ("from_nothing", "from_our_proposal")}
    key = f"clicks_to_{GOAL_DICE}"
    return {
        "clicks_vs_sam": round(min(figures[key] for figures in sam.values()) / ours[key], 3),
        "sam_sample": {
            "ours": ours,
            **{f"sam_{way}": figures for way, figures in sam.items()},
            "sam_embedding_seconds": round(float(np.median(found["embedding_seconds"])), 2),
        },
    }


def run_sam(planes: dict[str, Any]) -> dict[str, Any]:
    print(f"Running SAM on {len(planes)} slices", file=sys.stderr)
    python, path = peer_python("sam", SAM_REQUIREMENTS), SCRATCH / "sam-slices.npz"
    np.savez(path, **planes)
    command = [str(python), "-m", "benchmarks.sam_peer", str(path)]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
