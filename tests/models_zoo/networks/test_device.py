import pytest
import torch

from models_zoo.networks import device

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def gpu(monkeypatch):
    """Torch says that there is one."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    remembered = (device.gpu_fault, device.device, device.has_bfloat16)
    for function in remembered:
        function.cache_clear()
    yield
    for function in remembered:
        function.cache_clear()


def test_a_gpu_that_fails_the_probe_gives_way_to_the_cpu_and_the_reason_is_told(gpu, monkeypatch):
    def fail(where):
        raise RuntimeError(f"{NO_KERNEL}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(device, "probe", fail)
    device.place(network := torch.nn.Conv2d(1, 1, 3))

    assert device.run(network, torch.ones(1, 1, 8, 8)).device.type == "cpu"
    assert device.describe().endswith(f"(the GPU cannot be used: {NO_KERNEL})")


def test_a_gpu_that_passes_the_probe_is_chosen(gpu, monkeypatch):
    probe = device.probe
    monkeypatch.setattr(device, "probe", lambda where: probe("cpu"))

    assert device.device().type == "cuda"
