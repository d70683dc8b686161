"""Simulated readers, who save over HTTP as the viewer does."""

import hashlib
import itertools
import random
import threading
import time
import uuid
from base64 import b64encode
from functools import cache
from typing import Any

import numpy as np
import requests

from benchmarks.load.sizes import SHAPE
from fixtures.phantom import chest_phantom
from imaging.layers import LESIONS, LUNGS
from imaging.masks import Mask, confirm, pack_slice

CSRF_TOKEN = "a" * 32
RETRY_SECONDS = 0.2


class Browser(requests.Session):
    def __init__(self, url: str, session_key: str) -> None:
        super().__init__()
        self.url, self.trust_env = url, False
        self.headers.update({"Cookie": f"sessionid={session_key}; csrftoken={CSRF_TOKEN}", "X-CSRFToken": CSRF_TOKEN})

    def call(self, method: str, path: str, body: Any = None) -> requests.Response:
        response = self.request(method, self.url + path, json=body, timeout=60, allow_redirects=False)
        response.raise_for_status()
        return response


@cache
def masks() -> dict[str, Mask]:
    phantom = chest_phantom(0, SHAPE)
    return {LUNGS: phantom.lungs, LESIONS: phantom.lesions}


class Reader(threading.Thread):
    """Confirms a slice in both layers once a second, and sends a save again until it is acknowledged."""

    def __init__(self, browser: Browser, scan: int) -> None:
        super().__init__(daemon=True)
        self.browser, self.rng = browser, random.Random(scan)
        self.reading = browser.call("POST", f"/api/scans/{scan}/readings/").json()
        self.acknowledged: dict[str, str] = {}
        self.waits: list[float] = []
        self.retries = 0
        self.failure: Exception | None = None
        self.stopping = threading.Event()

    def run(self) -> None:
        first = time.monotonic() + self.rng.random()
        try:
            for second in itertools.count():
                if self.stopping.wait(first + second - time.monotonic()):
                    return
                self.save(second % SHAPE[0], due=first + second)
        except Exception as error:
            self.failure = error

    def save(self, index: int, due: float) -> None:
        """The wait counts from when the save was due, so that a slow answer cannot hide the saves that it delays."""
        shift = (self.rng.randrange(20), self.rng.randrange(20))
        packed = {layer: pack_slice(confirm(np.roll(mask[index], shift, (0, 1)))) for layer, mask in masks().items()}
        slices = [
            {"layer": layer, "index": index, "edited": True, "marks": b64encode(data).decode()}
            for layer, data in packed.items()
        ]
        request_id = str(uuid.uuid4())
        body = {"based_on": self.reading["head"], "request_id": request_id, "seen": [index], "slices": slices}
        self.reading["head"] = self.send(body)["number"]
        self.waits.append(time.monotonic() - due)
        self.acknowledged[request_id] = hashlib.sha256(b"".join(packed.values())).hexdigest()

    def send(self, body: dict[str, Any]) -> dict[str, Any]:
        while True:
            try:
                return self.browser.call("POST", f"/api/readings/{self.reading['id']}/revisions/", body).json()
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                self.retries += 1
                time.sleep(RETRY_SECONDS)
