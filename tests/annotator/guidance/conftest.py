import numpy as np
import pytest
from scipy import ndimage

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.iterations.adopting import store_model
from annotator.jobs.kinds import RANK
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.jobs.running import run_job
from annotator.projects.services import create_project
from annotator.scans.models import Split
from imaging.grid import Grid
from imaging.layers import Label, Layer, preset
from imaging.volume import Volume
from models_zoo.example import Example
from models_zoo.training.layers import train_layers
from tests.factories import add_scan, phantom_case

SHAPE = (6, 96, 96)
ABDOMEN = [
    Layer("liver", (Label(1, "Liver", "#d08040"),)),
    Layer("lesions", (Label(1, "Metastasis", "#40d0a0"),), within="liver"),
]


def chest_case(seed):
    return phantom_case(seed, SHAPE)


def abdomen_case(seed):
    """A body with a liver on its right that holds three dark lesions, and a spleen on its left that holds a fourth."""
    rng = np.random.default_rng(seed)
    depth, down, across = np.indices(SHAPE)

    def oval(row, column, height, width):
        return np.hypot((down - row) / height, (across - column) / width) < 1 - 0.02 * (depth - 2.5) ** 2

    row, column = rng.uniform((43, 30), (49, 36))
    liver = oval(row, column, 24, 20)
    spots = [oval(row + y, column + x, *rng.uniform(3.5, 6, 2)) for y, x in ((-11, 2), (3, -8), (11, 6))]
    lesions = np.any(spots, axis=0)
    body, spleen = np.hypot((down - 48) / 38, (across - 48) / 45) < 1, oval(52, 74, 12, 9)
    hu = np.select([lesions, oval(52, 74, 5, 5), liver, spleen, body], [10, 10, 130, 120, -60], -1000)
    volume = Volume((hu + rng.normal(0, 15, SHAPE)).astype(np.int16), Grid.axial(SHAPE, (5, 2.5, 2.5)))
    return volume, {"liver": liver.astype(np.uint8), "lesions": lesions.astype(np.uint8)}


def deepest(mask):
    """The voxel that lies furthest inside, as the findings API takes it."""
    depth = ndimage.distance_transform_edt(mask, sampling=(99, 1, 1))
    place = np.unravel_index(depth.argmax(), depth.shape)
    return dict(zip(("slice_index", "row", "column"), map(int, place), strict=True))


def young_models(case, layers):
    """Real segmenters, trained so briefly that they have errors to find."""
    volume, masks = case(100)
    return train_layers([Example("seen", lambda: volume, masks.get)], layers, steps=40)


@pytest.fixture(scope="session")
def chest_models():
    return young_models(chest_case, preset("covid")[1:])


@pytest.fixture(scope="session")
def abdomen_models():
    return young_models(abdomen_case, ABDOMEN)


class Study:
    """A project whose main layers' models have been through one iteration."""

    def __init__(self, project, models, case):
        self.project, self.models, self.case, self.masks = project, models, case, {}
        self.url = f"/api/projects/{project.pk}/"
        self.version = self.iterate()

    def iterate(self, trained_on=()):
        """Returns the last layer's version."""
        project = self.project
        project.iteration += 1
        project.save(update_fields=["iteration"])
        project.model_versions.update(active=False)
        iteration = project.iterations.create(number=project.iteration, scans=1, slices=6)
        for name, model in self.models.items():
            stored = {"layer_id": project.layer(name).id, "file": store_model(project, model), "record": model.record}
            version = project.model_versions.create(iteration=iteration, accepted=True, active=True, **stored)
            version.patients.set(scan.patient for scan in trained_on)
        return version

    def add(self, count=1, *, confirmed=False, split=Split.TRAIN):
        """Phantoms that are proposed their true masks."""
        scans = []
        for seed in range(len(self.masks), len(self.masks) + count):
            volume, masks = self.case(seed)
            scan = add_scan(self.project, volume, name=f"phantom-{seed}", split=split, diagnosis="COVID-19")
            scans.append(scan)
            self.masks[scan.pk] = masks
            for name, mask in masks.items():
                store_proposal(scan, self.project.layer(name), mask, source=Proposal.Source.IMPORTED)
            if confirmed:
                store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
        return scans

    def rank(self):
        self.project.jobs.filter(state=Job.State.QUEUED).delete()
        job = record_job(RANK, self.project)
        run_job(job.pk)
        job.refresh_from_db()
        assert job.state == Job.State.DONE, job.message
        return job.message


@pytest.fixture
def study(transactional_db, project, chest_models):
    return Study(project, chest_models, chest_case)


@pytest.fixture
def abdomen(transactional_db, lead, abdomen_models):
    return Study(create_project("Abdomen", ABDOMEN, lead=lead), abdomen_models, abdomen_case)
