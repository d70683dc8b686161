"""Choosing, comparing, exporting and importing models."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from annotator.administration.label_changes import add_label, merge_label
from annotator.annotation.proposals import proposal_mask
from annotator.cli import main
from annotator.iterations.choosing import choose
from annotator.iterations.in_use import in_use, learned_patients, load_model, pipeline_of, scans_seen
from annotator.iterations.transfer import bundle_of, record_import
from annotator.iterations.validation import figures_in_use
from annotator.jobs.running import run_job
from annotator.projects.services import create_project
from annotator.scans.models import Split
from imaging.errors import InputError
from models_zoo.networks import device
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Classical
from tests.annotator.iterations.versions import add_confirmed, offer
from tests.factories import add_scan, log_in, make_project, run_jobs
from tests.trained import models, phantom

pytestmark = pytest.mark.django_db(transaction=True)


def command(*words):
    result = CliRunner().invoke(main, [*map(str, words), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def add_version(project, patients=(), layer="lesions"):
    return offer(project, {layer: models()[layer]}, patients).versions.get()


def as_file(bundle):
    bundle.write(file := io.BytesIO())
    return file


def test_a_classical_method_takes_over_at_once_and_a_version_can_be_put_back(project):
    scan = add_scan(project, phantom(5).volume())
    add_version(project, layer="lungs")

    command("model", "choose", "--project", project.name, "lungs=FARGS")
    run_jobs()

    wanted = Pipeline(project.layers, {"lungs": Classical("fargs")}).run(scan.volume())["lungs"].mask
    assert np.array_equal(proposal_mask(scan, scan.proposals.get(layer__name="lungs")), wanted)

    command("model", "use", "--project", project.name, "--layer", "lungs", "--iteration", 1)
    run_jobs()

    assert scan.proposals.get(layer__name="lungs").source == "model"
    assert command("model", "list", "--project", project.name)["models"] == {"lungs": "fast", "lesions": "fast"}


def test_an_iteration_trains_the_chosen_network_and_leaves_a_classical_layer_alone(project, monkeypatch):
    monkeypatch.setattr("models_zoo.training.segmenter.LEAST_STEPS", 1)
    add_confirmed(project, 1)

    result = command("train", "--project", project.name, "--seconds", 1, "--model", "lungs=rilml", "--model", "pspnet")

    assert [(version["layer"], version["model"]) for version in result["versions"]] == [("lesions", "pspnet")]


def test_an_unknown_model_is_refused_with_the_choices(project, api):
    answer = api.put(f"/api/projects/{project.pk}/models/choices/", {"chosen": {"lungs": "huge"}}, format="json")

    assert "There is no model 'huge'; for lungs choose fast, pspnet" in answer.json()["detail"]


def test_a_scan_unlike_the_training_scans_gets_a_caution(project):
    volume = phantom(5).volume()
    noise = np.random.default_rng(0).normal(0, 90, volume.voxels.shape).astype(np.int16)
    usual, noisy = (
        add_scan(project, volume),
        add_scan(project, replace(volume, voxels=volume.voxels + noise), name="noisy"),
    )
    add_version(project)

    run_jobs()

    assert usual.proposals.get(layer__name="lesions").caution == ""
    assert "Unlike the scans that the model learned from: noise" in noisy.proposals.get(layer__name="lesions").caution


def test_a_model_goes_to_another_project_whole_and_fixes_the_split_of_its_patients(project, tmp_path):
    add_version(project, [add_confirmed(project, 1).patient_id])
    other = make_project("Other")
    same_scan = add_confirmed(other, 1)

    file = command("model", "export", "--project", project.name, "--layer", "lesions", "--out", tmp_path)["file"]
    command("model", "import", file, "--project", "Other")

    assert zipfile.ZipFile(file).namelist() == ["model.safetensors", "model.json"]
    version = other.model_versions.get(active=True)
    assert load_model(version).segmenter.head.weight.equal(models()["lesions"].segmenter.head.weight)
    assert [(each.pk, each.split_fixed) for each in version.patients.all()] == [(same_scan.patient_id, True)]


def test_an_imported_model_still_knows_which_patients_gave_it_no_truth(project):
    version = add_version(project, [add_confirmed(project, 1).patient_id])
    version.unlabelled_patients.set([add_confirmed(project, seed).patient_id for seed in (2, 3)])
    other, bundle = make_project("Other"), bundle_of(version)
    taught, seen = add_confirmed(other, 1), add_confirmed(other, 2)

    run_job(record_import(other, as_file(bundle)).pk)

    imported, later = other.model_versions.get(), add_confirmed(other, 3, Split.TEST)
    assert [*learned_patients(imported)] == [taught.patient]
    assert {*scans_seen(imported)} == {taught, seen, later}
    assert other.patients.get(scans=seen).split_fixed
    assert bundle_of(imported).unlabelled == sorted([seen.checksum, later.checksum])


def test_a_model_that_would_mislead_is_not_imported(project):
    bundle = bundle_of(add_version(project, [add_confirmed(project, 1).patient_id]))
    held_out = make_project("Held out")
    add_confirmed(held_out, 1, Split.TEST)

    with pytest.raises(InputError, match="learned from scans of this project's validation or test patients"):
        record_import(held_out, as_file(bundle))
    with pytest.raises(InputError, match="but this project's are 1 Lesion"):
        record_import(make_project("Binary", "lesion"), as_file(bundle))
    with pytest.raises(InputError, match="not an exported model"):
        record_import(project, io.BytesIO(bundle.weights))

    job = record_import(project, as_file(replace(bundle, weights=replace(models()["lesions"], record={}).to_bytes())))
    run_jobs()
    job.refresh_from_db()
    assert "damaged" in job.message
    assert project.iterations.count() == 1


def test_a_ct_model_is_not_imported_into_a_project_of_mr(project):
    other = make_project("Other")
    other.sequences = [{"name": "T2", "modality": "MR"}]
    other.save()

    job = record_import(other, as_file(bundle_of(add_version(project))))
    run_jobs()

    job.refresh_from_db()
    assert "The model reads CT, not T2 (MR)." in job.message
    assert not other.iterations.exists()


def test_the_command_says_how_the_model_in_use_sees_scans(project):
    add_version(project)

    recipes = {each["layer"]: each["recipe"] for each in command("model", "list", "--project", project.name)["in_use"]}

    assert (recipes["lungs"], recipes["lesions"]["Intensity"]) == ({}, "CT: -1024 to 250 HU.")


def test_a_comparison_scores_seen_and_unseen_sites_and_leaves_test_patients_out(project, monkeypatch):
    monkeypatch.setattr("models_zoo.training.segmenter.LEAST_STEPS", 1)
    for seed, (site, split) in enumerate([("A", "train"), ("A", "validation"), ("B", "train"), ("B", "test")]):
        add_confirmed(project, seed, split, site=site)
    options = ["--layer", "lungs", "--seconds", 1, "--model", "fast", "--model", "threshold"]

    network, classical = command("compare", "--project", project.name, *options)["rows"]

    counts = [(each["site"], each["seen_patients"], each["unseen_patients"]) for each in network["trained_on"]]
    assert counts == [("A", 1, 1), ("B", 0, 2)]
    assert (network["parameters"] > 0, classical["parameters"]) == (True, None)
    assert min(classical["seen_dice"], classical["unseen_dice"]) > 0.8
    assert not project.model_versions.exists()


def test_the_lead_chooses_exports_imports_and_compares_on_the_page(project, lead, page, live_server, tmp_path):
    add_confirmed(project, 1)
    add_confirmed(project, 2, Split.VALIDATION)
    add_version(project)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/models/")

    page.get_by_label("Model for lungs").select_option("resnet-unet")
    expect(page.get_by_text("Saved the model for lungs.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").last.click()
    page.locator("#model-file").set_input_files(download.value.path())
    expect(page.get_by_text("The model is being checked.")).to_be_visible()
    page.get_by_role("button", name="Compare models…").click()
    page.get_by_role("checkbox", name="Fast").uncheck()
    page.get_by_role("checkbox", name="FARGS").check()
    page.get_by_role("button", name="Start the comparison").click()
    expect(page.get_by_text("The comparison is starting.")).to_be_visible()
    run_jobs()
    project.iterations.filter(number=1).update(scans=1)  # As if it had been trained here.
    page.reload()

    expect(page.get_by_label("Model for lungs")).to_have_value("resnet-unet")
    expect(page.locator("#versions")).to_contain_text("Imported.")
    expect(page.locator("#device")).to_have_text(f"Last trained on: {device.describe()}.")
    expect(page.locator("#comparisons tbody")).to_contain_text("fargs")


def test_a_model_whose_labels_were_merged_gives_the_same_mask_in_another_project(project):
    version = add_version(project)
    merge_label(project, project.layer("lesions"), 2, into=1)
    lungs, lesions = project.layers
    other = create_project("Other", [lungs, replace(lesions, former_values=())])
    add_label(other, other.layer("lesions"), name="Cavity", color="#123456", value=2)

    record_import(other, as_file(bundle_of(project.model_versions.get(pk=version.pk))))
    run_jobs()

    here, there = (pipeline_of(each).run(phantom(5).volume())["lesions"].mask for each in (project, other))
    assert np.array_equal(here, there)
    assert set(np.unique(there)) == {0, 1}


def test_a_validation_patient_whom_an_imported_model_has_learned_from_does_not_measure_it(project):
    bundle = bundle_of(add_version(project, [add_confirmed(project, 1).patient_id]))
    other = make_project("Other")
    record_import(other, as_file(bundle))
    run_jobs()
    learned, unseen = (add_confirmed(other, seed, Split.VALIDATION).patient for seed in (1, 2))

    choose(other, {})
    run_jobs()

    assert list(learned_patients(other.model_versions.get())) == [learned]
    assert [score.patient for score in figures_in_use(other, in_use(other))["lesions"].scores] == [unseen]
