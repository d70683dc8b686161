"""Frozen ImageNet networks, as sources of features."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.feature_extraction import create_feature_extractor

from imaging.errors import InputError
from models_zoo.networks.device import device, place
from models_zoo.networks.pretrained import FILE_NAME, from_hub

BATCH = 8
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
RESNET_STAGES = ("layer2", "layer3", "layer4")


@dataclass(frozen=True)
class Backbone:
    """Texture lives in the middle of a network, so three `stages` are read. The heavy ones see fewer `pixels`."""

    weights: str
    stages: tuple[str, ...]
    pixels: int = 224
    in_timm: bool = True


BACKBONES = {
    "mobilenet": Backbone("mobilenetv4_conv_small.e2400_r224_in1k", ("blocks.2", "blocks.3", "blocks.4")),
    "resnet18": Backbone("resnet18.a1_in1k", RESNET_STAGES),
    "resnet50": Backbone("resnet50.a1_in1k", RESNET_STAGES, 160),
    "resnet101": Backbone("resnet101.a1h_in1k", RESNET_STAGES, 160),
    "vgg19": Backbone("vgg19.tv_in1k", ("features.17", "features.26", "features.35"), 160),
    "inception_v3": Backbone("inception_v3.tv_in1k", ("Mixed_5d", "Mixed_6e", "Mixed_7c"), 171),
    "alexnet": Backbone("alexnet", ("features.7", "features.9", "features.11"), in_timm=False),
    "googlenet": Backbone("googlenet", ("inception3b", "inception4e", "inception5b"), in_timm=False),
    "squeezenet": Backbone("squeezenet1_1", ("features.7", "features.10", "features.12"), in_timm=False),
}


class MissingWeights(InputError):
    """A network's weights are neither in the folder nor to be downloaded."""


def weights_file(backbone: Backbone, folder: Path | None) -> Path:
    if folder and (path := folder / backbone.weights / FILE_NAME).is_file():
        return path
    if backbone.in_timm and (downloaded := from_hub(f"timm/{backbone.weights}")):
        return downloaded
    cause = "could not be downloaded" if backbone.in_timm else "are published only as a pickle, which is never loaded"
    raise MissingWeights(
        f"The weights of {backbone.weights} {cause}. Save them as {backbone.weights}/{FILE_NAME} in the folder "
        "that CONTOURLOOP_ENCODER_WEIGHTS names."
    )


def build(backbone: Backbone) -> nn.Module:
    if backbone.in_timm:
        return timm.create_model(backbone.weights)
    options = {"aux_logits": False, "init_weights": False, "transform_input": True}
    return torchvision.models.get_model(backbone.weights, **(options if backbone.weights == "googlenet" else {}))


class FrozenNetwork:
    def __init__(self, backbone: Backbone, path: Path) -> None:
        whole = build(backbone).eval()
        config = getattr(whole, "pretrained_cfg", None)
        self.mean, self.sd = torch.tensor((config["mean"], config["std"]) if config else IMAGENET)[..., None, None]
        self.pixels = backbone.pixels
        self.network = create_feature_extractor(whole, list(backbone.stages)).eval()
        try:
            weights = load_file(path)
            self.network.load_state_dict({name: weights[name] for name in self.network.state_dict()})
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"{path} does not hold the weights of {backbone.weights}.") from error
        place(self.network)

    @torch.inference_mode()
    def maps(self, pictures: NDArray[np.uint8]) -> list[Tensor]:
        """Each stage's (picture, channel, row, column) activations."""
        planes = functional.interpolate(torch.tensor(pictures)[:, None] / 255, self.pixels, mode="area")
        planes = ((planes - self.mean) / self.sd).to(device(), memory_format=torch.channels_last)
        return [stage.cpu() for stage in self.network(planes).values()]

    def features(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The mean of every channel."""
        batches = (self.maps(pictures[start : start + BATCH]) for start in range(0, len(pictures), BATCH))
        return np.vstack([np.hstack([stage.mean(dim=(2, 3)).numpy() for stage in maps]) for maps in batches])


@lru_cache(maxsize=2)
def frozen_network(name: str, folder: Path | None) -> FrozenNetwork:
    return FrozenNetwork(BACKBONES[name], weights_file(BACKBONES[name], folder))
