"""Stock SAM 2.1 tiny following a box through a scan, by its own video interface at its own 1024 px.

It gets what we have: the same crop, window and sequence, and bfloat16. It stops where it finds nothing, so that it
spends no time on the rest of the scan.
"""

import numpy as np
import torch
from transformers import Sam2VideoModel, Sam2VideoProcessor

from imaging.volume import Volume
from models_zoo.networks.device import device, has_bfloat16
from models_zoo.prompts.gestures import Prompt
from models_zoo.prompts.regions import Region
from models_zoo.prompts.sam import REPOSITORY, Sam
from models_zoo.prompts.stack import Embeddings, Stack


class StockSam:
    def __init__(self, ours: Sam) -> None:
        self._ours, self._dtype = ours, torch.bfloat16 if has_bfloat16() else torch.float32
        self._model = Sam2VideoModel.from_pretrained(REPOSITORY, dtype=self._dtype, device_map=None).eval()
        torch.nn.Module.to(self._model, device())
        self._processor = Sam2VideoProcessor.from_pretrained(REPOSITORY)

    @torch.no_grad()
    def outline(self, volume: Volume, box: Prompt) -> Region:
        corners = np.array(box.points)
        crop = Stack(self._ours, volume, 0, Embeddings()).crop_around(box.slice_index, corners)
        frames = [np.dstack([(crop.greys(plane) * 255).astype(np.uint8)] * 3) for plane in volume.voxels]
        session = self._processor.init_video_session(video=frames, inference_device=device(), dtype=self._dtype)
        (top, left), (bottom, right) = (corners - crop.first + [[0], [1]]).tolist()
        self._processor.add_inputs_to_inference_session(
            session, frame_idx=box.slice_index, obj_ids=1, input_boxes=[[[left, top, right, bottom]]]
        )
        mask = np.zeros(volume.grid.shape, dtype=bool)
        for reverse in (False, True):
            for output in self._model.propagate_in_video_iterator(session, box.slice_index, reverse=reverse):
                mask[output.frame_idx] = crop.placed(crop.voxel_logits(output.pred_masks[0, 0].float().cpu()) > 0)
                if not mask[output.frame_idx].any():
                    break
        return mask
