"""The Muon optimiser (Jordan et al., 2024) for convolutions on a CPU.

torch's own takes only matrices, and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def orthogonalised(gradient: Tensor) -> Tensor:
    """The gradient with all its singular values near 1, one row for each filter.

    The Newton-Schulz steps work on the small Gram matrix, and touch the wide gradient only twice.
    """
    rows = gradient.flatten(1)
    rows = rows / (rows.norm() + 1e-12)
    constant, linear, square = NEWTON_SCHULZ
    gram = rows @ rows.T
    whitening = identity = torch.eye(len(rows), device=rows.device)
    for _ in range(4):
        step = torch.addmm(gram, gram, gram, beta=linear, alpha=square).add_(identity, alpha=constant)
        gram, whitening = step @ gram @ step, step @ whitening
    return (whitening @ rows).view(gradient.shape)


class Muon:
    def __init__(self, filters: Sequence[nn.Parameter]) -> None:
        self._momenta = {weight: torch.zeros_like(weight) for weight in filters}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Take a step as large as Adam's would be at this learning rate."""
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            direction = orthogonalised(weight.grad.lerp(momentum, MOMENTUM))
            weight.sub_(direction, alpha=learning_rate * 0.2 * weight[0].numel() ** 0.5)
