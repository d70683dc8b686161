"""Unlabelled scans, and iterations that are interrupted."""

import errno
import zipfile
from functools import partial

import pytest
from click.testing import CliRunner

from annotator.administration.deleting import delete_patients, models_trained_on
from annotator.cli import main
from annotator.iterations import checkpoints
from annotator.iterations.checkpoints import checkpoint_path
from annotator.iterations.examples import unlabelled_scans
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.kinds import TRAIN
from annotator.jobs.models import Job
from annotator.jobs.queueing import retry
from annotator.jobs.running import run_job
from annotator.projects.services import create_project
from annotator.scans.models import Patient, Scan, Split
from annotator.scans.patients import move_to_split
from imaging.errors import InputError
from imaging.layers import Layer
from models_zoo.training import schedule, segmenter, streaming, teacher
from models_zoo.training.fitting import Budget
from models_zoo.training.layers import train_layers
from tests.annotator.iterations.versions import add_confirmed
from tests.damage import lose
from tests.factories import add_scan, phantom_case
from tests.trained import LESIONS

pytestmark = pytest.mark.django_db(transaction=True)

RESUMED = "The training was interrupted, and went on from a checkpoint."


@pytest.fixture
def custom(lead):
    project = create_project("Custom", [Layer("lesions", LESIONS.labels)], lead=lead)
    add_confirmed(project, 0, layers=["lesions"])
    return project


def unread(project, seed, **details):
    return add_scan(project, phantom_case(seed)[0], name=f"unread-{seed}", **details)


def run(job):
    run_job(job.pk)
    job.refresh_from_db()
    return job


@pytest.fixture
def teaching(monkeypatch):
    monkeypatch.setattr("annotator.iterations.training.train_layers", partial(train_layers, steps=10))
    monkeypatch.setattr(streaming, "STEPS_A_SCAN", 1)
    monkeypatch.setattr(segmenter, "LEAST_TO_TEACH", Budget(steps=1))
    monkeypatch.setattr(segmenter, "FEWEST_SCANS_TO_TEACH", 1)
    monkeypatch.setattr(teacher, "STEPS_BEFORE_TEACHING", 0)


def test_only_unconfirmed_scans_of_training_patients_are_learned_from_without_truth(custom, teaching):
    usable, excluded = unread(custom, 1), unread(custom, 2)
    unread(custom, 3, split=Split.TEST), unread(custom, 4, split=Split.VALIDATION)
    unread(custom, 5, is_xray=True)
    Scan.objects.filter(pk=excluded.pk).update(status=Scan.Status.EXCLUDED)

    job = run(record_iteration(custom, seconds=1))

    version, patient = custom.model_versions.get(), Patient.objects.filter(scans=usable)
    assert "also learned from 1 of the unlabelled scans" in job.message
    assert [*version.unlabelled_patients.all()] == [usable.patient]
    assert {*custom.patients.filter(split_fixed=True)} == {usable.patient, version.patients.get()}
    assert models_trained_on(patient)[0].startswith("lesions, iteration 1")
    assert not usable.readings.exists()
    with pytest.raises(
        InputError, match=r"So it is for 1 other patient\. Models learn from scans that nobody has read"
    ):
        move_to_split(custom, custom.patients.filter(split=Split.TRAIN), Split.TEST)


def test_a_damaged_scan_among_the_unlabelled_ones_is_named_and_left_out(custom, teaching):
    lose(unread(custom, 1).voxels_file)

    job = run(record_iteration(custom, seconds=1))

    assert (job.state, job.result["damaged_scans"]) == (Job.State.DONE, ["unread-1"])
    assert not custom.model_versions.get().unlabelled_patients.exists()


def test_a_patient_who_is_moved_to_the_test_split_during_a_training_is_not_read(custom):
    scan = unread(custom, 1)
    (offered,) = unlabelled_scans(custom, custom.layer("lesions"))

    Patient.objects.filter(scans=scan).update(split=Split.TEST)

    assert offered.volume() is None
    assert not Patient.objects.get(scans=scan).split_fixed


@pytest.fixture
def interrupted(custom, monkeypatch):
    def save_and_stop(*arguments):
        checkpoints.save_checkpoint(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
        patch.setattr("annotator.iterations.training.save_checkpoint", save_and_stop)
        result = CliRunner().invoke(main, ["train", "--project=Custom", "--seconds=1"])
    assert "the same command goes on from its last checkpoint" in result.output
    job = custom.jobs.of_kind(TRAIN).get()
    assert (job.state, checkpoint_path(custom).exists()) == (Job.State.CANCELLED, True)
    return job


def test_a_retried_iteration_goes_on_with_the_truth_that_it_began_with(custom, interrupted):
    add_confirmed(custom, 1, layers=["lesions"])

    retry(interrupted)

    assert RESUMED in run(interrupted).message
    assert custom.model_versions.get().learned_truths.count() == 1
    assert not checkpoint_path(custom).exists()


@pytest.mark.parametrize("change", ["none", "truth", "seconds", "damage"])
def test_another_iteration_uses_the_checkpoint_only_if_nothing_has_changed(custom, interrupted, change):
    if change == "truth":
        add_confirmed(custom, 1, layers=["lesions"])
    if change == "damage":
        checkpoint_path(custom).write_bytes(checkpoint_path(custom).read_bytes()[:-100])

    job = run(record_iteration(custom, seconds=1.1 if change == "seconds" else 1))

    assert (job.state, RESUMED in job.message) == (Job.State.DONE, change == "none")


def test_a_checkpoint_that_finds_no_room_costs_neither_the_training_nor_more_room(custom, monkeypatch):
    def write_to_full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", write_to_full_disk)

    assert run(record_iteration(custom, seconds=1)).state == Job.State.DONE
    assert not [*checkpoint_path(custom).parent.iterdir()]


def test_deleting_a_patient_deletes_the_checkpoint(custom, interrupted):
    delete_patients(custom, custom.patients.all())

    assert not checkpoint_path(custom).exists()
