"""SAM 2.1 tiny's video model (Ravi et al., 2024) at a quarter of its input size, one step at a time."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from imaging.errors import InputError
from models_zoo.networks.device import device, has_bfloat16
from models_zoo.networks.pretrained import FILE_NAME, from_hub

NAME = "sam2.1-hiera-tiny"
REPOSITORY = f"facebook/{NAME}"
SIDE = 256
MASK_SIDE, CELLS = SIDE // 4, SIDE // 16
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# SAM's kinds of point.
PADDING, OUTSIDE, INSIDE, FIRST_CORNER, LAST_CORNER = -1, 0, 1, 2, 3
# Its kind, then its row and column as shares of the picture's height and width.
Point = tuple[int, float, float]

_loading = threading.Lock()


class NoWeights(InputError):
    """SAM's weights cannot be had. The message says why, and what to do."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """One picture's features at a quarter, an eighth and a sixteenth of its size, each a batch of one."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


@dataclass(frozen=True, eq=False)
class Candidate:
    """A mask as (MASK_SIDE, MASK_SIDE) logits. `object_logit` is below 0 if SAM thinks that the object is absent."""

    logits: Tensor
    predicted_iou: float
    object_logit: float
    token: Tensor


@dataclass(frozen=True, eq=False)
class Memory:
    """What the object looked like on one picture."""

    cells: Tensor
    pointer: Tensor


class Sam:
    """It keeps nothing between calls, so threads may share it."""

    def __init__(self, weights: Path) -> None:
        # The import takes seconds, which only those who prompt should wait for.
        from transformers import Sam2VideoConfig, Sam2VideoModel
        from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

        config = Sam2VideoConfig(
            image_size=SIDE,
            memory_attention_rope_feat_sizes=[CELLS, CELLS],
            prompt_encoder_config={"image_size": SIDE},
        )
        vision: Any = config.vision_config
        # The usual windows, of 14 and 7, would be mostly padding here.
        vision.backbone_config.window_size_per_stage[2:] = [CELLS, CELLS // 2]
        model = Sam2VideoModel(config)
        model.load_state_dict(load_file(weights))
        self._model = model.eval().requires_grad_(False).to(device())
        self._dtype = torch.bfloat16 if has_bfloat16() else torch.float32
        for part in (model.vision_encoder, model.memory_attention.layers, model.memory_encoder):
            part.to(self._dtype)
        model.memory_attention.layer_norm.to(self._dtype)
        self._decoder_positions = model.get_image_wide_positional_embeddings()
        blank = torch.zeros(1, 3, SIDE, SIDE, dtype=self._dtype, device=device())
        encoded = model.vision_encoder(blank)
        self._positions = _as_tokens(encoded.fpn_position_encoding[-1])
        self._memory_positions = _as_tokens(model.memory_encoder(encoded.fpn_hidden_states[-1], blank[:, :1])[1])
        ages = torch.linspace(0, 1, config.max_object_pointers_in_encoder, device=device())
        self._pointer_ages = model.temporal_positional_encoding_projection_layer(get_1d_sine_pe(ages, model.hidden_dim))

    def embed(self, pictures: Tensor) -> list[Embedding]:
        """Of (picture, SIDE, SIDE) grey levels from 0 to 1."""
        mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])[..., None, None]
        colours = ((pictures[:, None] - mean) / deviation).to(device(), self._dtype)
        fine, middle, coarse = self._model.vision_encoder(colours).fpn_hidden_states
        decoder = self._model.mask_decoder
        levels = (decoder.conv_s0(fine.float()), decoder.conv_s1(middle.float()), coarse)
        return [Embedding(*own) for own in zip(*(level.to(self._dtype).split(1) for level in levels), strict=True)]

    def decode(
        self,
        embedding: Embedding,
        points: Sequence[Point] = (),
        draft: Tensor | None = None,
        prompted: Sequence[Memory] = (),
        recent: Sequence[Memory] = (),
    ) -> list[Candidate]:
        """Outline what `points` mark, what `draft` logits roughly show, or what is remembered (`recent` newest first).

        One point or none is ambiguous, and gets three candidates, the likeliest first.
        """
        model = self._model
        if prompted:
            features = self._attend(embedding, prompted, recent)
        else:
            features = embedding.coarse.float() + model.no_memory_embedding.view(1, -1, 1, 1)
        table = torch.tensor([[points or [(PADDING, 0, 0)]]], dtype=torch.float32, device=device())
        sparse, dense = model.prompt_encoder(
            table[..., [2, 1]] * SIDE - 0.5,
            table[..., 0].int(),
            None,
            None if draft is None else draft[None, None].to(device()),
        )
        details = [embedding.fine.float(), embedding.middle.float()]
        several = len(points) <= 1
        logits, iou, tokens, present = model.mask_decoder(
            features, self._decoder_positions, sparse, dense, several, details
        )
        found = zip(logits[0, 0].cpu(), iou[0, 0].tolist(), tokens[0, 0], strict=True)
        candidates = [Candidate(mask, score, present.item(), token) for mask, score, token in found]
        return sorted(candidates, key=lambda candidate: -candidate.predicted_iou)

    def outline(self, embedding: Embedding, points: Sequence[Point], draft: Tensor | None = None) -> Tensor:
        """The logits of the likeliest candidate, improved by asking again with it as the draft."""
        return self.decode(embedding, points, self.decode(embedding, points, draft)[0].logits)[0].logits

    def remember(self, embedding: Embedding, shares: Tensor, token: Tensor) -> Memory:
        """`shares` is the object, from 0 to 1 and of any size, and `token` that of the candidate it came from."""
        model, config = self._model, self._model.config
        shares = functional.interpolate(shares[None, None], (SIDE, SIDE), mode="bilinear")
        scaled = shares * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        cells, _ = model.memory_encoder(embedding.coarse, scaled.to(device(), self._dtype))
        return Memory(_as_tokens(cells), model.object_pointer_proj(token[None]).view(-1, 1, model.mem_dim))

    def _attend(self, embedding: Embedding, prompted: Sequence[Memory], recent: Sequence[Memory]) -> Tensor:
        model = self._model
        # The last of the model's age codes is that of a prompted picture.
        aged = [*((-1, memory) for memory in prompted), *enumerate(recent)]
        cell_positions = [self._memory_positions + model.memory_temporal_positional_encoding[age] for age, _ in aged]
        pointers = [memory.pointer for _, memory in aged]
        pointer_positions = [
            self._pointer_ages[age + 1 if age >= 0 else len(recent) + 1].expand_as(memory.pointer)
            for age, memory in aged
        ]
        attended = model.memory_attention(
            _as_tokens(embedding.coarse),
            torch.cat([*(memory.cells for _, memory in aged), *pointers]).to(self._dtype),
            self._positions,
            torch.cat([*cell_positions, *pointer_positions]).to(self._dtype),
            sum(map(len, pointers)),
        )
        return attended.reshape(CELLS, CELLS, -1).permute(2, 0, 1)[None].float()


def _as_tokens(features: Tensor) -> Tensor:
    return features.flatten(2).permute(2, 0, 1)


def load_sam(folder: Path | None) -> Sam:
    """From the `folder` of encoder weights if one is named, or else from the hub. It is loaded once."""
    path = folder / NAME / FILE_NAME if folder else from_hub(REPOSITORY)
    if path is None:
        raise NoWeights(
            f"3D prompts need {FILE_NAME} of {REPOSITORY}, and the Hugging Face hub could not be reached. "
            f"Put it in {NAME}/ of the folder that CONTOURLOOP_ENCODER_WEIGHTS names."
        )
    if not path.is_file():
        raise NoWeights(f"3D prompts need {FILE_NAME} of {REPOSITORY}. Put it in {path.parent}.")
    with _loading:
        return _loaded(path)


@cache
def _loaded(path: Path) -> Sam:
    try:
        return Sam(path)
    except (SafetensorError, RuntimeError) as error:
        raise NoWeights(f"{path} does not hold the weights of {REPOSITORY}.") from error
