"""A lesion model and a graph cut for MONAI Label's radiology app, which loads this file from its `lib/configs`.

They are the app's own tasks, with settings for lungs and a CPU. The shipped model is sized for a GPU: it would get
through a few dozen patches in five minutes.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from ignite.engine import Engine, Events
from lib import infers, trainers
from monai import transforms
from monai.inferers import SlidingWindowInferer
from monai.losses import DiceCELoss
from monai.networks.nets import SegResNet
from monailabel.interfaces.config import TaskConfig
from monailabel.scribbles.infer import HistogramBasedGraphCut
from monailabel.tasks.train.basic_train import Context

LUNG_WINDOW_HU = (-1200, 300)
SPACING_MM, PATCH, PATCHES_A_STEP = (2.5, 2.5, 5.0), (48, 48, 16), 3
FILTERS, LEARNING_RATE = 8, 3e-3
BOTH = ("image", "label")


def preparing(modes: dict[str, str]) -> list[Callable]:
    """Read, turn and resample what `modes` names, and window the image."""
    keys = list(modes)
    return [
        transforms.LoadImaged(keys, ensure_channel_first=True),
        transforms.Orientationd(keys, axcodes="RAS"),
        transforms.ScaleIntensityRanged("image", *LUNG_WINDOW_HU, -1, 1, clip=True),
        transforms.Spacingd(keys, SPACING_MM, mode=list(modes.values()), dtype=np.float32),
    ]


class Proposing(infers.Segmentation):
    def pre_transforms(self, data: Any = None) -> list[Callable]:
        return preparing({"image": "bilinear"})

    def inferer(self, data: Any = None) -> SlidingWindowInferer:
        return SlidingWindowInferer(PATCH, sw_batch_size=4, overlap=0.1, padding_mode="replicate", mode="gaussian")


class Training(trainers.Segmentation):
    """Runs for the request's `seconds`, reading the scans included, and publishes the last weights."""

    def optimizer(self, context: Context) -> torch.optim.Optimizer:
        return torch.optim.AdamW(context.network.parameters(), lr=LEARNING_RATE, weight_decay=1e-5)

    def loss_function(self, context: Context) -> DiceCELoss:
        return DiceCELoss(include_background=False, to_onehot_y=True, softmax=True, batch=True)

    def train_pre_transforms(self, context: Context) -> list[Callable]:
        return [
            *preparing({"image": "bilinear", "label": "nearest"}),
            transforms.SpatialPadd(BOTH, PATCH, mode="replicate"),
            transforms.FgBgToIndicesd("label"),
            transforms.RandCropByPosNegLabeld(
                BOTH,
                "label",
                PATCH,
                pos=2,
                num_samples=PATCHES_A_STEP,
                fg_indices_key="label_fg_indices",
                bg_indices_key="label_bg_indices",
            ),
            transforms.RandFlipd(BOTH, prob=0.5, spatial_axis=0),
            transforms.SelectItemsd(BOTH),
        ]

    def train_handlers(self, context: Context) -> list[Any]:
        """No time goes to logs and pictures."""
        return []

    def finalize(self, context: Context) -> None:
        @context.trainer.on(Events.ITERATION_COMPLETED)
        def keep_time(engine: Engine) -> None:
            left = 1 - (time.time() - context.start_ts) / context.request["seconds"]
            context.optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * max(left, 0))
            if left <= 0:
                engine.terminate()

        @context.trainer.on(Events.COMPLETED)
        def publish() -> None:
            torch.save(context.network.state_dict(), self._publish_path)


class Lesions(TaskConfig):
    def init(self, name: str, model_dir: str, *arguments: Any) -> None:
        super().init(name, model_dir, *arguments)
        self.labels, self.path = {"lesion": 1}, f"{model_dir}/{name}.pt"
        self.network = SegResNet(init_filters=FILTERS, in_channels=1, out_channels=2, norm="batch")
        self.network.to(memory_format=torch.channels_last_3d)

    def infer(self) -> dict[str, Any]:
        return {
            "lesions": Proposing(self.path, self.network, labels=self.labels),
            "lung_graph_cut": HistogramBasedGraphCut(intensity_range=(*LUNG_WINDOW_HU, 0, 1, True), labels=self.labels),
        }

    def trainer(self) -> Training:
        folder = f"{self.model_dir}/{self.name}"
        return Training(folder, self.network, publish_path=self.path, labels=self.labels, amp=False)
