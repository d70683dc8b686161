"""nnU-Net v2 3D, trained for a given time on a data set in its own layout, and then run on that set's test scans.

It runs in the peer's environment, and writes `out/` and `figures.json`. Its planner, network, augmentation, loss,
optimiser and predictor are as shipped. Three changes suit it to a short time on a CPU: its learning rate decays over
that time, its batch is its smallest, which gives more steps, and it computes in bfloat16 wherever ContourLoop would.
"""

import json
import os
import sys
import time
from pathlib import Path

import torch
from nnunetv2.experiment_planning.plan_and_preprocess_api import extract_fingerprints, plan_experiments, preprocess
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.run.run_training import get_trainer_from_args
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

DATASET, NUMBER, CONFIGURATION = "Dataset001_Peer", 1, "3d_fullres"
BATCH_SIZE = 2
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def prepared_trainer(folder: Path, source: Path) -> nnUNetTrainer:
    (folder / "raw").mkdir()
    (folder / "raw" / DATASET).symlink_to(source)
    extract_fingerprints([NUMBER], num_processes=1, verbose=False, show_progress_bar=False)
    plan_experiments([NUMBER])
    preprocess([NUMBER], configurations=[CONFIGURATION], num_processes=[1], show_progress_bar=False)
    plans = json.loads((path := folder / "preprocessed" / DATASET / "nnUNetPlans.json").read_text())
    plans["configurations"][CONFIGURATION]["batch_size"] = BATCH_SIZE
    path.write_text(json.dumps(plans))
    return get_trainer_from_args(DATASET, CONFIGURATION, "all", device=DEVICE)


def train(trainer: nnUNetTrainer, seconds: float) -> int:
    """All the time goes to training steps, and none to its validation."""
    trainer.on_train_start()
    trainer.network.train().to(memory_format=torch.channels_last_3d)
    in_bfloat16 = torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
    forward = trainer.network.forward
    trainer.network.forward = lambda planes: [each.float() for each in in_bfloat16(forward)(planes)]
    started, steps = time.monotonic(), 0
    while (spent := time.monotonic() - started) < seconds:
        trainer.lr_scheduler.step(trainer.num_epochs * spent / seconds)
        trainer.train_step(next(trainer.dataloader_train))
        steps += 1
    del trainer.network.forward
    trainer.on_train_end()
    return steps


def main(folder: Path, source: Path, seconds: float) -> None:
    threads = torch.get_num_threads()
    trainer = prepared_trainer(folder, source)
    torch.set_num_threads(threads)  # Its planner changes them.
    os.environ["nnUNet_n_proc_DA"] = "0"  # noqa: SIM112 -- Processes for its loader would compete for the same cores.
    steps = train(trainer, seconds)
    started = time.perf_counter()
    predictor = nnUNetPredictor(device=DEVICE, allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(trainer.output_folder_base, use_folds=["all"])
    (folder / "out").mkdir()
    predictor.predict_from_files_sequential(str(source / "imagesTs"), str(folder / "out"))
    figures = {
        "train_seconds": seconds,
        "steps": steps,
        "segment_seconds": time.perf_counter() - started,
        "threads": torch.get_num_threads(),
        "patch": trainer.configuration_manager.patch_size,
        "parameters": sum(weights.numel() for weights in trainer.network.parameters()),
    }
    (folder / "figures.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), float(sys.argv[3]))
