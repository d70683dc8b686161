"""nnU-Net v2 2D segmenting one scan. It runs in the peer's environment: `scan.npz` in, `figures.json` out.

Its own planner chooses the network and the spacing for the scans that our models learn from. The weights are
untrained, which changes the answer but not the work.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nnunetv2.experiment_planning.dataset_fingerprint.fingerprint_extractor import DatasetFingerprintExtractor
from nnunetv2.experiment_planning.experiment_planners.default_experiment_planner import ExperimentPlanner
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.utilities.get_network_from_plans import get_network_from_plans
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

DATASET = "Dataset001_Lesions"
# They only set the mean and deviation that intensities are scaled by; the default is a hundred times as many.
INTENSITY_SAMPLES = 10**6
WARM_UP_SLICES = 4


def lay_out_dataset(folder: Path, volumes: Path) -> dict[str, Any]:
    images = sorted((volumes / "images").iterdir())
    for kind in ("imagesTr", "labelsTr"):
        (folder / kind).mkdir(parents=True)
    for image in images:
        (folder / "imagesTr" / image.name.replace(".nii", "_0000.nii")).symlink_to(image)
        (folder / "labelsTr" / image.name).symlink_to(volumes / "lesions" / image.name)
    dataset = {
        "channel_names": {"0": "CT"},
        "labels": {"background": 0, "lesion": 1},
        "numTraining": len(images),
        "file_ending": ".nii.gz",
    }
    (folder / "dataset.json").write_text(json.dumps(dataset))
    return dataset


def planned_predictor(dataset: dict[str, Any]) -> nnUNetPredictor:
    extractor = DatasetFingerprintExtractor(DATASET, num_processes=1)
    extractor.num_foreground_voxels_for_intensitystats = INTENSITY_SAMPLES
    extractor.show_progress_bar = False
    extractor.run()
    plans = PlansManager(ExperimentPlanner(DATASET).plan_experiment())
    plan = plans.get_configuration("2d")
    network = get_network_from_plans(
        plan.network_arch_class_name,
        plan.network_arch_init_kwargs,
        plan.network_arch_init_kwargs_req_import,
        input_channels=1,
        output_channels=len(dataset["labels"]),
        deep_supervision=False,
    )
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    predictor = nnUNetPredictor(use_mirroring=False, device=device, allow_tqdm=False)
    predictor.manual_initialization(network, plans, plan, [network.state_dict()], dataset, "nnUNetTrainer", None)
    return predictor


def seconds_to_segment(predictor: nnUNetPredictor, hu: np.ndarray, spacing_mm: list[float]) -> float:
    started = time.perf_counter()
    mask = predictor.predict_single_npy_array(hu[None].astype(np.float32), {"spacing": spacing_mm})
    seconds = time.perf_counter() - started
    assert mask.shape == hu.shape
    print(f"nnU-Net segmented {len(hu)} slices in {seconds:.1f} s", flush=True)
    return seconds


def main(folder: Path, volumes: Path) -> None:
    predictor = planned_predictor(lay_out_dataset(folder / "raw" / DATASET, volumes))
    scan = np.load(folder / "scan.npz")
    hu, spacing_mm = scan["hu"], scan["spacing_mm"].tolist()
    seconds_to_segment(predictor, hu[:WARM_UP_SLICES], spacing_mm)
    figures = {
        "seconds": seconds_to_segment(predictor, hu, spacing_mm),
        "threads": torch.get_num_threads(),
        "pixel_mm": predictor.configuration_manager.spacing,
        "patch": predictor.configuration_manager.patch_size,
        "parameters": sum(weights.numel() for weights in predictor.network.parameters()),
    }
    (folder / "figures.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
