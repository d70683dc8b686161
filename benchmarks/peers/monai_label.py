"""MONAI Label's server with its radiology app, on loopback, and the requests that its viewers make."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import requests
import torch
from scipy import ndimage

from benchmarks.harness.installation import free_port
from benchmarks.harness.waiting import wait_for
from benchmarks.places import peer_python
from benchmarks.stopwatch import timed
from imaging.layers import LESIONS
from imaging.masks import Mask
from imaging.readers.single import read_mask
from imaging.writers.nifti import write_nifti
from models_zoo.example import Example
from models_zoo.prompts.gestures import Prompt

# Its own list cannot be resolved, and would bring SAM 2 and MLflow.
REQUIREMENTS = """
    torch==2.14.1 torchvision==0.29.1 monai==1.4.0 numpy==1.26.4 pydicom==2.4.4 dicomweb-client==0.59.1
    pynetdicom==2.0.2 bcrypt cachetools einops expiring_dict expiringdict fastapi filelock girder-client google-auth
    httpx nibabel numpymaxflow passlib pillow psutil pydantic-settings pyjwt pynrrd python-dotenv python-multipart
    pytorch-ignite==0.4.11 pyyaml requests-toolbelt schedule scikit-image scipy shapely SimpleITK tensorboard timeloop
    tqdm uvicorn watchdog itk-io jsonschema
""".split()  # noqa: SIM905
WITHOUT_DEPENDENCIES = ["monailabel==0.8.5", "pydicom-seg==0.4.1"]
# No weights are downloaded.
APP_SETTINGS = {"models": "lesions,segmentation", "labels": "lesion", "use_pretrained_model": "false", "sam2": "false"}
TRAINING = {"max_epochs": 10**5, "val_split": 0, "dataset": "CacheDataset", "dataloader": "DataLoader"}
ANSWERING = {"result_extension": ".nii", "result_dtype": "uint8", "logging": "WARNING"}
PATIENCE_SECONDS = 900

BACKGROUND_STROKE, LESION_STROKE = 2, 3
# A thinner stroke could fall between the voxels of its graph cut, which are 2.5 by 2.5 by 5 mm.
BRUSH_MM = (5, 2.5, 2.5)
# Its viewers let the reader box the lesion. This box is taken from the strokes.
BOX_MARGIN_MM = (10, 20, 20)
# The best of seven settings tried on training scans. With the shipped 1.0, little but the stroke itself is kept.
GRAPH_CUT = {"lamda": 0.02, "sigma": 0.1}


class MonaiLabel:
    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder, self.session = url, folder, requests.Session()
        self.session.trust_env = False

    def call(self, method: str, path: str, timeout: float = PATIENCE_SECONDS, **options: Any) -> requests.Response:
        response = self.session.request(method, self.url + path, timeout=timeout, **options)
        response.raise_for_status()
        return response

    def train(self, seconds: float) -> dict[str, Any]:
        request = TRAINING | {"seconds": seconds, "device": "cuda" if torch.cuda.is_available() else "cpu"}
        took, response = timed(lambda: self.call("POST", "/train/lesions?run_sync=true", json=request))
        return {"seconds": took, "steps": response.json()["current_iteration"]}

    def propose(self, example: Example) -> tuple[float, Mask]:
        return self._infer("lesions", example, {}, {})

    def shipped_model_seconds(self, example: Example, patience_seconds: float) -> float | None:
        """None if it has not answered by then, after which the server is too busy for anything else."""
        try:
            return self._infer("segmentation", example, {}, {}, patience_seconds)[0]
        except requests.Timeout:
            return None

    def scribble(self, example: Example, strokes: Sequence[Prompt]) -> Iterator[tuple[float, Mask]]:
        """The seconds and the slice after each stroke. It is sent all the strokes so far, and cuts the whole scan."""
        grid, path = example.volume().grid, self.folder / "strokes.nii.gz"
        painted = np.zeros(grid.shape, dtype=np.uint8)
        for stroke in strokes:
            thick, *wide = np.ceil(np.divide(BRUSH_MM, grid.spacing_mm)).astype(int)
            under = ndimage.binary_dilation(stroke.footprint(grid.shape[1:]), np.ones(wide))
            first = stroke.slice_index - thick // 2
            painted[max(first, 0) : first + thick, under] = LESION_STROKE if stroke.add else BACKGROUND_STROKE
            write_nifti(path, painted, grid)
            settings = GRAPH_CUT | {"roi": _box_around(painted, grid.spacing_mm)}
            files = {"label": (path.name, path.read_bytes())}
            seconds, mask = self._infer("lung_graph_cut", example, settings, files)
            yield seconds, mask[stroke.slice_index]

    def _infer(
        self, model: str, example: Example, settings: dict, files: dict, timeout: float = PATIENCE_SECONDS
    ) -> tuple[float, Mask]:
        form = {"params": json.dumps(settings | ANSWERING)}
        path = f"/infer/{model}?image={example.name}&output=image"
        seconds, response = timed(lambda: self.call("POST", path, timeout, data=form, files=files))
        (self.folder / "answer.nii").write_bytes(response.content)
        return seconds, read_mask(self.folder / "answer.nii", example.volume().grid)


def _box_around(painted: Mask, spacing_mm: Sequence[float]) -> list[int]:
    """Its first and last voxel along each axis of the NIfTI file, which are ours reversed."""
    voxels, margin = np.argwhere(painted), np.rint(np.divide(BOX_MARGIN_MM, spacing_mm)).astype(int)
    corners = np.maximum(voxels.min(axis=0) - margin, 0), voxels.max(axis=0) + margin + 1
    return np.transpose(corners)[::-1].ravel().tolist()


def _lay_out(folder: Path, app: Path, labelled: Sequence[Example], unlabelled: Sequence[Example]) -> None:
    """Uncompressed files, which it reads fastest."""
    shutil.copytree(app, folder / "app")
    shutil.copy(Path(__file__).with_name("monai_lesions.py"), folder / "app" / "lib" / "configs" / "lesions.py")
    for example in (*labelled, *unlabelled):
        write_nifti(folder / "scans" / f"{example.name}.nii", example.volume().voxels, example.volume().grid)
    for example in labelled:
        truth = example.truth(LESIONS)
        assert truth is not None
        write_nifti(folder / "scans" / "labels" / "final" / f"{example.name}.nii", truth, example.volume().grid)


@contextmanager
def running_peer(folder: Path, labelled: Sequence[Example], unlabelled: Sequence[Example]) -> Iterator[MonaiLabel]:
    python, port = peer_python("monailabel", REQUIREMENTS, WITHOUT_DEPENDENCIES), free_port()
    _lay_out(folder, python.parents[1] / "monailabel" / "sample-apps" / "radiology", labelled, unlabelled)
    command = [str(python), "-m", "monailabel.main", "start_server", "--app=app", "--studies=scans"]
    command += ["--host=127.0.0.1", f"--port={port}", "--verbose=WARNING", "--log_level=warning"]
    command += [word for setting in APP_SETTINGS.items() for word in ("--conf", *setting)]
    environment = os.environ | {
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
        "MONAI_LABEL_TRACKING_ENABLED": "false",
        "MONAI_LABEL_AUTO_UPDATE_SCORING": "false",
    }
    peer = MonaiLabel(f"http://127.0.0.1:{port}", folder)
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as server:
        try:
            wait_for(lambda: server.poll() is not None or peer.call("GET", "/info/"), 600, requests.ConnectionError)
            if server.returncode is not None:
                raise RuntimeError("MONAI Label did not start; its message is above.")
            yield peer
        finally:
            server.kill()
