"""Scans with truth, and models put through an iteration's measuring without the wait for a training."""

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.iterations.adopting import Candidate, adopt_the_better
from annotator.iterations.examples import take_truths
from annotator.iterations.in_use import in_use
from annotator.jobs.kinds import TRAIN
from annotator.jobs.models import Job
from annotator.scans.models import Split
from tests.factories import add_scan, phantom_case


def add_confirmed(project, seed, split=Split.TRAIN, layers=("lungs", "lesions"), shape=(8, 64, 64), **details):
    volume, masks = phantom_case(seed, shape)
    scan = add_scan(project, volume, name=f"case{seed}", split=split, **details)
    store_confirmed(scan, {name: masks[name] for name in layers}, source=Reading.Source.IMPORTED)
    return scan


def offer(project, models, patients=()):
    """An iteration of `models`, by layer. With no validation patient they are used, as imported ones would be."""
    project.refresh_from_db()
    job = project.jobs.create(title="", kind=TRAIN.key, state=Job.State.DONE, arguments={"slices": 0})
    candidates = [Candidate(project.layer(name), model, set(patients), wanted=True) for name, model in models.items()]
    return adopt_the_better(job, candidates, in_use(project), take_truths(project, Split.VALIDATION), lambda *_: None)
