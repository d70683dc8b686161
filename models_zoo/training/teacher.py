"""A mean teacher (Tarvainen and Valpola, 2017), whose answers for unlabelled scans the segmenter learns from.

It answers whole scans as they are, and those answers are smoothed and cut to their main parts. The segmenter must give
them on crops that are turned, warped and re-lit: weak-to-strong consistency. They are never stored, shown or exported.
A pixel that it is not sure of teaches nothing, which is RILML's certainty gate.
"""

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from imaging.layout import Plane
from imaging.volume import Volume
from models_zoo.cleaning import other_parts
from models_zoo.example import Unlabelled
from models_zoo.networks.channels import refusal_of
from models_zoo.networks.inference import for_inference, probabilities
from models_zoo.networks.scan_view import ScanView
from models_zoo.proposer import SURE_AT
from models_zoo.training.plan import TrainingPlan
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank

# The teacher's weights are the mean of the segmenter's over about a hundred steps.
STEPS_AN_UPDATE, DECAY = 5, 0.95
MOST_SLICES = 40
# With fewer steps behind it, a teacher is still mostly the untrained network, which is sure that all is background.
STEPS_BEFORE_TEACHING = 100


class Teacher:
    def __init__(self, plan: TrainingPlan, confirmed: SliceBank) -> None:
        self._plan, self._confirmed, self._steps = plan, confirmed, 0
        self._mean = AveragedModel(plan.segmenter, multi_avg_fn=get_ema_multi_avg_fn(DECAY), use_buffers=True)

    @property
    def network(self) -> torch.nn.Module:
        return self._mean.module

    @property
    def is_ready(self) -> bool:
        return self._plan.earlier_steps + len(self._plan.losses) >= STEPS_BEFORE_TEACHING

    def after_step(self) -> None:
        if self._steps % STEPS_AN_UPDATE == 0:
            self._mean.update_parameters(self._plan.segmenter)
        self._steps += 1

    def read(self, example: Unlabelled, room: int) -> tuple[ConfirmedSlices, bool] | None:
        """Evenly spaced slices with pseudo-labels, which another reading would renew."""
        plan, settings = self._plan, self._plan.parts.applied_to(self._plan.settings)
        if (volume := example.volume()) is None or not self._can_read(volume):
            return None
        view, stride = ScanView.of_body(volume, settings), -(-volume.grid.shape[0] // MOST_SLICES)
        indices = np.arange(self._confirmed.rng.integers(stride), volume.grid.shape[0], stride)
        (images, stacks), depths_mm = view.stacks(indices), view.depths_mm[indices]
        found = probabilities(for_inference(self.network, settings), images, stacks, depths_mm, settings.smoothing_mm)
        any_label = found.sum(dim=1, keepdim=True).clamp_(max=1)
        certainty, likeliest = torch.cat([1 - any_label, found], dim=1).max(dim=1)
        kinds, known = likeliest.byte().numpy(), (certainty >= SURE_AT).numpy()
        groups = [[1 + plan.layer.values.index(x) for x in group] for group in settings.grouped(settings.single_parts)]
        for _, box, unwanted, _ in other_parts(kinds, (255 * any_label[:, 0]).round().byte().numpy(), groups):
            # Parts that seem apart may be joined on slices that were skipped.
            kinds[box][unwanted], known[box][unwanted] = 0, stride == 1
        labels = torch.from_numpy(np.stack([known & (kinds == kind) for kind in range(found.shape[1] + 1)], axis=1))
        plan.unlabelled.add(example.name)
        unlearned = self._unlearned().expand(len(indices), -1)
        return ConfirmedSlices(images, stacks, labels.byte() * 255, depths_mm, unlearned), True

    def _can_read(self, volume: Volume) -> bool:
        """Not without its sequences, nor at right angles to all the slices that it has learned from."""
        plane, known = Plane.of(volume.grid), self._plan.planes
        is_alike = plane in known or Plane.OBLIQUE in {plane, *known}
        return is_alike and not refusal_of(self._plan.settings.channels, volume)

    def _unlearned(self) -> torch.Tensor:
        """The labels that it may take for background: those never drawn, and those added after some scans were read."""
        never = torch.tensor([kind not in self._confirmed.kinds for kind in range(1, len(self._plan.layer.values) + 1)])
        return never | torch.cat([scan.unreviewed for scan in self._confirmed.scans]).any(dim=0)
