import pytest

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.iterations.adopting import store_model
from annotator.iterations.models import ModelVersion
from annotator.jobs.kinds import RANK
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.jobs.running import run_job
from annotator.scans.models import Split
from imaging.layers import LESIONS, LUNGS, preset
from models_zoo.example import Example
from models_zoo.training.layers import train_layers
from tests.factories import add_scan, phantom_case

SHAPE = (6, 96, 96)


@pytest.fixture(scope="session")
def young_model():
    """A real segmenter, trained so briefly that it has errors to find."""
    volume, masks = phantom_case(100, SHAPE)
    return train_layers([Example("seen", lambda: volume, masks.get)], preset("covid")[1:], steps=40)[LESIONS]


class Study:
    """A project whose lesion model has been through one iteration."""

    def __init__(self, project, model):
        self.project, self.model, self.masks = project, model, {}
        self.version = self.iterate()

    def iterate(self, trained_on=(), **scores):
        project = self.project
        project.iteration += 1
        project.save(update_fields=["iteration"])
        project.model_versions.update(active=False)
        version = ModelVersion.objects.create(
            project=project,
            iteration=project.iterations.create(number=project.iteration, scans=1, slices=6),
            layer=LESIONS,
            file=store_model(project, self.model),
            record=self.model.record,
            **{"accepted": True, "active": True} | scores,
        )
        version.patients.set(scan.patient for scan in trained_on)
        return version

    def add(self, count=1, *, confirmed=False, split=Split.TRAIN):
        """Phantoms that are proposed their true masks."""
        scans = []
        for seed in range(len(self.masks), len(self.masks) + count):
            volume, masks = phantom_case(seed, SHAPE)
            scans.append(
                scan := add_scan(self.project, volume, name=f"phantom-{seed}", split=split, diagnosis="COVID-19")
            )
            self.masks[scan.pk] = masks
            for layer in (LUNGS, LESIONS):
                store_proposal(scan, layer, masks[layer], source=Proposal.Source.IMPORTED)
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
def study(transactional_db, project, young_model):
    return Study(project, young_model)
