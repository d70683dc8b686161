"""Where networks run, and in which number format."""

from functools import cache

import torch
from torch import Tensor, nn


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def describe() -> str:
    return f"{device().type}, {'bfloat16' if has_bfloat16() else 'float32'}"


def place(network: nn.Module) -> None:
    """Move a network to the device. Channels-last pays in float32 too."""
    network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def run(network: nn.Module, planes: Tensor) -> Tensor:
    """Apply a placed network to (batch, channel, row, column) planes. The answer is float32, on the device."""
    with torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16()):
        return network(planes.to(device(), memory_format=torch.channels_last)).float().contiguous()
