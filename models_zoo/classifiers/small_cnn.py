"""The three-layer CNN and iCNN of Saba et al., trained from scratch."""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional

from models_zoo.classifiers.learners import Labels

PIXELS = 64
EXPONENTS = {"cnn": 1.0, "icnn": 1.00001}
BATCH = 16
SHIFT_PIXELS = 4


class PowerRelu(nn.Module):
    """max(0, x) ** exponent, which is all that sets the iCNN apart."""

    def __init__(self, exponent: float) -> None:
        super().__init__()
        self.exponent = exponent

    def forward(self, values: Tensor) -> Tensor:
        return values.relu() if self.exponent == 1 else values.relu() ** self.exponent


class SmallCnn:
    """A learner whose rows are 8-bit pictures. It is small enough to stay on the CPU."""

    def __init__(self, name: str, classes: int, steps: int) -> None:
        activation, self.steps = PowerRelu(EXPONENTS[name]), steps
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            # Pooling before the activation gives the same values for a quarter of the work.
            stages = [
                nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), activation)
                for before, after in ((1, 32), (32, 16), (16, 8))
            ]
            head = nn.Sequential(nn.Flatten(), nn.Linear(PIXELS**2 // 8, 128), activation, nn.Linear(128, classes))
        self.network = nn.Sequential(nn.Sequential(*stages), head)
        self.network.to(memory_format=torch.channels_last)

    def fit(self, rows: NDArray, labels: Labels) -> None:
        """Classes are drawn equally often, and each batch is shifted and perhaps mirrored."""
        random, shares = np.random.default_rng(0), 1 / np.bincount(labels)[labels]
        optimiser = torch.optim.AdamW(self.network.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=self.steps)
        for drawn in random.choice(len(rows), (self.steps, BATCH), p=shares / shares.sum()):
            batch = np.roll(rows[drawn], random.integers(-SHIFT_PIXELS, SHIFT_PIXELS + 1, 2), axis=(1, 2))
            answers = self.network(_planes(batch[:, :, ::-1] if random.random() < 0.5 else batch))
            optimiser.zero_grad()
            functional.cross_entropy(answers, torch.tensor(labels[drawn])).backward()
            optimiser.step()
            schedule.step()

    @torch.inference_mode()
    def scores(self, rows: NDArray) -> NDArray:
        return torch.cat([self.network(batch) for batch in _planes(rows).split(BATCH)]).log_softmax(1).numpy()

    def grad_cam(self, picture: NDArray[np.uint8], label: int) -> NDArray[np.float32]:
        """The last convolution's channels, each weighed by the mean gradient of the class's lead over the others."""
        maps = self.network[0](_planes(picture[None]))
        answers = self.network[1](maps)[0]
        (gradient,) = torch.autograd.grad(answers[label] - answers.mean(), maps)
        return (gradient.mean(dim=(2, 3), keepdim=True) * maps).sum(dim=1)[0].detach().numpy()

    def dumps(self) -> bytes:
        return save({name: weights.contiguous() for name, weights in self.network.state_dict().items()})

    def loads(self, stored: bytes) -> None:
        self.network.load_state_dict(load(stored))


def _planes(pictures: NDArray) -> Tensor:
    return torch.from_numpy(pictures.astype(np.float32) / 64 - 2)[:, None]
