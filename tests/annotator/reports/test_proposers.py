"""A report measures the masks that readers get, and says what made them."""

import csv
import json

import nibabel
import numpy as np
import pytest

from annotator.annotation.proposals import proposal_mask
from annotator.iterations.choosing import activate, choose
from annotator.iterations.summary import describe_in_use
from annotator.iterations.transfer import bundle_of
from annotator.projects.services import create_project
from annotator.scans.models import Split
from imaging.layers import Layer, preset
from imaging.metrics.overlap import dice
from imaging.metrics.surface import surface_distances
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import AnalysedScan, Classical
from tests.annotator.iterations.versions import add_confirmed, offer
from tests.annotator.reports.work import command, write_mask
from tests.factories import make_project, phantom_case, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def result_of(*words):
    done = command(*words, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def report(project, folder, *options):
    return result_of("report", "--project", project.name, "--out", folder, *options)["layers"]


def rows_of(folder, table):
    with (folder / "tables" / f"{table}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_every_path_gives_the_same_cleaned_mask_and_figure(project, model, tmp_path, monkeypatch):
    monkeypatch.setattr("models_zoo.training.segmenter.LEAST_STEPS", 1)
    project.assist_held_out = True
    project.save()
    add_confirmed(project, 1)
    scan, (volume, masks) = add_confirmed(project, 2, Split.VALIDATION), phantom_case(2)
    activate(offer(project, {"lesions": model()}).versions.get())
    run_jobs()
    layer, truth = project.layer("lesions"), masks["lesions"]
    write_mask(tmp_path, scan, volume.voxels)

    segmented = result_of("segment", tmp_path / "case2.nii.gz", "--project", project.name, "--out", tmp_path / "out")
    reported = report(project, tmp_path)["lesions"]
    compared = result_of("compare", "--project", project.name, "--model", "fast", "--seconds", 1)["rows"][0]

    mask = np.asarray(nibabel.load(segmented["scans"][0]["masks"]["lesions"]).dataobj).T
    uncleaned = model().propose(AnalysedScan(volume), layer).mask
    assert (uncleaned[3, 0, 0], mask[3, 0, 0]) == (1, 0)
    assert np.array_equal(proposal_mask(scan, scan.proposals.get(layer=layer.id, current=True)), mask)
    by_label = {"Ground glass": dice(mask, truth, 1), "Consolidation": dice(mask, truth, 2)}
    by_hand, validated = np.mean(list(by_label.values())), describe_in_use(project)[1]
    assert 0 < by_hand < 1
    assert [validated["dice"], reported["mean_dice"], compared["seen_dice"]] == pytest.approx([by_hand] * 3)
    for found in (validated["label_dice"], reported["label_dice"], compared["seen_label_dice"]):
        assert found == pytest.approx(by_label)
    means = {row["Measure"]: row["Mean"] for row in rows_of(tmp_path, "lesions-agreement")[::-1]}
    hd95, uncleaned_hd95 = (surface_distances(each, truth, volume.grid).hd95_mm for each in (mask, uncleaned))
    assert float(means["HD95 (mm)"]) == pytest.approx(hd95) != uncleaned_hd95
    assert [float(means[name]) for name in ("Dice", "Mean Dice over labels")] == pytest.approx(
        [dice(mask, truth), by_hand]
    )


def test_the_chosen_classical_method_is_measured_and_named_also_as_the_baseline(project, model, tmp_path):
    add_confirmed(project, 2, Split.TEST, ["lesions"])
    offer(project, {"lesions": model()})
    choose(project, {"lesions": "fargs"})
    volume, masks = phantom_case(2)
    fargs, threshold = (
        dice(each.mask, masks["lesions"])
        for each in Pipeline(project.layers).compare(volume, "lesions", map(Classical, ["fargs", "threshold"]))
    )
    assert fargs != pytest.approx(threshold)

    for options in ([], ["--iteration", 0]):
        found = report(project, tmp_path, *options)["lesions"]
        assert (found["masks"], found["baseline"]) == ("Classical method (fargs)", None)
        assert found["dice"] == pytest.approx(fargs)

    found = report(project, tmp_path, "--iteration", 1)["lesions"]
    assert (found["masks"], found["baseline"]) == ("Model of iteration 1", "Classical method (fargs)")
    assert float(rows_of(tmp_path, "lesions-baseline")[0]["Classical"]) == pytest.approx(fargs)


def test_patients_whom_an_imported_model_learned_from_are_left_out_and_counted(project, model, tmp_path):
    version = offer(project, {"lesions": model()}, [add_confirmed(project, 1).patient_id]).versions.get()
    other = make_project("Other")
    with (tmp_path / "model.zip").open("wb") as file:
        bundle_of(version).write(file)
    result_of("model", "import", tmp_path / "model.zip", "--project", "Other")
    add_confirmed(other, 1, Split.TEST, ["lesions"], site="North")
    said = "Left out: 1 validation or test patient whom the lesions model learned from."

    assert said in command("report", "--project", "Other", "--out", tmp_path).stderr

    add_confirmed(other, 2, Split.TEST, ["lesions"], site="South")
    found = report(other, tmp_path)["lesions"]
    assert (found["split"], found["patients"], found["patients_left_out"]) == ("test", 1, 1)
    assert [row["Scan"] for row in rows_of(tmp_path, "lesions-scans")] == ["case2"]
    assert said in (tmp_path / "report.html").read_text()
    assert rows_of(tmp_path, "lesions-sites")[0]["Seen or unseen"] == ""


def test_a_report_says_what_a_continued_training_really_read(project, tmp_path, monkeypatch):
    for seed in range(3):
        add_confirmed(project, seed, layers=["lesions"])
    add_confirmed(project, 3, Split.VALIDATION, ["lesions"])
    for name in ("layers.READING_SHARE", "layers.READING_SECONDS", "segmenter.STREAMING_SHARE"):
        monkeypatch.setattr(f"models_zoo.training.{name}", 0)
    monkeypatch.setattr("models_zoo.training.segmenter.LEAST_STEPS", 2)
    first = result_of("train", "--project", project.name, "--seconds", 1)["versions"][0]
    activate(project.model_versions.get())
    second = result_of("train", "--project", project.name, "--seconds", 1)["versions"][0]

    report(project, tmp_path, "--iteration", 2)

    total, page = first["steps"] + second["steps"], (tmp_path / "report.html").read_text()
    assert f"read 8 slices of 1 scan and took {second['steps']} steps, {total} in all" in page


def test_an_earlier_model_is_cleaned_by_the_containing_layer_in_use_and_the_report_names_it(project, model, tmp_path):
    add_confirmed(project, 2, Split.TEST)
    offer(project, {"lesions": model(0), "lungs": model(0)})
    assert report(project, tmp_path, "--iteration", 1)["lesions"]["dice"] == 1

    offer(project, {"lungs": model(8)})
    found = report(project, tmp_path, "--iteration", 1)

    assert (found["lungs"]["masks"], found["lungs"]["dice"] > 0.9) == ("Model of iteration 1", True)
    assert found["lesions"]["dice"] == report(project, tmp_path / "in-use")["lesions"]["dice"] == 0
    within = "The layer lungs, as proposed by what was in use when this report was made: Model of iteration 2"
    assert within in (tmp_path / "report.html").read_text()


def test_lung_measures_and_baselines_go_by_recipe_and_not_by_name(lead, tmp_path):
    lungs, lesions = preset("covid")
    project = create_project("Liver", [Layer("lungs", lungs.labels), Layer("lesions", lesions.labels)], lead=lead)
    add_confirmed(project, 2, Split.TEST)

    found = report(project, tmp_path)

    assert [(each["masks"], each["baseline"], each["dice"]) for each in found.values()] == [
        ("No proposal", None, 0)
    ] * 2
    measures = {(row["Part"], row["Measure"]) for row in rows_of(tmp_path, "lungs-agreement")}
    assert ("All labels", "Dice") in measures
    assert not [pair for pair in measures if "Long axis" in pair[1] or pair[0] == "Both lungs"]


def test_a_comparison_with_a_large_network_scores_every_model_on_the_same_sample(project, monkeypatch):
    monkeypatch.setattr("models_zoo.training.segmenter.LEAST_STEPS", 1)
    monkeypatch.setattr("annotator.reports.comparison.job.SLICES_A_SCAN", 2)
    add_confirmed(project, 1)
    add_confirmed(project, 2, Split.VALIDATION)
    volume, masks = phantom_case(2)
    mask, truth = Pipeline(project.layers).run(volume)["lungs"].mask, masks["lungs"]
    options = ["--project", project.name, "--layer", "lungs", "--seconds", 1, "--model", "threshold"]

    whole, sampled = result_of("compare", *options), result_of("compare", *options, "--model", "pspnet")

    for found, slices in ((whole, slice(None)), (sampled, [2, 6])):
        by_hand = np.mean([dice(mask[slices], truth[slices], value) for value in (1, 2)])
        assert found["rows"][0]["seen_dice"] == pytest.approx(by_hand)
    assert ("even slices" in whole["note"], "even slices" in sampled["note"]) == (False, True)
    assert sampled["rows"][1]["seen_dice"] is not None
    assert "  Right lung" in whole["summary"]
