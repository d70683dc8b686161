import json

import numpy as np

from annotator.annotation.models import Proposal
from annotator.annotation.proposals import store_proposal
from tests.factories import add_scan, phantom_case


def test_the_runs_expand_to_the_masks(project, api):
    volume, masks = phantom_case()
    scan = add_scan(project, volume)
    for name, mask in masks.items():
        store_proposal(scan, project.layer(name), mask, source=Proposal.Source.CLASSICAL)
    reading = api.post(f"/api/scans/{scan.pk}/readings/").json()["id"]

    body = api.get(f"/api/readings/{reading}/runs/").content

    start = 4 + int.from_bytes(body[:4], "little")
    header = json.loads(body[4:start])
    bounds = np.cumsum([part["runs"] for part in header["slices"]])
    ends = np.split(np.frombuffer(body, "<u4", bounds[-1], start), bounds[:-1])
    marks = np.split(np.frombuffer(body, np.uint8, offset=start + 4 * bounds[-1]), bounds[:-1])
    found = {name: np.zeros(header["shape"], np.uint8) for name in header["layers"]}
    for part, after, bytes_ in zip(header["slices"], ends, marks, strict=True):
        found[part["layer"]][part["index"]].flat = np.repeat(bytes_, np.diff(after, prepend=0))
    assert start % 4 == 0
    assert all(np.array_equal(found[name], mask) for name, mask in masks.items())
