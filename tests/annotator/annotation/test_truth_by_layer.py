"""Work on one layer never changes another's truth."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotator.administration.label_changes import add_label
from annotator.administration.settings_changes import change_settings
from annotator.annotation.finishing import finish_reading, reopen_reading, store_confirmed
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Reading
from annotator.annotation.readings import copy_reading, open_reading
from annotator.annotation.revisions import SliceEdit, record_seen, save_revision
from annotator.annotation.truth import truth_mask, truths
from annotator.iterations.examples import examples_of, take_truths
from annotator.projects.models import Role
from annotator.projects.services import create_project
from annotator.review.decisions import approve
from annotator.scans.models import Split
from annotator.worklist.next_scan import next_scan
from imaging.errors import InputError
from imaging.layers import Label, Layer
from imaging.masks import IGNORE, confirm, pack_slice
from tests.factories import make_user
from tests.teamwork import add_tiny_scans, band, read, save, truth_reading


@pytest.fixture
def scan(project):
    return add_tiny_scans(project, 1)[0]


def imported(scan, **masks):
    return store_confirmed(scan, masks, source=Reading.Source.IMPORTED)


def status(scan):
    scan.refresh_from_db()
    return scan.status


def pins(scan):
    return {part.layer.name: (part.reading_id, part.revision) for part in truths(scan.project).filter(scan=scan)}


def test_imported_lungs_and_one_confirmed_lesion_slice_are_both_trained_on(project, scan, lead):
    imported(scan, lungs=band(0, 8))
    save(open_reading(scan, lead), "lesions", band(0, 4), [0])

    ((_, example),) = examples_of(project, take_truths(project, Split.TRAIN))

    assert (example.truth("lungs") == band(0, 8)).all()
    assert (example.truth("lesions")[0] == band(0, 4)[0]).all()
    assert (example.truth("lesions")[1] == IGNORE).all()


def test_imported_lungs_leave_the_scan_to_be_read_and_stay_the_truth_once_it_is(project, scan, lead):
    lungs = imported(scan, lungs=band(0, 8))
    assert (status(scan), next_scan(project, lead)) == ("new", scan.pk)

    reading = open_reading(scan, lead)
    assert (read_marks(reading, project.layer("lungs")) == confirm(band(0, 8))).all()
    assert status(scan) == "new"
    save(reading, "lesions", band(0, 4))
    finish_reading(reading)

    assert (status(scan), truth_reading(scan, "lungs"), truth_reading(scan)) == ("finished", lungs, reading)


def test_an_inherited_layer_takes_over_once_its_reader_has_changed_and_finished_it(project, scan, lead):
    lungs = imported(scan, lungs=band(0, 8))
    reading = open_reading(scan, lead)
    save(reading, "lungs", band(0, 9), [0])
    assert truth_reading(scan, "lungs") == lungs

    finish_reading(reading, layers=[project.layer("lungs")])

    mask = truth_mask(truths(project).get(), project.layer("lungs"))
    assert (mask == [band(0, 9)[0], band(0, 8)[1]]).all()
    assert (reading.status, status(scan)) == ("open", "in_progress")


def test_an_unbegun_reading_follows_the_truth_that_it_inherits(project, scan, lead):
    imported(scan, lungs=band(0, 8))
    open_reading(scan, lead)
    imported(scan, lungs=band(2, 6))

    reading = open_reading(scan, lead)

    assert (read_marks(reading, project.layer("lungs")) == confirm(band(2, 6))).all()
    assert open_reading(scan, lead).head == reading.head


def test_a_second_opinion_leaves_the_imported_lungs_the_truth(project, scan, lead):
    original = imported(scan, lungs=band(0, 8), lesions=band(0, 2))
    reading = open_reading(scan, lead)
    assert not read_marks(reading, project.layer("lesions")).any()

    save(reading, "lesions", band(0, 4))
    finish_reading(reading)

    assert (truth_reading(scan, "lungs"), truth_reading(scan)) == (original, reading)


def test_a_blinded_reading_inherits_nothing(project, scan, lead):
    change_settings(project, {"readers_per_scan": 2})
    scan.project.refresh_from_db()
    imported(scan, lungs=band(0, 8))

    assert not read_marks(open_reading(scan, lead), project.layer("lungs")).any()


def test_an_inherited_slice_can_be_unconfirmed_off_screen_but_not_confirmed_anew(scan, lead):
    imported(scan, lungs=band(0, 8))
    reading, marks = open_reading(scan, lead), confirm(band(0, 8))[1]

    marks[:, :2] = 0
    save_revision(reading, [SliceEdit("lungs", 1, pack_slice(marks))], based_on=reading.head)
    with pytest.raises(InputError, match="not been on screen"):
        save_revision(reading, [SliceEdit("lungs", 1, pack_slice(confirm(marks)))], based_on=reading.head)
    undone = SliceEdit("lungs", 1, pack_slice(confirm(band(0, 8))[1]))
    assert save_revision(reading, [undone], based_on=reading.head).applied


def test_importing_lesions_keeps_the_readers_lungs_and_refinishing_does_not_undo_it(scan, lead):
    reading = read(scan, lead, band(0, 4))
    lesions = imported(scan, lesions=band(0, 6))
    assert (truth_reading(scan, "lungs"), truth_reading(scan)) == (reading, lesions)

    reopen_reading(reading)
    save(reading, "lungs", band(0, 8))
    finish_reading(reading)

    assert (truth_reading(scan, "lungs"), truth_reading(scan)) == (reading, lesions)


def test_a_partly_confirmed_import_does_not_finish_a_scan(scan):
    mask = band(0, 4)
    mask[1] = IGNORE

    imported(scan, lesions=mask)

    assert status(scan) == "new"


def test_two_readers_finish_one_layer_each(lead):
    liver, tumour = (Layer(name, (Label(1, name, "#ff0000"),)) for name in ("liver", "tumour"))
    project = create_project("Liver", [liver, tumour], lead=lead)
    (scan,), colleague = add_tiny_scans(project, 1), make_user("colleague", project, Role.READER)
    first = open_reading(scan, lead)
    save(first, "liver", band(0, 8))
    with pytest.raises(InputError, match="not confirmed yet in the layer tumour"):
        finish_reading(first)
    finish_reading(first, layers=[project.layer("liver")])
    assert status(scan) == "in_progress"

    second = open_reading(scan, colleague)
    save(second, "tumour", band(0, 2))
    finish_reading(second, layers=[project.layer("tumour")])

    assert (status(scan), second.status) == ("finished", "finished")
    assert (truth_reading(scan, "liver"), truth_reading(scan, "tumour")) == (first, second)


def test_an_approved_layer_stays_the_truth_while_another_is_reworked(project, scan, lead):
    change_settings(project, {"needs_review": True})
    reading = read(scan, make_user("reader", project, Role.READER), band(0, 4))
    approve(reading, lead, revision=reading.head)
    before = pins(scan)

    reopen_reading(reading, [project.layer("lungs")])
    save(reading, "lungs", band(0, 8))

    assert (pins(scan), status(scan)) == ({"lesions": before["lesions"]}, "finished")
    finish_reading(reading)
    assert status(scan) == "in_review"


def test_correcting_a_copy_of_imported_lesions_leaves_another_readings_lungs(project, scan, lead):
    reader = read(scan, make_user("reader", project, Role.READER))
    copy = copy_reading(imported(scan, lesions=band(0, 6)), lead)

    finish_reading(copy)

    assert (truth_reading(scan, "lungs"), truth_reading(scan)) == (reader, copy)


def test_the_worklist_counts_a_slice_only_once_every_begun_layer_is_confirmed(project, scan, lead, api):
    reading = read(scan, lead, band(0, 4))
    reopen_reading(reading)

    save_revision(reading, [SliceEdit("lesions", 1, pack_slice(band(0, 0)[1]))], based_on=reading.head)

    assert api.get(f"/api/projects/{project.pk}/worklist/").data["results"][0]["confirmed_slices"] == 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["import", "save", "finish", "reopen"]),
            st.sampled_from(["lungs", "lesions"]),
            st.booleans(),
        ),
        min_size=6,
        max_size=12,
    )
)
def test_no_sequence_of_work_on_one_layer_moves_the_other(project, lead, steps):
    (scan,) = add_tiny_scans(project, 1)
    other = make_user(f"reader-{scan.pk}", project, Role.READER)
    for number, (step, name, by_lead) in enumerate(steps, start=1):
        before, layer = pins(scan), project.layer(name)
        reading = open_reading(scan, lead if by_lead else other)
        if step == "import":
            imported(scan, **{name: band(0, number)})
        elif step == "reopen":
            reopen_reading(reading, [layer])
        elif reading.status == "open":
            save(reading, name, band(0, number))
            if step == "finish":
                finish_reading(reading, layers=[layer])
        assert pins(scan) | {name: None} == before | {name: None}


def test_a_reader_who_keeps_to_one_layer_is_not_sent_back_to_where_it_is_finished(project, lead):
    first, second = add_tiny_scans(project, 2)
    reading = open_reading(first, lead)
    save(reading, "lungs", band(0, 8))
    finish_reading(reading, layers=[project.layer("lungs")])

    assert next_scan(project, lead, layers=["lungs"]) == second.pk
    assert next_scan(project, lead) == first.pk


def test_a_page_from_before_a_label_was_added_has_not_looked_for_it(project, scan, lead):
    reading, page = open_reading(scan, lead), {layer.name: layer.values for layer in project.layers}
    add_label(project, project.layer("lesions"), name="Cavity", color="#123456")

    record_seen(reading, [0], [], based_on=reading.head, labels=page)
    assert reading.to_revisit == [0]
    record_seen(reading, [0], [], based_on=reading.head, labels=page | {"lesions": [1, 2, 3, 4]})
    assert reading.to_revisit == []
