"""What a report measures, on masks whose figures can be worked out by hand."""

from math import isnan

import numpy as np
import pytest

from annotator.administration.label_changes import add_label
from annotator.administration.layer_changes import change_layer
from annotator.annotation.finishing import set_exclusion, store_confirmed
from annotator.annotation.models import Reading
from annotator.projects.models import Role
from annotator.reports.validation import tables
from annotator.reports.validation.document import cautions, finding
from annotator.reports.validation.job import measure_layers
from annotator.reports.validation.measures import AREA, DICE, LONG_AXIS, VOLUME, shape_measures
from annotator.reports.validation.measuring import LEFT, RIGHT, Answer, Reference, measure
from annotator.reports.validation.ordering import Order, record_report, sealed_paths
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import preset
from imaging.masks import IGNORE
from tests.annotator.reports.work import SHAPE, block, confirmed_scan, read_scan, write_mask
from tests.factories import add_scan, make_user

GRID = Grid.axial(SHAPE, (5, 2, 1))


def results_of(project, **order):
    results, _ = measure_layers(project, Order(**order), lambda *_: None)
    return {result.layer.name: result for result in results}


def lungs(right_rows, left_rows, labels=(1, 1)):
    mask = np.zeros(SHAPE, dtype=np.uint8)
    mask[2:6, :right_rows, 2:26], mask[2:6, :left_rows, 38:62] = labels
    return mask


@pytest.mark.parametrize(("preset_name", "labels"), [("lesion", (1, 1)), ("covid", (1, 2))])
def test_each_lungs_sizes_come_from_its_label_or_from_geometry(preset_name, labels):
    measured = measure(Answer(lungs(9, 16)), Reference(lungs(16, 16, labels), preset(preset_name)[0], GRID))

    # The right lung is 18 x 24 mm against 32 x 24, on four slices of 5 mm.
    assert measured.by_scan[RIGHT, VOLUME.error] == pytest.approx(14 * 24 * 20 / 1000)
    assert measured.by_scan[LEFT, VOLUME.error] == 0
    assert np.nanmean(measured.by_slice[RIGHT, AREA.error]) == pytest.approx(14 * 24 / 100)
    assert np.nanmean(measured.by_slice[RIGHT, LONG_AXIS.error]) == pytest.approx(40 - 30)
    assert np.nanmean(measured.by_slice["Both lungs", LONG_AXIS.error]) == pytest.approx(5)
    assert (measured.sides[RIGHT].dice, measured.sides[LEFT].dice) == (18 / 25, 1)


def test_a_sample_of_slices_gives_no_volume_and_no_3d_measure():
    truth = np.full(SHAPE, IGNORE, dtype=np.uint8)
    truth[3] = block(10)[3]
    mask = block(14) + block(30, index=5)

    measured = measure(Answer(mask), Reference(truth, preset("lesion")[1], GRID))

    hd95, *_, false_lesions = shape_measures(whole=False)
    assert measured.score.dice == pytest.approx(20 / 24)
    assert {of for _, of in measured.by_scan} == set(shape_measures(whole=False))
    assert (measured.by_scan["Lesion", hd95], measured.by_scan["Lesion", false_lesions]) == (4, 0)


def test_a_scan_without_a_pixel_size_gives_nothing_in_millimetres():
    measured = measure(Answer(block(5)), Reference(block(9), preset("lesion")[1], GRID, measured=False))
    assert not measured.by_scan
    assert not any(of.unit for _, of in measured.by_slice)


def test_the_patient_is_the_unit_and_absent_labels_are_not_scored(project, tmp_path):
    drawn = {
        "a1": ("a", block(10), block(10)),
        "a2": ("a", block(10), block(50)),
        "b1": ("b", block(9, 2), block(9, 2)),
    }
    for name, (patient, outside, truth) in drawn.items():
        write_mask(tmp_path, confirmed_scan(project, name, truth, patient=patient), outside)

    result = results_of(project, paths=sealed_paths(project, [("lesions", tmp_path)]))["lesions"]

    assert result.masks.by_patient("All labels", DICE).tolist() == [40 / 80, 1]
    assert (result.dice.count, result.dice.mean, result.split) == (2, 0.75, "all")
    assert [part for part, _ in result.keys([DICE])] == ["All labels", "Ground glass", "Consolidation"]
    assert result.masks.estimate("Consolidation", DICE).count == 1
    row = next(row for row in tables.baseline_table(result).rows if row[:2] == ["All labels", "Dice"])
    assert row[3:5] == pytest.approx([0.75, result.baseline.estimate("All labels", DICE).mean])


def test_outside_masks_of_one_value_are_judged_by_their_outline_alone(project, tmp_path):
    for name in ("c1", "c2", "c3"):
        write_mask(tmp_path, confirmed_scan(project, name, block(10, label=2)), block(10))
    result = results_of(project, paths=sealed_paths(project, [("lesions", tmp_path)]))["lesions"]
    assert (result.dice.mean, result.keys([DICE])) == (1, [("All labels", DICE)])


def test_a_label_that_the_reference_is_unreviewed_for_is_neither_right_nor_wrong(project, tmp_path):
    scan = confirmed_scan(project, "c1", block(10))
    add_label(project, project.layer("lesions"), name="Nodule", color="#ffffff")
    write_mask(tmp_path, scan, block(30) + block(50, label=4, index=5))

    result = results_of(project, paths=sealed_paths(project, [("lesions", tmp_path)]), rules=["1=1", "4=4"])["lesions"]

    assert (result.dice.mean, result.label_dice) == (0.5, {"Ground glass": 0.5})
    assert result.scans[0].whole
    assert any("before a label was added" in caution for caution in cautions(result))


def test_a_reader_is_not_judged_on_a_label_added_after_their_reading(project, lead):
    project.readers_per_scan = 2
    project.save()
    scan = add_scan(project)
    read_scan(scan, lead, block(10))
    add_label(project, project.layer("lesions"), name="Nodule", color="#ffffff")
    read_scan(scan, make_user("other", project, Role.READER), block(30) + block(50, label=4, index=5))

    for readers in (["lead", "other"], ["other", "lead"]):
        assert results_of(project, readers=readers)["lesions"].dice.mean == 0.5


def test_a_queued_order_outlives_a_rename_and_the_lungs_keep_their_measures(project, tmp_path):
    scan = add_scan(project, name="c1")
    store_confirmed(scan, {"lungs": lungs(16, 16, (1, 2))}, source=Reading.Source.IMPORTED)
    write_mask(tmp_path, scan, lungs(9, 16, (1, 2)))
    paths = sealed_paths(project, [("lungs", tmp_path)])
    change_layer(project, project.layer("lungs"), name="poumons")

    result = results_of(project, paths=paths, rules=["1=1", "2=2"])["poumons"]

    assert result.masks.estimate(RIGHT, LONG_AXIS.error).mean > 0


def test_an_unreadable_outside_mask_stops_the_report_rather_than_flatter_it(project, tmp_path):
    for name in ("c1", "c2"):
        write_mask(tmp_path, confirmed_scan(project, name, block(10)), block(10))
    broken = tmp_path / "c2.nii.gz"
    broken.write_bytes(broken.read_bytes()[:-30])
    with pytest.raises(InputError, match="1 of the mask files cannot be used"):
        results_of(project, paths=sealed_paths(project, [("lesions", tmp_path)]))


def test_test_patients_come_first_then_validation_then_training_and_the_report_says_which(project):
    scans = {split: confirmed_scan(project, split.value, block(10), split=split) for split in Split}
    for split in (Split.TEST, Split.VALIDATION, Split.TRAIN):
        result = results_of(project)["lesions"]
        assert [each.scan.name for each in result.scans] == [split]
        assert "Classical method (threshold) against the confirmed masks" in finding(result)
        assert f"on 1 {split} patient;" in finding(result)
        assert any("not test patients" in caution for caution in cautions(result)) == (split != Split.TEST)
        assert isnan(result.dice.low)
        set_exclusion(scans[split], "Done with")
    with pytest.raises(InputError, match="No scan has a confirmed mask"):
        results_of(project)


@pytest.mark.parametrize("shared_proposal", [False, True])
def test_two_readers_are_compared_on_the_scans_both_read_and_marked_if_assisted(project, lead, shared_proposal):
    project.readers_per_scan, project.share_proposal_when_blinded = 2, shared_proposal
    project.save()
    other = make_user("other", project, Role.READER)
    both = add_scan(project, name="both")
    read_scan(both, lead, block(10))
    read_scan(both, other, block(30))
    read_scan(add_scan(project, name="one"), other, block(30))

    result = results_of(project, readers=["lead", "other"])["lesions"]

    dice = "Dice (assisted)" if shared_proposal else "Dice"
    assert finding(result).startswith(f"lesions: Reader lead against reader other, {dice} 0.500 on 1 patient")
    for table in (tables.summary_table(result), tables.baseline_table(result), tables.scan_table(result)):
        named = [cell for row in [table.header, *table.rows] for cell in row if "Dice" in str(cell)]
        assert named
        assert all(("assisted" in cell) == shared_proposal for cell in named)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (Order(iteration=3), "no iteration 3"),
        (Order(iteration=0, readers=["a", "b"]), "judges one thing"),
        (Order(readers=["a", "a"]), "two different readers"),
        (Order(upload=7, layer="lesions"), "Upload them again"),
        (Order(upload=7, layer="liver"), "no layer 'liver'"),
    ],
)
def test_an_order_that_cannot_be_met_is_refused_at_once(project, order, message):
    with pytest.raises(InputError, match=message):
        record_report(project, order)
