"""A project on our running server, and the requests that the viewer makes."""

import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from annotator.accounts.models import User
from annotator.iterations.adopting import store_model
from annotator.projects.services import create_project
from annotator.scans.models import Scan
from benchmarks.fold_models import LAYERS
from benchmarks.harness.waiting import wait_for
from benchmarks.load.inside import session_of
from benchmarks.load.readers import Browser
from benchmarks.own_installation import add_scan
from benchmarks.stopwatch import timed
from imaging.layers import LESIONS
from imaging.masks import Mask, labels_of, pack_slice, unpack_slice, unpack_slices
from models_zoo.example import Example
from models_zoo.networks.layer_model import LayerModel
from models_zoo.prompts.gestures import Prompt

POLL_SECONDS, PATIENCE_SECONDS = 0.02, 600


class ContourLoop:
    def __init__(self, url: str, name: str, models: Mapping[str, LayerModel]) -> None:
        lead = User.objects.create_user(name)
        self.project = create_project(name, LAYERS, lead=lead, auto_train=False)
        self.browser = Browser(url, session_of(lead))
        self.readings: dict[str, str] = {}
        for layer, model in models.items():
            self._put_to_use(layer, model)

    def _put_to_use(self, layer: str, model: LayerModel) -> None:
        iteration, _ = self.project.iterations.get_or_create(number=1, scans=0, slices=0)
        file = store_model(self.project, model)
        self.project.model_versions.create(
            iteration=iteration,
            layer_id=self.project.layer(layer).id,
            file=file,
            record=model.record,
            accepted=True,
            active=True,
        )

    def propose(self, example: Example) -> tuple[float, Mask]:
        """From when the scan is stored until its reader has the masks of all layers. Only the lesions are returned."""
        scan = add_scan(self.project, example, example.name)
        seconds, marks = timed(self._open_when_proposed, scan)
        # The ranking that follows would otherwise take the cores from whatever is timed next.
        wait_for(lambda: not self.project.jobs.unfinished().exists(), PATIENCE_SECONDS)
        packed = {each["index"]: b64decode(each["marks"]) for each in marks["slices"] if each["layer"] == LESIONS}
        return seconds, labels_of(unpack_slices(packed, scan.grid.shape))

    def _open_when_proposed(self, scan: Scan) -> dict[str, Any]:
        while (working := self.project.jobs.unfinished().exists()) and scan.proposals.count() < len(LAYERS):
            time.sleep(POLL_SECONDS)
        if not working and scan.proposals.count() < len(LAYERS):
            raise RuntimeError(f"No proposal was made: {list(self.project.jobs.values_list('message', flat=True))}")
        reading = self.browser.call("POST", f"/api/scans/{scan.pk}/readings/").json()
        self.readings[scan.name] = f"/api/readings/{reading['id']}"
        return self.browser.call("GET", f"{self.readings[scan.name]}/marks/").json()

    def scribble(self, example: Example, strokes: Sequence[Prompt]) -> Iterator[tuple[float, Mask]]:
        """The seconds and the slice after each stroke, starting from an empty slice."""
        assist = f"{self.readings[example.name]}/assist/{LESIONS}/"
        wait_for(lambda: not self.browser.call("GET", assist).json()["gestures_off"], PATIENCE_SECONDS)
        labels = np.zeros(example.volume().grid.shape[1:], dtype=np.uint8)
        earlier: list[dict[str, Any]] = []
        for stroke in strokes:
            gesture = {"gesture": stroke.gesture, "points": stroke.points, "add": stroke.add, "label": stroke.label}
            state = {"index": stroke.slice_index, "labels": b64encode(pack_slice(labels)).decode(), "earlier": earlier}
            seconds, response = timed(self.browser.call, "POST", f"{assist}gestures/", gesture | state)
            labels = unpack_slice(b64decode(response.json()["labels"]), labels.shape)
            earlier.append(gesture)
            yield seconds, labels
