import numpy as np
import pytest

from annotator.jobs.kinds import Queue
from annotator.scans.models import Split
from imaging.grid import Grid
from imaging.volume import Volume
from tests.factories import add_scan, run_jobs

CLASSES = [{"name": "Ill", "positive": True}, {"name": "Well"}]


@pytest.fixture
def add_case(project):
    """Adds two slices of smooth lung. An ill patient's are speckled in their top left quarter."""
    random = np.random.default_rng(0)

    def add(name, ill, to=project, **details):
        hu = random.normal(-800, 6, (2, 56, 56))
        hu[:, 8:24, 8:24] += ill * random.uniform(0, 800, (2, 16, 16))
        return add_scan(to, Volume(hu.astype(np.int16), Grid.axial(hu.shape, (5, 2, 2))), name=name, **details)

    return add


@pytest.fixture
def labelled(transactional_db, project, api, add_case):
    """Twelve training and two test patients with a table's diagnosis, by name."""
    assert api.put(f"/api/projects/{project.pk}/diagnosis/", {"classes": CLASSES}, format="json").status_code == 200
    splits = [Split.TRAIN] * 12 + [Split.TEST] * 2
    scans = [add_case(f"p{n}", n % 2, diagnosis=["well", "ILL"][n % 2], split=x) for n, x in enumerate(splits)]
    return {scan.name: scan for scan in scans}


@pytest.fixture
def train(project, api):
    def run(**order):
        url = f"/api/projects/{project.pk}/diagnosis/training/"
        job = api.post(url, {"recipes": ["ltep"], **order}, format="json").json()
        run_jobs(Queue.REPORTS)
        return project.jobs.get(pk=job["id"])

    return run
