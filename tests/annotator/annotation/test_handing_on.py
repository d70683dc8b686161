"""No scan is left where nobody is offered it, or where nobody can finish it."""

import numpy as np
import pytest

from annotator.administration.label_changes import add_label
from annotator.administration.layer_changes import add_layer
from annotator.administration.settings_changes import change_settings
from annotator.annotation.finishing import finish_reading, reopen_reading, store_confirmed
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import record_seen
from annotator.annotation.showing import default_reading, readings_on_offer
from annotator.annotation.truth import example_of, truths
from annotator.annotation.unreviewed import send_back
from annotator.assist.late_proposals import late_slices
from annotator.exports.selection import scan_truths
from annotator.iterations.in_use import in_use
from annotator.iterations.proposing import wanted_proposals
from annotator.projects.models import Role
from annotator.projects.services import create_project
from annotator.scans.models import Split
from annotator.worklist.listing import others_holding, proposal_state
from annotator.worklist.next_scan import next_scan
from imaging.layers import Label, Layer
from tests.at_viewer import two_densities
from tests.factories import add_scan, make_user
from tests.teamwork import add_tiny_scans, band, save


@pytest.fixture
def project(lead):
    return create_project(
        "Liver", [Layer(name, (Label(1, name, "#ff0000"),)) for name in ("liver", "tumour")], lead=lead
    )


@pytest.fixture
def scan(project):
    return add_tiny_scans(project, 1)[0]


@pytest.fixture
def ann(project):
    return make_user("ann", project, Role.READER)


def finish_layer(scan, reader, name):
    reading = open_reading(scan, reader)
    save(reading, name, band(0, 8))
    finish_reading(reading, layers=[scan.project.layer(name)])
    return reading


def test_a_colleague_is_given_the_layers_that_a_reader_left(project, scan, lead, ann):
    finish_layer(scan, lead, "liver")
    assert next_scan(project, lead, layers=["liver"]) is None
    assert others_holding(scan, ann) == []

    assert next_scan(project, ann) == scan.pk
    assert default_reading(scan, ann, readings_on_offer(scan, ann, Role.READER)) is None
    assert next_scan(project, lead) is None


def test_a_reader_who_goes_on_to_the_next_layer_keeps_the_scan(project, scan, lead, ann):
    reading = finish_layer(scan, lead, "liver")
    assert (next_scan(project, lead), next_scan(project, ann)) == (scan.pk, None)

    save(reading, "tumour", band(0, 2), [0])

    assert next_scan(project, ann) is None


def test_a_reviewed_scan_stays_with_its_reader(project, scan, lead, ann):
    finish_layer(scan, lead, "liver")

    assert next_scan(change_settings(project, {"needs_review": True}), ann) is None


def test_a_layer_goes_back_only_to_the_one_who_drew_it(project, scan, lead, ann):
    finish_layer(scan, lead, "liver")
    finish_layer(scan, ann, "tumour")
    add_label(project, project.layer("liver"), name="Cyst")

    send_back(project, project.layer("liver"), project.scans.all())

    assert (next_scan(project, ann), next_scan(project, lead)) == (None, scan.pk)


def test_a_scan_that_two_have_read_can_be_sent_back_for_a_new_layer(project, scan, lead, ann):
    finish_layer(scan, lead, "liver")
    finish_layer(scan, ann, "tumour")
    vessels = add_layer(project, Layer("vessels", (Label(1, "Vein", "#0000ff"),)))

    assert send_back(project, vessels, project.scans.all()) == {scan.pk}
    assert next_scan(project, ann) == scan.pk


def test_sending_back_does_not_revive_a_mask_that_an_import_replaced(project, scan, ann):
    finish_layer(scan, ann, "liver")
    reading = finish_layer(scan, ann, "tumour")
    store_confirmed(scan, {"tumour": band(4, 6)}, source=Reading.Source.IMPORTED)
    add_label(project, project.layer("tumour"), name="Cyst")

    send_back(project, project.layer("tumour"), project.scans.all())

    assert next_scan(project, ann) == scan.pk
    assert (read_marks(open_reading(scan, ann), project.layer("tumour")) == band(4, 6)).all()
    assert (read_marks(reading, project.layer("tumour"), at=reading.head) == band(0, 8)).all()


def test_a_scan_that_was_reopened_by_someone_who_then_left_can_be_finished(project, scan, lead, ann):
    finish_layer(scan, ann, "liver")
    reopen_reading(finish_layer(scan, ann, "tumour"))
    ann.memberships.all().delete()

    assert next_scan(project, lead) == scan.pk
    assert not open_reading(scan, lead).layers.filter(own=False).exists()


def test_slices_are_looked_at_again_once_they_show_another_mask(project, scan, lead, ann):
    first = finish_layer(scan, lead, "liver")
    second = open_reading(scan, ann)
    record_seen(second, [0, 1], [], based_on=second.head)
    reopen_reading(first)

    assert open_reading(scan, ann).to_revisit == [0, 1]


def test_a_layer_that_nobody_has_begun_gets_the_newest_proposal(project, scan, lead):
    for layer in project.layers:
        store_proposal(scan, layer, band(0, 0), source=Proposal.Source.NONE, basis="an earlier one")
    assert proposal_state(scan) == "waiting"
    reading, tumour = finish_layer(scan, lead, "liver"), project.layer("tumour")
    assert wanted_proposals(project, in_use(project)) == [(scan.pk, [tumour])]

    store_proposal(scan, tumour, band(0, 2), source=Proposal.Source.MODEL)

    assert {edit.layer for edit in late_slices(reading)} == {"tumour"}


def test_reviewing_its_sample_for_a_new_label_finishes_an_imported_validation_scan(project, ann):
    scan = add_scan(project, two_densities((12, 4, 4)), split=Split.VALIDATION)
    mask = np.zeros(scan.grid.shape, np.uint8)
    store_confirmed(scan, {"liver": mask, "tumour": mask}, source=Reading.Source.IMPORTED)
    cyst = add_label(project, project.layer("tumour"), name="Cyst")

    reading = open_reading(scan, ann)
    save(reading, "tumour", mask, scan.asked_slices)
    finish_reading(reading)

    assert reading.scan.status == "finished"
    others = set(range(12)) - set(scan.asked_slices)
    assert example_of(project, truths(project)).unreviewed("tumour") == {index: {cyst} for index in others}
    assert [each.lack for each in scan_truths(project)] == ["partly_confirmed"]
