"""Where networks run, and in which number format."""

import logging
from functools import cache

import torch
from torch import Tensor, nn

logger = logging.getLogger(__name__)


def probe(where: str) -> None:
    """Compute something there with torch's own kernels and those of its convolution and matrix libraries."""
    planes = torch.ones(1, 1, 8, 8, device=where)
    smoothed = nn.functional.conv2d(planes, planes[..., :3, :3])[0, 0]
    (smoothed @ smoothed).sum().item()


@cache
def gpu_fault() -> str:
    """Why a GPU that is present cannot be used. Torch calls one available even if it has no kernels for it."""
    try:
        if torch.cuda.is_available():
            probe("cuda")
    except Exception as error:  # Which kind depends on the part that fails.
        fault = str(error).strip().partition("\n")[0] or type(error).__name__
        logger.warning("The GPU cannot be used, so networks run on the CPU: %s", fault)
        return fault
    return ""


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not gpu_fault() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def describe() -> str:
    fault = f" (the GPU cannot be used: {gpu_fault()})" if gpu_fault() else ""
    return f"{device().type}, {'bfloat16' if has_bfloat16() else 'float32'}{fault}"


def place(network: nn.Module) -> None:
    """Move a network to the device. Channels-last pays in float32 too."""
    network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def run(network: nn.Module, planes: Tensor) -> Tensor:
    """Apply a placed network to (batch, channel, row, column) planes. The answer is float32, on the device."""
    with torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16()):
        return network(planes.to(device(), memory_format=torch.channels_last)).float().contiguous()
