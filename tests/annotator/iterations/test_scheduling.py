import numpy as np
import pytest

from annotator.administration.label_changes import add_label
from annotator.annotation.finishing import set_exclusion, store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.iterations.scheduling import record_iteration, slices_until_due, start_due_iterations
from annotator.jobs.kinds import TRAIN
from annotator.jobs.models import Job
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.masks import confirm, pack_slice
from tests.factories import add_scan, phantom_case


def confirm_slices(scan, reader, indices):
    reading = open_reading(scan, reader)
    marks = pack_slice(confirm(np.zeros(scan.grid.shape[1:], np.uint8)))
    save_revision(reading, [SliceEdit("lesions", i, marks) for i in indices], based_on=reading.head, seen=indices)


def iteration_jobs():
    return Job.objects.of_kind(TRAIN)


def test_the_sixth_confirmed_slice_starts_one_iteration(project, lead):
    scan = add_scan(project)
    confirm_slices(scan, lead, range(5))
    start_due_iterations()
    assert not iteration_jobs().exists()

    confirm_slices(scan, lead, [5])
    start_due_iterations()
    start_due_iterations()

    assert iteration_jobs().count() == 1


def test_later_iterations_wait_for_a_quarter_more_even_after_a_failure(project, lead):
    scan = add_scan(project, phantom_case(shape=(60, 32, 32))[0])
    confirm_slices(scan, lead, range(40))
    start_due_iterations()
    iteration_jobs().update(state=Job.State.FAILED)

    confirm_slices(scan, lead, range(40, 49))

    assert slices_until_due(project) == 1


def test_held_out_and_excluded_work_starts_nothing(project, lead):
    confirm_slices(add_scan(project, name="held out", split=Split.VALIDATION), lead, range(8))
    excluded = add_scan(project, name="moved")
    confirm_slices(excluded, lead, range(8))
    set_exclusion(excluded, "Breathing artefact")

    assert slices_until_due(project) == 6


def test_nothing_starts_by_itself_once_the_lead_turns_that_off(project, lead, api):
    confirm_slices(add_scan(project), lead, range(8))
    api.patch(f"/api/projects/{project.pk}/", {"auto_train": False})

    start_due_iterations()

    assert not iteration_jobs().exists()


def test_a_project_trains_one_iteration_at_a_time(project, api):
    assert api.post(f"/api/projects/{project.pk}/iterations/", {"seconds": 5}).status_code == 202

    with pytest.raises(InputError, match="already running"):
        record_iteration(project)
    assert iteration_jobs().get().arguments["seconds"] == 5


def test_lesions_read_in_scans_whose_lungs_were_imported_start_an_iteration(project, lead):
    scan = add_scan(project)
    store_confirmed(scan, {"lungs": phantom_case()[1]["lungs"]}, source=Reading.Source.IMPORTED)
    start_due_iterations()
    iteration_jobs().update(state=Job.State.FAILED)
    assert slices_until_due(project) == 6

    confirm_slices(scan, lead, range(6))

    assert slices_until_due(project) == 0


def test_slices_reviewed_for_a_new_label_start_an_iteration(project, lead):
    scan = add_scan(project)
    confirm_slices(scan, lead, range(8))
    start_due_iterations()
    add_label(project, project.layer("lesions"), name="Cavity")
    assert slices_until_due(project) == 6

    confirm_slices(scan, lead, range(8))

    assert slices_until_due(project) == 0
